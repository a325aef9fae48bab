"""Pairs of fields that may overlap: small groups of red cells look up their likes, and vote for a placement."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from hemoscope.core.arrays import Mask, Rows
from hemoscope.film.repeats.layout import NEIGHBORS, Layout, Points, Reals, as_xy

_SHAPE_TOLERANCE = 0.3  # red-cell diameters, over all of a group's coordinates
_STRIP = 3.0  # diameters
_MOST_COMPARED = 24  # likenesses that each is compared with when voting
_SURE_VOTES = 5  # a placement with fewer is tried only if it is among its field's best
_TRIED_PER_FIELD = (1, 8)  # at any number of votes, and at most
# Three points about their middle have four free coordinates.
_TRIANGLE_AXES = np.kron(np.array([[1, 1], [-1, 1], [0, -2]]) / np.sqrt([2, 6]), np.eye(2))
_SAME_SHIFT, _LEAST_STRIP_VOTES = 0.08, 4  # diameters, and pairs of cells
_BORDER = 2.5  # diameters
_OBLIQUE, _SEAM_ANGLE = 0.6, 0.8  # radians, clear of the right angles that strips and turned copies have
_NEAR_ANGLE, _NEAR_SHIFT = 0.15, 0.5  # radians and diameters: likenesses further apart are not compared
_PLAY = 0.12  # diameters by which two likenesses' placements may differ
_PLAY_A_DIAMETER, _PLAY_A_DIAMETER_TURNED = 0.04, 0.07  # more for each diameter between them


@dataclass(frozen=True)
class Candidate:
    """Points of field `a`, and the points of field `b` that they may be."""

    a: int
    b: int
    in_a: Points
    in_b: Points
    mirrored: bool


@dataclass(frozen=True)
class _Groups:
    field: Rows
    points: Points  # (groups, cells in a group), in an order that does not depend on the photo

    def where(self, rows: Mask | Rows | slice) -> "_Groups":
        return _Groups(self.field[rows], self.points[rows])


def candidates(layouts: Sequence[Layout]) -> Iterator[Candidate]:
    """Quadrilaterals find overlaps at any angle. Upright triangles fit in the thin strip that a moved stage leaves."""
    quads = _quadrilaterals(layouts, list(combinations(range(NEIGHBORS), 3)))
    nearest = _quadrilaterals(layouts, [(0, 1, 2)])
    shapes = KDTree(_turned_shapes(quads), balanced_tree=False, compact_nodes=False)
    yield from _elected(*_likenesses(nearest, _turned_shapes(nearest), quads, shapes, 6), turning=True)

    few = nearest.where(slice(None, None, 1 if len(layouts) < 10 else 3))
    mirrored = _Groups(few.field, _counterclockwise(few.points.conj()))
    found = _likenesses(mirrored, _turned_shapes(mirrored), quads, shapes, 2)
    yield from _elected(*found, turning=True, mirrored=True)

    triangles = _border_triangles(layouts)
    if len(triangles.field):
        upright = np.ascontiguousarray(_centered(triangles.points)).view(np.float64) @ _TRIANGLE_AXES
        shapes = KDTree(upright, balanced_tree=False, compact_nodes=False)
        yield from _elected(*_likenesses(triangles, upright, triangles, shapes, 5), turning=False)
    for first in range(len(layouts) - 1):
        yield from _strip_with_next(layouts[first], layouts[first + 1], first)


def _strip_with_next(a: Layout, b: Layout, first: int) -> Iterator[Candidate]:
    """A strip too thin for triangles, between photos taken in a row: each two cells near the edges vote for a shift."""
    in_a, in_b = (each.red[each.from_edge(each.red) < _STRIP] for each in (a, b))
    shifts = in_b - in_a[:, None] * (a.red_px / b.red_px)
    of_a, of_b = np.nonzero((np.abs(shifts.real) > b.size[0] - _STRIP) | (np.abs(shifts.imag) > b.size[1] - _STRIP))
    agreeing = KDTree(as_xy(shifts[of_a, of_b]), balanced_tree=False).query_pairs(_SAME_SHIFT, output_type="ndarray")
    votes = np.bincount(agreeing.ravel(), minlength=1)
    if votes.max() >= _LEAST_STRIP_VOTES:
        backers = np.unique(agreeing[(agreeing == votes.argmax()).any(axis=1)])
        yield Candidate(first, first + 1, in_a[of_a[backers]], in_b[of_b[backers]], mirrored=False)


def _members(layout: Layout, choices: Sequence[tuple[int, ...]]) -> Rows:
    """Each red cell, followed by each choice of its neighbors."""
    chosen = layout.neighbors[:, choices].reshape(-1, len(choices[0]))
    return np.column_stack([np.arange(len(layout.red)).repeat(len(choices)), chosen])


def _joined(points: Sequence[Points]) -> _Groups:
    return _Groups(np.arange(len(points)).repeat([len(part) for part in points]), np.concatenate(points))


def _quadrilaterals(layouts: Sequence[Layout], choices: Sequence[tuple[int, ...]]) -> _Groups:
    groups = _joined([layout.red[_members(layout, choices)] for layout in layouts])
    return _Groups(groups.field, _counterclockwise(groups.points))


def _counterclockwise(points: Points) -> Points:
    """The first point, then the others by their angle from it, starting after the widest gap."""
    others = points[:, 1:]
    angles = np.angle(others - points[:, :1])
    order = np.argsort(angles, axis=1)
    angles = np.take_along_axis(angles, order, 1)
    widest = np.diff(angles, prepend=angles[:, -1:] - 2 * np.pi).argmax(axis=1)
    order = np.take_along_axis(order, (widest[:, None] + np.arange(3)) % 3, 1)
    return np.column_stack([points[:, 0], np.take_along_axis(others, order, 1)])


def _turned_shapes(quads: _Groups) -> Reals:
    """Five coordinates that turning the photo does not change."""
    axes = np.array([[0, 1, 0, -1], [0, 1, -2, 1], [-3, 1, 1, 1]]).T / np.sqrt([2, 6, 12])
    base, *others = (quads.points[:, :, None] * axes).sum(axis=1).T
    turn = np.exp(-1j * np.angle(base))
    return np.column_stack([np.abs(base), *(part(other * turn) for other in others for part in (np.real, np.imag))])


def _border_triangles(layouts: Sequence[Layout]) -> _Groups:
    parts = []
    for layout in layouts:
        members = _members(layout, list(combinations(range(NEIGHBORS), 2)))
        x, y = layout.red.real, layout.red.imag
        inward = np.minimum(np.minimum(x - x.min(), x.max() - x), np.minimum(y - y.min(), y.max() - y))
        members = np.sort(members[(inward < _BORDER)[members].all(axis=1)], axis=1)
        _, first = np.unique(np.ravel_multi_index(tuple(members.T), (len(x),) * 3), return_index=True)
        parts.append(layout.red[members[first]])
    groups = _joined(parts)
    along = (groups.points * np.exp(1j * _OBLIQUE)).real
    return _Groups(groups.field, np.take_along_axis(groups.points, np.argsort(along, axis=1), 1))


def _centered(points: Points) -> Points:
    return np.asarray(points - points.mean(axis=1, keepdims=True))


def _likenesses(asking: _Groups, shapes: Reals, known: _Groups, tree: KDTree, count: int) -> tuple[_Groups, _Groups]:
    distance, found = tree.query(shapes, count, eps=1, distance_upper_bound=_SHAPE_TOLERANCE)
    asked, rank = np.nonzero(np.isfinite(distance))
    found = found[asked, rank]
    elsewhere = asking.field[asked] != known.field[found]
    return asking.where(asked[elsewhere]), known.where(found[elsewhere])


def _elected(a: _Groups, b: _Groups, *, turning: bool, mirrored: bool = False) -> Iterator[Candidate]:
    """The placement with most votes for each pair of fields, and only a few pairs for each field."""
    if not len(a.field):
        return
    pair = a.field * (b.field.max() + 1) + b.field
    voter, voted = _agreements(a, b, pair, turning)
    votes = np.bincount(voted, minlength=len(pair))
    ranked = np.flatnonzero(votes)
    ranked = ranked[np.argsort(-votes[ranked], kind="stable")]
    best = ranked[np.sort(np.unique(pair[ranked], return_index=True)[1])]
    by_voted = np.argsort(voted, kind="stable")
    starts = np.cumsum(votes) - votes
    tried = np.zeros(a.field.max() + 1, int)
    for winner in best.tolist():
        field = int(a.field[winner])
        if tried[field] < _TRIED_PER_FIELD[int(votes[winner] >= _SURE_VOTES)] and votes[winner] > mirrored:
            tried[field] += 1
            backers = np.append(voter[by_voted[starts[winner] : starts[winner] + votes[winner]]], winner)
            in_a, in_b = a.points[backers].ravel(), b.points[backers].ravel()
            yield Candidate(field, int(b.field[winner]), in_a.conj() if mirrored else in_a, in_b, mirrored)


def _agreements(a: _Groups, b: _Groups, pair: Rows, turning: bool) -> tuple[Rows, Rows]:
    """Each two likenesses that imply the same placement, both ways round. Sorting brings them close together."""
    start, end = a.points.mean(axis=1), b.points.mean(axis=1)
    if turning:
        angle = np.angle((_centered(b.points) * _centered(a.points).conj()).sum(axis=1))
        rotor, key, reach = np.exp(1j * angle), (angle + _SEAM_ANGLE) % (2 * np.pi), _NEAR_ANGLE
    else:
        rotor, key, reach = np.ones(len(pair), complex), (end - start).real, _NEAR_SHIFT
    order = np.lexsort((key, pair))
    active = np.arange(len(order))
    left, right = [], []
    for step in range(1, _MOST_COMPARED + 1):
        active = active[active + step < len(order)]
        one, other = order[active], order[active + step]
        near = (pair[one] == pair[other]) & (key[other] - key[one] < reach)
        active, one, other = active[near], one[near], other[near]
        apart = start[other] - start[one]
        error = np.abs(end[other] - end[one] - apart * (rotor[one] + rotor[other]) / 2)
        play = _PLAY + (_PLAY_A_DIAMETER_TURNED if turning else _PLAY_A_DIAMETER) * np.abs(apart)
        agree = (error < play) & (np.abs(apart) > 1e-6)
        left.append(one[agree])
        right.append(other[agree])
    return np.concatenate(left + right), np.concatenate(right + left)
