"""Why a photo cannot be used, and what to do about it."""

import cv2
import numpy as np

from hemoscope.core.arrays import Rgb
from hemoscope.core.cells import Cells
from hemoscope.core.errors import Refusal
from hemoscope.film.view import WORKING_RED_PX, View

BLURRED = Refusal("blurred", "Out of focus. Focus on the red cells, hold the camera still and take it again.")
EMPTY = Refusal("empty", "No cells in view. Move to where the red cells lie side by side, and check the lamp.")
THICK_FILM = Refusal("thick_film", "Looks like a thick film, which has no red cells to count. Use the thin film.")
NOT_BLOOD = Refusal("not_blood", "Does not look like a blood film. Check that this is the right file.")
TOO_SMALL = Refusal("too_small", "The cells are too small to read. Use a higher objective or a larger photo.")
NO_WHITE_CELL = Refusal("no_white_cell", "No white cell in the middle of the image. Whole fields go to film.")
REFUSAL_OF_SIGHT = {"thick_film": THICK_FILM, "not_blood": NOT_BLOOD, "too_fine": TOO_SMALL}

SMALLEST_RED_PX = 14
MOST_BLUR = 0.08  # of a red cell's width, as a Gaussian's sigma
MOST_BLUR_OF_ONE_CELL = 0.105  # its scale is less certain
_FINE, _COARSE = 0.6, 2.4  # working pixels


def refusal_of_sight(sight: str, thumbnail: Rgb) -> Refusal:
    """For a photo in which the scale model saw no thin film."""
    gray = thumbnail[..., 1].astype(np.float32)
    structure = cv2.GaussianBlur(gray, (0, 0), 1) - cv2.GaussianBlur(gray, (0, 0), 6)
    contrast = np.percentile(np.abs(structure), 80) / (gray.mean() + 8)
    if contrast < 0.006:
        return EMPTY
    if sight != "thick_film" and edge_blur_px(gray) > 1.5:
        return BLURRED
    return REFUSAL_OF_SIGHT.get(sight, EMPTY)


def refusal_of_field(view: View, cells: Cells, red_px: float) -> Refusal | None:
    if red_px < SMALLEST_RED_PX:
        return TOO_SMALL
    sure = cells.detection > 0.5
    has_cells = (sure & cells.is_kind("red")).sum() >= 2 or (sure & cells.is_kind("white")).any()
    if blur_of(view) * view.red_px / red_px > MOST_BLUR:
        return BLURRED
    return None if has_cells else EMPTY


def refusal_of_cell(view: View, red_px: float, not_white: float, detected: bool) -> Refusal | None:
    """For a single-cell image. `not_white` is the classifier's chance that it shows something else."""
    if view.image.std() < 3 or (not_white > 0.9 and not detected):
        return NO_WHITE_CELL
    return BLURRED if blur_of(view) * view.red_px / red_px > MOST_BLUR_OF_ONE_CELL else None


def blur_of(view: View) -> float:
    """The blur of the view's edges, as a fraction of a red cell's width."""
    lit = None if view.lit is None else cv2.erode(view.lit, np.ones((15, 15), np.uint8))
    return edge_blur_px(view.image[..., 1].astype(np.float32), lit) / WORKING_RED_PX


def edge_blur_px(gray: np.ndarray, mask: np.ndarray | None = None) -> float:
    """The sigma of the image's own blur, from how much more blurring flattens its steepest edges.

    An edge blurred by s and then by t has a slope of 1 / sqrt(s² + t²), so its cube sums to 1 / (s² + t²) across it.
    """
    steepness = []
    for sigma in (_FINE, _COARSE):
        smooth = cv2.GaussianBlur(gray, (0, 0), sigma)
        along_x, along_y = (cv2.Sobel(smooth, -1, *axis, ksize=1) for axis in ((1, 0), (0, 1)))
        slope = cv2.magnitude(along_x, along_y)
        steepness.append(cv2.mean(slope * slope * slope, mask)[0] + 1e-6)
    ratio = max(steepness[0] / steepness[1], 1.01)
    return float(np.sqrt(max((_COARSE**2 - ratio * _FINE**2) / (ratio - 1), 0)))
