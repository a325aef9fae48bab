"""Tiled TIFFs that OpenSlide misreads or cannot open: color planes, several scans in one file, and deep pixels."""

import itertools
import weakref
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import RESUNIT

from hemoscope.core.arrays import Rgb
from hemoscope.images.pixels import to_8_bits, white_level
from hemoscope.images.slide import Slide, check_slide_size, plausible_scale
from hemoscope.images.tiff import check_complete, colors
from hemoscope.images.tiff_layout import Page, header_of, open_tiff, photos_in

_SAMPLED_TILES = 16


class TiffSlide(Slide):
    def __init__(self, path: Path, part: int, name: str) -> None:
        self._tiff = open_tiff(path)
        weakref.finalize(self, self._tiff.close)
        self._tiff.filehandle.set_lock(True)
        photo = photos_in(self._tiff)[part]
        self._levels, first = photo.levels, photo.first
        pages = [header_of(level) for level in photo.levels]
        size = (first.imagewidth, first.imagelength)
        check_slide_size(size, [(page.tilewidth, page.tilelength) for page in pages])
        check_complete(photo)
        per_um = first.get_resolution(RESUNIT.MICROMETER) if first.resolutionunit != RESUNIT.NONE else (0, 0)
        scale = plausible_scale(1 / per_um[0], 1 / per_um[1]) if all(per_um) else None
        super().__init__(name, size, scale, [first.imagewidth / page.imagewidth for page in pages])
        self._white = self._white_level()

    def _region(self, corner: tuple[int, int], level: int, size: tuple[int, int]) -> Rgb:
        pages, step = self._levels[level], self._steps[level]
        page = header_of(pages)
        left, top = (round(value / step) for value in corner)
        wide, high = page.tilewidth, page.tilelength
        across, down = -(-page.imagewidth // wide), -(-page.imagelength // high)
        columns = range(left // wide, min(-(-(left + size[0]) // wide), across))
        rows = range(top // high, min(-(-(top + size[1]) // high), down))
        region = np.full((size[1], size[0], 3), 255, np.uint8)
        for row, column in itertools.product(rows, columns):
            if (tile := self._tile(pages, row * across + column)) is None:
                continue
            x, y = column * wide - left, row * high - top
            right = min(size[0] - x, page.imagewidth - column * wide)
            bottom = min(size[1] - y, page.imagelength - row * high)
            part = tile[max(-y, 0) : bottom, max(-x, 0) : right]
            if part.size:
                x, y = max(x, 0), max(y, 0)
                region[y : y + part.shape[0], x : x + part.shape[1]] = colors(to_8_bits(part, self._white), page)
        return region

    def _tile(self, pages: tuple[Page, ...], number: int) -> NDArray[Any] | None:
        """All samples of one tile, or None where it was not scanned."""
        first, file, planes = header_of(pages), self._tiff.filehandle, []
        a_plane = len(first.dataoffsets) // first.shaped[0]
        for page, index in itertools.product(pages, range(number, len(first.dataoffsets), a_plane)):
            if not page.databytecounts[index]:
                return None
            with file.lock:
                file.seek(page.dataoffsets[index])
                data = file.read(page.databytecounts[index])
            planes.append(np.asarray(page.decode(data, index, jpegtables=page.jpegtables)[0])[0])
        return np.dstack(planes)

    def _white_level(self) -> int:
        """One for all tiles, or a dark tile would be scaled up. Reading them also shows that they can be decoded."""
        pages = self._levels[0]
        first = header_of(pages)
        scanned = np.flatnonzero(first.databytecounts[: len(first.dataoffsets) // first.shaped[0]])
        tiles = (self._tile(pages, number) for number in scanned[:: len(scanned) // _SAMPLED_TILES + 1].tolist())
        levels = [white_level(tile) for tile in tiles if tile is not None and tile.min() < tile.max()]
        return max(levels, default=np.iinfo(first.dtype).max if first.dtype and first.dtype.kind == "u" else 1)
