"""Files that another program writes into a folder, each handed over once it is whole.

The folder is polled, since network shares send no notice of changes.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_DRAFT_ENDINGS = (".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".lock", ".lck", "~")
_HOUSEKEEPING = ("thumbs.db", "desktop.ini")


@dataclass
class _Sighting:
    state: tuple[int, int]  # its size, and the time of its last change
    since: float  # by our clock, as a share's may be wrong
    patience_s: float | None = None
    handed_over: bool = False


class Arrivals:
    """A file is whole once it has not changed for `quiet_s` and no program has it open for writing.

    `patience` may look into a quiet file, and give a longer quiet time for one that seems cut short. A file that its
    writer never closes is handed over after `held_s` without a change.
    """

    def __init__(
        self,
        folder: Path,
        *,
        quiet_s: float = 2.0,
        held_s: float = 60.0,
        patience: Callable[[Path], float] = lambda _path: 0.0,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._folder, self._quiet_s, self._held_s = folder, quiet_s, held_s
        self._patience, self._clock = patience, clock
        self._seen: dict[str, _Sighting] = {}

    def whole_files(self) -> list[Path]:
        """Those that became whole since the last call, oldest first. One that changes later comes again.

        Subfolders count; hidden, empty and temporary files do not. Raises `OSError` if the folder cannot be listed.
        """
        now, seen = self._clock(), {}
        for path, state in _files(self._folder):
            earlier = self._seen.get(path)
            seen[path] = earlier if earlier and earlier.state == state else _Sighting(state, now)
        self._seen = seen
        whole = [path for path, each in seen.items() if not each.handed_over and self._is_whole(Path(path), each, now)]
        for path in whole:
            seen[path].handed_over = True
        return [Path(path) for path in sorted(whole, key=lambda path: (seen[path].state[1], path))]

    def pass_over_present(self) -> None:
        """The files that are there now come only if they change."""
        self._seen = {path: _Sighting(state, self._clock(), handed_over=True) for path, state in _files(self._folder)}

    def put_back(self, path: Path) -> None:
        """For a file that could not be taken: it comes again after another quiet time."""
        self._seen.pop(str(path), None)

    def _is_whole(self, path: Path, sighting: _Sighting, now: float) -> bool:
        quiet_s = now - sighting.since
        if quiet_s < self._quiet_s or (quiet_s < self._held_s and _is_held(path)):
            return False
        if sighting.patience_s is None:
            sighting.patience_s = 0.0
            with suppress(OSError):  # whoever takes the file will meet the same error, and can report it
                sighting.patience_s = self._patience(path)
        return quiet_s >= sighting.patience_s


def _files(folder: Path | str) -> Iterator[tuple[str, tuple[int, int]]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name.lower()
            if name.startswith((".", "~")) or name.endswith(_DRAFT_ENDINGS) or name in _HOUSEKEEPING:
                continue
            with suppress(OSError):  # it was moved since the listing, or is a subfolder that is not ours to read
                if entry.is_dir(follow_symlinks=False):
                    yield from _files(entry.path)
                elif entry.is_file(follow_symlinks=False) and (status := entry.stat()).st_size:
                    yield entry.path, (status.st_size, status.st_mtime_ns)


def _is_held(path: Path) -> bool:
    """Whether a program has the file open for writing, where the system can tell."""
    try:
        if sys.platform == "win32":
            path.rename(path)  # changes nothing, and fails while the file is open
        elif sys.platform == "linux":
            import fcntl
            import signal

            with path.open("rb") as file:
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # the default signal of a broken lease would kill us
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError) or getattr(error, "winerror", None) == 32  # a sharing violation
    return False
