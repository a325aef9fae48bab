"""Pixels of any depth and layout as 8-bit RGB, the way a viewer shows them."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from hemoscope.core.arrays import Rgb

Reserve = Callable[[int], None]  # told the number of pixels before they are decoded; may wait for memory

MAX_PIXELS = 250_000_000
MAX_SIDE_PX = 65_535
_SENSOR_PEAKS = tuple(2**bits - 1 for bits in (8, 10, 12, 14, 16, 24, 32))
_FLOAT_OVERSHOOT = 2  # filters leave a 0-to-1 image a little above 1
_SAMPLE_SIDE = 256


def check_size(width: int, height: int, reserve: Reserve | None = None) -> None:
    if width < 1 or height < 1:
        raise ValueError("it has no pixels")
    if width * height > MAX_PIXELS:
        raise ValueError(
            f"it has {width * height / 1e6:,.0f} megapixels and a photo may have {MAX_PIXELS // 10**6}; "
            "reduce it, or save it as a tiled, pyramidal TIFF"
        )
    if max(width, height) > MAX_SIDE_PX:
        raise ValueError(f"it is {width:,} × {height:,} pixels and a photo's side may have {MAX_SIDE_PX:,}")
    if reserve:
        reserve(width * height)


def as_rgb(pixels: NDArray[Any]) -> Rgb:
    """Gray or RGB, with or without alpha, channels last or first. Raises ValueError for anything else."""
    if pixels.dtype.kind not in "buif":
        raise ValueError(f"its values are {pixels.dtype}, not numbers")
    pixels = _channels_last(pixels)
    check_size(pixels.shape[1], pixels.shape[0])
    has_alpha = pixels.shape[2] in (2, 4)
    color = to_8_bits(pixels[..., :-1] if has_alpha else pixels)
    rgb = np.ascontiguousarray(np.repeat(color, 3, axis=2) if color.shape[2] == 1 else color)
    return _on_white(rgb, to_8_bits(pixels[..., -1])) if has_alpha else rgb


def to_8_bits(values: NDArray[Any], white: int | None = None) -> NDArray[np.uint8]:
    if values.dtype == np.uint8:
        return values
    gain = np.float32(255 / (white or white_level(values)))
    result = np.empty(values.shape, np.uint8)
    for top in range(0, len(values), _SAMPLE_SIDE):  # in strips, so that no float copy of a large photo exists
        strip = values[top : top + _SAMPLE_SIDE].astype(np.float32) * gain
        result[top : top + _SAMPLE_SIDE] = np.fmin(np.fmax(strip, 0), 255) + 0.5  # fmax turns NaN into 0
    return result


def upright(rgb: Rgb, orientation: int) -> Rgb:
    """Apply an EXIF orientation."""
    turned: Any = cv2.transpose(rgb) if swaps_sides(orientation) else rgb
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return np.asarray(turned if flip is None else cv2.flip(turned, flip))


def swaps_sides(orientation: int) -> bool:
    return orientation in (5, 6, 7, 8)


def _channels_last(pixels: NDArray[Any]) -> NDArray[Any]:
    if pixels.ndim == 4 and len(pixels) == 1:
        pixels = pixels[0]
    if pixels.ndim == 2:
        return pixels[..., None]
    if pixels.ndim == 3 and 1 <= pixels.shape[2] <= 4:
        return pixels
    if pixels.ndim == 3 and 1 <= pixels.shape[0] <= 4:
        return np.moveaxis(pixels, 0, 2)
    raise ValueError(f"its shape is {pixels.shape}, and an image is (height, width) or (height, width, 1 to 4)")


def white_level(values: NDArray[Any]) -> int:
    """Cameras keep 10, 12 or 14 bits in 16-bit files and rarely say so: take the least depth that holds the data."""
    if values.dtype.kind == "b":
        return 1
    sample = values[:: max(1, values.shape[0] // _SAMPLE_SIDE), :: max(1, values.shape[1] // _SAMPLE_SIDE)]
    finite = np.nan_to_num(sample.astype(np.float64), posinf=0, neginf=0)
    brightest = np.quantile(finite, 0.995)  # not the maximum: hot pixels and burnt-in captions lie above the range
    if values.dtype.kind == "f" and brightest <= _FLOAT_OVERSHOOT:
        return 1
    return next((peak for peak in _SENSOR_PEAKS if brightest <= peak), _SENSOR_PEAKS[-1])


def _on_white(rgb: Rgb, alpha: NDArray[np.uint8]) -> Rgb:
    if alpha.min() == 255 or not alpha.any():  # all zero is a padding channel, not an invisible photo
        return rgb
    return np.asarray(255 - cv2.multiply(255 - rgb, cv2.merge([alpha] * 3), scale=1 / 255), np.uint8)
