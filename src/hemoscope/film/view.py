"""A part of a picture at the working scale and under even light, and crops from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hemoscope.core.arrays import Floats, Mask, Rgb
from hemoscope.film.light import balanced, density, estimate_background
from hemoscope.images.picture import Picture, PixelBox
from hemoscope.models.card import Card

WORKING_RED_PX = 24
_CLOSE_UP_AREA = 64  # square red-cell widths
Crops = NDArray[np.uint8]  # (n, side, side, 3)
Value = TypeVar("Value", bound=np.generic)
_MIDDLE_OF_CELL = 0.7  # red-cell widths


@dataclass(frozen=True, eq=False)
class View:
    picture: Picture
    box: PixelBox
    red_px: float  # the red-cell diameter, in the picture's pixels, that it was scaled for
    raw: Rgb
    background: Rgb
    image: Rgb  # balanced, and white outside the lit area
    lit: NDArray[np.uint8] | None

    @classmethod
    def of(cls, picture: Picture, red_px: float, box: PixelBox | None = None, outline: Floats | None = None) -> Self:
        box = box or (0, 0, *picture.size_px)
        extent = np.subtract(box[2:], box[:2])
        width, height = (max(1, round(side * WORKING_RED_PX / red_px)) for side in extent.tolist())
        raw = picture.read((width, height), box)
        background = estimate_background(raw, WORKING_RED_PX)
        image, lit = balanced(raw, background), None
        if outline is not None:
            corners = (outline * picture.size_px - box[:2]) * (width, height) / extent
            lit = np.zeros((height, width), np.uint8)
            cv2.fillConvexPoly(lit, corners.round().astype(np.int32), (255,))
            rim = WORKING_RED_PX // 2 + 1  # the eyepiece's edge has colored fringes
            lit = np.asarray(cv2.erode(lit, np.ones((rim, rim), np.uint8)), np.uint8)
            image = np.asarray(cv2.max(image, cv2.cvtColor(~lit, cv2.COLOR_GRAY2RGB)), np.uint8)
        return cls(picture, box, red_px, raw, background, image, lit)

    @classmethod
    def around(cls, picture: Picture, center: Floats, red_px: float) -> Self:
        """Enough of the picture around one cell to tell the color of bare glass there."""
        square = squares_around(center[None], 10 * red_px)[0]
        x0, y0, x1, y1 = np.clip(square, 0, picture.size_px * 2).round().astype(int).tolist()
        return cls.of(picture, red_px, (x0, y0, x1, y1))

    @property
    def zoom(self) -> Floats:
        """Working pixels for each of the picture's, in x and y."""
        return np.asarray(self.image.shape[1::-1] / np.subtract(self.box[2:], self.box[:2]), np.float32)

    def is_close_up(self, red_px: float) -> bool:
        """Whether the whole picture is so small that half of its cells touch the edge."""
        return self.picture.size_px[0] * self.picture.size_px[1] < _CLOSE_UP_AREA * red_px**2

    def to_working(self, points: Floats) -> Floats:
        return np.asarray((points - self.box[:2]) * self.zoom, np.float32)

    def is_lit(self, points: Floats) -> Mask:
        return np.ones(len(points), bool) if self.lit is None else self.at(self.lit, points) > 0

    def densities(self, centers: Floats) -> Floats:
        """The optical density of the middle of a cell at each center."""
        return density(self.at(self._middles, centers))

    @cached_property
    def _middles(self) -> Rgb:
        side = round(_MIDDLE_OF_CELL * WORKING_RED_PX)
        return np.asarray(cv2.blur(self.image, (side, side)), np.uint8)

    def red_density(self, centers: Floats) -> Floats:
        """The median color of the red cells at `centers`: the film's own reference for its stain."""
        return np.asarray(np.median(self.densities(centers), axis=0), np.float32)

    def small_crops(self, centers: Floats, size_px: int, zoom: float) -> Crops:
        """Many balanced crops at once, from the working image enlarged by `zoom`."""
        image = cv2.resize(self.image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)
        half = size_px // 2
        padded = cv2.copyMakeBorder(image, half, half, half, half, cv2.BORDER_CONSTANT, value=(255, 255, 255))
        x, y = np.clip((self.to_working(centers) * zoom).round().astype(int), 0, image.shape[1::-1]).T
        return np.asarray(sliding_window_view(padded, (size_px, size_px, 3))[y, x, 0], np.uint8)

    def crops(self, boxes: Floats, size_px: int, color: str = "balanced") -> Crops:
        """Each box at the picture's full detail, stretched to a square; bare glass fills what lies outside."""
        crops = np.empty((len(boxes), size_px, size_px, 3), np.uint8)
        for crop, box in zip(crops, boxes.tolist(), strict=True):
            crop[:] = self._crop(box, size_px, color)
        return crops

    def crops_for(self, card: Card, centers: Floats, red_px: float) -> Crops:
        """The crops that a classifier's card asks for."""
        squares = squares_around(centers, crop_side(card, red_px))
        return self.crops(squares, card.input["size_px"], card.input.get("color", "balanced"))

    def _crop(self, box: list[float], size_px: int, color: str) -> Rgb:
        width, height = self.picture.size_px
        left, top = round(box[0]), round(box[1])
        wide, high = max(1, round(box[2] - box[0])), max(1, round(box[3] - box[1]))
        glass = self._glass_under(left, top, wide, high, size_px)
        crop = glass.copy()
        x0, y0, x1, y1 = max(left, 0), max(top, 0), min(left + wide, width), min(top + high, height)
        u0, u1 = (round((x - left) * size_px / wide) for x in (x0, x1))
        v0, v1 = (round((y - top) * size_px / high) for y in (y0, y1))
        if u1 > u0 and v1 > v0:
            crop[v0:v1, u0:u1] = self.picture.read((u1 - u0, v1 - v0), (x0, y0, x1, y1))
        if color == "mef":
            from hemoscope.film.mef import mef_filter

            return mef_filter(crop)
        return crop if color == "raw" else np.asarray(cv2.divide(crop, glass, scale=255), np.uint8)

    def _glass_under(self, left: int, top: int, wide: int, high: int, size_px: int) -> Rgb:
        x_zoom = self.background.shape[1] / (self.box[2] - self.box[0])
        y_zoom = self.background.shape[0] / (self.box[3] - self.box[1])
        to_background = np.array(
            [
                [wide / size_px * x_zoom, 0, (left - self.box[0]) * x_zoom - 0.5],
                [0, high / size_px * y_zoom, (top - self.box[1]) * y_zoom - 0.5],
            ]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = (size_px, size_px)
        glass = cv2.warpAffine(self.background, to_background, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(glass, np.uint8)

    def at(self, working: NDArray[Value], points: Floats) -> NDArray[Value]:
        """The values of an image of the working size, at points of the picture."""
        x, y = np.clip(self.to_working(points).astype(int), 0, np.subtract(working.shape[1::-1], 1)).T
        return working[y, x]


def squares_around(centers: Floats, side: float) -> Floats:
    return np.hstack([centers - side / 2, centers + side / 2]).astype(np.float32)


def crop_side(card: Card, red_px: float) -> float:
    """The side of a classifier's crop, in the pixels of a picture whose red cells are `red_px` wide."""
    return float(card.input["size_px"] / card.input["red_px"] * red_px)
