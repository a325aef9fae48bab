"""The documents that the pages are drawn from."""

import dataclasses
import math
from typing import Any

import numpy as np

from hemoscope.core.arrays import Box
from hemoscope.core.cells import Cells
from hemoscope.core.findings import Finding
from hemoscope.core.labels import WHITE_LABELS
from hemoscope.core.opinion import Opinion
from hemoscope.report.tables import result_tables
from hemoscope.screening.entry_findings import is_entered
from hemoscope.screening.ordering import highest_first
from hemoscope.store import alerts, following, lis_outbox, review, signing, specimens
from hemoscope.store.accounts import User
from hemoscope.store.case import Case
from hemoscope.store.store import Store
from hemoscope.web.galleries import first_pages, tiles
from hemoscope.web.report_view import report_view

_MOST_MARKS = 5000
_STATUS = (
    *("id", "created_at", "stage", "version"),
    *("revision", "edited_revision", "edited_by", "photos", "analyzed", "late_photos"),
)


def case_status(store: Store, case: Case) -> dict[str, Any]:
    record, status = case.record, case.status
    reasons = (field.refusal.detail for field in case.corrected.everything.fields if field.refusal)
    with store.database.reading() as db:
        original = specimens.duplicated(db, [record]).get(case.id)
        lis = lis_outbox.of_case(db, record, set_up=store.channels.lis)
        cbc_news = following.count_news(db, record)
    return {name: getattr(record, name) for name in _STATUS} | {
        "details": case.details.model_dump(mode="json"),
        "status": status,
        "error": next(reasons) if status == "failed" else None,
        "duplicate_of": original,
        "lis": lis,
        "cbc_news": cbc_news,
    }


def review_view(store: Store, case: Case, user: User) -> dict[str, Any]:
    """All that the review page shows, in one reply that stays small however many red cells there are."""
    result = case.result
    switches = {"undo": review.undoable(case, user.name), "redo": review.redoable(case, user.name)}
    with store.database.reading() as db:
        kept = alerts.of_specimen(db, case.record.specimen) | {"versions": signing.signed_versions(db, case.id)}
        kept |= report_view(db, case, user)
    return {
        **case_status(store, case),
        **kept,
        **{name: correction and correction.change["text"] for name, correction in switches.items()},
        "ids": case.ids,
        "level": result.level,
        "k": case.verdicts.k,
        "findings": [_finding(each) | {"decision": case.decision(each)} for each in case.screened.findings],
        "late_findings": [{"level": each.level, "text": each.text} for each in case.late_findings],
        "notes": [_finding(each) for each in case.screened.notes],
        "differential": result.differential.to_dict(),
        "white_cells_wanted": result.limits.white_cells if result.order == "full" else 0,
        "tables": [dataclasses.asdict(table) for table in result_tables(result)],
        "cbc": case.cbc and case.cbc.to_dict(),
        "models": dict(result.film.models),
        "fields": _fields(case),
        "galleries": first_pages(case),
    }


def cell_view(case: Case, cell_id: int) -> dict[str, Any]:
    rows = case.corrected.rows([cell_id])
    cell = case.corrected.everything.cells.where(rows)
    scored = zip(WHITE_LABELS, cell.probabilities[0].tolist(), strict=True)
    return tiles(case, rows, "box", "repeat")[0] | {
        "photo": int(cell.field[0]),
        "probabilities": {label: round(chance, 4) for label, chance in scored} if cell.probabilities.any() else {},
        "anomaly": _number(cell.anomaly[0]),
        "parasite": _number(cell.parasite[0]),
        "audit": audit(cell, case.corrected.everything.opinions.get(int(rows[0]))),
    }


def photo_cells(case: Case, number: int, region: Box) -> list[dict[str, Any]]:
    cells = case.corrected.everything.cells
    inside = (cells.box[:, 2:] >= region[:2]).all(axis=1) & (cells.box[:, :2] <= region[2:]).all(axis=1)
    notable = (cells.is_kind("white") | cells.infected).astype(np.float32)
    return tiles(
        case, highest_first(notable, inside & cells.listed & (cells.field == number))[:_MOST_MARKS], "box", "repeat"
    )


def audit(cell: Cells, opinion: Opinion | None) -> dict[str, Any]:
    """Whether the label of one cell rests on the cell itself, or on its surroundings."""
    inside = _number(cell.evidence_inside[0]) if len(cell) else None
    verdict = "shortcut" if cell.shortcut.any() else "unavailable" if inside is None else "pass"
    return {"verdict": verdict, "evidence_inside": inside, "second_opinion": opinion and opinion.to_dict()}


def _finding(finding: Finding) -> dict[str, Any]:
    return finding.to_dict() | {"cells": len(finding.cells), "entered": is_entered(finding)}


def _fields(case: Case) -> list[dict[str, Any]]:
    film = case.result.film
    cells, count = film.cells, len(film.fields)
    seen = np.bincount(cells.field[cells.listed], minlength=count)
    repeats = np.bincount(cells.field[cells.listed & cells.repeat], minlength=count)
    white = np.bincount(cells.field[cells.is_kind("white") & cells.counted], minlength=count)
    return [
        {"file": field.file, "size": field.size_px, "red_px": field.red_px, "regions": field.regions}
        | {"refusal": field.refusal and vars(field.refusal)}
        | {"cells": int(seen[number]), "repeats": int(repeats[number]), "white": int(white[number])}
        for number, field in enumerate(film.fields)
    ]


def _number(value: float) -> float | None:
    return round(float(value), 3) if math.isfinite(value) else None
