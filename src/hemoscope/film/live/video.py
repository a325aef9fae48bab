"""A video as the photos that it holds."""

from __future__ import annotations

import tempfile
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import simplejpeg

from hemoscope.core.cells import Cells
from hemoscope.core.errors import InputError, Refusal
from hemoscope.core.film import Field
from hemoscope.film.live.advice import advice_on, can_be_kept
from hemoscope.film.live.glance import Glance
from hemoscope.film.live.ground import Ground
from hemoscope.film.live.picker import Picker
from hemoscope.film.stream import UNREADABLE, AnalyzedSource, Progress
from hemoscope.images.array import ArrayPicture
from hemoscope.images.jpeg import JpegPicture, with_comment
from hemoscope.images.sources import Source
from hemoscope.images.video import Frame, is_video_name, read_frames

if TYPE_CHECKING:
    from hemoscope.film.analyzer import Analyzer

MOST_VIEWS = 2000
_GLANCES_A_SECOND = 15
_QUALITY = 95
_NEVER_STILL = Refusal("blurred", "No frame is both sharp and still. Stop for a moment at each field.")


@dataclass(frozen=True, eq=False)
class VideoView:
    """A frame as a JPEG photo, with what the analysis made of that photo. The video's damage is one without pixels."""

    jpeg: bytes
    field: Field
    cells: Cells


def views_of_video(
    path: Path,
    name: str,
    analyzer: Analyzer,
    partway: Callable[[float], None] = lambda _share: None,
    most: int = MOST_VIEWS,
) -> Iterator[VideoView]:
    """At least one: where nothing can be kept, a refused one says why."""
    reader, count = _Reader(name, analyzer), 0
    try:
        for count, view in enumerate(reader.kept(path, partway), 1):
            if count > most:
                raise InputError(f"only its first {most:,} views are read, since there is no room for more")
            yield view
    except InputError as error:
        yield VideoView(b"", Field(name, Refusal(UNREADABLE, str(error).removeprefix(f"{name}: "))), Cells.of())
    else:
        if not count:
            yield reader.commonest_refusal()


def with_views_of_videos(sources: Sequence[Source], analyzer: Analyzer, progress: Progress | None) -> list[Source]:
    """Each video gives way to its views, whose pixels wait on disk for the report."""

    def partway(share: float) -> None:
        if progress:
            progress(int(100 * share), 100)

    found: list[Source] = []
    for source in sources:
        if not (isinstance(source.origin, Path) and is_video_name(source.origin.name)) or type(source) is not Source:
            found.append(source)
            continue
        spool = _Spool()
        found += [
            AnalyzedSource(
                view.field.file, source.origin, field=view.field, cells=view.cells, jpeg=spool.add(view.jpeg)
            )
            for view in views_of_video(source.origin, source.name, analyzer, partway)
        ]
    return found


class _Reader:
    def __init__(self, name: str, analyzer: Analyzer) -> None:
        self._name, self._analyzer = name, analyzer
        self._picker: Picker[VideoView] = Picker(Ground())
        self._reasons: Counter[str] = Counter()
        self._refused: dict[str, VideoView] = {}  # the latest for each reason

    def kept(self, path: Path, partway: Callable[[float], None]) -> Iterator[VideoView]:
        frame, damage = None, None
        try:
            with closing(read_frames(path, self._name, per_second=_GLANCES_A_SECOND)) as frames:
                for frame in frames:
                    self._show(frame)
                    yield from self._take_kept()
                    partway(frame.share)
        except InputError as error:
            damage = error
        if frame is not None:
            self._show(frame, last=True)
        self._picker.release()
        yield from self._take_kept()
        if damage:
            raise damage

    def commonest_refusal(self) -> VideoView:
        if not self._reasons:
            return VideoView(b"", Field(self._name, _NEVER_STILL), Cells.of())
        return self._refused[self._reasons.most_common(1)[0][0]]

    def _take_kept(self) -> Iterator[VideoView]:
        for view, place in self._picker.take_kept():
            yield VideoView(with_comment(view.jpeg, place.text), replace(view.field, place=place.text), view.cells)

    def _show(self, frame: Frame, last: bool = False) -> None:
        glance = Glance.of(ArrayPicture(frame.bgr))
        if not self._picker.wants(glance, frame.seconds, last=last):
            return
        jpeg = simplejpeg.encode_jpeg(frame.bgr, _QUALITY, "BGR", "420")  # no video holds more color than that
        minutes, seconds = divmod(round(frame.seconds, 2), 60)
        field, cells = self._analyzer.field(JpegPicture(jpeg, f"{self._name} [{minutes:.0f}:{seconds:05.2f}]"))
        advice = advice_on(glance, field, cells)
        self._picker.offer(VideoView(jpeg, field, cells), usable=can_be_kept(field, advice))
        if advice and not can_be_kept(field, advice):
            self._reasons[advice.code] += 1
            self._refused[advice.code] = VideoView(jpeg, replace(field, file=self._name), cells)


class _Spool:
    """A file without a name, which the system removes however the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def add(self, content: bytes) -> Callable[[], bytes]:
        """Gives the function that reads it back."""
        with self._lock:
            start, length = self._file.seek(0, 2), self._file.write(content)

        def read() -> bytes:
            with self._lock:
                self._file.seek(start)
                return self._file.read(length)

        return read
