"""Whether two fields truly overlap: the odds of their red cells' agreement against its odds by chance."""

import math

import numpy as np

from hemoscope.core.arrays import Rows
from hemoscope.film.repeats.candidates import Candidate
from hemoscope.film.repeats.layout import Layout, Placement, Points, as_xy

_SAME_CELL = 0.3  # red-cell diameters between two sightings
_OUTLIER = 0.08
_FOUND_AGAIN = 0.85  # the chance that a cell of one photo is detected in the other
_LEAST_JITTER = 0.015
_LEAST_CELLS = 5
_COPY_PLACEMENTS = 200  # eight turns and flips, each with a little play
_SCALES = (0.8, 1.25)  # both fields are already in units of their own red cells
_MOST_MISSED = 1.5  # cells without a partner, for each pair


def proven_placement(a: Layout, b: Layout, candidate: Candidate, log_odds_needed: float) -> Placement | None:
    placement = _fitted(candidate.in_a, candidate.in_b, candidate.mirrored)
    matched = 0
    for _ in range(4):
        if not _SCALES[0] < abs(placement.rotor) < _SCALES[1]:
            return None
        in_a, in_b = _matches(a, b, placement)
        if len(in_a) < _LEAST_CELLS:
            return None
        placement = _fitted(a.red[in_a], b.red[in_b], candidate.mirrored)
        if len(in_a) <= matched:
            break
        matched = len(in_a)

    errors = np.abs(placement.forward(a.red[in_a]) - b.red[in_b])
    sound = errors < max(_OUTLIER, 3 * np.median(errors))  # a badly placed box counts as a miss
    in_a, in_b = in_a[sound], in_b[sound]
    placement = _fitted(a.red[in_a], b.red[in_b], candidate.mirrored)
    missed = _missed(in_a, b, placement.forward(a.red)) + _missed(in_b, a, placement.backward(b.red))
    if len(in_a) < _LEAST_CELLS or missed > _MOST_MISSED * len(in_a):
        return None
    same_camera = a.red_px / b.red_px
    moved = Placement(same_camera, complex((b.red[in_b] - same_camera * a.red[in_a]).mean()))
    log_odds, best = max(
        (_log_odds(a, b, in_a, in_b, moved, turning=False), moved),
        (_log_odds(a, b, in_a, in_b, placement, turning=True), placement),
        key=lambda scored: scored[0],
    )
    return best if log_odds + missed / 2 * math.log(1 - _FOUND_AGAIN) > log_odds_needed else None


def _fitted(in_a: Points, in_b: Points, mirrored: bool) -> Placement:
    """The least-squares similarity."""
    source = in_a.conj() if mirrored else in_a
    start, end = source.mean(), in_b.mean()
    spokes = source - start
    rotor = complex(np.vdot(spokes, in_b - end) / (np.vdot(spokes, spokes).real + 1e-9))
    return Placement(rotor, complex(end - rotor * start), mirrored)


def _matches(a: Layout, b: Layout, placement: Placement) -> tuple[Rows, Rows]:
    distance, nearest = b.tree.query(as_xy(placement.forward(a.red)), distance_upper_bound=_SAME_CELL)
    close = np.flatnonzero(np.isfinite(distance))
    in_b, first = np.unique(nearest[close], return_index=True)
    return close[first], in_b


def _missed(matched: Rows, other: Layout, placed: Points) -> int:
    expected = other.shows(placed)
    return int(expected.sum() - expected[matched].sum())


def _log_odds(a: Layout, b: Layout, in_a: Rows, in_b: Rows, placement: Placement, *, turning: bool) -> float:
    errors = np.abs(placement.forward(a.red[in_a]) - b.red[in_b]) ** 2
    jitter = max(errors.sum() / (2 * len(errors) - (4 if turning else 2)), _LEAST_JITTER**2)
    chance = (a.chance_variance[in_a] + b.chance_variance[in_b]) / 2
    agreement = np.log(_FOUND_AGAIN * chance / jitter) - errors / (2 * jitter) + np.minimum(errors / (2 * chance), 0.5)
    # Among so many distinguishable placements, some fit by luck.
    placements = np.prod(a.size + b.size) / (2 * np.pi * jitter)
    if turning:
        placements *= b.red[in_b].var() / jitter
    if frames_coincide(a, b, placement):
        placements = _COPY_PLACEMENTS
    return float(agreement.sum() - math.log(placements))


def frames_coincide(a: Layout, b: Layout, placement: Placement) -> bool:
    """As in a copy of the whole photo."""
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    placed = placement.forward(corners * a.size @ [1, 1j])
    return bool(np.abs(placed[:, None] - corners * b.size @ [1, 1j]).min(axis=1).max() < _SAME_CELL)
