"""Room set aside on the disk. When the rest is full, people can still start the server, sign in and delete."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from hemoscope.store.database import is_disk_full

_T = TypeVar("_T")
_WHOLE = 8 << 20
_STEP = 256 << 10
_LEFT_FREE = 2 << 20


class Reserve:
    def __init__(self, home: Path) -> None:
        self._path = home / "reserve"

    def fill(self) -> None:
        with suppress(OSError):
            if (room := min(_WHOLE - self._size(), shutil.disk_usage(self._path.parent).free - _LEFT_FREE)) > 0:
                self._path.touch(0o600)
                with self._path.open("ab") as file:
                    file.write(os.urandom(room))  # zeros would take no room on a compressed disk

    def backing(self, write: Callable[[], _T], retry: Callable[[], _T] | None = None) -> _T:
        """Write, and while the disk is full, give up more room and try again."""
        step, spent = _STEP, False
        while True:
            try:
                return write()
            except Exception as error:
                if spent or not is_disk_full(error):
                    raise
            if size := self._size():
                os.truncate(self._path, max(size - step, 0))
            write, step, spent = retry or write, 2 * step, size <= step

    def _size(self) -> int:
        return self._path.stat().st_size if self._path.exists() else 0
