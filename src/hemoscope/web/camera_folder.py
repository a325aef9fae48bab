"""A camera program's folder, whose new photos go to the one case that is open at the microscope."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hemoscope.core.arrivals import Arrivals
from hemoscope.core.errors import InputError
from hemoscope.images.sources import PHOTO_SUFFIXES
from hemoscope.images.video import VIDEO_SUFFIXES
from hemoscope.store import intake
from hemoscope.store.accounts import User
from hemoscope.store.errors import Conflict, NotFound
from hemoscope.store.originals import Upload, display_name
from hemoscope.store.store import Store

_QUIET_S = 0.5
_LEASE_S = 150  # a browser lets a page in the background speak once a minute


@dataclass
class _Watch:
    case_id: str
    user: User
    arrivals: Arrivals
    until: float
    problem: str | None = None


class CameraFolder:
    """The watch ends with the page that asked for it, so that the next patient's photos never reach this case."""

    def __init__(
        self, folder: Path | None, store: Store, added: Callable[[], None], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._folder, self._store, self._added, self._clock = folder, store, added, clock
        self._watch: _Watch | None = None
        self._lock = threading.Lock()

    def start(self, case_id: str, user: User) -> None:
        """Photos that are there already belong to someone else."""
        if self._folder is None:
            raise Conflict("No folder is set. Start the server with --camera-folder.")
        if self._store.case(case_id).stage == "signed":
            raise Conflict("This case is signed. Start an amendment to add photos.")
        with self._lock:
            if self._watch and self._watch.case_id == case_id:
                return
            self._finish()
            arrivals = Arrivals(self._folder, quiet_s=_QUIET_S)
            try:
                arrivals.pass_over_present()
            except OSError as error:
                raise Conflict(f"The camera’s folder cannot be read: {error.strerror}.") from error
            self._watch = _Watch(case_id, replace(user, request=None), arrivals, self._clock() + _LEASE_S)

    def stop(self, case_id: str) -> None:
        with self._lock:
            if self._watch and self._watch.case_id == case_id:
                self._finish()

    def renew(self, case_id: str) -> dict[str, Any] | None:
        """The folder's state for a case; None if the server has none."""
        if self._folder is None:
            return None
        watch = each if (each := self._watch) and each.case_id == case_id else None
        if watch:
            watch.until = self._clock() + _LEASE_S
        return {"path": str(self._folder), "watching": watch is not None, "problem": watch and watch.problem}

    def poll(self) -> bool:
        with self._lock:
            if self._watch and self._clock() > self._watch.until:
                self._watch = None
            self._take_new()
        return False

    def _finish(self) -> None:
        """A photo that was saved just before the end is still this case's."""
        if self._watch:
            self._take_new()
            time.sleep(_QUIET_S)
            self._take_new()
        self._watch = None

    def _take_new(self) -> None:
        if (watch := self._watch) is None:
            return
        try:
            paths = [
                path for path in watch.arrivals.whole_files() if path.suffix.lower() in PHOTO_SUFFIXES | VIDEO_SUFFIXES
            ]
        except OSError as error:
            watch.problem = f"The folder cannot be read: {error.strerror}."
            return
        for path in paths:
            try:
                if self._store.case(watch.case_id).stage == "signed":
                    raise NotFound("signed")
                with path.open("rb") as file:
                    intake.add_photos(self._store, watch.case_id, watch.user, [Upload(path.name, file)])
                watch.problem = None
                self._added()
            except NotFound:
                self._watch = None
                return
            except Exception as error:  # whatever it was, the photo must be tried again, and the page must say so
                cause = error if isinstance(error, InputError) else getattr(error, "strerror", type(error).__name__)
                watch.problem = f"{display_name(path.name)} is not added yet: {cause}"
                watch.arrivals.put_back(path)
