import io
import json
from dataclasses import replace
from datetime import UTC, date, datetime

import hl7
import pytest
from exports import exports_of, pdf_pages, validate
from hypothesis import given, settings
from hypothesis import strategies as st
from made_films import made_film
from pypdf import PdfReader

from hemoscope.release.codes import all_codes
from hemoscope.release.details import CaseDetails, Signature
from hemoscope.release.lab import Lab
from hemoscope.release.released import release
from hemoscope.report import installed_fonts, shaped_text
from hemoscope.report.hl7 import hl7_message
from hemoscope.report.pdf import render_pdf
from hemoscope.screening.assess import assess

NOON = datetime(2026, 3, 4, 12, 0, tzinfo=UTC)
DRAFT = CaseDetails(specimen_id="S|1", patient_id="Пац-7", collected_at=NOON, clinician="Łucja <i>", report_id="r1")
SIGNED = replace(DRAFT, signed_by="tech", signed_at=NOON)
AMENDED = replace(SIGNED, version=2, amendment="Two blasts were lymphocytes.")
VERSIONS = [(DRAFT, "preliminary", "P"), (SIGNED, "final", "F"), (AMENDED, "amended", "C")]
NORMAL = assess(made_film())


@pytest.mark.parametrize(("details", "status", "letter"), VERSIONS)
def test_every_export_is_valid_and_carries_the_status(result, details, status, letter):
    validate(exports := exports_of(release(result, details)))
    report, document = json.loads(exports["fhir"]), json.loads(exports["json"])
    assert {document["status"], report["status"], *(each["status"] for each in report["contained"])} == {status}
    message = hl7.parse(exports["hl7"].decode())
    assert {message["OBR.F25"], *(str(each[11]) for each in message.segments("OBX"))} == {letter}
    (page,) = pdf_pages(exports["pdf"])
    assert status.capitalize() in page
    for export in (report["conclusion"], str(message), page, str(document["report"])):
        assert (AMENDED.amendment in export) == (status == "amended")


def test_every_export_names_the_patient_and_both_signers_in_local_time():
    lab = Lab("St. Mary's Laboratory", "Hill Road 4\nKampala", "Africa/Kampala")
    person = {"patient_name": "O'Neil & Co, Ann", "birth_date": date(1971, 5, 6), "ward": "4B", "priority": "stat"}
    details = replace(SIGNED, **person, lab=lab, order_id="ORD9", referred_by=Signature("first", NOON))
    validate(exports := exports_of(release(NORMAL, details)))
    message = hl7.parse(exports["hl7"].decode())
    assert [message[f"PID.F{field}"] for field in ("3", "5.R1.C1", "5.R1.C2", "7")] == [
        "Пац-7",
        "O'Neil & Co",
        "Ann",
        "19710506",
    ]
    assert [message[field] for field in ("PV1.F3", "TQ1.F9", "OBR.F2", "OBR.F7")] == [
        "4B",
        "S",
        "ORD9",
        "20260304150000+0300",
    ]
    (page,) = pdf_pages(exports["pdf"])
    for text in (
        lab.name,
        "O'Neil & Co, Ann",
        "1971-05-06",
        "4B",
        "STAT",
        "first, 2026-03-04 15:00",
        "signature by tech",
    ):
        assert text in page
    document = json.loads(exports["json"])
    assert (document["patient"]["id"], document["signed_by"], document["version"]) == ("Пац-7", "tech", 1)
    assert [each["display"] for each in json.loads(exports["fhir"])["resultsInterpreter"]] == ["tech", "first"]


def test_without_a_patient_id_the_message_is_valid_and_cannot_pass_for_a_patients():
    validate(
        exports := exports_of(release(NORMAL, CaseDetails(specimen_id="1042", ward="Pediatric oncology day ward")))
    )
    assert hl7.parse(exports["hl7"].decode())["PID.F3"] == "unidentified-1042"


def test_codes_are_distinct_and_loincs_have_their_check_digits():
    assert len({each.code for each in all_codes()}) == len(all_codes())
    for code in (each.code for each in all_codes() if each.is_loinc):
        digits = [int(digit) for digit in reversed(code.replace("-", ""))]
        assert (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0, code


@settings(max_examples=30)
@given(st.text("|^~\\&\r\nOBX1é", min_size=1))
def test_text_cannot_break_out_of_its_hl7_field(text):
    message = hl7.parse(hl7_message(release(NORMAL, replace(SIGNED, patient_id=text, patient_name=text))))
    assert len(message) == len(hl7.parse(hl7_message(release(NORMAL, SIGNED))))
    assert message["PID.F3"] == text.replace("\r", " ").replace("\n", " ")


def test_the_evidence_is_on_a_second_page_only_when_asked_for(result, pictures):
    (page,) = pdf_pages(render_pdf(release(result, SIGNED), pictures))
    content = render_pdf(release(result, replace(SIGNED, lab=Lab(evidence_page=True))), pictures)
    first, second = pdf_pages(content)
    assert first == page and "white_v1" not in page
    assert "white_v1 0123456789ab" in second and "<b>blurred.jpg" in second
    assert PdfReader(io.BytesIO(content)).pages[1].images


@pytest.mark.parametrize("word", ["long ", "طويل "])
def test_a_long_comment_runs_on_as_text_and_repeats_exactly(result, word):
    released = release(result, replace(SIGNED, comment="10⁹/L <b> " + word * 1500))
    pages = pdf_pages(content := render_pdf(released))
    assert len(pages) > 1 and all(text in pages[0] for text in ("Łucja <i>", "Пац-7", "<b>"))
    assert content == render_pdf(released)


@pytest.mark.parametrize("name", ["王小明", "सीता देवी", "สมชาย", "አበበ"])
def test_a_name_prints_from_an_installed_font_and_can_be_searched_for(name):
    if not installed_fonts.font_for(frozenset(name.replace(" ", "")), True):
        pytest.skip("no font for this script is installed")
    assert name in pdf_pages(render_pdf(release(NORMAL, replace(SIGNED, patient_name=name))))[0]


def test_a_character_that_no_font_has_is_spelled_out():
    assert "A[U+10FFFD]" in pdf_pages(render_pdf(release(NORMAL, replace(SIGNED, patient_name="A\U0010fffd"))))[0]


def test_arabic_is_joined_and_runs_from_the_right():
    runs = shaped_text._left_to_right(list(shaped_text._runs("Dr محمد علي 12", bold=False)))
    assert [run.text for run in runs] == ["Dr", " ", "12", " ", "علي", " ", "محمد"]
    alone = [runs[-1].font.get_nominal_glyph(ord(each)) for each in "محمد"]
    assert not set(alone) & {glyph for glyph, *_ in runs[-1].glyphs}
