"""Films of bare boxes, photographed with a detector's errors, for testing the search for repeats."""

import numpy as np
from scipy.spatial import KDTree

from hemoscope.core.cells import Cells
from hemoscope.core.film import Field


def scattered(rng, width=60, height=45, density=0.42):
    """Cell middles (x + iy, in red-cell diameters) that barely touch."""
    xy = rng.uniform(0, (width, height), (int(width * height * density), 2))
    for _ in range(12):
        one, other = KDTree(xy).query_pairs(1.0, output_type="ndarray").T
        apart = xy[one] - xy[other]
        push = apart * (0.5 / np.linalg.norm(apart, axis=1, keepdims=True) - 0.5)
        np.add.at(xy, one, push)
        np.add.at(xy, other, -push)
    return xy[:, 0] + 1j * xy[:, 1]


def lattice(rng, jitter, width=60, height=45):
    row, column = np.mgrid[:height, :width].reshape(2, -1)
    return (column + row % 2 / 2 + 0.866j * row) * 1.1 + jitter * (rng.normal(size=(len(row), 2)) @ [1, 1j])


def photograph(
    rng, points, middle=30 + 22j, *, size=(19, 14), red_px=20, turn=0, mirror=False, jitter=0.05, missed=0.1
):
    """A field, its cells, and which point each cell is. Every fortieth point is a white cell."""
    seen = (points - middle) * np.exp(1j * np.radians(turn))
    seen = (seen.conj() if mirror else seen) + complex(*size) / 2
    xy = np.column_stack([seen.real, seen.imag]) + rng.normal(0, jitter / np.sqrt(2), (len(points), 2))
    white = np.arange(len(points)) % 40 == 0
    radius = np.where(white, 0.8, 0.5 + 0.04 * np.sin(np.arange(len(points)) ** 2))[:, None]
    box = np.hstack([np.clip(xy - radius, 0, size), np.clip(xy + radius, 0, size)])
    visible = (box[:, 2:] - box[:, :2]).prod(axis=1) / (2 * radius[:, 0]) ** 2
    ids = np.flatnonzero((visible > 0.4) & (rng.random(len(points)) >= missed))
    kind = np.where(white[ids], "white", "red")
    cells = Cells.of(len(ids), box=box[ids] * red_px, kind=kind, whole=visible[ids] > 0.99)
    field = Field("photo", size_px=(size[0] * red_px, size[1] * red_px), red_px=red_px * rng.normal(1, 0.015))
    return field, cells, ids


def as_film(photos):
    cells = Cells.joined([cells.updated(slice(None), field=n) for n, (_, cells, _) in enumerate(photos)])
    return [field for field, _, _ in photos], cells, np.concatenate([ids for _, _, ids in photos])
