"""Captions and scale bars that a camera or a person has burnt into a photo."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from hemoscope.core.arrays import Floats, Rgb
from hemoscope.core.cells import Cells
from hemoscope.film.detection import box_sides, lie_in, only_located
from hemoscope.images.picture import Picture
from hemoscope.images.resample import halvings_for

Gray = NDArray[np.uint8]
Boxes = NDArray[np.intp]

_SEARCHED_PX = 620  # the photo is halved while its longer side stays above this
_DARK_SHARE, _DARK_LEVELS = 0.36, 26  # a stroke is this much darker than both its sides
_BRIGHT_LEVELS = 14  # or this much brighter than they and than the glass
_GLASS_QUANTILE = 0.93
_SHORTEST_LETTER_PX = 5
_TALLEST_LINE = 0.18  # of the photo; cells that a stitching seam has cut stand on one line too
_MOST_MARKS = 800
_FEWEST_LETTERS = 4
_RUN_TOGETHER_PX = 14  # letters up to this tall may touch
_LEAST_OUTLINE, _MOST_AROUND = 2.6, 0.2  # edge pixels for each of a line's width; ink beside it for each in it
_BAR_ASPECT, _ALIKE = 5, 0.6
_FULL_ROW, _NEARLY_FULL, _TICKS = 0.97, 0.8, 0.35  # how much of a bar's box a row of pixels fills
_HALO = 0.12  # red-cell widths: letters have outlines, and JPEG smears them
_MOST_OF_WHITE = 0.5  # a white cell may lie this much under ink
_LABEL_REACH = 0.085  # of the photo's height
_SHORTEST_BAR = 0.035  # of the photo's width
_LETTER_WIDTH, _LINE_OVERHANG = 0.75, 0.45  # of a letter's height


def find_ink(picture: Picture) -> Floats:
    """A box around each line of text and each bar, in the picture's pixels."""
    width, height = picture.size_px
    halvings = halvings_for((0, 0, max(width, height), max(width, height)), (_SEARCHED_PX, _SEARCHED_PX))
    image = picture.read((max(1, width >> halvings), max(1, height >> halvings)))
    boxes = [box for strokes in _strokes(image) for box in _writing(image, strokes)]
    return np.array(boxes, np.float32).reshape(-1, 4) * 2**halvings


def clear_of_ink(cells: Cells, ink: Floats, red_px: float) -> Cells:
    """Without what lies on ink. A red cell that ink only touches is counted, but neither graded nor searched."""
    if not len(ink):
        return cells
    ink = ink + np.array([-1, -1, 1, 1], np.float32) * _HALO * red_px
    shared = np.minimum(cells.box[:, None, 2:], ink[:, 2:]) - np.maximum(cells.box[:, None, :2], ink[:, :2])
    covered = np.maximum(shared, 0).prod(axis=2).max(axis=1) / box_sides(cells.box).prod(axis=1)
    on_ink = lie_in(cells.centers(), ink).any(axis=0)
    gone = np.where(cells.is_kind("white"), covered > _MOST_OF_WHITE, on_ink)
    touched = cells.is_kind("red") & (covered > 0) & ~gone
    return Cells.joined([cells.where(~gone & ~touched), only_located(cells.where(touched))])


