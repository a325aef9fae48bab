"""A released result as JSON: the film's document with the released figures, and who released them for whom."""

from datetime import datetime
from typing import Any

from hemoscope.release.released import Released


def released_document(released: Released) -> dict[str, Any]:
    details, first = released.details, released.details.referred_by
    document = released.result.to_dict()
    _release_white_cells(document, released)
    _release_red_cells(document, released)

    def time(moment: datetime | None) -> str | None:
        return details.lab.local(moment).isoformat(timespec="seconds") if moment else None

    born = details.birth_date and details.birth_date.isoformat()
    document["patient"] |= {"id": details.patient_id, "name": details.patient_name, "birth_date": born}
    return {
        "report_id": details.report_id,
        "version": details.version,
        "status": details.status,
        "specimen_id": details.specimen_id,
        "collected_at": time(details.collected_at),
        "ward": details.ward,
        "clinician": details.clinician,
        "order": released.result.order,
        "priority": details.priority,
        "signed_by": details.signed_by,
        "signed_at": time(details.signed_at),
        "referred_by": first and {"name": first.name, "at": time(first.at)},
        "report": released.to_dict(),
        **document,
    }


def _release_white_cells(document: dict[str, Any], released: Released) -> None:
    """A withheld differential keeps its tally of cells, and loses all that is worked out from it."""
    white = released.white
    differential = document["differential"] = white.differential.to_dict() | {"withheld": white.withheld}
    if white.withheld:
        for share in differential["classes"].values():
            share |= {"percent": None, "interval": None}
        for label in white.differential.apart:
            differential[f"{label}s"]["per_100"] = None
    if "cbc" in document:
        shares = {} if white.wbc is None else white.differential.classes
        document["cbc"] |= {
            "corrected_wbc": white.wbc,
            "absolute": {label: white.count(share) for label, share in shares.items()},
        }


def _release_red_cells(document: dict[str, Any], released: Released) -> None:
    if not (malaria := released.malaria):
        return
    typed = released.result.entries.parasitemia_pct
    counted = malaria.asexual.total >= released.result.limits.red_cells
    parasitemia = malaria.asexual.to_dict() if counted and (malaria.infected or not malaria.is_seen) else None
    document["red_cells"] |= {
        "infected": malaria.infected.total(),
        "gametocytes": malaria.gametocytes,
        "parasitemia": {"count": None, "percent": typed, "interval": None} if typed else parasitemia,
    }
