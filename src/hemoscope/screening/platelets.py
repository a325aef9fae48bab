"""Platelets, counted against the red cells."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hemoscope.core.film import Film
from hemoscope.core.intervals import exact_interval
from hemoscope.screening.differential import counted_once, label_counts
from hemoscope.screening.false_rates import false_rate, weigh
from hemoscope.screening.limits import Limits
from hemoscope.screening.names import rounded


@dataclass(frozen=True)
class Platelets:
    count: int  # giant ones included, clumps not
    giant: int
    clumps: int
    red_cells: int
    void: str | None  # why there is no rate
    at_edge: int = 0  # of `count`: they lie among the red cells that the edge cuts, and so are not in the rate

    @property
    def per_1000(self) -> float | None:
        return None if self.void else 1000 * (self.count - self.at_edge) / self.red_cells

    @property
    def interval(self) -> tuple[float, float] | None:
        """The exact 95% interval of `per_1000`, from the platelets' share of both kinds of cell."""
        if self.void:
            return None
        compared = self.count - self.at_edge
        low, high = exact_interval(compared, compared + self.red_cells)
        return 1000 * low / (1 - low), 1000 * high / (1 - high)

    def to_dict(self) -> dict[str, Any]:
        rate, interval = self.per_1000, self.interval
        return {
            "count": self.count,
            "at_edge": self.at_edge,
            "giant": self.giant,
            "clumps": self.clumps,
            "per_1000_red": None if rate is None else rounded(rate),
            "interval": interval and [rounded(bound) for bound in interval],
            "reason": self.void,
        }


def count_platelets(film: Film, limits: Limits) -> Platelets:
    cells = film.cells
    found = counted_once(cells, "platelet")
    counts = label_counts(cells, found)
    red_cells = int(np.count_nonzero(counted_once(cells, "red") & film.in_color))
    at_edge = int(np.count_nonzero(found & ~cells.whole & ~cells.has_label("platelet_clump")))
    clumps = weigh(film, found & cells.has_label("platelet_clump"), found, false_rate(film, "platelet_clump"), limits)
    void = None
    if clumps.beyond(limits.suspect_chance):
        void = "platelets are clumped"
    elif red_cells < limits.red_cells and not film.in_color.all():
        void = "too few photos have color"
    elif red_cells < limits.red_cells:
        void = f"fewer than {limits.red_cells:,.0f} red cells were counted"
    return Platelets(clumps.total - clumps.count, counts["giant_platelet"], clumps.count, red_cells, void, at_edge)
