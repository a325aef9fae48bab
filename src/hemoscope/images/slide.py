"""Whole slides, read a region at a time."""

import bisect
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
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
LARGEST_TILED_PHOTO = 64_000_000  # pixels; above it, a tiled TIFF without a pyramid is streamed too
_BLOCK_PX = 2048


class Slide(ABC):
    """A picture in the pixels of level 0. Safe to read from several threads."""

    is_slide = True
    series: str | None = None  # shared by a DICOM slide's files
    scanned_corner: tuple[int, ...] = (0, 0)  # MRXS and SCN files put empty space around the scanned area

    def __init__(self, name: str, size_px: tuple[int, int], um_per_px: float | None, steps: Sequence[float]) -> None:
        """`steps` say how many pixels of level 0 lie across one of each level."""
        self.name, self.size_px, self.um_per_px, self._steps = name, size_px, um_per_px, steps

    def read(self, size_px: tuple[int, int], box: PixelBox | None = None) -> Rgb:
        x0, y0, x1, y1 = box or (0, 0, *self.size_px)
        reduction = min((x1 - x0) / size_px[0], (y1 - y0) / size_px[1])
        level = max(0, bisect.bisect(self._steps, reduction * 1.01) - 1)  # levels are a hair off their factor
        step = self._steps[level]
        width, height = (x1 - x0) / step, (y1 - y0) / step
        halvings = min(halvings_for((0, 0, width, height), size_px), int(math.log2(_BLOCK_PX)))
        with reading(self.name):
            rgb = self._mosaic((x0, y0), level, (math.ceil(width), math.ceil(height)), halvings)
        return resampled(rgb, (0, 0, width / 2**halvings, height / 2**halvings), size_px)

    def _mosaic(self, origin: tuple[int, int], level: int, size: tuple[int, int], halvings: int) -> Rgb:
        """Halved block by block, so that memory stays small where the file has no level near the wanted size."""
        step = self._steps[level]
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

    @abstractmethod
    def _region(self, corner: tuple[int, int], level: int, size: tuple[int, int]) -> Rgb:
        """`corner` is in the pixels of level 0, and `size` in those of `level`."""


class _ScannerSlide(Slide):
    def __init__(self, handle: openslide.OpenSlide, name: str) -> None:
        super().__init__(name, handle.dimensions, _stated_scale(handle), handle.level_downsamples)
        self.series = handle.properties.get("dicom.SeriesInstanceUID")
        self.scanned_corner = tuple(int(handle.properties.get(f"openslide.bounds-{axis}", 0)) for axis in "xy")
        self._handle = handle
        self._background = "#" + handle.properties.get(openslide.PROPERTY_NAME_BACKGROUND_COLOR, "ffffff")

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
        check_slide_size(handle.dimensions, [_tile_size(handle, level) for level in range(handle.level_count)])
        handle.read_region((0, 0), 0, (1, 1))  # 16-bit tiles, for one, fail only now
    except openslide.OpenSlideError as error:
        if not required:
            return None
        cause = error if vendor else "it is cut short, lacks its companion files, or is not a slide"
        raise ValueError(f"OpenSlide cannot open it: {cause}") from error
    plain = vendor == "generic-tiff" and handle.level_count == 1
    if plain and not required and math.prod(handle.dimensions) <= LARGEST_TILED_PHOTO:
        return None
    return _ScannerSlide(handle, name)


def has_scanner_format(path: Path) -> bool:
    """Whether a scanner's maker defines what the file's pages mean."""
    return openslide.OpenSlide.detect_format(path) not in (None, "generic-tiff")


def check_slide_size(size_px: tuple[int, int], tile_sizes: Sequence[Sequence[int]]) -> None:
    """OpenSlide ends the whole process when it cannot allocate a tile."""
    if math.prod(size_px) > MAX_SLIDE_PIXELS:
        raise ValueError(f"a slide may have {MAX_SLIDE_PIXELS // 10**9} gigapixels, and this has more")
    for wide, high in tile_sizes:
        if wide * high > LARGEST_TILED_PHOTO:
            raise ValueError(f"the file is damaged: it states tiles of {wide:,} × {high:,} pixels")


def plausible_scale(across: float, down: float) -> float | None:
    plausible = PLAUSIBLE_UM_PER_PX[0] <= across <= PLAUSIBLE_UM_PER_PX[1] and math.isclose(across, down, rel_tol=0.05)
    return (across + down) / 2 if plausible else None


def _tile_size(handle: openslide.OpenSlide, level: int) -> list[int]:
    return [int(handle.properties.get(f"openslide.level[{level}].tile-{side}", 1)) for side in ("width", "height")]


def _stated_scale(handle: openslide.OpenSlide) -> float | None:
    try:
        return plausible_scale(*(float(handle.properties[f"openslide.mpp-{axis}"]) for axis in "xy"))
    except (KeyError, ValueError):
        return None
