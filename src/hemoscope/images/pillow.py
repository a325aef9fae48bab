"""Pillow's images as RGB."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from hemoscope.core.arrays import Rgb
from hemoscope.images.pixels import Reserve, as_rgb, check_size, upright

_STRIP_ROWS = 64
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "F", "I", "I;16", "I;16B", "I;16L")  # as an array, these are intensities


def pillow_rgb(image: Image.Image, reserve: Reserve | None = None) -> Rgb:
    """The image as a viewer shows it."""
    check_size(*image.size, reserve)
    return upright(pillow_pixels(image), orientation_of(image))


def pillow_pixels(image: Image.Image) -> Rgb:
    """The image as it is stored, before any rotation."""
    mode = image.mode if image.mode in _PLAIN_MODES else "RGBA" if image.has_transparency_data else "RGB"

    def strip(top: int) -> NDArray[Any]:
        part = image.crop((0, top, image.width, min(top + _STRIP_ROWS, image.height)))
        return np.asarray(part if part.mode == mode else part.convert(mode))

    first = strip(0)
    pixels = np.empty((image.height, *first.shape[1:]), first.dtype)
    for top in range(0, image.height, _STRIP_ROWS):  # all at once, Pillow would make two more copies
        pixels[top : top + _STRIP_ROWS] = strip(top)
    return as_rgb(pixels)


def orientation_of(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, TypeError, ValueError):  # viewers show a photo with damaged EXIF as it is stored
        return 1
