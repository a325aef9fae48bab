"""Findings whose evidence is cells."""

from collections.abc import Iterator, Mapping

import numpy as np

from hemoscope.core.arrays import Rows
from hemoscope.core.cell_type import Kind, Rule
from hemoscope.core.cell_types import types_of
from hemoscope.core.cells import Cells
from hemoscope.core.evidence import Evidence, Value
from hemoscope.core.findings import Finding, Level
from hemoscope.core.labels import COUNTED_APART, INFECTED, LABELS
from hemoscope.screening.differential import counted_once
from hemoscope.screening.names import counted
from hemoscope.screening.ordering import surest_first


def cell_finding(
    code: str,
    level: Level,
    headline: str,
    *details: str,
    cells: Cells,
    rows: Rows,
    values: Mapping[str, Value] | None = None,
) -> Finding:
    """`details` are sentences, and empty ones are left out.

    A finding of too few cells grows worse as it loses them, so its figure goes in `values`.
    """
    evidence = evidence_of(cells, rows) | Evidence.of_values(values or {})
    detail = " ".join(filter(None, details))
    return Finding(code, level, headline, detail, evidence=evidence, cells=tuple(rows.tolist()))


def whenever_seen(cells: Cells, kind: Kind) -> Iterator[Finding]:
    """A finding for each type of this kind of which one cell is enough."""
    seen = counted_once(cells, kind)
    for each in types_of(kind):
        if each.rule is Rule.WHENEVER_SEEN and len(rows := surest_first(cells, seen & cells.has_label(each.label))):
            total = int(np.count_nonzero(seen & ~cells.has_label(*COUNTED_APART)))
            among = counted(total, kind if kind == "platelet" else f"{kind} cell")
            headline = f"{each.plural.capitalize()}: {len(rows)} {'beside' if each.counted_apart else 'of'} {among}"
            yield cell_finding(each.label, "review", headline, cells=cells, rows=rows)


def evidence_of(cells: Cells, rows: Rows) -> Evidence:
    labels = np.where(cells.infected[rows], INFECTED, np.array(LABELS)[cells.label[rows]])
    return Evidence(frozenset(zip(rows.tolist(), labels.tolist(), strict=True)))
