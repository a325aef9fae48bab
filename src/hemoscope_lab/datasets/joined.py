"""Real fields of one lab laid side by side, as a stretch of film for a composed video to move over."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from hemoscope.core.arrays import Rgb
from hemoscope.film.view import View
from hemoscope.images.array import ArrayPicture
from hemoscope_lab.datasets.catalog import read_rgb

_GLASS = np.array([232, 228, 224]) / 255


def joined_fields(paths: Sequence[Path], columns: int, red_px: float) -> Rgb:
    """Photos of one size, each under even light so that no step in brightness shows where two meet."""
    fields = [_evenly_lit(read_rgb(path), red_px) for path in paths]
    return np.vstack([np.hstack(fields[start : start + columns]) for start in range(0, len(fields), columns)])


def _evenly_lit(photo: Rgb, red_px: float) -> Rgb:
    glass = cv2.resize(View.of(ArrayPicture(photo), red_px).background, photo.shape[1::-1])
    return np.asarray(cv2.divide(photo, glass, scale=255) * _GLASS, np.uint8)
