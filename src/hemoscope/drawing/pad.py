"""A small raster to draw one sprite on, measured in red-cell diameters from its center."""

import math
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from hemoscope.core.arrays import Floats
from hemoscope.drawing.outlines import Count, Points, direction
from hemoscope.drawing.sprite import Sprite
from hemoscope.drawing.stain import Color

_FINEST_RED_PX = 32  # smaller cells are drawn enlarged, so that their granules average out as in a camera
_SUBPIXEL_BITS = 4
_TEXTURE_PX, _TEXTURE_GRAIN_PX = 512, 3


@cache
def _texture() -> Floats:
    white = np.random.default_rng(0).standard_normal((_TEXTURE_PX, _TEXTURE_PX), np.float32)
    margin = 5 * _TEXTURE_GRAIN_PX  # wrapped around, so that the texture tiles with no seam
    smooth = cv2.GaussianBlur(np.pad(white, margin, "wrap"), (0, 0), _TEXTURE_GRAIN_PX)[margin:-margin, margin:-margin]
    return np.asarray((smooth - smooth.mean()) / smooth.std(), np.float32)


def noise(rng: Generator, shape: tuple[int, ...], grain_px: float, *, streak: float = 1) -> Floats:
    """Smooth noise of mean 0 and deviation 1, as if blurred by `grain_px`, and `streak` times that in one direction."""
    step = direction(rng) * _TEXTURE_GRAIN_PX / max(grain_px, 0.5)
    x, y = rng.random(2) * _TEXTURE_PX
    view = np.array([[step.real / streak, -step.imag / streak, x], [step.imag, step.real, y]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(_texture(), view, shape[1::-1], None, flags, cv2.BORDER_WRAP), np.float32)


def blurred(image: Floats, sigma_px: float) -> Floats:
    if sigma_px < 0.25:
        return image
    if sigma_px < 4:
        side = 2 * math.ceil(2.5 * sigma_px) + 1
        return np.asarray(cv2.GaussianBlur(image, (side, side), sigma_px), np.float32)
    height, width = image.shape[:2]  # a wide blur of a reduced copy looks the same and costs far less
    reduced = math.ceil(2 * width / sigma_px), math.ceil(2 * height / sigma_px)
    small = cv2.GaussianBlur(cv2.resize(image, reduced, interpolation=cv2.INTER_AREA), (11, 11), 1.9)
    return np.asarray(cv2.resize(small, (width, height)), np.float32)


def tinted(amount: NDArray[np.floating], color: Color) -> Floats:
    return np.asarray(cv2.merge([amount * np.float32(channel) for channel in color]), np.float32)


class Pad:
    """Makes layers (0 to 1, of the pad's shape) and gathers them, each in its color, into a sprite."""

    def __init__(self, rng: Generator, red_px: float, size_px: tuple[int, int]) -> None:
        self.rng = rng
        self._size_px = size_px
        self._zoom = math.ceil(_FINEST_RED_PX / red_px)
        self._scale = red_px * self._zoom
        self.shape = size_px[1] * self._zoom, size_px[0] * self._zoom
        self._layers: list[Floats] = []
        self._colors: list[Color] = []

    @classmethod
    def around(cls, rng: Generator, red_px: float, points: Points, margin: float = 0.08) -> "Pad":
        width, height = (2 * math.ceil((np.abs(axis).max() + margin) * red_px) for axis in (points.real, points.imag))
        return cls(rng, red_px, (width, height))

    def fill(self, *outlines: Points) -> Floats:
        sheet = self._sheet()
        for outline in outlines:
            cv2.fillPoly(sheet, [self._fixed(outline)], 255, cv2.LINE_8, _SUBPIXEL_BITS)
        return self._layer(sheet)

    def stroke(self, path: Points, width: float) -> Floats:
        sheet = self._sheet()
        thickness = max(1, round(2 * width * self._scale))
        cv2.polylines(sheet, [self._fixed(path)], False, 255, thickness, cv2.LINE_8, _SUBPIXEL_BITS)
        return self._layer(sheet)

    def dots(self, centers: Points, diameters: ArrayLike, *, faintest: float = 1) -> Floats:
        sheet = self._sheet()
        radii = np.broadcast_to(np.multiply(diameters, self._scale * 2**_SUBPIXEL_BITS), centers.shape).astype(int)
        levels = self.rng.uniform(255 * faintest, 255, len(centers))
        for center, radius, level in zip(self._fixed(centers).tolist(), radii.tolist(), levels.tolist(), strict=True):
            cv2.circle(sheet, center, radius, level, -1, cv2.LINE_8, _SUBPIXEL_BITS)
        return self._layer(sheet)

    def noise(self, grain: float, *, streak: float = 1) -> Floats:
        return noise(self.rng, self.shape, grain * self._scale, streak=streak)

    def specks(self, grain: float, threshold: float) -> Floats:
        """Granules: the peaks of noise. A `threshold` of 0 covers half of the pad, and one of 2 a fiftieth."""
        return np.clip((self.noise(grain) - threshold) * 1.5 + 0.3, 0, 1)

    def blur(self, layer: Floats, sigma: float) -> Floats:
        return blurred(layer, sigma * self._scale)

    def rounded(self, layer: Floats, sigma: float, *, ragged: float = 0) -> Floats:
        """A layer with its corners rounded off and a crisp edge, which `ragged` makes uneven."""
        soft = self.blur(layer, sigma)
        if ragged:
            soft = soft * (1 + ragged * self.noise(1.3 * sigma))
        return np.clip((soft - 0.5) * max(1.8 * sigma * self._scale, 1) + 0.5, 0, 1)

    def enlarged(self, mask: ArrayLike) -> Floats:
        """A mask of the sprite's size as a layer."""
        return np.asarray(cv2.resize(np.asarray(mask, np.float32), self.shape[::-1]), np.float32)

    def spots(self, layer: Floats, count: Count) -> Points:
        """Random points, likelier where the layer is higher."""
        total = np.cumsum(np.maximum(layer.ravel(), 1e-9), dtype=np.float64)
        y, x = np.divmod(np.searchsorted(total, self.rng.random(count) * total[-1]), self.shape[1])
        return (x + 0.5 - self.shape[1] / 2 + 1j * (y + 0.5 - self.shape[0] / 2)) / self._scale

    def paint(self, layer: NDArray[np.floating], color: Color) -> None:
        self._layers.append(self._reduced(np.asarray(layer, np.float32)))
        self._colors.append(color)

    def sprite(self, mask: Floats) -> Sprite:
        density = np.array(self._layers, np.float32).reshape(len(self._layers), -1).T @ np.array(self._colors, "f")
        return Sprite(density.reshape(*self._size_px[::-1], 3), self._reduced(mask))

    def _reduced(self, layer: Floats) -> Floats:
        if self._zoom == 1:
            return layer
        return np.asarray(cv2.resize(layer, self._size_px, interpolation=cv2.INTER_AREA), np.float32)

    # Shapes are filled at twice the size and reduced: OpenCV's own antialiasing makes them a pixel too wide.
    def _sheet(self) -> np.ndarray:
        return np.zeros((2 * self.shape[0], 2 * self.shape[1]), np.uint8)

    def _fixed(self, points: Points) -> np.ndarray:
        on_sheet = points * (2 * self._scale) + complex(self.shape[1] - 0.5, self.shape[0] - 0.5)
        return (on_sheet * 2**_SUBPIXEL_BITS).view(np.float64).reshape(-1, 2).astype(np.int32)

    def _layer(self, sheet: np.ndarray) -> Floats:
        return np.multiply(cv2.resize(sheet, self.shape[::-1], interpolation=cv2.INTER_AREA), 1 / 255, dtype=np.float32)
