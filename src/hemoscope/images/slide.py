"""Whole slides through OpenSlide, read a region at a time."""

import math
from pathlib import Path

import cv2
import numpy as np
import openslide
from PIL import Image

from hemoscope.core.arrays import Rgb
from hemoscope.images.failures import reading
from hemoscope.images.picture import PixelBox
from hemoscope.images.resample import halved, halvings_for, resampled

PLAUSIBLE_UM_PER_PX = (0.025, 1.1)  # from a 100× camera to a 10× scan; 72 or 300 dpi falls far outside
MAX_SLIDE_PIXELS = 200 * 10**9
_LARGEST_TILED_PHOTO = 64_000_000  # pixels; above it, a tiled TIFF without a pyramid is streamed too
_BLOCK_PX = 2048


class Slide:
    """A picture in the pixels of level 0. Safe to read from several threads."""

    is_slide = True

    def __init__(self, handle: openslide.OpenSlide, name: str) -> None:
        self.name = name
        self.size_px: tuple[int, int] = handle.dimensions
        self.um_per_px = _stated_scale(handle)
        self.series: str | None = handle.properties.get("dicom.SeriesInstanceUID")  # shared by a DICOM slide's files
        # The corner of the scanned area: MRXS and SCN files put empty space around it.
        self.scanned_corner = tuple(int(handle.properties.get(f"openslide.bounds-{axis}", 0)) for axis in "xy")
        self._handle = handle
        self._background = "#" + handle.properties.get(openslide.PROPERTY_NAME_BACKGROUND_COLOR, "ffffff")

    def read(self, size_px: tuple[int, int], box: PixelBox | None = None) -> Rgb:
        x0, y0, x1, y1 = box or (0, 0, *self.size_px)
        reduction = min((x1 - x0) / size_px[0], (y1 - y0) / size_px[1])
        level = self._handle.get_best_level_for_downsample(reduction * 1.01)  # levels are a hair off their factor
        step = self._handle.level_downsamples[level]
        width, height = (x1 - x0) / step, (y1 - y0) / step
        halvings = min(halvings_for((0, 0, width, height), size_px), int(math.log2(_BLOCK_PX)))
        with reading(self.name):
            rgb = self._mosaic((x0, y0), level, (math.ceil(width), math.ceil(height)), halvings)
        return resampled(rgb, (0, 0, width / 2**halvings, height / 2**halvings), size_px)

    def _mosaic(self, origin: tuple[int, int], level: int, size: tuple[int, int], halvings: int) -> Rgb:
        """Halved block by block, so that memory stays small where the file has no level near the wanted size."""
        step = self._handle.level_downsamples[level]
        rows = []
        for top in range(0, size[1], _BLOCK_PX):
            row = []
            for left in range(0, size[0], _BLOCK_PX):
                corner = (origin[0] + round(left * step), origin[1] + round(top * step))
                block = self._region(corner, level, (min(_BLOCK_PX, size[0] - left), min(_BLOCK_PX, size[1] - top)))
                for _ in range(halvings):
                    block = halved(block)
                row.append(block)
            rows.append(np.hstack(row))
        return np.vstack(rows)

    def _region(self, corner: tuple[int, int], level: int, size: tuple[int, int]) -> Rgb:
        region = self._handle.read_region(corner, level, size)
        rgba = np.asarray(region)
        if rgba[..., 3].min() < 255:  # unscanned gaps are transparent black
            rgba = np.asarray(Image.alpha_composite(Image.new("RGBA", size, self._background), region))
        return np.asarray(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB))


def open_slide(path: Path, name: str, *, required: bool) -> Slide | None:
    """None for a file that is better read as a photo, unless its name `required` it to be a slide."""
    vendor = openslide.OpenSlide.detect_format(path)
    try:
        handle = openslide.OpenSlide(path)
        _check_sizes(handle)
        handle.read_region((0, 0), 0, (1, 1))  # 16-bit tiles, for one, fail only now
    except openslide.OpenSlideError as error:
        if not required:
            return None
        cause = error if vendor else "it is cut short, lacks its companion files, or is not a slide"
        raise ValueError(f"OpenSlide cannot open it: {cause}") from error
    plain = vendor == "generic-tiff" and handle.level_count == 1
    if plain and not required and math.prod(handle.dimensions) <= _LARGEST_TILED_PHOTO:
        return None
    return Slide(handle, name)


def _check_sizes(handle: openslide.OpenSlide) -> None:
    """OpenSlide ends the whole process when it cannot allocate a tile."""
    if math.prod(handle.dimensions) > MAX_SLIDE_PIXELS:
        raise ValueError(f"a slide may have {MAX_SLIDE_PIXELS // 10**9} gigapixels, and this has more")
    for level in range(handle.level_count):
        sides = [int(handle.properties.get(f"openslide.level[{level}].tile-{side}", 1)) for side in ("width", "height")]
        if math.prod(sides) > _LARGEST_TILED_PHOTO:
            raise ValueError(f"the file is damaged: it states tiles of {sides[0]:,} × {sides[1]:,} pixels")


def _stated_scale(handle: openslide.OpenSlide) -> float | None:
    try:
        across, down = (float(handle.properties[f"openslide.mpp-{axis}"]) for axis in "xy")
    except (KeyError, ValueError):
        return None
    plausible = PLAUSIBLE_UM_PER_PX[0] <= across <= PLAUSIBLE_UM_PER_PX[1] and math.isclose(across, down, rel_tol=0.05)
    return (across + down) / 2 if plausible else None
