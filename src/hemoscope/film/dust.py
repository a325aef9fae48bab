"""Dust on the optics and burnt-in text: what stays in one place while the film moves."""

import math
from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from hemoscope.core.arrays import Floats, Mask, Rows
from hemoscope.core.cells import Cells
from hemoscope.core.film import Field
from hemoscope.core.labels import LEUKEMIC, UNIDENTIFIED
from hemoscope.film.detection import lie_in
from hemoscope.film.light import density
from hemoscope.film.view import WORKING_RED_PX, View

_SPECK_SIGMA_PX, _FAINTEST_SPECK = 1.5, 0.004  # the second is a curvature of density
_SPECKS_A_CELL_AREA, _MOST_SPECKS = 0.25, 300
_STEPS_A_RED_CELL, _MOST_STEPS = 9, 600  # of the grid on which places are compared
_PHOTOS_TOGETHER = 32  # dust comes and goes, and this keeps the work linear
_LEAST_SHARE, _CHANCE = 0.3, 2e-3  # of the other views; cells hide a speck in some
_SAME_VIEW, _COPY = 0.6, 0.75  # shares of a photo's cells
_SUSPECT, _SURE_WHITE = 0.1, 0.6  # parasite and detection scores
_FAINTEST_PEAK = 0.05  # a density in green


def specks_in(view: View) -> Floats:
    """x, y and strength of the view's small, round, dark spots."""
    dark = cv2.GaussianBlur(density(np.ascontiguousarray(view.image[..., 1])), (7, 7), _SPECK_SIGMA_PX)
    peaks = np.flatnonzero(
        ((dark >= cv2.dilate(dark, np.ones((5, 5), np.uint8))) & (dark > _FAINTEST_PEAK))[2:-2, 2:-2]
    )
    y, x = np.add(np.divmod(peaks, max(1, dark.shape[1] - 4)), 2)
    # A spot falls off in every direction, and a cell's rim only across itself.
    steps = ((0, 2), (2, 0), (2, 2), (2, -2))
    fall = [(2 * dark[y, x] - dark[y + v, x + u] - dark[y - v, x - u]) / (u * u + v * v) for u, v in steps]
    strength = np.min(fall, axis=0)
    most = math.ceil(_SPECKS_A_CELL_AREA * dark.size / WORKING_RED_PX**2)
    best = np.argsort(-strength, kind="stable")[: min(most, np.count_nonzero(strength > _FAINTEST_SPECK))]
    places = (np.column_stack([x, y])[best] + 0.5) / view.zoom + view.box[:2]
    return np.column_stack([places, strength[best]]).astype(np.float32)


def plainest(specks: Sequence[Floats]) -> tuple[int, ...]:
    """The specks of a photo's views, as `Field.specks` keeps them."""
    joined = np.vstack(specks)
    best = np.argsort(-joined[:, 2], kind="stable")[:_MOST_SPECKS]
    return tuple(joined[best, :2].round().astype(int).ravel().tolist())


def is_dust(fields: Sequence[Field], rows_of: Sequence[Rows], cells: Cells) -> Mask:
    """Which cells owe what they seem to be to something that recurs. `cells.repeat` must be set."""
    cameras = defaultdict(list)
    for field, rows in zip(fields, rows_of, strict=False):
        if field.usable and field.red_px and field.specks and len(rows):
            cameras[field.size_px].append((field, rows))
    dust = np.zeros(len(cells), bool)
    for photos in (photos for photos in cameras.values() if len(photos) > 2):
        for run in np.array_split(np.arange(len(photos)), math.ceil(len(photos) / _PHOTOS_TOGETHER)):
            rows = np.concatenate([photos[at][1] for at in run])
            owner = np.repeat(np.arange(len(run)), [len(photos[at][1]) for at in run])
            dust[rows] = _dust_among([photos[at][0] for at in run], owner, cells.where(rows))
    return dust


