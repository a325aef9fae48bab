"""An HL7 v2.5.1 ORU^R01 message."""

import hashlib
from datetime import datetime

from hemoscope.report.details import UNSIGNED, CaseDetails, zoned
from hemoscope.report.observations import PANEL, Code, Observation, conclusion, observations
from hemoscope.screening.result import FilmResult

_STATUS = {"preliminary": "P", "final": "F", "amended": "C"}
_SEX = {"female": "F", "male": "M", None: "U"}
_ESCAPES = str.maketrans(
    {chr(control): " " for control in range(32)}
    | {"\\": "\\E\\", "|": "\\F\\", "^": "\\S\\", "&": "\\T\\", "~": "\\R\\", "–": "-"}
)


def hl7_message(result: FilmResult, details: CaseDetails = UNSIGNED) -> str:
    status, issued, collected = _STATUS[details.status], _time(details.issued_at()), _time(details.collected_at)
    specimen, report = _text(details.specimen_id), _text(details.report_id or details.specimen_id)
    body = [
        _segment("PID", {1: "1", 3: _text(details.patient_id), 5: "^^^^^^U", 8: _SEX[result.patient.sex]}),
        _segment(
            "OBR",
            {
                1: "1",
                2: specimen,
                3: report,
                4: _coded(PANEL),
                7: collected,
                16: f"^{_text(details.clinician)}" if details.clinician else "",
                22: issued,
                24: "HM",
                25: status,
                32: f"&{_text(details.signed_by)}" if details.signed_by else "",
            },
        ),
        *(_note(number, text) for number, text in enumerate(conclusion(result, details), 1)),
    ]
    for number, each in enumerate(observations(result), 1):
        body += [_segment("OBX", {1: str(number), **_observation(each), 11: status, 14: collected})]
        body += [_note(1, each.note)] if each.note else []
    body += [_segment("SPM", {1: "1", 2: specimen, 4: "BLD^Whole blood^HL70487", 17: collected})]
    # From the content, so that a receiver can tell a message sent twice from a new version.
    control_id = hashlib.sha256("\r".join(body).encode(errors="replace")).hexdigest()[:20]
    header = f"MSH|^~\\&|hemoscope||||{issued}||ORU^R01^ORU_R01|{control_id}|P|2.5.1||||||UNICODE UTF-8"
    return "".join(f"{segment}\r" for segment in (header, *body))


def _observation(each: Observation) -> dict[int, str]:
    return {
        2: "ST" if isinstance(each.value, str) else "NM",
        3: _coded(each.code),
        5: _text(each.value) if isinstance(each.value, str) else f"{each.value:f}".rstrip("0").rstrip("."),
        6: each.unit and f"{each.unit}^^UCUM",
        7: f"{each.reference[0]:g}-{each.reference[1]:g}" if each.reference else "",
        8: each.flag or "",
    }


def _segment(name: str, fields: dict[int, str]) -> str:
    return "|".join((name, *(fields.get(position, "") for position in range(1, max(fields) + 1)))).rstrip("|")


def _note(number: int, text: str) -> str:
    return _segment("NTE", {1: str(number), 2: "L", 3: _text(text)})


def _coded(code: Code) -> str:
    return f"{code.code}^{_text(code.name)}^{'LN' if code.is_loinc else 'L'}"


def _text(text: str | None) -> str:
    return (text or "").translate(_ESCAPES)


def _time(moment: datetime | None) -> str:
    return zoned(moment).strftime("%Y%m%d%H%M%S%z") if moment else ""
