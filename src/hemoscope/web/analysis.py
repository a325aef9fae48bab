"""Analyzing the photos that wait in the queue."""

import time

import numpy as np

from hemoscope.api import audited
from hemoscope.core.cells import Cells
from hemoscope.core.errors import InputError, Refusal
from hemoscope.core.film import Field, Film
from hemoscope.core.findings import DEFAULT_K
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.stream import UNREADABLE, read_film
from hemoscope.images.sources import Source
from hemoscope.images.video import is_video_name
from hemoscope.store import jobs
from hemoscope.store.case import ANALYSIS_FAILED
from hemoscope.store.database import Record
from hemoscope.store.errors import NotFound
from hemoscope.store.pictures import cut_thumbnails, photo_source
from hemoscope.store.store import Store
from hemoscope.web.errors import log_failure
from hemoscope.web.videos import unpack

MAX_FAILED_STARTS = 12  # a file that crashes the server is given up, or it would do so forever
_TURN_S = 0.7
_OTHER_THUMBNAILS = 12  # for each photo; the rest are cut when someone looks


def analyze_next(store: Store, analyzer: Analyzer, busy: frozenset[str] = frozenset()) -> bool:
    """Take one turn of one case that is not `busy`, and say whether there was any to take."""
    if (turn := jobs.next_turn(store, busy)) is None:
        return False
    # Each turn ends by searching the whole film for repeats, so turns lengthen as the film grows.
    results, deadline = [], time.monotonic() + _TURN_S * (1 + turn.photos[0].number / 100)
    for photo in turn.photos:
        source = photo_source(store, photo)
        if turn.failed_starts >= MAX_FAILED_STARTS:
            results.append(_failed(source, "The server stopped each time that it analyzed this file."))
        elif not is_video_name(photo.path):
            results.append(_analyze(source, analyzer))
        elif results:
            break  # a video has a turn of its own
        elif unread := _unpack(store, photo, analyzer, busy | {turn.case_id}):
            results.append(unread)
            break
        else:
            return True
        if turn.failed_starts or time.monotonic() > deadline:  # after a crash, go singly to find the culprit
            break
    try:
        jobs.finish_turn(store, turn, results)
    except NotFound:
        pass  # deleted in the meantime
    except Exception:
        jobs.forgive_failed_start(store, turn)
        raise
    return True


def _analyze(source: Source, analyzer: Analyzer) -> jobs.Analyzed:
    try:
        film = audited(read_film([source], analyzer), [source], analyzer)
        return jobs.Analyzed(film, _thumbnails(source, film))
    except InputError as error:
        return _refused(source, Refusal(UNREADABLE, str(error).removeprefix(f"{source.name}: ")))
    except Exception as error:
        log_failure("Analyzing a photo", error)
        return _failed(source, f"The analysis failed on this file ({type(error).__name__}).")


def _unpack(store: Store, video: Record, analyzer: Analyzer, busy: frozenset[str]) -> jobs.Analyzed | None:
    """A video may take minutes, so other cases get their turns in between."""
    source, deadline = photo_source(store, video), time.monotonic() + _TURN_S

    def let_others_in(_share: float) -> None:
        nonlocal deadline
        if time.monotonic() > deadline:
            analyze_next(store, analyzer, busy)
            deadline = time.monotonic() + _TURN_S

    try:
        refusal = unpack(store, video, analyzer, let_others_in)
        return _refused(source, refusal) if refusal else None
    except NotFound:
        return None  # deleted in the meantime
    except Exception as error:
        log_failure("Reading a video", error)
        return _failed(source, f"The analysis failed on this file ({type(error).__name__}).")


def _thumbnails(source: Source, film: Film) -> dict[int, bytes]:
    """Of every white cell, and of the other cells that a reviewer will look at first."""
    cells = film.cells
    white = cells.is_kind("white")
    ordinary = cells.has_label("normal", "platelet", "unidentified")
    interest = np.where(white, 0, 4 * cells.infected + 2 * ~ordinary + (cells.anomaly > DEFAULT_K))
    others = np.argsort(-interest, kind="stable")[: min(np.count_nonzero(interest), _OTHER_THUMBNAILS)]
    rows = np.concatenate([np.flatnonzero(white), others])
    made = cut_thumbnails(source.open(), film.fields[0], cells.where(rows)) if len(rows) else []
    return dict(zip(rows.tolist(), made, strict=True))


def _failed(source: Source, cause: str) -> jobs.Analyzed:
    return _refused(source, Refusal(ANALYSIS_FAILED, f"{cause} Add it again, or take another photo."))


def _refused(source: Source, refusal: Refusal) -> jobs.Analyzed:
    return jobs.Analyzed(Film((Field(source.name, refusal),), Cells.of(), {}), {})
