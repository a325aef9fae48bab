"""A field with a mark on every cell that was found. Marks differ in shape as well as color."""

import cv2
import numpy as np

from hemoscope.core.arrays import Rgb
from hemoscope.core.cell_types import cell_type
from hemoscope.core.cells import Cells
from hemoscope.core.film import Field
from hemoscope.core.labels import UNIDENTIFIED

_BLUE, _RED, _GREEN, _ORANGE, _GRAY, _WHITE = (
    (20, 80, 220),
    (215, 25, 35),
    (0, 125, 70),
    (235, 130, 0),
    (110, 110, 110),
    (255, 255, 255),
)


def draw_overlay(thumbnail: Rgb, field: Field, cells: Cells) -> Rgb:
    image, cells = np.array(thumbnail), cells.where(cells.listed)
    scale = image.shape[1] / field.size_px[0]
    if field.regions:
        return _slide_map(image, scale, field, cells)

    boxes = (cells.box * scale).round().astype(int).tolist()
    kinds, labels = cells.kind_names(), cells.label_names()
    for row in np.argsort(cells.is_kind("white") | cells.infected, kind="stable").tolist():  # these go on top
        x0, y0, x1, y1 = box = boxes[row]
        center, radius = ((x0 + x1) // 2, (y0 + y1) // 2), max(x1 - x0, y1 - y0) // 2
        if cells.repeat[row]:
            cv2.drawMarker(image, center, _GRAY, cv2.MARKER_TILTED_CROSS, max(4, radius // 2), 1, cv2.LINE_AA)
        elif kinds[row] == "white":
            _named_box(image, box, _short_name(labels[row]), _BLUE)
        elif cells.infected[row]:
            _named_box(image, box, "parasite?", _RED)
        elif kinds[row] == "platelet":
            cv2.drawMarker(image, center, _GREEN, cv2.MARKER_DIAMOND, 2 * radius + 8, 1, cv2.LINE_AA)
        elif cells.whole[row] and labels[row] not in ("normal", UNIDENTIFIED):
            cv2.circle(image, center, radius + 1, _ORANGE, 1, cv2.LINE_AA)
        else:
            cv2.circle(image, center, 2, _GREEN, -1, cv2.LINE_AA)
    return image


def _short_name(label: str) -> str:
    return "?" if label == UNIDENTIFIED else cell_type(label).short or cell_type(label).name


def _slide_map(image: Rgb, scale: float, field: Field, cells: Cells) -> Rgb:
    """The outline of what was read. Cells are smaller than a pixel here, so white ones and suspects get a dot."""
    read = np.zeros(image.shape[:2], np.uint8)
    for x0, y0, x1, y1 in (np.array(field.regions) * scale).round().astype(int).tolist():
        read[y0 : y1 + 1, x0 : x1 + 1] = 1
    image[read > 0] = 0.7 * image[read > 0] + 0.3 * np.array(_GREEN)
    cv2.drawContours(image, cv2.findContours(read, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0], -1, _GREEN, 1)
    for marked, color in ((cells.infected, _RED), (cells.is_kind("white"), _BLUE)):
        for x, y in (cells.centers()[marked] * scale).round().astype(int).tolist():
            cv2.circle(image, (x, y), 1, color, -1, cv2.LINE_AA)
    return image


def _named_box(image: Rgb, box: list[int], name: str, color: tuple[int, int, int]) -> None:
    x0, y0, x1, y1 = box
    cv2.rectangle(image, (x0 - 2, y0 - 2), (x1 + 2, y1 + 2), color, 2)
    font, size = cv2.FONT_HERSHEY_SIMPLEX, 0.45
    (width, height), descent = cv2.getTextSize(name, font, size, 1)
    left = max(0, min(x0 - 3, image.shape[1] - width - 4))
    top = y0 - height - descent - 4 if y0 > height + descent + 4 else y1 + 3
    cv2.rectangle(image, (left, top), (left + width + 4, top + height + descent + 1), color, -1)
    cv2.putText(image, name, (left + 2, top + height + 1), font, size, _WHITE, 1, cv2.LINE_AA)
