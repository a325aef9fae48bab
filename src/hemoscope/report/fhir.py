"""A FHIR R4 DiagnosticReport that contains its Observations."""

from typing import Any

from hemoscope.report.details import UNSIGNED, CaseDetails, zoned
from hemoscope.report.observations import PANEL, Code, Observation, conclusion, observations
from hemoscope.screening.result import FilmResult

OWN_CODES = "urn:hemoscope:observation"
_TERMS = "http://terminology.hl7.org/CodeSystem/"


def fhir_report(result: FilmResult, details: CaseDetails = UNSIGNED) -> dict[str, Any]:
    shared = {
        "status": details.status,
        "subject": _identified("Patient", details.patient_id),
        "effectiveDateTime": details.collected_at and zoned(details.collected_at).isoformat(timespec="seconds"),
    }
    specimen = _identified("Specimen", details.specimen_id)
    contained = [
        _filled(
            {"resourceType": "Observation", "id": f"o{number}", **shared, "specimen": specimen, **_observation(each)}
        )
        for number, each in enumerate(observations(result), 1)
    ]
    return _filled(
        {
            "resourceType": "DiagnosticReport",
            "meta": {"source": "urn:hemoscope", "versionId": str(details.version)},
            "identifier": details.report_id and [{"system": "urn:hemoscope:report", "value": details.report_id}],
            **shared,
            "category": [_term("v2-0074", "HM")],
            "code": _concept(PANEL),
            "issued": details.issued_at().isoformat(timespec="seconds"),
            "resultsInterpreter": details.signed_by and [{"display": details.signed_by}],
            "specimen": specimen and [specimen],
            "conclusion": "\n".join(conclusion(result, details)),
            "result": [{"reference": f"#{each['id']}"} for each in contained],
            "contained": contained,
        }
    )


def _observation(each: Observation) -> dict[str, Any]:
    def quantity(value: float) -> dict[str, Any]:
        return {"value": value, "unit": each.unit, "system": "http://unitsofmeasure.org", "code": each.unit}

    return {
        "category": [_term("observation-category", "laboratory")],
        "code": _concept(each.code),
        **({"valueString": each.value} if isinstance(each.value, str) else {"valueQuantity": quantity(each.value)}),
        "interpretation": each.flag and [_term("v3-ObservationInterpretation", each.flag)],
        "referenceRange": each.reference
        and [{"low": quantity(each.reference[0]), "high": quantity(each.reference[1])}],
        "note": each.note and [{"text": each.note}],
    }


def _concept(code: Code) -> dict[str, Any]:
    return {
        "coding": [{"system": "http://loinc.org" if code.is_loinc else OWN_CODES, "code": code.code}],
        "text": code.name,
    }


def _term(system: str, code: str) -> dict[str, Any]:
    return {"coding": [{"system": _TERMS + system, "code": code}]}


def _identified(resource: str, identifier: str | None) -> dict[str, Any] | None:
    return {"type": resource, "identifier": {"value": identifier}} if identifier else None


def _filled(resource: dict[str, Any]) -> dict[str, Any]:
    """FHIR allows no empty element."""
    return {name: value for name, value in resource.items() if value}
