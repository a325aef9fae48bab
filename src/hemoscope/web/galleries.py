"""A case's cells in the groups that a reviewer works through, doubtful ones first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from hemoscope.core.arrays import Mask, Rows
from hemoscope.core.labels import INFECTED, LABELS_OF_KIND, LEUKEMIC, UNIDENTIFIED
from hemoscope.screening.names import label_name
from hemoscope.screening.ordering import doubtful_first, highest_first, near_misses
from hemoscope.store.case import Case
from hemoscope.store.errors import NotFound

_FIRST_PAGE = {"white": 400, "red": 24, "platelet": 24, "unusual": 48, "rejected": 48}
_NEAR_MISSES = "red.near_misses"
_LEADING = (*LEUKEMIC, UNIDENTIFIED)  # the white cells that decide a case
_TRAILING = ("normal", "platelet", UNIDENTIFIED)  # the many red cells and platelets that do not


@dataclass(frozen=True)
class Gallery:
    key: str
    tab: str
    name: str
    members: Mask  # of the case's cells, rejected ones included


def first_pages(case: Case) -> list[dict[str, Any]]:
    return [
        {"key": each.key, "tab": each.tab, "name": each.name}
        | _page(case, _ordered(case, each), 0, _FIRST_PAGE[each.tab])
        for each in _galleries(case)
        if each.members.any()
    ]


def gallery_page(case: Case, key: str, offset: int, limit: int) -> dict[str, Any]:
    """Part of a gallery. `finding.CODE` holds the cells behind a finding."""
    for finding in (*case.screened.findings, *case.screened.notes):
        if key == f"finding.{finding.code}":
            return _page(case, np.flatnonzero(~case.corrected.rejected)[list(finding.cells)], offset, limit)
    for gallery in _galleries(case):
        if key == gallery.key:
            return _page(case, _ordered(case, gallery), offset, limit)
    raise NotFound("This case has no such gallery.")


def tiles(case: Case, rows: Rows, *more_columns: str) -> list[dict[str, Any]]:
    cells = case.corrected.everything.cells.where(rows)
    # An infected cell is shown as a parasite, so its figure is the parasite score and not its shape's.
    scored = cells.infected & ~cells.reviewed & np.isfinite(cells.parasite)
    confidence = np.where(scored, cells.parasite, cells.confidence)
    columns = {
        "id": case.corrected.ids[rows].tolist(),
        "kind": cells.kind_names(),
        "label": cells.label_names(),
        "confidence": confidence.astype(float).round(3).tolist(),
        "flagged": case.flagged[rows].tolist(),
        "rejected": case.corrected.rejected[rows].tolist(),
        **{name: getattr(cells, name).tolist() for name in ("doubtful", "reviewed", "infected", *more_columns)},
    }
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def _page(case: Case, rows: Rows, offset: int, limit: int) -> dict[str, Any]:
    return {"count": len(rows), "cells": tiles(case, rows[offset : offset + limit])}


def _ordered(case: Case, gallery: Gallery) -> Rows:
    cells = case.corrected.everything.cells
    score = {"unusual": cells.anomaly, INFECTED: cells.parasite, _NEAR_MISSES: cells.parasite}.get(gallery.key)
    return doubtful_first(cells, gallery.members) if score is None else highest_first(score, gallery.members)


def _galleries(case: Case) -> Iterator[Gallery]:
    cells, rejected = case.corrected.everything.cells, case.corrected.rejected
    counted = cells.counted & ~rejected
    yield Gallery(INFECTED, "red", "Parasite suspects", counted & cells.infected)
    yield Gallery(_NEAR_MISSES, "red", "Nearest to a parasite (not counted)", near_misses(cells, counted))
    for kind, labels in LABELS_OF_KIND.items():
        here = counted & cells.is_kind(kind) & ~cells.infected
        if kind == "red":
            here &= cells.whole
        order = [*_LEADING, *labels] if kind == "white" else sorted(labels, key=_TRAILING.__contains__)
        for label in dict.fromkeys(order):
            yield Gallery(f"{kind}.{label}", kind, label_name(label), here & cells.has_label(label))
    ungraded = counted & cells.is_kind("red") & ~cells.infected & ~cells.whole
    yield Gallery("red.ungraded", "red", "Overlapped or cut off (shape not graded)", ungraded)
    yield Gallery("unusual", "unusual", "Unlike normal cells", counted & case.flagged)
    yield Gallery("rejected", "rejected", "Rejected as not cells", rejected)
