"""A released result as an HL7 v2.5.1 ORU^R01 message."""

import hashlib
from collections.abc import Iterator
from datetime import datetime

from hemoscope.release.codes import PANEL, Code
from hemoscope.release.details import CaseDetails
from hemoscope.release.parts import Observation, digits
from hemoscope.release.released import Released

_STATUS = {"preliminary": "P", "final": "F", "amended": "C"}
_SEX = {"female": "F", "male": "M", None: "U"}
_ESCAPES = str.maketrans(
    {chr(control): " " for control in range(32)}
    | {"\\": "\\E\\", "|": "\\F\\", "^": "\\S\\", "&": "\\T\\", "~": "\\R\\", "–": "-"}
)
_LONGEST_WARD_CODE = 20
_NULL = '""'  # tells the receiver to erase what it holds


def hl7_message(released: Released) -> str:
    body = [*_patient(released), *_order(released), *_results(released)]
    # From the content, so that a receiver can tell a message sent twice from a new version.
    version = str(released.details.version)
    control_id = hashlib.sha256("\r".join((version, *body)).encode(errors="replace")).hexdigest()[:20]
    issued = _time(released.details, released.issued_at)
    header = f"MSH|^~\\&|hemoscope||||{issued}||ORU^R01^ORU_R01|{control_id}|P|2.5.1||||||UNICODE UTF-8"
    return "".join(f"{segment}\r" for segment in (header, *body))


def _patient(released: Released) -> Iterator[str]:
    details = released.details
    # The field is required. A bare specimen id there could file the result under another patient's number.
    unknown = _text("-".join(filter(None, ("unidentified", details.specimen_id)))) + "^^^hemoscope^U"
    name = "^".join(_text(part.strip()) for part in (details.patient_name or "").split(",", 1)).rstrip("^")
    born = f"{details.birth_date:%Y%m%d}" if details.birth_date else ""
    sex = _SEX[released.result.patient.sex]
    yield _segment("PID", {1: "1", 3: _text(details.patient_id) or unknown, 5: name or "^^^^^^U", 7: born, 8: sex})
    if details.ward:
        ward = _text(details.ward)
        location = ward if len(ward) <= _LONGEST_WARD_CODE else f"^^^^^^^^{ward}"  # its description
        yield _segment("PV1", {1: "1", 2: "U", 3: location})


def _order(released: Released) -> Iterator[str]:
    details = released.details
    yield _segment(
        "OBR",
        {
            1: "1",
            2: _text(details.order_id or details.specimen_id),
            3: _text(details.report_id or details.specimen_id),
            4: _coded(PANEL),
            7: _time(details, details.collected_at),
            16: f"^{_text(details.clinician)}" if details.clinician else "",
            22: _time(details, released.issued_at),
            24: "HM",
            25: _STATUS[details.status],
            32: f"&{_text(details.signed_by)}" if details.signed_by else "",
            33: f"&{_text(details.referred_by.name)}" if details.referred_by else "",
        },
    )
    lines = (line for text in released.conclusion for line in text.splitlines() if line.strip())
    yield from (_note(number, line) for number, line in enumerate(lines, 1))
    if details.priority == "stat":
        yield _segment("TQ1", {1: "1", 9: "S^Stat^HL70485"})


def _results(released: Released) -> Iterator[str]:
    """Withdrawals come first, so that none can erase a value that follows under its alternate code."""
    details, withdrawn = released.details, released.withdrawn
    collected = _time(details, details.collected_at)
    for number, code in enumerate(withdrawn, 1):
        yield _segment("OBX", {1: str(number), 2: "ST", 3: _coded(code), 5: _NULL, 11: "D", 14: collected})
    for number, each in enumerate(released.observations, len(withdrawn) + 1):
        yield _segment("OBX", {1: str(number), **_observation(each), 11: _STATUS[details.status], 14: collected})
        if each.basis:
            yield _note(1, each.basis)
    yield _segment("SPM", {1: "1", 2: _text(details.specimen_id), 4: "BLD^Whole blood^HL70487", 17: collected})


def _observation(each: Observation) -> dict[int, str]:
    return {
        2: "ST" if isinstance(each.value, str) else "NM",
        3: _coded(each.code),
        5: _text(each.value) if isinstance(each.value, str) else digits(each.value),
        6: each.unit and f"{each.unit}^^UCUM",
        7: _text(each.reference_text),
        8: each.flag or "",
    }


def _segment(name: str, fields: dict[int, str]) -> str:
    return "|".join((name, *(fields.get(position, "") for position in range(1, max(fields) + 1)))).rstrip("|")


def _note(number: int, text: str) -> str:
    return _segment("NTE", {1: str(number), 2: "L", 3: _text(text)})


def _coded(code: Code) -> str:
    name = _text(code.name)
    return f"{code.code}^{name}^{'LN' if code.is_loinc else 'L'}" + (code.alternate and f"^{code.alternate}^{name}^L")


def _text(text: str | None) -> str:
    return (text or "").translate(_ESCAPES)


def _time(details: CaseDetails, moment: datetime | None) -> str:
    return f"{details.lab.local(moment):%Y%m%d%H%M%S%z}" if moment else ""
