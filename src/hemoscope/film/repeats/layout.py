"""A field's cells as points. A point is a complex number, x + iy, in red-cell diameters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from hemoscope.core.arrays import Mask, Rows
from hemoscope.core.cells import Cells
from hemoscope.core.film import Field
from hemoscope.core.labels import KINDS

Points = NDArray[np.complex128]
Reals = NDArray[np.float64]

NEIGHBORS = 4
_AT_EDGE = 0.08  # a box this near the photo's edge touches it
_CLEAR_OF_EDGE = 0.6  # for a middle
_LEAST_VISIBLE = 0.35  # the middle of a thinner sliver cannot be placed
_FOUND_FROM_EDGE = 0.2  # diameters: a red cell whose middle is nearer may be missed


def as_xy(points: Points) -> Reals:
    return np.ascontiguousarray(points).reshape(-1, 1).view(np.float64)


@dataclass(frozen=True)
class Placement:
    """Where the points of one field lie in another."""

    rotor: complex  # turns and scales
    shift: complex
    mirrored: bool = False

    def forward(self, points: Points) -> Points:
        return self.rotor * (points.conj() if self.mirrored else points) + self.shift

    def backward(self, points: Points) -> Points:
        moved = (points - self.shift) / self.rotor
        return moved.conj() if self.mirrored else moved


class Layout:
    def __init__(self, field: Field, cells: Cells, rows: Rows) -> None:
        """`rows` are the cells of `field`, and at least one is red."""
        self.rows = rows
        self.kind = cells.kind[rows]
        is_red = self.kind == KINDS.index("red")
        box = cells.box[rows].astype(np.float64)
        self.red_px = field.red_px or max(1.0, float(np.median((box[:, 2:] - box[:, :2])[is_red])))
        self.size = np.array(field.size_px if all(field.size_px) else box[:, 2:].max(axis=0) + self.red_px)
        if field.photo_box:
            self.size, box = np.subtract(field.photo_box[2:], field.photo_box[:2]), box - field.photo_box[:2] * 2
        self.size, box = self.size / self.red_px, box / self.red_px
        sides = box[:, 2:] - box[:, :2]
        self.area = sides.prod(axis=1)
        self.diameter = np.where(is_red, np.maximum(sides.max(axis=1), 1), sides.max(axis=1))

        # A cell cut by the edge gets the middle that it would have if whole.
        at_start, at_end = box[:, :2] < _AT_EDGE, box[:, 2:] > self.size - _AT_EDGE
        self.at_edge: Mask = (at_start | at_end).any(axis=1)
        hidden = self.diameter[:, None] - sides
        middle = (box[:, :2] + box[:, 2:]) / 2 + hidden / 2 * (at_end.astype(int) - at_start)
        self.points: Points = middle[:, 0] + 1j * middle[:, 1]
        self.red: Points = self.points[is_red & ~(self.at_edge & (sides.min(axis=1) < _LEAST_VISIBLE))]

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(as_xy(self.red))

    @cached_property
    def neighbors(self) -> Rows:
        """Each red cell's nearest red cells, nearest first."""
        return np.asarray(self.tree.query(as_xy(self.red), NEIGHBORS + 1)[1][:, 1:])

    @cached_property
    def chance_variance(self) -> Reals:
        """For each red cell, how closely (variance per axis) an unrelated field of this texture would match it.

        Packed cells form a lattice, and all lattices are alike. So measure how well this field predicts itself:
        in a lattice, a cell lies opposite each neighbor. That guess errs by 6 jitters squared; a false match, by 2.
        """
        opposite = 2 * self.red[:, None] - self.red[self.neighbors]
        errors = self.tree.query(as_xy(opposite))[0].reshape(opposite.shape) ** 2 / 2
        known = self.shows(opposite)
        overall = np.median(errors[known] if known.any() else errors)  # medians, since some cells are missed
        errors = np.where(known, errors, overall)
        nearby = np.median(np.hstack([errors, errors[self.neighbors].reshape(len(errors), -1)]), axis=1)
        return np.asarray(np.minimum(nearby, overall) / np.log(2) / 3 + 1e-9)

    def shows(self, points: Points) -> Mask:
        """Where a red cell would have been found: inside the photo, and inside an eyepiece's circle."""
        middle, radius = self._circle
        return np.asarray((self.from_edge(points) > _FOUND_FROM_EDGE) & (np.abs(points - middle) <= radius))

    def lists(self, points: Points) -> Mask:
        """Where a red cell would have been listed for certain: a field leaves out those that its edge cuts."""
        return self.shows(points) & (self.from_edge(points) > _CLEAR_OF_EDGE)

    def from_edge(self, points: Points) -> Reals:
        x, y = points.real, points.imag
        return np.asarray(np.minimum(np.minimum(x, self.size[0] - x), np.minimum(y, self.size[1] - y)))

    @cached_property
    def _circle(self) -> tuple[complex, float]:
        x, y = self.red.real, self.red.imag
        middle = complex(x.min() + x.max(), y.min() + y.max()) / 2
        return middle, float(np.abs(self.red - middle).max())
