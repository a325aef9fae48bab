"""Photos that lack the color which parasites, platelets and white-cell types are told by."""

import cv2
import numpy as np

from hemoscope.core.arrays import Floats, Mask, Rgb
from hemoscope.core.cells import Cells
from hemoscope.core.film import ColorLoss
from hemoscope.film.detection import box_sides
from hemoscope.film.light import density
from hemoscope.film.view import View

# As shares of the density of a photo's darkest parts.
_LEAST_STAIN, _LEAST_COLOR = 0.04, 0.1
_BURNT = 250  # a channel's level
_SOME_GLASS, _MOST_GLASS = 0.15, 0.5  # the share that is burnt
_RIM = 0.33 * np.column_stack([np.cos(np.arange(8) * np.pi / 4), np.sin(np.arange(8) * np.pi / 4)])  # of a box's sides
_ROUND = 1.2  # a longer cell's box has glass where a round one has its rim
_PALE, _NEARLY_ALL = 206, 0.85  # a level of green, and a share of the rims
# Too much light: at least this share of the red cells' rims is burnt, and the usual rim is brighter than this.
_TOO_BRIGHT = ((0.1, 0), (0.03, _PALE), (0, 226))
_FEWEST_RED, _MOST_OF_A_CELL = 5, 0.2
_DARK, _MOST_DARK = 150, 0.04  # a level, and the share of a washed-out photo below it


def color_loss(view: View, cells: Cells) -> ColorLoss | None:
    """`cells` are the detector's."""
    reds = view.densities(cells.centers()[cells.is_kind("red")]) if cells.is_kind("red").any() else None
    # The red cells are asked first: that is quick, and a pale film's darkest parts may be gray dirt.
    if (reds is None or _lacks_stain(np.median(reds, axis=0, keepdims=True))) and is_gray(view.image):
        return "gray"
    return "burnt_out" if _is_burnt_out(view, cells) else None


def is_gray(balanced: Rgb) -> bool:
    size = (max(1, balanced.shape[1] // 3), max(1, balanced.shape[0] // 3))
    small = np.asarray(cv2.resize(balanced, size, interpolation=cv2.INTER_AREA), np.uint8)
    return _lacks_stain(density(small).reshape(-1, 3))


def _lacks_stain(densities: Floats) -> bool:
    """Both dyes of the stain absorb green most. Gray does not, and neither does gray under a tint."""
    red, green, blue = densities.T
    top = max(1, len(green) // 300)
    stain, color, darkest = (
        np.partition(each, -top)[-top]
        for each in (green - (red + blue) / 2, np.maximum(np.abs(green - red), np.abs(green - blue)), green)
    )
    return bool(stain < _LEAST_STAIN * darkest or color < _LEAST_COLOR * darkest)


def is_washed_out(thumbnail: Rgb) -> bool:
    """For a photo in which no film was seen: whether it is white but for a few stained remains."""
    height, width = thumbnail.shape[:2]
    thumbnail = thumbnail[height // 5 : height - height // 5, width // 5 : width - width // 5]  # inside any eyepiece
    green = thumbnail[..., 1]
    burnt = (green >= _BURNT).mean() > _MOST_GLASS and (green < _DARK).mean() < _MOST_DARK
    return bool(burnt and green.min() < 240 and not is_gray(thumbnail))


def is_burnt_at(view: View, cell: Mask) -> bool:
    """Whether light has wiped out much of one white cell, whose working pixels these are."""
    return bool((view.raw[cell, 1] >= _BURNT).mean() > _MOST_OF_A_CELL)


def _is_burnt_out(view: View, cells: Cells) -> bool:
    """White glass is common and harmless. It is too much light once it eats into the red cells."""
    burnt_glass = (view.background[..., 1] >= _BURNT).mean()
    if burnt_glass < _SOME_GLASS:
        return False
    reds = cells.where(cells.is_kind("red"))
    if len(reds) < _FEWEST_RED:
        return bool(burnt_glass > _MOST_GLASS) and not view.is_close_up(view.red_px)
    sides = box_sides(reds.box)
    rims = (reds.centers()[:, None] + sides[:, None] * _RIM)[sides.max(axis=1) < _ROUND * sides.min(axis=1)]
    if not len(rims):
        return False
    colors = view.at(view.raw, rims.reshape(-1, 2))
    burnt, usual = (colors[:, 1] >= _BURNT).mean(), np.median(colors[:, 1])
    lost_a_channel = (colors.max(axis=1) >= _BURNT).mean() > _NEARLY_ALL and usual > _PALE
    return bool(lost_a_channel or any(burnt >= share and usual > level for share, level in _TOO_BRIGHT))