def _strokes(image: Rgb) -> tuple[Gray, Gray]:
    """Thin dark marks, and thin bright ones. Every ink but white is dark in some channel."""
    red, green, blue = cv2.split(image)
    darkest = cv2.min(cv2.min(red, green), blue)
    pen = np.ones((max(image.shape) // 70 | 1,) * 2, np.uint8)
    beside = cv2.morphologyEx(darkest, cv2.MORPH_CLOSE, pen)
    limit = cv2.min(
        cv2.convertScaleAbs(beside, alpha=1 - _DARK_SHARE), cv2.subtract(beside, np.array([float(_DARK_LEVELS)]))
    )
    dark = cv2.compare(darkest, limit, cv2.CMP_LT)
    brightest = cv2.max(cv2.max(red, green), blue)
    levels = np.sort(brightest[::16, ::16], axis=None)
    glass = int(levels[int(_GLASS_QUANTILE * len(levels))])
    bright = _above(brightest, min(glass + _BRIGHT_LEVELS, max(glass + 3, 250)))
    if cv2.countNonZero(bright):
        bright &= _above(cv2.morphologyEx(brightest, cv2.MORPH_TOPHAT, pen), _BRIGHT_LEVELS)
    return np.asarray(dark, np.uint8), bright


def _above(gray: np.ndarray, level: int) -> Gray:
    return np.asarray(cv2.threshold(gray, level, 255, cv2.THRESH_BINARY)[1], np.uint8)


def _writing(image: Rgb, strokes: Gray) -> list[NDArray[np.intp]]:
    if not cv2.countNonZero(strokes):
        return []
    contours = cv2.findContours(strokes, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    marks = np.array([cv2.boundingRect(contour) for contour in contours], np.intp).reshape(-1, 4)
    marks = marks[marks[:, 2:].max(axis=1) >= _SHORTEST_LETTER_PX]
    marks = marks[np.argsort(-marks[:, 3], kind="stable")[:_MOST_MARKS]]
    marks[:, 2:] += marks[:, :2]
    return [*_bars(image, strokes, marks), *_lines(strokes, marks)]


def _bars(image: Rgb, strokes: Gray, marks: Boxes) -> Iterator[Boxes]:
    """Straight, level strokes, each with the label above or below it."""
    wide, high = (marks[:, 2:] - marks[:, :2]).T
    for box in marks[(wide > _SHORTEST_BAR * strokes.shape[1]) & (wide > _BAR_ASPECT * high)]:
        x0, y0, x1, y1 = box.tolist()
        filled = np.count_nonzero(strokes[y0:y1, x0:x1], axis=1) / (x1 - x0)
        is_crisp = filled.max() > _FULL_ROW and np.count_nonzero((filled > _TICKS) & (filled < _NEARLY_FULL)) < 2
        # The photo's edge and the eyepiece's can be lines too, but have the film on one side only.
        sides = [image[y, x0:x1].mean() if 0 <= y < len(image) else 0 for y in (y0 - 3, y1 + 2)]
        if is_crisp and min(sides) > _ALIKE * max(sides):
            yield box
            reach = _LABEL_REACH * len(strokes)
            near = (marks[:, 2] > x0) & (marks[:, 0] < x1) & (marks[:, 1] > y0 - reach) & (marks[:, 3] < y1 + reach)
            yield from marks[near]


def _lines(strokes: Gray, marks: Boxes) -> Iterator[Boxes]:
    """Rows of marks that stand on one line and are about as tall."""
    if len(marks) < 3:
        return
    left, top, right, foot = marks.astype(np.int16).T
    high = foot - top
    tall = np.maximum(high[:, None], high)
    gap = left - right[:, None]
    follows = (left > left[:, None]) & (gap <= tall) & (np.abs(foot - foot[:, None]) <= np.maximum(1, tall // 10))
    follows &= np.minimum(high[:, None], high) >= np.maximum(tall * 5 // 8, _SHORTEST_LETTER_PX)
    following = np.where(follows, gap, strokes.shape[1]).argmin(axis=1)
    letters = np.where(high > _RUN_TOGETHER_PX, 1, np.maximum(1, (right - left) // (_LETTER_WIDTH * high)))
    has_next, taken = follows.any(axis=1), np.zeros(len(marks), bool)
    for first in sorted(np.flatnonzero(has_next).tolist(), key=left.__getitem__):
        row = [first]
        while has_next[row[-1]] and not taken[row[-1]]:
            taken[row[-1]] = True
            row.append(following[row[-1]])
        if len(row) >= 3 and letters[row].sum() >= _FEWEST_LETTERS and _is_print(strokes, marks[row]):
            line = _whole_line(marks, row)
            if line[3] - line[1] < _TALLEST_LINE * len(strokes):
                yield line


def _is_print(strokes: Gray, letters: Boxes) -> bool:
    """Letters are made of lines, where platelets and granules are blots, and have a clear line above and below."""
    x0, y0, x1, y1 = _around(letters).tolist()
    part, high = strokes[y0:y1, x0:x1] > 0, y1 - y0
    outline = np.count_nonzero(part[:, 1:] != part[:, :-1]) + np.count_nonzero(part[1:] != part[:-1])
    rows = strokes[max(0, y0 - high // 2) : y1 + high // 2, x0:x1]
    around = np.count_nonzero(rows) / part.sum() - 1
    return bool(outline / (x1 - x0) > _LEAST_OUTLINE and around < _MOST_AROUND)


def _whole_line(marks: Boxes, row: list[int]) -> Boxes:
    """With the stops, the letters that hang below the line, and those that have run into a cell."""
    box = _around(marks[row])
    high = box[3] - box[1]
    overhang = _LINE_OVERHANG * high
    level = marks[(marks[:, 1] >= box[1] - overhang) & (marks[:, 3] <= box[3] + overhang)]
    level = level[(level[:, 1] < box[3]) & (level[:, 3] > box[1])]
    while True:
        grown = _around(level[(level[:, 2] > box[0] - 2 * high) & (level[:, 0] < box[2] + 2 * high)])
        if (grown == box).all():
            return box
        box = grown


def _around(boxes: Boxes) -> Boxes:
    return np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])
