"""One drawn thing, and how it is laid on a canvas."""

from dataclasses import dataclass

import numpy as np

from hemoscope.core.arrays import Floats

Window = tuple[slice, slice]


@dataclass(frozen=True, eq=False)
class Sprite:
    density: Floats  # (height, width, 3); below 0 where refraction makes it brighter than the background
    mask: Floats  # (height, width): how much of each pixel it covers


def windows(canvas_shape: tuple[int, ...], patch_shape: tuple[int, ...], x: float, y: float) -> tuple[Window, Window]:
    """Where a patch centered on (x, y) meets a canvas: the canvas's part and the patch's. Both may be empty."""
    on_canvas, on_patch = [], []
    for center, room, size in zip((y, x), canvas_shape, patch_shape, strict=False):
        start = round(center - size / 2)
        low = max(start, 0)
        high = max(min(start + size, room), low)
        on_canvas.append(slice(low, high))
        on_patch.append(slice(low - start, high - start))
    return (on_canvas[0], on_canvas[1]), (on_patch[0], on_patch[1])


def stamp(canvas: Floats, patch: Floats, x: float, y: float, *, merge: float = 0) -> None:
    """Adds a patch centered on (x, y) in place. With `merge` 1, an overlap is no darker than the darker of the two."""
    there, part = windows(canvas.shape, patch.shape, x, y)
    shared = merge * np.maximum(np.minimum(canvas[there], patch[part]), 0) if merge else 0
    canvas[there] += patch[part] - shared
