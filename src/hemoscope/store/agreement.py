"""Where reviewers agreed with the models in the cases that they signed.

Opening a case costs its film's decoding, so what each signed version says is worked out once and kept.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import sqlalchemy as sa

from hemoscope.core.cells import Cells
from hemoscope.core.labels import INFECTED
from hemoscope.screening.assess import assess
from hemoscope.screening.entry_findings import is_entered
from hemoscope.screening.result import FilmResult
from hemoscope.store.case import Case
from hemoscope.store.corrections import sightings
from hemoscope.store.database import Record
from hemoscope.store.errors import NotFound
from hemoscope.store.schema import agreements, cases, versions
from hemoscope.store.store import Store
from hemoscope.verification.statistics import TwoByTwo

NO_CELL = "no_cell"  # the models' answer for a cell that a reviewer added, and a reviewer's for one that they rejected
_CATCH_UP_S = 3.0  # in one request
_LATEST = sa.and_(versions.c.case_id == cases.c.id, versions.c.number == cases.c.version)
_KEPT = sa.and_(agreements.c.case_id == cases.c.id, agreements.c.number == cases.c.version)


@dataclass(frozen=True)
class Choice:
    """Which signed cases count. None leaves a condition out."""

    since: datetime | None = None
    until: datetime | None = None
    reviewer: str | None = None
    models: str | None = None


@dataclass(frozen=True)
class Judged:
    """Cells of one case that the models gave one answer for, and one reviewer another or the same."""

    case_id: str
    model: str  # "KIND LABEL", or NO_CELL
    signed: str
    reviewer: str
    cells: list[int]


def catch_up(store: Store) -> int:
    """Work out signed cases that are new, for a few seconds, and say how many are left."""
    query = sa.select(cases.c.id).outerjoin(agreements, _KEPT).where(cases.c.stage == "signed")
    with store.database.reading() as db:
        waiting = list(db.scalars(query.where(agreements.c.case_id.is_(None)).order_by(cases.c.created_at)))
    deadline, made = time.monotonic() + _CATCH_UP_S, []
    while waiting and time.monotonic() < deadline:
        try:
            case = store.case(waiting.pop())
        except NotFound:  # deleted meanwhile
            continue
        if case.stage == "signed":
            made.append({"case_id": case.id, "number": case.record.version} | _summary(case))
    if made:
        with store.database.writing() as db:
            for row in made:
                if db.scalar(sa.select(cases.c.version).where(cases.c.id == row["case_id"])) == row["number"]:
                    db.execute(agreements.delete().where(agreements.c.case_id == row["case_id"]))
                    db.execute(agreements.insert().values(row))
    return len(waiting)


def signed_cases(db: sa.Connection, choice: Choice) -> list[Record]:
    """Those of the period that have a film, newest first. A case that is being amended counts as last signed."""
    query = sa.select(agreements, *versions.c["signed_by", "signed_at"]).select_from(cases)
    query = query.join(agreements, _KEPT).join(versions, _LATEST).where(agreements.c.models != "")
    if choice.since:
        query = query.where(versions.c.signed_at >= choice.since)
    if choice.until:
        query = query.where(versions.c.signed_at < choice.until)
    return list(db.execute(query.order_by(versions.c.signed_at.desc())))


def judged_cells(rows: list[Record], choice: Choice) -> Iterator[Judged]:
    for row in rows:
        if choice.models in (None, row.models):
            groups = (Judged(row.case_id, *group) for group in row.cells)
            yield from (each for each in groups if choice.reviewer in (None, each.reviewer))


def finding_calls(rows: list[Record], choice: Choice) -> tuple[int, dict[str, TwoByTwo]]:
    """How many cases are chosen, and how each finding fared in them, the commonest first."""
    chosen = [
        row.findings for row in rows if choice.models in (None, row.models) and choice.reviewer in (None, row.signed_by)
    ]
    codes = Counter(code for each in chosen for code in sorted({*each["signed"], *each["model"]}))
    return len(chosen), {
        code: TwoByTwo.of(
            (code in one["signed"], code in one["model"]) for one in chosen if code not in one["unjudged"]
        )
        for code, _ in codes.most_common()
    }


def _summary(case: Case) -> dict[str, Any]:
    film, screened = case.unreviewed, case.screened
    if not any(field.usable for field in film.fields):
        return {"models": "", "cells": [], "findings": {}}
    settings: dict[str, Any] = {"patient": screened.patient, "limits": case.limits, "order": screened.order}
    model = assess(film, k=screened.k, **settings)  # without the blood count, whose findings no film model made
    signed = assess(case.corrected.film, k=screened.k, entries=screened.entries, **settings)
    standing = _raised(signed) - case.result.dismissed
    reviewed = signed.film.cells.reviewed
    judged = {each.code for each in signed.findings if reviewed[list(each.cells)].any() or is_entered(each)}
    return {
        "models": "; ".join(stamp for _, stamp in sorted(film.models.items())),
        "cells": [[*key, cells] for key, cells in _groups(case).items()],
        "findings": {
            "model": sorted(_raised(model)),
            "signed": sorted(standing),
            "unjudged": sorted(standing - judged - case.result.accepted),  # left as it was, which vouches for nothing
        },
    }


def _raised(result: FilmResult) -> set[str]:
    """Without the audit of the models themselves, which no reviewer can be right or wrong about."""
    return {each.code for each in result.findings if each.level in ("urgent", "review")} - {"shortcut"}


def _groups(case: Case) -> dict[tuple[str, str, str], list[int]]:
    """Only cells that somebody confirmed, relabelled, rejected or added, and each of those once."""
    reviewers: dict[int, str] = {}
    for correction in (each for each in case.history if not each.undone):
        for verdict in correction.change.get("verdicts", ()):
            reviewers |= dict.fromkeys(sightings(case.analyzed, verdict["cells"]), correction.user_name)
    corrected = case.corrected
    cells = corrected.everything.cells
    rows = np.flatnonzero(np.isin(corrected.ids, list(reviewers)) & ~cells.repeat)
    ids = corrected.ids[rows].tolist()
    found = iter(_answers(case.analyzed.where(np.array([cell for cell in ids if cell >= 0], np.intp))))
    groups = defaultdict(list)
    for cell, answer, rejected in zip(ids, _answers(cells.where(rows)), corrected.rejected[rows], strict=True):
        key = next(found) if cell >= 0 else NO_CELL, NO_CELL if rejected else answer
        if key != (NO_CELL, NO_CELL):
            groups[*key, reviewers[cell]].append(cell)
    return groups


def _answers(cells: Cells) -> list[str]:
    labels = np.where(cells.infected, INFECTED, np.array(cells.label_names(), str)).tolist()
    return [f"{kind} {label}" for kind, label in zip(cells.kind_names(), labels, strict=True)]
