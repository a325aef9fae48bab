"""A first guess at a photo's scale, from patches at several magnifications."""

from dataclasses import dataclass

import cv2
import numpy as np

from hemoscope.core.arrays import Floats, Rgb
from hemoscope.images.picture import Picture, PixelBox
from hemoscope.models.model import Model
from hemoscope.models.tensors import as_batch, softmax

PATCH_PX = 128
# The scale model's outputs: red-cell widths in a patch, six to an octave, then what else a patch can show.
PATCH_RED_PX = 5 * 2 ** (np.arange(25) / 6)
OTHER_SCENES = ("too_fine", "too_coarse", "empty", "thick_film", "not_blood")
_ZOOMS = (4, 16, 48)
_PATCHES_A_ZOOM = 4
_SMALLEST_PATCH_PX = 0.6 * PATCH_PX  # a smaller square holds too little to enlarge
_PLAIN_WIDTHS = slice(3, len(PATCH_RED_PX) - 2)  # at either end, the true width may lie off the scale
_SURE_AT_ONCE = 0.95  # from this chance of a plain width, the first patch settles it
_SAME_WIDTH_LOG = 0.3  # two guesses this close vote together
_LEAST_VOTES = 0.3  # chances summed over the patches, for a scene to be believed
_CIRCLE_INSET = 0.14  # of a circle's diameter, on each side of the square inside it
_MOST_GRID_SIDE = 64


@dataclass(frozen=True)
class ScaleGuess:
    red_px: float  # in the picture's pixels
    center: tuple[float, float]  # where the cells were seen best
    scene: str  # "thin_film", or one of OTHER_SCENES
    not_blood: float  # the mean chance that a patch shows no blood


def guess_scale(model: Model, picture: Picture, thumbnail: Rgb, outline: Floats | None) -> ScaleGuess:
    area = _inside(outline, picture.size_px)
    side = min(area[2] - area[0], area[3] - area[1])
    boxes = [_square(area, side, (area[0] + area[2]) / 2, (area[1] + area[3]) / 2)]
    chances = _look(model, picture, boxes)
    if chances[0, _PLAIN_WIDTHS].sum() < _SURE_AT_ONCE:
        closer = [side, *(side // zoom for zoom in _ZOOMS if side // zoom >= _SMALLEST_PATCH_PX)]
        more = [box for size in closer for box in _busiest(thumbnail, picture.size_px, area, size) if box not in boxes]
        if more:
            boxes, chances = boxes + more, np.vstack([chances, _look(model, picture, more)])
    return _agreed(boxes, chances)


def guess_cell_scale(model: Model, picture: Picture) -> ScaleGuess:
    """The scale of a single-cell image; where no red cells show, the model goes by the white cell's own size."""
    width, height = picture.size_px
    boxes = [_square((0, 0, width, height), min(width, height), width / 2, height / 2)]
    chances = _look(model, picture, boxes)
    if chances[0, len(PATCH_RED_PX) + OTHER_SCENES.index("too_fine")] > 0.5:
        boxes = [_square((0, 0, width, height), max(1, min(width, height) // 4), width / 2, height / 2)]
        chances = _look(model, picture, boxes)
    return _agreed(boxes, chances)


def _look(model: Model, picture: Picture, boxes: list[PixelBox]) -> Floats:
    patches = np.stack([picture.read((PATCH_PX, PATCH_PX), box) for box in boxes])
    return softmax(model.run(image=as_batch(patches))["logits"])


def _agreed(boxes: list[PixelBox], chances: Floats) -> ScaleGuess:
    widths, others = chances[:, : len(PATCH_RED_PX)], chances[:, len(PATCH_RED_PX) :]
    log_px = np.log(np.outer([(box[2] - box[0]) / PATCH_PX for box in boxes], PATCH_RED_PX))
    near = np.abs(log_px.reshape(-1, 1) - log_px.ravel()) < _SAME_WIDTH_LOG
    votes = (near[np.argmax(near @ widths.ravel())].reshape(widths.shape) * widths) + 1e-12
    best = boxes[int(votes.sum(axis=1).argmax())]
    totals = dict(zip(OTHER_SCENES, others.sum(axis=0).tolist(), strict=True))
    # Bare glass and patches at the wrong magnification say nothing against a film that other patches show.
    against = max(("thick_film", "not_blood"), key=totals.__getitem__)
    if widths.sum() > max(totals[against], _LEAST_VOTES):
        scene = "thin_film"
    else:
        scene = against if totals[against] > _LEAST_VOTES else max(totals, key=totals.__getitem__)
    center = (best[0] + best[2]) / 2, (best[1] + best[3]) / 2
    return ScaleGuess(float(np.exp(np.average(log_px, weights=votes))), center, scene, totals["not_blood"] / len(boxes))


def _inside(outline: Floats | None, size_px: tuple[int, int]) -> PixelBox:
    """A box that lies within the lit area."""
    if outline is None:
        return (0, 0, *size_px)
    low, high = outline.min(axis=0) * size_px, outline.max(axis=0) * size_px
    x0, y0 = (low + _CIRCLE_INSET * (high - low)).astype(int).tolist()
    x1, y1 = (high - _CIRCLE_INSET * (high - low)).astype(int).tolist()
    return x0, y0, max(x1, x0 + 1), max(y1, y0 + 1)


def _square(area: PixelBox, side: int, x: float, y: float) -> PixelBox:
    left = min(max(round(x - side / 2), area[0]), area[2] - side)
    top = min(max(round(y - side / 2), area[1]), area[3] - side)
    return left, top, left + side, top + side


def _busiest(thumbnail: Rgb, size_px: tuple[int, int], area: PixelBox, side: int) -> list[PixelBox]:
    """The squares of this side with the most detail, so that a sparse field's few cells are looked at."""
    zoom = thumbnail.shape[1] / size_px[0]
    x0, y0, x1, y1 = (int(value * zoom) for value in area)
    detail = np.abs(cv2.Laplacian(thumbnail[..., 1], cv2.CV_32F))[y0 : y1 + 1, x0 : x1 + 1]
    columns, rows = -((area[0] - area[2]) // side), -((area[1] - area[3]) // side)
    if not detail.size:
        return []
    grid_size = min(columns, _MOST_GRID_SIDE), min(rows, _MOST_GRID_SIDE)
    grid = cv2.resize(np.sqrt(detail), grid_size, interpolation=cv2.INTER_AREA)
    step_x, step_y = (area[2] - area[0]) / grid.shape[1], (area[3] - area[1]) / grid.shape[0]
    busiest = zip(*np.unravel_index(np.argsort(-grid.ravel())[:_PATCHES_A_ZOOM], grid.shape), strict=True)
    return [_square(area, side, area[0] + (x + 0.5) * step_x, area[1] + (y + 0.5) * step_y) for y, x in busiest]
