"""Telling platelets from what the detector takes for them: dust, grains of stain, and small or crenated red cells."""

from collections.abc import Mapping

import numpy as np

from hemoscope.core.arrays import Floats, Mask
from hemoscope.core.cells import Cells
from hemoscope.core.labels import NOT_WHITE, UNIDENTIFIED
from hemoscope.film.detection import diameters, distinct_rows, uncut
from hemoscope.film.light import density
from hemoscope.film.reading import white_cells
from hemoscope.film.view import WORKING_RED_PX, View, squares_around
from hemoscope.models.model import Model

# In red-cell widths. A large box is judged by its hue, and a small one by the spot in its middle.
_LARGE, _RED_SIZED, _GIANT = 0.6, 0.75, 0.9
_SMALLEST_SPOT = 0.16  # 1.2 µm
_SPOT_PX, _SPOT_RADIUS, _AROUND_FROM = 17, 4.5, 5.5  # working pixels
_SPOT_EDGE = 0.4  # of its peak density
_LEAST_VIOLET, _PLAINLY_VIOLET = 0.2, 0.5  # how much more green than blue a spot absorbs, as a share
_SURE, _SURE_WHEN_CUT = 0.45, 0.6  # the detector's score
# In degrees from the color of the field's red cells.
_RED_HUE, _DOUBTFUL_HUE, _OTHER_HUE = 4.5, 8, 14
_PALEST_RED, _DENSE, _VERY_DENSE = 0.6, 1.25, 2  # of their density
_DARK_GREEN, _VIOLET_CELL = 0.4, 0.35  # a density, and a share like the spots'
_MAY_BE_INFECTED, _PLAINLY_PLATELETS = 0.5, 0.6
_PLAIN_SPOT = 1.5 * _SMALLEST_SPOT
_CUT_RED_CELL = 0.9  # red-cell widths: an edge through this square would cut a red cell in its place


def without_false_platelets(view: View, cells: Cells, reference: Floats) -> Cells:
    """For the detector's boxes. One with the size and color of this field's red cells becomes a red cell."""
    rows = np.flatnonzero(cells.is_kind("platelet"))
    if not len(rows):
        return cells
    found = cells.where(rows)
    size = diameters(found.box) / view.red_px
    hue, depth = _against(reference, view, found)
    is_red = (size >= _LARGE) & (hue < _RED_HUE) & (depth > _PALEST_RED)
    width, violet = _spots(view, found.centers())
    plain = (violet > _PLAINLY_VIOLET) & (width > _PLAIN_SPOT)
    sure = np.where(uncut(found.box, view), (found.detection >= _SURE) | plain, found.detection >= _SURE_WHEN_CUT)
    stained = (violet > _LEAST_VIOLET) & (width >= _SMALLEST_SPOT)
    keep = np.ones(len(cells), bool)
    keep[rows] = np.where(is_red, size >= _RED_SIZED, (size >= _GIANT) | sure & (stained | (size >= _RED_SIZED)))
    if not is_red.any():
        return cells.where(keep)
    # With a low score, it gives way to a red box in the same place.
    cells = cells.updated(rows[is_red], kind="red", detection=found.detection[is_red] / 2).where(keep)
    return cells.where(distinct_rows(cells))


def told_from_red_cells(
    models: Mapping[str, Model], view: View, cells: Cells, red_px: float, reference: Floats
) -> Cells:
    """For cells that have been read. Color decides between a crenated red cell and a clump or a giant platelet."""
    hue, depth = _against(reference, view, cells)
    large = cells.is_kind("platelet") & (cells.size >= _GIANT)
    crenated = large & (hue < _RED_HUE) & (depth > _PALEST_RED)
    _, green, blue = view.densities(cells.centers()).T
    violet = (green > _DARK_GREEN) & (green - blue > _VIOLET_CELL * green)
    violet &= blue * reference[1] < green * reference[2]  # more so than the red cells
    uninfected = cells.is_kind("red") & ~cells.infected
    doubted = uninfected & cells.whole & violet & ((hue > _DOUBTFUL_HUE) & (depth > _DENSE) | (depth > _VERY_DENSE))
    rows = np.flatnonzero(doubted & ~(cells.parasite > _MAY_BE_INFECTED))  # a schizont can pass for a giant platelet
    # What has another color than the field's red cells has no red-cell shape, whatever else it is.
    unlike = uninfected & (hue > _OTHER_HUE) | doubted & cells.has_label("burr")
    cells = cells.updated(unlike, whole=False, anomaly=np.nan)
    cells = cells.updated(crenated, kind="red", label=UNIDENTIFIED, whole=False)
    if len(rows):
        quick = {"white": models["white"].alone}  # the expert knows types better, but is not needed to see platelets
        instead = white_cells(quick, view, cells.where(rows), red_px)[1]
        single, clump = (instead[:, NOT_WHITE.index(label)] for label in ("platelet", "platelet_clump"))
        labels = np.where(
            clump > single, "platelet_clump", np.where(cells.size[rows] < _GIANT, "platelet", "giant_platelet")
        )
        are = single + clump > _PLAINLY_PLATELETS
        cells = cells.updated(rows[are], parasite=np.nan, anomaly=np.nan, confidence=(single + clump)[are])
        cells = cells.updated(rows[are], kind="platelet", label=labels[are])
    cells = cells.where(distinct_rows(cells)) if len(rows) or crenated.any() else cells
    if view.is_close_up(red_px):
        return cells
    # Red cells that the edge cuts are not counted, so the platelets among them must stay out of the ratio.
    platelets = cells.is_kind("platelet")
    as_red_cells = squares_around(cells.centers()[platelets], _CUT_RED_CELL * red_px)
    return cells.updated(platelets, whole=uncut(as_red_cells, view))


def _against(reference: Floats, view: View, cells: Cells) -> tuple[Floats, Floats]:
    """Each cell's angle from the reference color in degrees, and its density as a multiple of the reference's."""
    colors = view.densities(cells.centers())
    depth, usual = np.linalg.norm(colors, axis=1) + 1e-6, np.linalg.norm(reference) + 1e-6
    return np.degrees(np.arccos(np.clip(colors @ reference / depth / usual, -1, 1))), depth / usual


def _spots(view: View, centers: Floats) -> tuple[Floats, Floats]:
    """The width in red cells, and the violet, of what stands out from its surroundings at each center."""
    crops = view.small_crops(centers, _SPOT_PX, 1.0)
    densities = density(crops.reshape(-1, _SPOT_PX, 3)).reshape(crops.shape)
    radius = np.hypot(*np.indices((_SPOT_PX, _SPOT_PX)) - _SPOT_PX // 2)
    around: Mask = (radius > _AROUND_FROM) & (radius < _SPOT_PX // 2)
    excess = densities[:, radius <= _SPOT_RADIUS] - np.median(densities[:, around], axis=1, keepdims=True)
    dark = excess.mean(axis=2)
    weights = np.maximum(dark - _SPOT_EDGE * dark.max(axis=1, keepdims=True), 0)
    color = (excess * weights[..., None]).sum(axis=1)
    width = 2 * np.sqrt(np.count_nonzero(weights, axis=1) / np.pi) / WORKING_RED_PX
    return width, (color[:, 1] - color[:, 2]) / (np.abs(color).max(axis=1) + 1e-9)
