"""The watched folder. Its files are the analyzer's: they are read, and never moved or changed."""

import re
import zipfile
from itertools import pairwise
from pathlib import Path

from hemoscope.core.arrivals import Arrivals
from hemoscope.core.errors import InputError
from hemoscope.links.envelope import Header
from hemoscope.links.incoming import FILLER, SHOWN_BYTES, Incoming, Keep, NotKept
from hemoscope.links.listener import Trouble

MAX_FILE_MB = 32
_PICTURES = (".bmp", ".gif", ".jpg", ".jpeg", ".png", ".pdf")  # scattergrams and printouts, written beside results
_CUT_SHORT_S, _PERHAPS_CUT_SHORT_S = 60.0, 10.0
_TAIL_BYTES = 1 << 12
_RESULT_STATUS_FIELD = 11
_MESSAGE_START = re.compile(rb"(?:^|[\r\n\x0b]|\xef\xbb\xbf)(MSH[|#!][^\w\s]{3}|H[|!][\\@~][^\w\s]{2})")


class WatchedFolder:
    def __init__(self, folder: Path, keep: Keep, *, quiet_s: float = 2.0) -> None:
        if not folder.is_dir():
            raise InputError(f"--watch {folder}: there is no such folder")
        self.folder, self._keep = folder, keep
        self.trouble: Trouble | None = None  # only while it lasts
        self._arrivals = Arrivals(folder, quiet_s=quiet_s, patience=patience_s)
        self._stuck: dict[Path, Trouble] = {}

    def look(self) -> None:
        try:
            files = self._arrivals.whole_files()
        except OSError as error:
            self.trouble = Trouble(f"The folder cannot be listed: {error.strerror}.", lasting=True)
            return
        for path in files:
            if path.suffix.lower() not in _PICTURES:
                self._take(path)
        self._stuck = {path: trouble for path, trouble in self._stuck.items() if path.exists()}
        self.trouble = next(iter(self._stuck.values()), None)

    def _take(self, path: Path) -> None:
        name = path.relative_to(self.folder).as_posix()
        try:
            with path.open("rb") as file:
                content, problem = file.read((MAX_FILE_MB << 20) + 1), None
            if len(content) > MAX_FILE_MB << 20:
                content, problem = content[:SHOWN_BYTES], f"It is larger than {MAX_FILE_MB} MB."
            messages = [content] if problem else _split(content)
            self._keep([Incoming("folder", name, each, problem) for each in messages])
            self._stuck.pop(path, None)
        except (OSError, NotKept) as error:
            cause = error.strerror if isinstance(error, OSError) else "the database cannot be written"
            self._stuck[path] = Trouble(f"{name} cannot be taken yet: {cause}.", lasting=True)
            self._arrivals.put_back(path)


def _split(content: bytes) -> list[bytes]:
    """HL7 and ASTM as single messages, so that each counts once however the file that holds it grows."""
    starts = [found.start(1) for found in _MESSAGE_START.finditer(content)]
    if not starts or starts[0] > _TAIL_BYTES:
        return [content]
    return [content[start:end].strip(FILLER) for start, end in pairwise([*starts, len(content)])]


def patience_s(path: Path) -> float:
    """How long a file must lie unchanged, by how it ends. A writer that appends may close it between pieces."""
    with path.open("rb") as file:
        head = file.read(_TAIL_BYTES)
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        tail = file.read(_TAIL_BYTES)
    if head.startswith(b"PK"):
        return 0 if zipfile.is_zipfile(path) else _CUT_SHORT_S
    if head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"[")):
        return 0 if tail.rstrip().endswith((b"}", b"]")) else _CUT_SHORT_S
    if re.search(rb"(?:^|[\r\n\x02])\d?H[^\w\s]{4}", head):
        return 0 if re.search(rb"[\r\n\x02]\d?L\W[^\r\n]*[\s\x00-\x1f0-9A-F]*$", tail) else _CUT_SHORT_S
    if tail.rstrip(b"\0").endswith((b"\r", b"\n", b"\x1c")):
        return 0
    if header := Header.of(head):
        last = tail.splitlines()[-1].split(header.separator)
        return 0 if len(last) > _RESULT_STATUS_FIELD and last[_RESULT_STATUS_FIELD] else _PERHAPS_CUT_SHORT_S
    return _PERHAPS_CUT_SHORT_S