class _Grid:
    def __init__(self, fields: Sequence[Field]) -> None:
        size = np.array(fields[0].size_px)
        self.red_px = float(np.median([field.red_px or 0 for field in fields]))
        self.middle = size / 2
        self._step = max(self.red_px / _STEPS_A_RED_CELL, size.max() / _MOST_STEPS)
        self._size = (size / self._step).astype(int) + 1

    def places(self, points: Floats) -> Rows:
        x, y = np.clip((points / self._step).astype(int), 0, self._size - 1).T
        return np.asarray(y * self._size[0] + x)

    def near(self, points: Floats, reach: int) -> NDArray[np.uint8]:
        """1 at each place within `reach` steps of a point."""
        marks = np.zeros(self._size[::-1], np.uint8)
        marks.ravel()[self.places(points)] = 1
        return np.asarray(cv2.dilate(marks, np.ones((2 * reach + 1,) * 2, np.uint8)), np.uint8).ravel()


def _dust_among(fields: Sequence[Field], owner: Rows, cells: Cells) -> Mask:
    grid, centers = _Grid(fields), cells.centers()
    specks = [np.array(field.specks, np.float32).reshape(-1, 2) for field in fields]
    view_of = _views(grid, owner, cells, len(fields))
    witnesses = [at for at, view in enumerate(view_of) if at == view and cells.repeat[owner == at].mean() < _COPY]
    dust = np.zeros(len(cells), bool)
    if len(witnesses) < 3:
        return dust
    odd = _may_be_no_cell(cells)
    seen = {at: grid.near(np.vstack([specks[at], centers[odd & (owner == at)]]), 1) for at in witnesses}
    total = np.asarray(np.sum(list(seen.values()), axis=0, dtype=np.uint8))
    chance = float(total.sum() / len(witnesses) / np.count_nonzero(grid.near(centers, _STEPS_A_RED_CELL)))
    needed = {others: _fewest_beyond_chance(others, chance) for others in (len(witnesses) - 1, len(witnesses))}

    def recurs(at: int, points: Floats) -> Mask:
        places, own = grid.places(points), seen.get(view_of[at])
        elsewhere = total[places] if own is None else total[places] - own[places]
        aimed_at = np.abs(points - grid.middle).max(axis=1) < grid.red_px  # people put what they found in the middle
        return np.asarray((elsewhere >= needed[len(witnesses) - (own is not None)]) & ~aimed_at)

    suspect = cells.is_kind("red") & (cells.infected | (cells.parasite > _SUSPECT))
    for at, points in enumerate(specks):
        rows = np.flatnonzero(odd & ~suspect & (owner == at))
        dust[rows] = recurs(at, centers[rows])
        # A parasite beside a fainter speck of dust is still a parasite, so only a cell's plainest speck is asked.
        rows = np.flatnonzero(suspect & (owner == at))
        inside = lie_in(points, cells.box[rows])
        dust[rows] = inside.any(axis=1) & recurs(at, points[inside.argmax(axis=1)])
    return dust


def _may_be_no_cell(cells: Cells) -> Mask:
    unclear = (cells.has_label(UNIDENTIFIED, "smudge") | (cells.detection < _SURE_WHITE)) & ~cells.has_label(*LEUKEMIC)
    misshapen = cells.has_label("schistocyte", "sickle") | (cells.detection < _SURE_WHITE)
    return cells.is_kind("platelet") | (cells.is_kind("white") & unclear) | (cells.is_kind("red") & misshapen)


def _views(grid: _Grid, owner: Rows, cells: Cells, count: int) -> list[int]:
    """For each photo, the first that was taken with the film in the same place. There, everything recurs."""
    large = ~cells.is_kind("platelet")
    centers, owner = cells.centers()[large], owner[large]
    places, sizes = grid.places(centers), np.bincount(owner, minlength=count)
    first = np.arange(count)
    for at in range(count):
        shared = np.bincount(owner, grid.near(centers[owner == at], 2)[places], count)
        first[(shared > _SAME_VIEW * np.minimum(sizes, sizes[at])) & (first > at)] = first[at]
    return list(first.tolist())


def _fewest_beyond_chance(others: int, chance: float) -> int:
    """In how many of the other views a place must be marked, if each marks it by chance this often."""
    exactly = [math.comb(others, k) * chance**k * max(0.0, 1 - chance) ** (others - k) for k in range(others + 1)]
    least = max(2, math.ceil(_LEAST_SHARE * others))
    return next(k for k in range(least, others + 2) if sum(exactly[k:]) < _CHANCE)
