"""Uploaded files, kept byte for byte in one private folder for each case."""

import hashlib
import itertools
import os
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from hemoscope.images.sources import find_sources, is_slide_name, sources_of_file
from hemoscope.store.schema import new_id

_ABANDONED_AFTER_S = 3600
_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"|?*\ud800-\udfff]')


@dataclass(frozen=True)
class Upload:
    name: str  # may hold folders, as a slide of several files needs
    content: BinaryIO


@dataclass(frozen=True)
class Original:
    name: str
    path: str  # under the case's folder
    sha256: str
    part: int | None = None  # which photo of a file that holds several


@dataclass(frozen=True)
class Staged:
    """One request's files: on disk, but not yet part of a case."""

    folder: Path
    photos: list[Original]
    ignored: list[str]  # the names of the files that were no photo, and are not kept


class Originals:
    def __init__(self, home: Path) -> None:
        self.root = home / "cases"
        self.incoming = home / "incoming"
        make_private_folder(self.root)
        make_private_folder(self.incoming)

    def folder(self, case_id: str) -> Path:
        return self.root / case_id[:2] / case_id

    @contextmanager
    def staging(self, photos: Iterable[Upload]) -> Iterator[Staged]:
        """Write the files, and remove them afterward unless `keep` has taken them."""
        folder = self.incoming / new_id()
        make_private_folder(folder)
        try:
            # Phones call every photo image.jpg: each repeat of a name goes into the next numbered folder.
            copies: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)
            written = [_write(folder, map(str, copies[upload.name]), upload) for upload in photos]
            listed = _to_analyze(folder, written)
            strays = _strays(written, listed)
            for stray in strays:  # it may be a day's counts, which are other patients' too
                (folder.parent / stray.path).unlink()
            for each, _, _ in os.walk(folder):
                _sync_folder(Path(each))
            yield Staged(folder, _each_photo(folder, listed), [stray.name for stray in strays])
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def keep(self, staged: Staged, case_id: str) -> None:
        """Call it last in the transaction that records the files, so that no record is ever without its file."""
        folder = self.folder(case_id)
        make_private_folder(folder)
        staged.folder.rename(folder / staged.folder.name)
        for each in (folder, folder.parent, self.root):
            _sync_folder(each)

    def remove(self, case_id: str) -> None:
        if self.folder(case_id).exists():
            shutil.rmtree(self.folder(case_id))

    def sweep(self) -> None:
        """Remove what uploads left behind when the server was killed under them."""
        for folder in self.incoming.glob("*/"):
            if time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_S:
                shutil.rmtree(folder, ignore_errors=True)


def make_private_folder(folder: Path) -> None:
    if not folder.parent.exists():
        make_private_folder(folder.parent)
    folder.mkdir(0o700, exist_ok=True)


def create_private_file(path: Path) -> BinaryIO:
    make_private_folder(path.parent)
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", "_", text)


def display_name(name: str) -> str:
    return printable(name)[-300:] or "unnamed"


def _write(folder: Path, subfolders: Iterator[str], upload: Upload) -> Original:
    parts = [_UNSAFE.sub("_", part) for part in re.split(r"[/\\]", upload.name) if part.strip(". ")][-6:]
    parts = [part.encode()[-120:].decode(errors="ignore") for part in parts] or ["unnamed"]
    while True:
        path = folder.joinpath(next(subfolders), *parts)
        try:
            file = create_private_file(path)
            break
        except (FileExistsError, NotADirectoryError):
            continue
    digest = hashlib.sha256()
    with file:
        while chunk := upload.content.read(1 << 20):
            digest.update(chunk)
            file.write(chunk)
        file.flush()
        os.fsync(file.fileno())
    return Original(display_name(upload.name), path.relative_to(folder.parent).as_posix(), digest.hexdigest())


def _to_analyze(folder: Path, written: list[Original]) -> list[Original]:
    """Every file but a folder's strays and a slide's companions."""
    loose = [each.path.count("/") == 2 and not is_slide_name(each.name) for each in written]
    if all(loose):
        return written
    found = {source.origin for source in find_sources(folder) if isinstance(source.origin, Path)}
    return [each for each, alone in zip(written, loose, strict=True) if alone or folder.parent / each.path in found]


def _each_photo(folder: Path, files: list[Original]) -> list[Original]:
    return [
        replace(file, name=source.name, part=source.part)
        for file in files
        for source in sources_of_file(folder.parent / file.path, file.name)
    ]


def _strays(written: list[Original], listed: list[Original]) -> list[Original]:
    """The files that are neither analyzed nor part of a slide."""
    companions = tuple(f"{each.path[:-5]}/" for each in listed if each.path.lower().endswith(".mrxs"))
    paths = {each.path for each in listed}
    return [each for each in written if each.path not in paths and not each.path.startswith(companions)]


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder, and journals its entries itself
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
