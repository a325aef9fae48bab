"""A result as the bytes of one file. Each writer's libraries load only when it is asked for."""

import json
from typing import Literal

from hemoscope.release.details import CaseDetails
from hemoscope.release.released import Released, release
from hemoscope.report.folder import Format
from hemoscope.report.pictures import Pictures
from hemoscope.screening.result import FilmResult

Export = Literal["pdf", "fhir", "hl7", "json"]


def render(format: Format, result: FilmResult, details: CaseDetails, pictures: Pictures | None = None) -> bytes:
    """The page, JSON and CSV are the reviewer's, and hold all that was seen. The others hold what is released."""
    match format:
        case "html":
            from hemoscope.report.html import render_html

            return _encoded(render_html(result, details, pictures))
        case "json":
            return _encoded(json.dumps(result.to_dict(), allow_nan=False) + "\n")
        case "csv":
            from hemoscope.report.cells_csv import cells_csv

            return _encoded(cells_csv(result))
    return render_released(format, release(result, details), pictures)


def render_released(format: Export, released: Released, pictures: Pictures | None = None) -> bytes:
    match format:
        case "json":
            from hemoscope.release.document import released_document

            return _encoded(json.dumps(released_document(released), allow_nan=False) + "\n")
        case "fhir":
            from hemoscope.report.fhir import fhir_report

            return _encoded(json.dumps(fhir_report(released), indent=1) + "\n")
        case "hl7":
            from hemoscope.report.hl7 import hl7_message

            return _encoded(hl7_message(released))
        case "pdf":
            from hemoscope.report.pdf import render_pdf

            return render_pdf(released, pictures)


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")  # a file name need not be valid Unicode
