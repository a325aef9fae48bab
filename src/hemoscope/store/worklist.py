"""Cases by urgency, then age. Each case keeps its own line up to date, so listing opens none of them."""

from typing import Any, Literal

import sqlalchemy as sa

from hemoscope.store.case import Case
from hemoscope.store.errors import NotFound
from hemoscope.store.schema import cases

View = Literal["open", "signed", "all"]
ALERTED, SIGNED = 0, 9
# A case that is still being analyzed, or failed, may be anything: it goes above those known to be quiet.
_RANKS = {"urgent": 1, "review": 2, "unknown": 3, "insufficient": 4, "none": 5}


def line_of(case: Case, *, alerted: bool) -> dict[str, Any]:
    """The columns of `cases` that the worklist reads."""
    result, details = case.result, case.details
    known = case.status == "done" or result.level in ("urgent", "review")
    rank = ALERTED if alerted else SIGNED if case.stage == "signed" else _RANKS[result.level if known else "unknown"]
    summary = {
        **case.ids,
        "clinician": details.clinician,
        "level": result.level,
        "status": case.status,
        "stage": case.stage,
        "headline": result.findings[0].text if result.findings else "",
        "white_cells": result.differential.total,
    }
    search = " ".join([*case.ids.values(), details.clinician, case.id]).casefold()
    return {"rank": rank, "summary": summary, "search": search}


def matching(column: sa.Column[str], query: str) -> list[sa.ColumnElement[bool]]:
    """Every word of the query appears somewhere in the column, which is stored case-folded."""
    return [column.contains(word, autoescape=True) for word in query.casefold().split()]


def page(
    db: sa.Connection, *, view: View = "open", query: str = "", offset: int = 0, limit: int = 50
) -> dict[str, Any]:
    in_view = {"open": cases.c.rank < SIGNED, "signed": cases.c.rank == SIGNED, "all": sa.true()}[view]
    conditions = [in_view, *matching(cases.c.search, query)]
    key = [cases.c.rank, cases.c.created_at, cases.c.id]
    order = [column.desc() for column in key] if view == "signed" else key
    # Choosing the ids first lets the index answer alone, however far down the page is.
    ids = db.scalars(sa.select(cases.c.id).where(*conditions).order_by(*order).offset(offset).limit(limit)).all()
    columns = cases.c["id", "created_at", "photos", "analyzed", "version", "rank", "summary"]
    lines = [
        {**row.summary, "id": row.id, "created_at": row.created_at, "alerted": row.rank == ALERTED}
        | {"photos": row.photos, "analyzed": row.analyzed, "version": row.version}
        for row in db.execute(sa.select(*columns).where(cases.c.id.in_(ids)).order_by(*order))
    ]
    return {"total": db.scalar(sa.select(sa.func.count()).select_from(cases).where(*conditions)), "cases": lines}


def case_named(db: sa.Connection, name: str) -> str:
    """The id of the one case that has this id or specimen id."""
    lines = db.execute(sa.select(*cases.c["id", "summary"]).where(*matching(cases.c.search, name)))
    found = [line.id for line in lines if name.casefold() in (line.id, line.summary["specimen_id"].casefold())]
    if len(found) != 1:
        raise NotFound(f"{name}: " + (f"give one of these case ids: {', '.join(found)}" if found else "no such case"))
    return str(found[0])
