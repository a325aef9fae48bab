"""A result as the bytes of one file. Each writer's libraries load only when it is asked for."""

import json

from hemoscope.report.details import CaseDetails
from hemoscope.report.folder import Format
from hemoscope.report.pictures import Pictures
from hemoscope.screening.result import FilmResult


def render(format: Format, result: FilmResult, details: CaseDetails, pictures: Pictures | None = None) -> bytes:
    match format:
        case "html":
            from hemoscope.report.html import render_html

            text = render_html(result, details, pictures)
        case "json":
            text = json.dumps(result.to_dict(), allow_nan=False) + "\n"
        case "csv":
            from hemoscope.report.cells_csv import cells_csv

            text = cells_csv(result)
        case "fhir":
            from hemoscope.report.fhir import fhir_report

            text = json.dumps(fhir_report(result, details), indent=1) + "\n"
        case "hl7":
            from hemoscope.report.hl7 import hl7_message

            text = hl7_message(result, details)
        case "pdf":
            from hemoscope.report.pdf import render_pdf

            return render_pdf(result, details, pictures)
    return text.encode(errors="replace")  # a file name need not be valid Unicode
