"""From what the user named to the list of images to read."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hemoscope.core.errors import InputError
from hemoscope.images.array import ArrayPicture
from hemoscope.images.failures import reading
from hemoscope.images.photo import open_photo
from hemoscope.images.picture import Picture
from hemoscope.images.pillow import pillow_rgb
from hemoscope.images.pixels import Reserve, as_rgb
from hemoscope.images.video import VIDEO_SUFFIXES

PHOTO_SUFFIXES = frozenset(
    (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif")
)
SLIDE_SUFFIXES = frozenset((".svs", ".ndpi", ".mrxs", ".dcm", ".scn", ".bif", ".svslide", ".czi", ".btf"))
_TIFF_SUFFIXES = (".tif", ".tiff", ".btf")
_MAY_BE_SLIDE_SUFFIXES = SLIDE_SUFFIXES.union(_TIFF_SUFFIXES)
# Listed as unreadable, so that nobody believes that they were counted.
_OTHER_IMAGE_SUFFIXES = frozenset((".gif", ".avif", ".jp2", ".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".vsi"))
_IMAGE_SUFFIXES = PHOTO_SUFFIXES | SLIDE_SUFFIXES | VIDEO_SUFFIXES | _OTHER_IMAGE_SUFFIXES
_SYSTEM_FOLDERS = frozenset(("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"))


@dataclass(frozen=True, eq=False)
class Source:
    """An image that has not been opened yet."""

    name: str
    origin: Path | NDArray[Any] | Image.Image
    part: int | None = None  # its position in a file that holds several photos

    @property
    def may_be_slide(self) -> bool:
        return isinstance(self.origin, Path) and self.origin.suffix.lower() in _MAY_BE_SLIDE_SUFFIXES

    def open(self, reserve: Reserve | None = None) -> Picture:
        """Raises InputError, which names the file and the cause."""
        with reading(self.name):
            if isinstance(self.origin, Path):
                return _open_file(self.origin, self.name, reserve, self.part)
            if isinstance(self.origin, Image.Image):
                return ArrayPicture(pillow_rgb(self.origin), self.name)
            return ArrayPicture(as_rgb(self.origin), self.name)


ImageInput: TypeAlias = str | os.PathLike[str] | NDArray[Any] | Image.Image | Source


def find_sources(inputs: ImageInput | Iterable[ImageInput]) -> list[Source]:
    """One source for each file, array or image, and for each image file under a folder, in natural order.

    What cannot be read, such as a missing path, is a source too: it fails when it is opened.
    """
    is_stack = isinstance(inputs, np.ndarray) and inputs.ndim == 4
    is_one = isinstance(inputs, str | bytes | np.ndarray) or not isinstance(inputs, Iterable)
    items: Any = [inputs] if is_one and not is_stack else inputs
    sources: list[Source] = []
    for item in items:
        if isinstance(item, Source):
            sources.append(item)
        elif isinstance(item, str | os.PathLike):
            sources += _path_sources(os.fspath(item))
        elif isinstance(item, np.ndarray | Image.Image):
            sources.append(Source(f"image {len(sources) + 1}", item))
        else:
            raise InputError(f"expected a path, an array or a Pillow image, not {type(item).__name__}")
    if not sources:
        raise InputError("no photo, folder or slide was given")
    return sources


def sources_of_file(path: Path, name: str) -> list[Source]:
    """One source for each photo that a file holds. Only a TIFF has more than one."""
    count = 1
    if path.suffix.lower() in _TIFF_SUFFIXES:
        from hemoscope.images.tiff_file import count_photos

        with suppress(InputError), reading(name):  # opening it will say what is wrong
            count = count_photos(path) if path.is_file() else 1
    return [Source(name, path)] if count == 1 else [Source(f"{name} [{n + 1}]", path, n) for n in range(count)]


def is_slide_name(name: str) -> bool:
    return Path(name).suffix.lower() in SLIDE_SUFFIXES


def series_of(source: Source) -> str | None:
    """What the files of one DICOM slide share; any of them opens the whole slide."""
    if not source.name.lower().endswith(".dcm"):
        return None
    try:
        return getattr(source.open(), "series", None)
    except InputError:
        return None


def image_entries(folder: str | Path) -> list[os.DirEntry[str]]:
    """A folder's image files and subfolders, but for the data folders of MRXS slides."""
    entries = visible_entries(folder)
    slide_data = {entry.name[:-5] for entry in entries if entry.name.lower().endswith(".mrxs")}
    return [
        entry
        for entry in entries
        if (entry.name not in slide_data if is_folder(entry) else Path(entry).suffix.lower() in _IMAGE_SUFFIXES)
    ]


def is_folder(path: str | os.PathLike[str]) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (unlike Path.is_dir, it never raises)


def visible_entries(folder: str | Path) -> list[os.DirEntry[str]]:
    """What a file manager shows, in its order: 2.jpg before 10.jpg."""
    with os.scandir(folder) as entries:
        shown = [entry for entry in entries if not entry.name.startswith(".") and entry.name not in _SYSTEM_FOLDERS]
    return sorted(shown, key=lambda entry: _natural_key(entry.name))


def _path_sources(given: str) -> list[Source]:
    if not given:
        raise InputError("a path is empty")
    names = list(_images_under(given, set())) if is_folder(given) else []
    return [source for name in names or [given] for source in sources_of_file(Path(name), name)]


def _images_under(folder: str, visited: set[Path]) -> Iterator[str]:
    if (real := Path(folder).resolve()) in visited:  # a link that leads back
        return
    visited.add(real)
    try:
        entries = image_entries(folder)
    except OSError:
        yield folder
        return
    for entry in entries:
        yield from _images_under(entry.path, visited) if is_folder(entry) else [entry.path]


def _natural_key(name: str) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], name


def _open_file(path: Path, name: str, reserve: Reserve | None, part: int | None) -> Picture:
    path.stat()
    if path.is_dir():
        visible_entries(path)  # a folder that cannot be listed says so
        raise ValueError("the folder holds no photos or slides")
    if not path.is_file():
        raise ValueError("it is not a regular file")
    if (suffix := path.suffix.lower()) in _MAY_BE_SLIDE_SUFFIXES:
        from hemoscope.images.slide import has_scanner_format, open_slide

        is_scanners = suffix not in _TIFF_SUFFIXES or has_scanner_format(path)
        if is_scanners and (slide := open_slide(path, name, required=True)):
            return slide
    return open_photo(path, name, reserve, part)
