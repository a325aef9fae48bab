"""Red cells counted and graded, with their parasites."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hemoscope.core.arrays import Mask
from hemoscope.core.film import Film
from hemoscope.core.labels import LABELS_OF_KIND, RED_CELL_UM
from hemoscope.screening.differential import counted_once, label_counts
from hemoscope.screening.false_rates import Excess, false_rate, weigh
from hemoscope.screening.limits import Limits
from hemoscope.screening.share import Share

_RELATIVE_EDGES = np.linspace(0.4, 1.6, 25)  # in diameters of the median red cell
_CHANCE_DEVIATIONS = 3  # by which one photo's count may exceed its share


@dataclass(frozen=True)
class Shape:
    share: Share
    grade: int = 0  # 1+ to 3+; 0 where too rare to grade, or no commoner than the classifier's errors
    within_error: bool = False  # common enough for a grade, but errors could explain it
    strength: float = 0.0

    def to_dict(self) -> dict[str, Any]:
        return {**self.share.to_dict(), "grade": self.grade, "within_error": self.within_error}


@dataclass(frozen=True)
class Sizes:
    """A histogram of diameters. The first and last bins take in what lies beyond them."""

    unit: str  # "um", or "median" where the scale is assumed and sizes are relative to the film's own
    edges: tuple[float, ...]
    counts: tuple[int, ...]
    median: float
    variation_pct: float

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "edges": list(self.edges), "counts": list(self.counts)}


@dataclass(frozen=True, eq=False)
class RedCells:
    counted: int
    is_graded: Mask  # over the film's cells: whole and uninfected
    is_searched: Mask  # looked at for parasites
    shapes: Mapping[str, Shape]  # empty where no cell could be graded
    infected: Share
    parasitemia: Share | None  # the same, where enough cells were searched to state it
    sizes: Sizes | None

    @property
    def graded(self) -> int:
        return int(np.count_nonzero(self.is_graded))

    def to_dict(self) -> dict[str, Any]:
        return {
            "counted": self.counted,
            "graded": self.graded,
            "shapes": {label: shape.to_dict() for label, shape in self.shapes.items()},
            "searched": self.infected.total,
            "infected": self.infected.count,
            "parasitemia": self.parasitemia and self.parasitemia.to_dict(),
            "sizes": self.sizes and self.sizes.to_dict(),
        }


def count_red_cells(film: Film, limits: Limits) -> RedCells:
    cells = film.cells
    red = counted_once(cells, "red")
    # A parasite swells and distorts its cell, which says nothing of the others.
    graded = red & ~cells.infected & cells.whole
    scored = red & np.isfinite(cells.parasite)
    searched = red & (scored | cells.infected) if scored.any() else red & (film.in_color | cells.infected)
    infected = Share(int(np.count_nonzero(searched & cells.infected)), int(np.count_nonzero(searched)))
    return RedCells(
        counted=int(np.count_nonzero(red)),
        is_graded=graded,
        is_searched=searched,
        shapes=_shapes(film, graded, limits),
        infected=infected,
        parasitemia=infected if infected.total >= limits.red_cells else None,
        sizes=_sizes(film, graded),
    )


def _shapes(film: Film, graded: Mask, limits: Limits) -> dict[str, Shape]:
    counts = label_counts(film.cells, graded)
    total = int(np.count_nonzero(graded))
    shapes = {label: Shape(Share(counts[label], total)) for label in LABELS_OF_KIND["red"]} if total else {}
    for label in limits.grades:
        if counts[label]:
            chosen = graded & film.cells.has_label(label)
            excess = weigh(film, chosen, graded, false_rate(film, label), limits)
            plain = _widespread(film, chosen & (~film.cells.doubtful | film.cells.reviewed), graded)
            shapes[label] = _graded(label, shapes[label].share, plain, excess, limits)
    return shapes


def _widespread(film: Film, chosen: Mask, graded: Mask) -> Share:
    """A disease shows all over the film, and damage in patches. So no photo adds more than an even spread gives it."""
    fields = film.cells.field[graded]
    totals, counts = np.bincount(fields), np.bincount(fields, chosen[graded])
    even = totals * counts.sum() / totals.sum()
    return Share(int(np.minimum(counts, np.ceil(even + _CHANCE_DEVIATIONS * np.sqrt(even))).sum()), len(fields))


def _graded(label: str, share: Share, plain: Share, excess: Excess, limits: Limits) -> Shape:
    # Torn and crowded cells pass for a shape, but seldom plainly. So plain ones must make up half of what 2+ takes.
    has_plain_ones = 2 * plain.percent >= min(share.percent, limits.grades[label][0])
    is_real = has_plain_ones and excess.unlikely(limits.review_chance, limits.fewest_cells)
    # One confirmed cell does not vouch for the unconfirmed rest.
    sure = share if is_real else Share(excess.confirmed, share.total)
    grade = _grade(label, sure, limits)
    return Shape(share, grade, within_error=grade < 2 <= _grade(label, share, limits), strength=excess.strength)


def _grade(label: str, share: Share, limits: Limits) -> int:
    moderate, marked = limits.grades[label]
    if share.count and share.percent >= moderate:
        return 3 if share.percent > marked else 2
    return int(label == "schistocyte" and share.count > 0)  # the only shape that matters below 2+


def _sizes(film: Film, graded: Mask) -> Sizes | None:
    measured = graded & np.isfinite(film.cells.size)
    if not measured.any():
        return None
    sizes, edges, unit = film.cells.size[measured].astype(float), _RELATIVE_EDGES, "median"
    red_um = np.array(
        [
            np.nan if field.scale_assumed else (field.red_px or np.nan) * (field.um_per_px or np.nan)
            for field in film.fields
        ]
    )[film.cells.field[measured]]
    if np.isfinite(red_um).all():
        sizes, edges, unit = sizes * red_um, edges * RED_CELL_UM, "um"
    counts, _ = np.histogram(sizes.clip(edges[0], edges[-1]), edges)
    median, variation = round(float(np.median(sizes)), 2), round(float(100 * sizes.std() / sizes.mean()), 1)
    return Sizes(unit, tuple(edges.round(3).tolist()), tuple(counts.tolist()), median, variation)
