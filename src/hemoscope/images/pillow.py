"""Pillow's images as RGB."""

import numpy as np
from PIL import ExifTags, Image

from hemoscope.core.arrays import Rgb
from hemoscope.images.pixels import Reserve, as_rgb, check_size, upright

_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "F", "I", "I;16", "I;16B", "I;16L")  # as an array, these are intensities


def pillow_rgb(image: Image.Image, reserve: Reserve | None = None) -> Rgb:
    """The image as a viewer shows it."""
    check_size(*image.size, reserve)
    return upright(pillow_pixels(image), orientation_of(image))


def pillow_pixels(image: Image.Image) -> Rgb:
    """The image as it is stored, before any rotation."""
    if image.mode not in _PLAIN_MODES:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return as_rgb(np.asarray(image))


def orientation_of(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, TypeError, ValueError):  # viewers show a photo with damaged EXIF as it is stored
        return 1
