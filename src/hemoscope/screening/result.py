"""A film with its counts, findings and level."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from hemoscope.core.arrays import Mask
from hemoscope.core.film import Film
from hemoscope.core.findings import LEVELS, Finding, Level, most_pressing
from hemoscope.screening.differential import Differential
from hemoscope.screening.document import image_entries
from hemoscope.screening.entries import NO_ENTRIES, Entries, Order
from hemoscope.screening.entry_findings import is_entered
from hemoscope.screening.limits import Limits
from hemoscope.screening.patient import Patient
from hemoscope.screening.platelets import Platelets
from hemoscope.screening.red_cells import RedCells, Shape
from hemoscope.screening.share import Share

SCHEMA = 1


class CbcPart(Protocol):
    """What a blood count adds to a film's result."""

    @property
    def absolute(self) -> Mapping[str, float]:
        """Each white-cell label's count in 10⁹/L; empty without a WBC."""

    def to_dict(self) -> dict[str, Any]: ...


@dataclass(frozen=True, eq=False, repr=False)
class FilmResult:
    film: Film
    k: float
    limits: Limits
    patient: Patient
    differential: Differential
    red_cells: RedCells | None  # None for single-cell images, as are platelets
    platelets: Platelets | None
    findings: tuple[Finding, ...] = ()  # most telling first
    notes: tuple[Finding, ...] = ()  # remarks that ask for nothing
    cbc: CbcPart | None = None
    order: Order = "full"
    entries: Entries = NO_ENTRIES
    accepted: frozenset[str] = frozenset()  # the codes of findings that a reviewer has decided on
    dismissed: frozenset[str] = frozenset()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.level}: {', '.join(f.code for f in self.findings) or 'no findings'}>"

    @property
    def too_few_white(self) -> bool:
        return self.order == "full" and self.differential.total < self.limits.white_cells

    @property
    def too_few_red(self) -> bool:
        return self.red_cells is not None and self.red_cells.counted < self.limits.red_cells

    @property
    def too_few_graded(self) -> bool:
        if self.order == "malaria":
            return False
        return self.red_cells is not None and self.red_cells.graded < self.limits.red_cells_for_shapes

    @property
    def level(self) -> Level:
        # Not left to a finding alone, since a reviewer may dismiss any finding.
        too_few = self.too_few_white or self.too_few_red or self.too_few_graded
        return most_pressing(["insufficient" if too_few else "none", *(finding.level for finding in self.findings)])

    @cached_property
    def flagged(self) -> Mask:
        return np.asarray(self.film.cells.anomaly.astype(float).round(2) > self.k)  # as rounded in the outputs

    def with_findings(self, findings: Iterable[Finding]) -> Self:
        """A copy with these findings, most pressing first and otherwise in order. Level "none" adds to the notes."""
        ordered = sorted(findings, key=lambda finding: LEVELS.index(finding.level))
        return replace(
            self,
            findings=tuple(finding for finding in ordered if finding.level != "none"),
            notes=(*self.notes, *(finding for finding in ordered if finding.level == "none")),
        )

    def regraded(self, grades: Mapping[str, int]) -> Self:
        if not grades or self.red_cells is None:
            return self
        shapes = dict(self.red_cells.shapes)
        for label, grade in grades.items():
            shapes[label] = replace(shapes.get(label, Shape(Share(0, 0))), grade=grade, within_error=False)
        return replace(self, red_cells=replace(self.red_cells, shapes=shapes))

    def decided(self, decisions: Mapping[str, str]) -> Self:
        """With a reviewer's decisions, by code. A dismissed finding becomes a note, and sets no level and no grade."""
        accepted = frozenset(each.code for each in self.findings if decisions.get(each.code) == "accepted")
        dismissed = frozenset(
            each.code for each in self.findings if decisions.get(each.code) == "dismissed" and not is_entered(each)
        )
        result = self.with_findings(
            Finding(f"dismissed_{each.code}", "none", f"Dismissed on review: {each.text}")
            if each.code in dismissed
            else each
            for each in self.findings
        )
        ungraded = dict.fromkeys(dismissed & self.limits.grades.keys(), 0)
        return replace(result, accepted=accepted, dismissed=dismissed).regraded(ungraded)

    def to_dict(self, *, cells: bool = True) -> dict[str, Any]:
        """The `film --json` document, or `cells --json` for single-cell images."""
        parts = {"red_cells": self.red_cells, "platelets": self.platelets, "cbc": self.cbc}
        return {
            "schema": SCHEMA,
            "level": self.level,
            "findings": [finding.to_dict() for finding in self.findings],
            "notes": [note.to_dict() for note in self.notes],
            "differential": self.differential.to_dict(),
            **{name: part.to_dict() for name, part in parts.items() if part is not None},
            **image_entries(self.film, self.flagged, cells=cells),
            "patient": asdict(self.patient),
            "k": self.k,
            "models": dict(self.film.models),
        }
