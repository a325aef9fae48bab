"""Putting a lab's own test codes into a signed document. Ours stay beside them, as the alternate."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, Literal

LAB_SYSTEM = "urn:hemoscope:lab-code"
_CODED_FIELD = {b"OBR": 4, b"OBX": 3}
_CONTROL_ID = 9

CodeTable = Mapping[str, str]  # from our code to the lab's, which holds none of HL7's delimiters


def recoded(document: bytes, format: Literal["hl7", "fhir"], table: CodeTable) -> bytes:
    if not table:
        return document
    return _recoded_hl7(document, table) if format == "hl7" else _recoded_fhir(document, table)


def _recoded_hl7(message: bytes, table: CodeTable) -> bytes:
    segments = [line.split(b"|") for line in message.split(b"\r")]
    for fields in segments:
        if place := _CODED_FIELD.get(fields[0]):
            parts = fields[place].split(b"^")
            if own := next((table[code] for code in map(bytes.decode, parts[:4:3]) if code in table), None):
                fields[place] = b"^".join([own.encode(), parts[1], b"L", *parts[:3]])
    if (changed := _joined(segments)) != message:  # a LIS may remember its answer to the first form by its control id
        segments[0][_CONTROL_ID] = hashlib.sha256(changed).hexdigest()[:20].encode()
    return _joined(segments)


def _joined(segments: list[list[bytes]]) -> bytes:
    return b"\r".join(b"|".join(fields) for fields in segments)


def _recoded_fhir(document: bytes, table: CodeTable) -> bytes:
    report = json.loads(document)
    for resource in (report, *report.get("contained", ())):
        codings: list[dict[str, Any]] = resource.get("code", {}).get("coding", [])
        if own := next((table[each["code"]] for each in codings if each["code"] in table), None):
            codings.insert(0, {"system": LAB_SYSTEM, "code": own})
    return json.dumps(report).encode()
