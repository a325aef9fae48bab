"""The photo inside a screenshot's window, a letterbox or a margin."""

import cv2
import numpy as np

from hemoscope.core.arrays import Rgb
from hemoscope.images.picture import Picture, PixelBox, size_within

_PREVIEW_PX = 1024
_LEAST_FLAT = 0.01  # of the thumbnail; a photo with less has no frame
_PLAIN_LEVELS, _PLAIN_SHARE = 4, 0.93  # a frame's line: this share lies within these levels of its median
_STEP_LEVELS, _STEP_SHARE = 9, 0.3  # and this share of the photo beside it differs by more than these
_SEED = 0.12  # of the picture's sides, each way
_LEAST_TRIM, _LEAST_SIDE = 0.012, 0.15
_BUSIEST = 0.9  # of the most detail: where the photo's middle is sought
_EDGE_STARTS = 0.4  # of the steepest step across a soft edge


def photo_box(picture: Picture, thumbnail: Rgb) -> PixelBox:
    """The rectangle around the busiest part whose sides are plain on the outside and end in a step."""
    whole = (0, 0, *picture.size_px)
    flat = cv2.morphologyEx(thumbnail[..., 1], cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) <= 1
    if min(flat.shape) < 32 or not _has_plain_line(flat):
        return whole
    busy = cv2.blur(
        (~flat).astype(np.float32), (flat.shape[1] // 3, flat.shape[0] // 3), borderType=cv2.BORDER_CONSTANT
    )
    seed = np.argwhere(busy >= _BUSIEST * busy.max()).mean(axis=0)[::-1] / flat.shape[::-1]
    preview = picture.read(size_within(picture.size_px, _PREVIEW_PX))
    height, width = preview.shape[:2]
    x, y = int(seed[0] * width), int(seed[1] * height)
    top, bottom = max(0, y - int(_SEED * height)), y + int(_SEED * height)
    for _ in range(2):  # the second time along the whole of each side
        left, right = _ends(preview[top:bottom].swapaxes(0, 1), x)
        top, bottom = _ends(preview[:, left:right], y)
    shares = np.array([left, top, right, bottom]) / (width, height, width, height)
    if np.abs(shares - (0, 0, 1, 1)).max() < _LEAST_TRIM or (shares[2:] - shares[:2]).min() < _LEAST_SIDE:
        return whole
    x0, y0, x1, y1 = (shares * (picture.size_px * 2)).round().astype(int).tolist()
    return x0, y0, x1, y1


def _has_plain_line(flat: np.ndarray) -> bool:
    return bool(flat.mean() > _LEAST_FLAT and max(flat.mean(axis=0).max(), flat.mean(axis=1).max()) > 0.5)


def _ends(lines: Rgb, start: int) -> tuple[int, int]:
    """The first line of the photo around line `start`, and the one past its last."""
    lines = np.ascontiguousarray(lines[:, :: max(1, lines.shape[1] // 96)])
    gray = cv2.cvtColor(lines, cv2.COLOR_RGB2GRAY).astype(np.int16)  # JPEG smears the photo's colors into the frame
    middle = np.sort(gray[:, :: max(1, gray.shape[1] // 15)], axis=1)
    plain = (np.abs(gray - middle[:, [middle.shape[1] // 2]]) <= _PLAIN_LEVELS).mean(axis=1) >= _PLAIN_SHARE
    before = _distance_to_frame(lines[start::-1], plain[start::-1])
    return start + 1 - before, start + _distance_to_frame(lines[start:], plain[start:])


def _distance_to_frame(lines: Rgb, plain: np.ndarray) -> int:
    """How many of the lines, which run outward, are the photo's."""
    if len(lines) < 6:
        return len(lines)
    # The rim of a cell beside bare glass is a step too, but a short one.
    step = (_largest_difference(lines[:-2], lines[2:]) > _STEP_LEVELS).mean(axis=1)[:-3]
    edges = np.flatnonzero((step > _STEP_SHARE) & (plain[2:-3] | plain[3:-2] | plain[4:-1] | plain[5:]))
    if not len(edges):
        return len(lines)
    near = lines[edges[0] : edges[0] + 9]
    steepness = _largest_difference(near[:-1], near[1:]).mean(axis=1)
    return int(edges[0] + np.argmax(steepness >= _EDGE_STARTS * steepness.max())) + 1


def _largest_difference(one: Rgb, other: Rgb) -> np.ndarray:
    red, green, blue = cv2.split(cv2.absdiff(one, other))
    return np.asarray(cv2.max(cv2.max(red, green), blue))
