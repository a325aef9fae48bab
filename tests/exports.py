"""Reading the exports as their receivers would, and checking that they tell one story."""

import io
import json
import re

import hl7
from fhir.resources.R4B.diagnosticreport import DiagnosticReport
from hl7apy.consts import VALIDATION_LEVEL
from hl7apy.parser import parse_message
from pypdf import PdfReader

from hemoscope.report.formats import render_released

FORMATS = ("pdf", "fhir", "hl7", "json")


def exports_of(released):
    return {format: render_released(format, released) for format in FORMATS}


def pdf_pages(content):
    return [" ".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(content)).pages]


def validate(exports):
    assert parse_message(exports["hl7"].decode(), VALIDATION_LEVEL.STRICT, find_groups=True).validate()
    report = DiagnosticReport.model_validate_json(exports["fhir"])
    assert [each.reference for each in report.result] == [f"#{each.id}" for each in report.contained]
    assert len({each.id for each in report.contained}) == len(report.contained)


def hl7_results(content):
    """Each OBX as (code, status, (value, unit, flag))."""
    message = hl7.parse(content.decode())
    for each in message.segments("OBX"):
        value = float(str(each[5])) if str(each[2]) == "NM" else message.unescape(str(each[5]))
        yield str(each[3][0][0]), str(each[11]), (value, str(each[6]).split("^")[0] or None, str(each[8]) or None)


def fhir_results(content):
    for each in json.loads(content)["contained"]:
        quantity = each.get("valueQuantity", {})
        flag = each["interpretation"][0]["coding"][0]["code"] if "interpretation" in each else None
        value = quantity.get("value", each.get("valueString"))
        yield each["code"]["coding"][0]["code"], each["status"], (value, quantity.get("code"), flag)


def stored_by_a_lis(*reports):
    """What a receiver holds that files each observation under its code, and erases only when told to."""
    held = {}
    for results in reports:
        for code, status, result in results:
            if status in ("D", "entered-in-error"):
                held.pop(code, None)
            else:
                held[code] = result
    return held


def check_agreement(exports):
    """Gives the page that all four tell."""
    document = json.loads(exports["json"])
    page, printed = document["report"], " ".join(pdf_pages(exports["pdf"]))
    sent = stored_by_a_lis(hl7_results(exports["hl7"]))
    assert sent == stored_by_a_lis(fhir_results(exports["fhir"]))
    assert sent.pop("level")[2] == {"urgent": "AA", "review": "A"}.get(document["level"])

    shown = {}
    for section in page["sections"]:
        for row in section["rows"]:
            for each in row["results"]:
                if section["key"] != "blood_count":
                    shown[each["code"]] = (each["value"], each["unit"], each["flag"])
            assert re.search(
                ".{0,30}".join(map(re.escape, [row["name"], *(each["text"] for each in row["results"])])), printed
            )
    assert shown == sent

    message = hl7.parse(exports["hl7"].decode())
    notes = [message.unescape(str(each[3])) for each in message.segments("NTE")]
    for text in (each["text"] for each in page["statements"]):
        assert text in printed and text in json.loads(exports["fhir"])["conclusion"]
        assert text.replace("–", "-") in notes
    _check_the_film_document(document, sent)
    return page


def _check_the_film_document(document, sent):
    def value(code):
        return sent.get(code, [None])[0]

    blasts = document["differential"]["classes"].get("blast", {})
    assert (blasts.get("percent") or 0) == (value("26446-5") or 0)
    assert bool(blasts.get("count")) <= bool(value("26446-5") or value("blast_seen"))
    assert document.get("cbc", {}).get("absolute", {}).get("monocyte") == value("26484-6")
    red = document["red_cells"]
    for label, code in {"sickle": "801-1", "target": "10381-2", "schistocyte": "800-3"}.items():
        grade = red["shapes"].get(label, {}).get("grade")
        assert value(code) == (f"{grade}+" if grade else None)
    assert ((red["parasitemia"] or {}).get("percent") or None) == value("parasitemia")
