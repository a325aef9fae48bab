"""The light of a photo: the part that is lit, and the color that bare glass has at each point."""

import cv2
import numpy as np
from numpy.typing import NDArray

from hemoscope.core.arrays import Floats, Rgb
from hemoscope.images.picture import Picture, size_within

_SURROUND_BELOW = 0.28  # of the lit level
_LIT_PERCENTILE = 92
_ALL_LIT = 0.99  # of the photo's area
_SMALLEST_LIT_PART = 0.15  # of the largest; a smaller one is a reflection
_WIDEST_CELL = 4.5  # red-cell widths: more than the largest white cell
_DARKEST_GLASS = 8  # photos are divided by it
_THUMBNAIL_PX = 160
DENSITY_FLOOR = 0.04  # keeps a black pixel's density finite, and its noise small


def lit_outline(thumbnail: Rgb) -> Floats | None:
    """The corners of the eyepiece's lit area as fractions of width and height, or None where all is lit."""
    red, green, blue = cv2.split(thumbnail)
    brightness = cv2.max(cv2.max(red, green), blue)  # even a dark nucleus passes one channel
    side = max(3, min(brightness.shape) // 16) | 1
    framed = np.pad(brightness, side)  # or a thin strip of surround at the photo's edge would be closed over too
    glass = cv2.morphologyEx(framed, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))[side:-side, side:-side]
    lit = (glass > _SURROUND_BELOW * np.percentile(glass[::2, ::2], _LIT_PERCENTILE)).astype(np.uint8)
    if lit.mean() > _ALL_LIT:
        return None
    lit = np.asarray(cv2.morphologyEx(lit, cv2.MORPH_OPEN, np.ones((side, side), np.uint8)), np.uint8)
    contours, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    largest = max(map(cv2.contourArea, contours))
    parts = [part for part in contours if cv2.contourArea(part) >= _SMALLEST_LIT_PART * largest]
    hull = cv2.convexHull(np.vstack(parts))[:, 0]
    height, width = lit.shape
    if cv2.contourArea(hull) > _ALL_LIT * (height - 1) * (width - 1):
        return None
    return np.asarray(hull / (width - 1, height - 1), np.float32)


def estimate_background(image: Rgb, red_px: float) -> Rgb:
    """The color of bare glass across the image, as a small image: what is left when the cells are closed over."""
    height, width = image.shape[:2]
    step = max(1, round(red_px / 4))
    smooth = cv2.blur(image, (max(1, round(red_px / 7)),) * 2)
    brightest = cv2.dilate(smooth, np.ones((step, step), np.uint8))  # finds the gaps of a crowded field
    size = (max(1, width // step), max(1, height // step))
    small = cv2.resize(brightest, size, interpolation=cv2.INTER_NEAREST_EXACT)
    reach = round(_WIDEST_CELL * red_px / step) | 1
    closed = cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((reach, reach), np.uint8))
    return np.asarray(np.maximum(cv2.blur(closed, (5, 5)), _DARKEST_GLASS), np.uint8)


def balanced(image: Rgb, background: Rgb) -> Rgb:
    """The image under even white light."""
    glass = cv2.resize(background, image.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.divide(image, glass, scale=255), np.uint8)


_DENSITY_OF_BYTE = -np.log((np.arange(256) / 255 + DENSITY_FLOOR) / (1 + DENSITY_FLOOR)).astype(np.float32)


def density(image: NDArray[np.uint8]) -> Floats:
    """The optical density of balanced pixels."""
    return np.asarray(cv2.LUT(image, _DENSITY_OF_BYTE), np.float32)


def from_density(optical_density: Floats) -> Rgb:
    light = np.exp(-optical_density) * (1 + DENSITY_FLOOR) - DENSITY_FLOOR
    return np.asarray(np.clip(light * 255 + 0.5, 0, 255), np.uint8)


def thumbnail_of(picture: Picture) -> Rgb:
    return picture.read(size_within(picture.size_px, _THUMBNAIL_PX))
