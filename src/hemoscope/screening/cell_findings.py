"""Findings whose evidence is cells."""

from collections.abc import Mapping

import numpy as np

from hemoscope.core.arrays import Rows
from hemoscope.core.cells import Cells
from hemoscope.core.evidence import Evidence, Value
from hemoscope.core.findings import Finding, Level
from hemoscope.core.labels import INFECTED, LABELS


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


def evidence_of(cells: Cells, rows: Rows) -> Evidence:
    labels = np.where(cells.infected[rows], INFECTED, np.array(LABELS)[cells.label[rows]])
    return Evidence(frozenset(zip(rows.tolist(), labels.tolist(), strict=True)))
