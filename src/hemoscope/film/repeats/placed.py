"""Overlaps that the views' own places tell of. They hold where too few cells are shared for a proof."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial import KDTree

from hemoscope.core.arrays import Rows
from hemoscope.core.labels import KINDS
from hemoscope.core.place import Place
from hemoscope.film.repeats.layout import Layout, Placement, as_xy

_NEAREST = 12  # views that each is compared with; more would only repeat what those say
_SAME_CELL = 0.45  # red-cell diameters
_WHOLE, _BEYOND = 0.97, 0.2  # red-cell diameters: a box this wide has lost nothing; a point this far out of a view
_FEWEST_TO_REFUTE, _LEAST_FOUND = 4, 0.4


def placed_overlaps(layouts: Sequence[Layout], places: Sequence[Place | None]) -> Iterator[tuple[int, int, Placement]]:
    """Pairs of positions, and where the points of the first lie in the second."""
    stretches: defaultdict[str, dict[int, complex]] = defaultdict(dict)
    for position, place in enumerate(places):
        if place:
            stretches[place.stretch][position] = place.corner
    for corners in stretches.values():
        members, points = list(corners), as_xy(np.array(list(corners.values())))
        distance, nearest = KDTree(points).query(points, _NEAREST + 1, p=np.inf, distance_upper_bound=1)
        pairs = {(members[one], members[nearest[one, rank]]) for one, rank in np.argwhere(np.isfinite(distance))}
        for a, b in sorted({(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]}):
            if placement := _borne_out(layouts[a], layouts[b], corners[a] - corners[b]):
                yield a, b, placement


def cut_by_the_rim(layouts: Sequence[Layout], pairs: Sequence[tuple[int, int, Placement]]) -> Rows:
    """The rows of red cells that reach out of all the overlapping views, which only close-ups list."""
    beyond, outside = {}, {}
    for position in {each for pair in pairs for each in pair[:2]}:
        layout = layouts[position]
        xy = as_xy(layout.points)
        beyond[position] = np.where(xy < 0.5, -_BEYOND, np.where(xy > layout.size - 0.5, layout.size + _BEYOND, xy)) @ [
            1,
            1j,
        ]
        outside[position] = (
            layout.at_edge & (layout.kind == KINDS.index("red")) & (layout.area < _WHOLE * layout.diameter)
        )
    for a, b, placement in pairs:
        outside[a] &= layouts[b].from_edge(placement.forward(beyond[a])) < 0
        outside[b] &= layouts[a].from_edge(placement.backward(beyond[b])) < 0
    return np.concatenate([np.zeros(0, np.intp), *(layouts[position].rows[cut] for position, cut in outside.items())])


def _borne_out(a: Layout, b: Layout, apart: complex) -> Placement | None:
    """The cells have the last word, since a photo may have been turned or cropped with its comment left in."""
    told = Placement(a.red_px / b.red_px, complex(apart.real * b.size[0], apart.imag * b.size[1]))
    if not np.allclose(a.size * a.red_px, b.size * b.red_px) or not len(b.red):
        return None
    placed = told.forward(a.red)
    distance, nearest = b.tree.query(as_xy(placed))
    found, expected = distance < _SAME_CELL / 2, b.lists(placed).sum()
    if expected >= _FEWEST_TO_REFUTE and found.sum() < _LEAST_FOUND * expected:
        return None
    close = distance < _SAME_CELL
    drift = (b.red[nearest] - placed)[close].mean() if close.sum() >= _FEWEST_TO_REFUTE else 0
    return Placement(told.rotor, told.shift + complex(drift))
