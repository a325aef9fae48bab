import io
from dataclasses import replace
from datetime import UTC, datetime

import hl7
import pytest
from fhir.resources.R4B.diagnosticreport import DiagnosticReport
from hypothesis import given
from hypothesis import strategies as st
from made_films import made_film
from pypdf import PdfReader

from hemoscope.core.cell_types import CELL_TYPES, MAIN_TYPES
from hemoscope.report import observations
from hemoscope.report.details import CaseDetails
from hemoscope.report.fhir import fhir_report
from hemoscope.report.hl7 import hl7_message
from hemoscope.report.pdf import render_pdf
from hemoscope.screening.assess import assess

NOON = datetime(2026, 3, 4, 12, 0, tzinfo=UTC)
DRAFT = CaseDetails(specimen_id="S|1", patient_id="Пац-7", collected_at=NOON, clinician="Łucja <i>", report_id="r1")
SIGNED = replace(DRAFT, signed_by="tech", signed_at=NOON)
AMENDED = replace(SIGNED, version=2, amendment="Two blasts were lymphocytes.")
VERSIONS = [(DRAFT, "preliminary", "P"), (SIGNED, "final", "F"), (AMENDED, "amended", "C")]


def pdf_text(content):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(io.BytesIO(content)).pages).split())


@pytest.mark.parametrize(("details", "status", "letter"), VERSIONS)
def test_every_export_carries_the_status(result, details, status, letter):
    report = DiagnosticReport.model_validate(fhir_report(result, details))
    assert {report.status, *(each.status for each in report.contained)} == {status}
    message = hl7.parse(hl7_message(result, details))
    assert {message["OBR.F25"], *(str(each[11]) for each in message.segments("OBX"))} == {letter}
    text = pdf_text(render_pdf(result, details))
    assert status.capitalize() in text
    for export in (report.conclusion, str(message), text):
        assert (AMENDED.amendment in export) == (status == "amended")


def test_fhir_and_hl7_give_the_same_coded_values(result):
    report = fhir_report(result, SIGNED)
    by_code = {each["code"]["coding"][0]["code"]: each for each in report["contained"]}
    blasts = by_code["26446-5"]
    assert (blasts["valueQuantity"]["value"], blasts["interpretation"][0]["coding"][0]["code"]) == (33.3, "AA")
    assert by_code["10381-2"]["valueString"] == "2+"
    assert report["subject"]["identifier"]["value"] == "Пац-7"
    message = hl7.parse(hl7_message(result, SIGNED))
    sent = {str(each[3][0][0]): str(each[5]) for each in message.segments("OBX")}
    assert sent.keys() == by_code.keys()
    assert (sent["26446-5"], sent["26450-7"], sent["white_cells_counted"]) == ("33.3", "0", "24")
    assert (message["MSH.F9.R1.C2"], message["MSH.F18"], message["SPM.F2"]) == ("R01", "UNICODE UTF-8", "S|1")


def test_a_dismissed_finding_is_not_sent_as_a_result(result):
    kept = result.with_findings(each for each in result.findings if each.code not in ("target", "parasites"))
    assert not {"10381-2", "parasitemia"} & {each.code.code for each in observations.observations(kept)}


def test_loinc_check_digits():
    codes = [each.codes for each in (*CELL_TYPES, *MAIN_TYPES.values()) if each.codes]
    codes = [code for each in codes for code in (each.share, each.count) if code]
    for code in (observations.PANEL.code, *(code for code in codes if code[0].isdigit())):
        digits = [int(digit) for digit in reversed(code.replace("-", ""))]
        assert (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0, code


@given(st.text("|^~\\&\r\nOBX1é", min_size=1))
def test_text_cannot_break_out_of_its_hl7_field(text):
    result = assess(made_film())
    message = hl7.parse(hl7_message(result, replace(SIGNED, patient_id=text)))
    assert len(message) == len(hl7.parse(hl7_message(result, SIGNED)))
    assert message["PID.F3"] == text.replace("\r", " ").replace("\n", " ")


def test_the_pdf_keeps_text_as_text_and_repeats_exactly(result, pictures):
    details = replace(SIGNED, comment="10⁹/L 血 " + "long " * 3000)
    content = render_pdf(result, details, pictures)
    for text in ("Łucja <i>", "Пац-7", "10⁹/L [U+8840]", "<b>blurred.jpg", result.findings[0].text):
        assert text in pdf_text(content)
    assert any(page.images for page in PdfReader(io.BytesIO(content)).pages)
    assert content == render_pdf(result, details, pictures)
