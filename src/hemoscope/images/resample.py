"""Fast resampling: exact halvings, then one short interpolation."""

import math

import cv2
import numpy as np

from hemoscope.core.arrays import Box, Rgb

_SLACK = 1.05  # enlarging a halving by this much loses nothing visible, and may save decoding the full size


def halvings_for(box: Box, size_px: tuple[int, int]) -> int:
    """How often an image can be halved before `box` has fewer pixels than `size_px`."""
    reduction = min((box[2] - box[0]) / size_px[0], (box[3] - box[1]) / size_px[1])
    return max(0, math.floor(math.log2(reduction * _SLACK)))


def halved(rgb: Rgb) -> Rgb:
    """Each pixel is the mean of a 2 × 2 block; an odd last row or column is dropped."""
    height, width = (max(1, side // 2) for side in rgb.shape[:2])
    return np.asarray(cv2.resize(rgb[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA))


def resampled(rgb: Rgb, box: Box, size_px: tuple[int, int]) -> Rgb:
    """`box` at `size_px`. Its edges may fall between pixels; it should need less than one more halving."""
    x0, y0, x1, y1 = box
    step_x, step_y = (x1 - x0) / size_px[0], (y1 - y0) / size_px[1]
    height, width = rgb.shape[:2]
    left, top = min(int(x0), width - 1), min(int(y0), height - 1)
    part = rgb[top : math.ceil(y1), left : math.ceil(x1)]
    if max(step_x, step_y) > 2:  # squeezed along one axis only
        return np.asarray(cv2.resize(part, size_px, interpolation=cv2.INTER_AREA))
    if (left, top, left + part.shape[1], top + part.shape[0]) == tuple(box):
        if step_x == step_y == 1:
            return np.ascontiguousarray(part)
        interpolation = cv2.INTER_CUBIC if max(step_x, step_y) < 1 else cv2.INTER_LINEAR
        return np.asarray(cv2.resize(part, size_px, interpolation=interpolation))
    to_source = np.array([[step_x, 0, x0 - left + step_x / 2 - 0.5], [0, step_y, y0 - top + step_y / 2 - 0.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(part, to_source, size_px, flags=flags, borderMode=cv2.BORDER_REPLICATE))
