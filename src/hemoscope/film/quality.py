"""Why a photo cannot be used, and what to do about it."""

import cv2
import numpy as np

from hemoscope.core.arrays import Mask, Rgb
from hemoscope.core.cells import Cells
from hemoscope.core.errors import Refusal
from hemoscope.film.color import is_burnt_at, is_gray, is_washed_out
from hemoscope.film.detection import box_sides
from hemoscope.film.light import density
from hemoscope.film.view import WORKING_RED_PX, View

BLURRED = Refusal("blurred", "Out of focus. Focus on the red cells, hold the camera still and take it again.")
EMPTY = Refusal("empty", "No cells in view. Move to where the red cells lie side by side, and check the lamp.")
THICK_FILM = Refusal("thick_film", "Looks like a thick film, which has no red cells to count. Use the thin film.")
NOT_BLOOD = Refusal("not_blood", "Does not look like a blood film. Check that this is the right file.")
TOO_SMALL = Refusal("too_small", "The cells are too small to read. Use a higher objective or a larger photo.")
NO_WHITE_CELL = Refusal("no_white_cell", "No white cell in the middle of the image. Whole fields go to film.")
BURNT_OUT = Refusal("burnt_out", "Overexposed: the cells are washed out. Turn the lamp down and take it again.")
GRAY = Refusal("gray", "The image is gray, and a white cell's type is told by its colors. Take it in color.")
REFUSAL_OF_SCENE = {"thick_film": THICK_FILM, "not_blood": NOT_BLOOD, "too_fine": TOO_SMALL}

SMALLEST_RED_PX = 14
MOST_BLUR = 0.08  # of a red cell's width, as a Gaussian's sigma
MOST_BLUR_OF_ONE_CELL = 0.105  # its scale is less certain
# In a thick film, the usual score of what passes for red cells is at most the first number, and the second is more
# than it has plain ones in a square of a red cell's width.
_THICK_FILMS = ((0.8, 0.08), (0.62, 0.15))
_PLAIN_RED = 0.6  # the detector's score
_CLEAR_GLASS, _DIRTY_GLASS = 249, 240  # levels of balanced green
_BLANK = 3  # levels of standard deviation
_NOT_BLOOD_WEIGHT, _DETECTION_WEIGHT, _MOST_DOUBT = 0.75, 0.45, 0.45
_SOME_DOUBT = 0.12  # from this chance of being no white cell, a nucleus has to be seen
_INNER = 0.7  # of a cell's radius: clear of the glass, however loose its box
_NUCLEUS_SHARE = 0.2  # of a cell, at least
_AROUND_NUCLEUS, _BLUE_OF_NUCLEUS = 0.35, 0.58  # of its green density, at most
_FINE, _COARSE = 0.6, 2.4  # working pixels
_CELL_SIGMAS = 1, 6  # thumbnail pixels: cells lie between noise and uneven light
_BUSY_PERCENTILE = 80
_DARK_LEVEL = 8  # keeps a black photo's contrast finite
_LEAST_CONTRAST = 0.006
_MOST_THUMBNAIL_BLUR_PX = 1.5
_SURE_CELL = 0.5  # the detector's score
_EYEPIECE_RIM_PX = 15  # its edge is no measure of the focus


def refusal_of_scene(scene: str, thumbnail: Rgb) -> Refusal:
    """For a photo in which the scale model saw no thin film."""
    if scene != "thick_film" and is_washed_out(thumbnail):
        return BURNT_OUT
    gray = thumbnail[..., 1].astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(gray, (0, 0), sigma) for sigma in _CELL_SIGMAS)
    contrast = np.percentile(np.abs(fine - coarse), _BUSY_PERCENTILE) / (gray.mean() + _DARK_LEVEL)
    if contrast < _LEAST_CONTRAST:
        return EMPTY
    if scene != "thick_film" and edge_blur_px(gray) > _MOST_THUMBNAIL_BLUR_PX:
        return BLURRED
    return REFUSAL_OF_SCENE.get(scene, EMPTY)


