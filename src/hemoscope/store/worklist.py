"""Cases by urgency, then age. Each case keeps its own line up to date, so listing opens none of them."""

from collections.abc import Sequence
from typing import Any, Literal

import sqlalchemy as sa

from hemoscope.core.findings import most_pressing
from hemoscope.store import lis_outbox, specimens
from hemoscope.store.case import Case
from hemoscope.store.errors import NotFound
from hemoscope.store.schema import cases
from hemoscope.store.search import exact_first, is_exactly, matching, searchable
from hemoscope.store.tubes import same

View = Literal["open", "referred", "signed", "all"]
ALERTED, SIGNED = 0, 9
# A case that is still being analyzed, or failed, may be anything: it goes above those known to be quiet.
_RANKS = {"urgent": 1, "stat": 2, "review": 3, "unknown": 4, "insufficient": 5, "none": 6}


def line_of(case: Case) -> dict[str, Any]:
    """The columns of `cases` that the worklist reads, but for `rank`, which depends on the specimen's alert."""
    result, details = case.result, case.details
    if case.stage == "signed":
        late_level = most_pressing(["review", *(each.level for each in case.late_findings)])
        rank = _RANKS[late_level] if case.record.late_photos else SIGNED
    else:
        rank = _RANKS[result.level if case.status == "done" or result.level in ("urgent", "review") else "unknown"]
        rank = min(rank, _RANKS["stat"]) if details.priority == "stat" else rank
    summary = {
        **case.ids,
        **details.model_dump(include={"clinician", "patient_name", "ward", "order", "priority"}),
        "referred": bool(case.record.referral),
        "level": result.level,
        "status": case.status,
        "stage": case.stage,
        "headline": next((each.text for each in case.late_findings or result.findings), ""),
        "white_cells": result.differential.total,
    }
    search = searchable(*case.ids.values(), details.clinician, details.patient_name)
    return {"own_rank": rank, "summary": summary, "search": search}


def rank_cases(db: sa.Connection, specimen: str, *, alerted: bool) -> None:
    db.execute(cases.update().where(cases.c.specimen == specimen).values(rank=ALERTED if alerted else cases.c.own_rank))


def page(
    db: sa.Connection, *, view: View = "open", query: str = "", offset: int = 0, limit: int = 50
) -> dict[str, Any]:
    is_open, is_signed = cases.c.rank < SIGNED, cases.c.stage == "signed"
    referred = is_open & cases.c.referral.is_not(None)
    in_view = {"open": is_open, "referred": referred, "signed": is_signed, "all": sa.true()}[view]
    conditions = [in_view, *matching(cases.c.search, query)]
    by_urgency = [cases.c.rank, cases.c.created_at, cases.c.id]
    newest_first = [cases.c.created_at.desc(), cases.c.id.desc()]
    order = [*exact_first(cases.c.search, query), *(newest_first if view == "signed" else by_urgency)]
    # Choosing the ids first lets the index answer alone, however far down the page is.
    ids = db.scalars(sa.select(cases.c.id).where(*conditions).order_by(*order).offset(offset).limit(limit)).all()
    total = db.scalar(sa.select(sa.func.count()).select_from(cases).where(*conditions))
    return {"total": total, "cases": _lines(db, cases.c.id.in_(ids), order)}


def cases_of_specimen(db: sa.Connection, specimen_id: str) -> list[dict[str, Any]]:
    """The lines of the cases with this specimen id, whoever's they are, oldest first."""
    lines = _lines(db, is_exactly(cases.c.search, specimen_id), [cases.c.created_at]) if specimen_id else []
    return [line for line in lines if same(specimen_id, line["specimen_id"])]


def case_named(db: sa.Connection, name: str) -> str:
    """The id of the one case that has this id or specimen id."""
    found = db.scalars(sa.select(cases.c.id).where(cases.c.id == name.casefold())).all()
    found = found or [line["id"] for line in cases_of_specimen(db, name)]
    if len(found) != 1:
        raise NotFound(f"{name}: " + (f"give one of these case ids: {', '.join(found)}" if found else "no such case"))
    return str(found[0])


def _lines(db: sa.Connection, condition: sa.ColumnElement[bool], order: Sequence[Any]) -> list[dict[str, Any]]:
    shown = "id", "created_at", "photos", "analyzed", "version", "late_photos"
    query = sa.select(*cases.c[shown], *cases.c["rank", "summary", "specimen"]).where(condition).order_by(*order)
    rows = db.execute(query).all()
    originals, sent = specimens.duplicated(db, rows), lis_outbox.of_cases(db, (row.id for row in rows))
    return [
        row.summary
        | {name: getattr(row, name) for name in shown}
        | {"alerted": row.rank == ALERTED, "duplicate_of": originals.get(row.id), "lis": sent.get(row.id)}
        for row in rows
    ]
