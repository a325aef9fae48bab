"""The part of a review that is about the report: what will go out, and what a signer should settle first."""

from dataclasses import asdict
from typing import Any

import numpy as np
import sqlalchemy as sa

from hemoscope.release.suspects import unjudged
from hemoscope.screening.differential import count_white_cells
from hemoscope.store import reports, signing
from hemoscope.store.accounts import User
from hemoscope.store.case import Case
from hemoscope.store.entries import COMMENT
from hemoscope.web.galleries import tiles

_SUSPECTS_SHOWN = 24


def report_view(db: sa.Connection, case: Case, user: User) -> dict[str, Any]:
    result, rows = case.result, np.flatnonzero(~case.corrected.rejected)
    shapes = result.red_cells.shapes if result.red_cells else {}
    suspects = [
        {"code": each.code, "text": each.text, "count": len(each.rows)}
        | {"cells": tiles(case, rows[list(each.rows[:_SUSPECTS_SHOWN])])}
        for each in unjudged(result)
    ]
    return {
        "report": reports.page(db, case),
        "entries": asdict(case.entries) | {COMMENT: case.verdicts.entered.get(COMMENT)},
        "grades": {label: shape.grade for label, shape in shapes.items() if shape.grade},
        "white_cells_in_photos": count_white_cells(result.film.cells, result.patient, result.limits).total,
        "white_cells_needed": result.limits.white_cells,
        "suspects": suspects,
        "referral": case.record.referral,
        "unsignable": signing.unsignable(db, case, user),
    }
