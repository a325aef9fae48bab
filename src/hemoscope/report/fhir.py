"""A released result as a FHIR R4 DiagnosticReport that contains its Observations."""

from collections.abc import Mapping
from typing import Any

from hemoscope.release.codes import PANEL, Code
from hemoscope.release.details import CaseDetails
from hemoscope.release.parts import Observation
from hemoscope.release.released import Released

OWN_CODES = "urn:hemoscope:observation"
_TERMS = "http://terminology.hl7.org/CodeSystem/"
_WITHDRAWN = {"status": "entered-in-error"}


def fhir_report(released: Released) -> dict[str, Any]:
    details = released.details
    collected = details.collected_at and details.lab.local(details.collected_at).isoformat(timespec="seconds")
    shared = {"status": details.status, "subject": _subject(details), "effectiveDateTime": collected}
    specimen = _identified("Specimen", details.specimen_id)

    def observation(code: Code, content: dict[str, Any]) -> dict[str, Any]:
        identifier = details.report_id and [{"system": OWN_CODES, "value": f"{details.report_id}/{code.code}"}]
        names = {"resourceType": "Observation", "id": code.code.replace("_", "-"), "identifier": identifier}
        kind = {"category": [_term("observation-category", "laboratory")], "code": _concept(code)}
        return _filled({**names, **shared, "specimen": specimen, **kind, **content})

    contained = [observation(code, _WITHDRAWN) for code in released.withdrawn]
    contained += [observation(each.code, _value(each)) for each in released.observations]
    signers = (details.signed_by, details.referred_by and details.referred_by.name)
    order = _identified("ServiceRequest", details.order_id)
    return _filled(
        {
            "resourceType": "DiagnosticReport",
            "meta": {"source": "urn:hemoscope", "versionId": str(details.version)},
            "identifier": details.report_id and [{"system": "urn:hemoscope:report", "value": details.report_id}],
            "basedOn": order and [order],
            **shared,
            "category": [_term("v2-0074", "HM")],
            "code": _concept(PANEL),
            "issued": released.issued_at.isoformat(timespec="seconds"),
            "performer": details.lab.name and [{"type": "Organization", "display": details.lab.name}],
            "resultsInterpreter": [{"display": name} for name in signers if name],
            "specimen": specimen and [specimen],
            "conclusion": "\n".join(released.conclusion),
            "result": [{"reference": f"#{each['id']}"} for each in contained],
            "contained": contained,
        }
    )


def codes_in(report: Mapping[str, Any]) -> list[Code]:
    """Those of a report that any release has written."""
    concepts = (each["code"] for each in report["contained"])
    return [
        Code(each["coding"][0]["code"], each["text"], *(other["code"] for other in each["coding"][1:]))
        for each in concepts
    ]


def _value(each: Observation) -> dict[str, Any]:
    def quantity(value: float) -> dict[str, Any]:
        return {"value": value, "unit": each.unit, "system": "http://unitsofmeasure.org", "code": each.unit}

    return {
        **({"valueString": each.value} if isinstance(each.value, str) else {"valueQuantity": quantity(each.value)}),
        "interpretation": each.flag and [_term("v3-ObservationInterpretation", each.flag)],
        "referenceRange": each.reference
        and [{"low": quantity(each.reference[0]), "high": quantity(each.reference[1])}],
        "note": each.basis and [{"text": each.basis}],
    }


def _concept(code: Code) -> dict[str, Any]:
    coding = [{"system": "http://loinc.org" if code.is_loinc else OWN_CODES, "code": code.code}]
    return {
        "coding": coding + [{"system": OWN_CODES, "code": code.alternate}] * bool(code.alternate),
        "text": code.name,
    }


def _term(system: str, code: str) -> dict[str, Any]:
    return {"coding": [{"system": _TERMS + system, "code": code}]}


def _subject(details: CaseDetails) -> dict[str, Any]:
    return _filled({**(_identified("Patient", details.patient_id) or {}), "display": details.patient_name})


def _identified(resource: str, identifier: str | None) -> dict[str, Any] | None:
    return {"type": resource, "identifier": {"value": identifier}} if identifier else None


def _filled(resource: dict[str, Any]) -> dict[str, Any]:
    """FHIR allows no empty element."""
    return {name: value for name, value in resource.items() if value}
