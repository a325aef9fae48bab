"""Which photos a TIFF holds, and which of its pages make up each."""

import logging
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import tifffile

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # a failure is reported once, as an InputError

Page = tifffile.TiffPage | tifffile.TiffFrame
MAX_PHOTOS = 1000
CUT_SHORT = "the file is cut short"
_NOT_PHOTOS = re.compile(r"(label|macro|overview|preview|thumbnail)( image)?", re.IGNORECASE)
_LARGEST_THUMBNAIL_PX = 512
_OME_COLORS = {0xFF0000: "r", 0x00FF00: "g", 0x0000FF: "b"}


@dataclass(frozen=True, eq=False)
class TiffPhoto:
    """Each level, largest first, is one page, or three gray pages for red, green and blue."""

    levels: tuple[tuple[Page, ...], ...]

    @property
    def first(self) -> tifffile.TiffPage:
        return header_of(self.levels[0])

    @property
    def pixels(self) -> int:
        return self.first.imagewidth * self.first.imagelength


def header_of(pages: tuple[Page, ...]) -> tifffile.TiffPage:
    """The page whose tags hold for all of these."""
    return cast(tifffile.TiffPage, pages[0].keyframe)


def open_tiff(path: Path) -> tifffile.TiffFile:
    """An OME file may name its neighbors. They are inputs of their own, and are not followed."""
    return tifffile.TiffFile(path, _multifile=False)


def photos_in(tiff: tifffile.TiffFile) -> list[TiffPhoto]:
    """Without thumbnails and labels. Raises ValueError where pages are lost or their meaning is open."""
    if not tiff.pages:
        raise ValueError("the file is cut short or holds no image")
    if _has_lost_pages(tiff):
        raise ValueError(CUT_SHORT)
    photos = [
        photo
        for index, series in enumerate(tiff.series)
        if len(tiff.series) == 1 or not _NOT_PHOTOS.fullmatch(series.name or "")
        for photo in _photos_of(series, _channels(tiff, index))
    ]
    photos = [photo for photo in photos if not photo.first.is_reduced] or photos
    largest = max((photo.pixels for photo in photos), default=0)
    photos = [photo for photo in photos if not _is_thumbnail(photo, largest)]
    if not photos:
        raise ValueError("it describes images, but holds none")
    if len(photos) > MAX_PHOTOS:
        raise ValueError(f"it holds {len(photos):,} images and a file may hold {MAX_PHOTOS:,}")
    if _may_be_color_planes(tiff, photos):
        raise ValueError(
            "it holds three gray images, and does not say whether they are one photo's colors; save it as RGB"
        )
    return photos


def _photos_of(series: tifffile.TiffPageSeries, channels: list[str]) -> Iterator[TiffPhoto]:
    levels = [_page_groups(level, channels) for level in series.levels]
    if not series.keyframe.is_tiled:  # a page half as wide passes for a level, and may be another photo
        yield from (TiffPhoto((group,)) for level in levels for group in level)
        return
    alike = [level for level in levels if len(level) == len(levels[0]) and header_of(level[0]).is_tiled]
    yield from (TiffPhoto(groups) for groups in zip(*alike, strict=True))


def _page_groups(series: tifffile.TiffPageSeries, channels: list[str]) -> list[tuple[Page, ...]]:
    """One group for each position, depth and time that lies in this file."""
    sizes = {axis: size for axis, size in series.sizes.items() if axis not in ("width", "height", "sample")}
    pages = list(series)
    numbers = np.arange(len(pages))[:, None]
    count = sizes.get("channel", 1) if series.keyframe.samplesperpixel == 1 else 1
    if count > 1 and len(pages) == np.prod(list(sizes.values())):
        by_channel = np.moveaxis(numbers.reshape(*sizes.values()), list(sizes).index("channel"), -1)
        numbers = by_channel.reshape(-1, count)[:, _color_order(channels, count)]
    groups = [tuple(page for number in row if (page := pages[number]) is not None) for row in numbers.tolist()]
    if any(0 < len(group) < numbers.shape[1] for group in groups):
        raise ValueError("some of its color planes lie in other files; save it as one RGB file")
    return [group for group in groups if group]


def _color_order(channels: list[str], count: int) -> list[int]:
    if all(channels.count(color) == 1 for color in "rgb") and len(channels) == count:
        return [channels.index(color) for color in "rgb"]
    if count not in (3, 4):  # a fourth is alpha
        raise ValueError(f"it has {count} channels; save it as RGB")
    return [0, 1, 2]


def _channels(tiff: tifffile.TiffFile, index: int) -> list[str]:
    """For each channel of a series, "r", "g" or "b" where the file says which it is."""
    if not tiff.is_ome:
        tables = (tiff.imagej_metadata or {}).get("LUTs", ())
        return ["rgb"[int(np.argmax(table[:, -1]))] for table in tables if np.ndim(table) == 2]
    if tiff.series[index].keyframe.samplesperpixel > 1:
        return []
    images = _listed(tifffile.xml2dict(tiff.ome_metadata or "")["OME"].get("Image"))
    channels = _listed(images[index]["Pixels"].get("Channel")) if index < len(images) else []
    return [_color_of(channel) for channel in channels]


def _color_of(channel: dict[str, Any]) -> str:
    name = str(channel.get("Name", "")).lower()
    if name in ("r", "g", "b", "red", "green", "blue"):
        return name[0]
    return _OME_COLORS.get(int(channel.get("Color", -1)) >> 8 & 0xFFFFFF, "")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _is_thumbnail(photo: TiffPhoto, largest: int) -> bool:
    return 9 * photo.pixels <= largest and max(photo.first.imagewidth, photo.first.imagelength) <= _LARGEST_THUMBNAIL_PX


def _may_be_color_planes(tiff: tifffile.TiffFile, photos: list[TiffPhoto]) -> bool:
    gray = [photo.first.shape for photo in photos if len(photo.levels[0]) == photo.first.samplesperpixel == 1]
    return len(photos) == gray.count(photos[0].first.shape) == 3 and not tiff.is_ome


def _has_lost_pages(tiff: tifffile.TiffFile) -> bool:
    """tifffile stops in silence at a link to a page beyond the file's end."""
    if (tiff.imagej_metadata or {}).get("images", 1) > len(tiff.pages):
        return True
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    link = tiff.filehandle.read(tiff.tiff.offsetsize)
    size = tiff.filehandle.size
    return len(link) == tiff.tiff.offsetsize and bool(size <= struct.unpack(tiff.tiff.offsetformat, link)[0] + 2)