def refusal_of_field(view: View, cells: Cells, red_px: float) -> Refusal | None:
    if red_px < SMALLEST_RED_PX:
        return TOO_SMALL
    sure = cells.detection > _SURE_CELL
    has_cells = (sure & cells.is_kind("red")).sum() >= 2 or (sure & cells.is_kind("white")).any()
    if blur_of(view) * view.red_px / red_px > MOST_BLUR:
        return BLURRED
    if _is_lysed(view, cells, _CLEAR_GLASS if has_cells else _DIRTY_GLASS):
        return THICK_FILM
    return None if has_cells else EMPTY


def _is_lysed(view: View, cells: Cells, clear: int) -> bool:
    """A thick film has a stained haze where a thin one has plain red cells on clear glass."""
    scores = cells.detection[cells.is_kind("red")]
    usual = float(np.median(scores)) if len(scores) else 0.0
    if usual > _THICK_FILMS[0][0] or view.is_close_up(view.red_px):
        return False
    between = np.full(view.image.shape[:2], 255, np.uint8) if view.lit is None else view.lit.copy()
    area = cv2.countNonZero(between) / WORKING_RED_PX**2
    area -= float(box_sides(cells.box[cells.is_kind("white")]).prod(axis=1).sum()) / view.red_px**2
    for box in cells.box[~cells.is_kind("platelet")]:
        x0, y0, x1, y1 = view.to_working(box.reshape(2, 2)).ravel().astype(int).tolist()
        between[y0 : y1 + 1, x0 : x1 + 1] = 0
    glass = cv2.blur(view.image[..., 1], (3, 3))[between > 0]
    plain_cells = np.count_nonzero(scores > _PLAIN_RED)
    few = any(usual <= score and plain_cells < cover * area for score, cover in _THICK_FILMS)
    return few and len(glass) > 0 and bool(np.median(glass) < clear)


def refusal_of_cell(view: View, cell: Cells, red_px: float, *, not_white: float, not_blood: float) -> Refusal | None:
    """For a single-cell image. Three networks weigh in: the classifier, the scale's and the detector."""
    if view.image.std() < _BLANK:
        return NO_WHITE_CELL
    if is_gray(view.image) and not_blood < 0.5:
        return GRAY
    if not_white + _NOT_BLOOD_WEIGHT * not_blood - _DETECTION_WEIGHT * cell.detection[0] > _MOST_DOUBT:
        return NO_WHITE_CELL
    if not_white > _SOME_DOUBT and not _has_nucleus(view, cell):
        return NO_WHITE_CELL
    if is_burnt_at(view, _disc(view, cell, _INNER)):
        return BURNT_OUT
    return BLURRED if blur_of(view) * view.red_px / red_px > MOST_BLUR_OF_ONE_CELL else None


def _has_nucleus(view: View, cell: Cells) -> bool:
    """Whether the cell's darkest part is violet, unlike a red cell, and darker than what lies around, unlike tissue."""
    densities = density(np.asarray(cv2.blur(view.image, (4, 4)), np.uint8))
    within = _disc(view, cell)
    inside, around = densities[within], densities[~within, 1]
    _, green, blue = inside[inside[:, 1] >= np.quantile(inside[:, 1], 1 - _NUCLEUS_SHARE)].mean(axis=0)
    stands_out = not len(around) or np.median(around) < _AROUND_NUCLEUS * green
    return bool(stands_out and blue < _BLUE_OF_NUCLEUS * green)


def _disc(view: View, cell: Cells, share: float = 1) -> Mask:
    """The working pixels within this share of the cell's radius."""
    x, y = view.to_working(cell.centers())[0]
    rows, columns = np.indices(view.image.shape[:2])
    return np.asarray(np.hypot(columns - x, rows - y) < share * max(0.5, cell.size[0] / 2) * WORKING_RED_PX)


def blur_of(view: View) -> float:
    """The blur of the view's edges, as a fraction of a red cell's width."""
    lit = None if view.lit is None else cv2.erode(view.lit, np.ones((_EYEPIECE_RIM_PX,) * 2, np.uint8))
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
