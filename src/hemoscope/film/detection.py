"""Finding the cells of a view, and the red-cell diameter that they show."""

import cv2
import numpy as np

from hemoscope.core.arrays import Floats, Mask, Rows
from hemoscope.core.cells import Cells
from hemoscope.core.labels import KINDS, UNIDENTIFIED
from hemoscope.film.view import WORKING_RED_PX, View
from hemoscope.images.picture import Picture, PixelBox
from hemoscope.models.model import Model
from hemoscope.models.tensors import as_batch

_STRIDE = 16  # the detector's coarsest
_SAME_CELL_IOU = 0.55
_SCALE_SLACK = 1.15  # the detector is as good within this factor of its scale
_FEWEST_TO_MEASURE = 3
_GHOST_BELOW = 0.15  # of the usual red cell's density: a lysed cell, or a stain on the glass
_USUAL_DENSITY_PERCENTILE = 70
_MOST_TRIES, _LARGEST_STEP = 3, 1.6  # in finding the scale; the step is a factor
_WHITE_BONUS = 0.3  # a missed white cell costs more than a false one, which the classifier can still send back
_EDGE_MARGIN = 0.04  # red-cell widths
_EYEPIECE_MARGINS = 3  # its edge is soft, so a cell must clear it by more
_LETTERBOX_GRAY, _BARE_GLASS = 114, 255


def detect(detector: Model, view: View) -> Cells:
    """The cells in the lit part of the view, with boxes in the picture's pixels."""
    image, zoom = _detector_input(detector, view)
    found = detector.run(image=as_batch(image[None]))
    scores = found["scores"][0]
    least = np.array([detector.card.thresholds[kind] for kind in KINDS], np.float32)
    rows, kinds = np.nonzero(scores >= least)
    boxes = found["boxes"][0][rows] / np.tile(zoom, 2) + view.box[:2] * 2
    boxes = np.clip(boxes, view.box[:2] * 2, view.box[2:] * 2)
    cells = Cells.of(len(rows), box=boxes, kind=kinds, detection=scores[rows, kinds])
    cells = cells.where(view.is_lit(cells.centers()) & (box_sides(cells.box).min(axis=1) >= 1))
    cells = cells.where(distinct_rows(cells))
    reds = cells.is_kind("red")
    if not reds.any():
        return cells
    depth = np.linalg.norm(view.densities(cells.centers()), axis=1)
    return cells.where(~reds | (depth > _GHOST_BELOW * np.percentile(depth[reds], _USUAL_DENSITY_PERCENTILE)))


def detect_at_own_scale(
    detector: Model, picture: Picture, red_px: float, box: PixelBox | None = None, outline: Floats | None = None
) -> tuple[View, Cells, float]:
    """Detect from a first guess at the red-cell diameter, again while the cells found disagree with it."""
    for _ in range(_MOST_TRIES):
        view = View.of(picture, red_px, box, outline)
        cells = detect(detector, view)
        reds = cells.where(cells.is_kind("red") & uncut(cells.box, view))
        if len(reds) < _FEWEST_TO_MEASURE:
            break
        red_px = float(
            np.clip(np.median(diameters(reds.box)), view.red_px / _LARGEST_STEP, view.red_px * _LARGEST_STEP)
        )
        if 1 / _SCALE_SLACK < red_px / view.red_px < _SCALE_SLACK:
            break
    return view, cells, red_px


def distinct_rows(cells: Cells) -> Rows:
    """One row for each cell, the surest; a red and a white box in one place are one cell."""
    corner_and_size = np.hstack([cells.box[:, :2], box_sides(cells.box)]).astype(float)
    is_platelet = cells.is_kind("platelet").astype(np.int32)
    rank = cells.detection + _WHITE_BONUS * cells.is_kind("white")
    kept = cv2.dnn.NMSBoxesBatched(corner_and_size.tolist(), rank.tolist(), is_platelet.tolist(), 0, _SAME_CELL_IOU)
    return np.sort(np.array(kept, np.intp).ravel())


def only_located(cells: Cells) -> Cells:
    """The red cells, to be counted but neither graded nor searched for parasites."""
    reds = cells.where(cells.is_kind("red"))
    known = {"box": reds.box, "size": reds.size, "detection": reds.detection}
    return Cells.of(len(reds), kind="red", label=UNIDENTIFIED, whole=False, **known)


def box_sides(boxes: Floats) -> Floats:
    return boxes[:, 2:] - boxes[:, :2]


def lie_in(points: Floats, boxes: Floats) -> Mask:
    """A row for each box, and a column for each point."""
    return np.asarray(((points >= boxes[:, None, :2]) & (points <= boxes[:, None, 2:])).all(axis=2))


def diameters(boxes: Floats) -> Floats:
    """The side of the square that has each box's area.

    >>> diameters(np.array([[0, 0, 4, 9]], np.float32)).tolist()
    [6.0]
    """
    return np.asarray(np.sqrt(box_sides(boxes).prod(axis=1)), np.float32)


def uncut(boxes: Floats, view: View) -> Mask:
    """Which boxes stand clear of the view's edge and of the eyepiece's."""
    margin = _EDGE_MARGIN * view.red_px
    clear = np.all((boxes[:, :2] - margin > view.box[:2]) & (boxes[:, 2:] + margin < view.box[2:]), axis=1)
    if view.lit is not None:
        widened = boxes + np.array([-1, -1, 1, 1], np.float32) * _EYEPIECE_MARGINS * margin
        for corner in ((0, 1), (2, 1), (0, 3), (2, 3)):
            clear &= view.is_lit(widened[:, corner])
    return np.asarray(clear)


def _detector_input(detector: Model, view: View) -> tuple[np.ndarray, Floats]:
    """The padded image that the card asks for, and its pixels for each of the picture's."""
    wanted = detector.card.input
    image = view.raw if wanted.get("color") == "raw" else view.image
    extent = np.subtract(view.box[2:], view.box[:2])
    if "size_px" in wanted:
        width, height = (max(1, round(side * wanted["size_px"] / extent.max())) for side in extent)
        padding, fill = (wanted["size_px"] - width, wanted["size_px"] - height), _LETTERBOX_GRAY
        if wanted.get("color") == "raw":
            image = view.picture.read((width, height), view.box)
    else:
        width, height = (max(1, round(side * wanted["red_px"] / WORKING_RED_PX)) for side in image.shape[1::-1])
        padding, fill = (-width % _STRIDE, -height % _STRIDE), _BARE_GLASS
    if image.shape[:2] != (height, width):
        image = np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_CUBIC), np.uint8)
    padded = cv2.copyMakeBorder(image, 0, padding[1], 0, padding[0], cv2.BORDER_CONSTANT, value=(fill,) * 3)
    return padded, np.asarray((width, height) / extent, np.float32)
