"""Many images through the analyzer, in order, with bounded memory."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from hemoscope.core.cells import Cells
from hemoscope.core.errors import InputError, Refusal
from hemoscope.core.film import SINGLE_WHITE_CELLS, Field, Film
from hemoscope.core.place import Place
from hemoscope.film.pool import PixelBudget, in_order
from hemoscope.film.repeats import mark_repeats
from hemoscope.images.failures import reading
from hemoscope.images.jpeg import JpegPicture
from hemoscope.images.picture import Picture
from hemoscope.images.pixels import Reserve
from hemoscope.images.sources import Source, series_of

if TYPE_CHECKING:
    from hemoscope.film.analyzer import Analyzer

Progress = Callable[[int, int], None]  # sources done and in all; for a lone slide, percent and 100
Partway = Callable[[float], None]
UNREADABLE = "unreadable"


@dataclass(frozen=True, eq=False, kw_only=True)
class AnalyzedSource(Source):
    """A video's view, which had to be analyzed to be chosen."""

    field: Field
    cells: Cells
    jpeg: Callable[[], bytes]

    def open(self, reserve: Reserve | None = None) -> Picture:
        with reading(self.name):
            return JpegPicture(self.jpeg(), self.name, reserve)


def read_film(
    sources: Sequence[Source],
    analyzer: Analyzer,
    progress: Progress | None = None,
    *,
    whole_slide: bool = False,
    workers: int | None = None,
) -> Film:
    """One field for each source, with repeats marked. Raises InputError only if no source can be read."""

    def analyze(picture: Picture, partway: Partway) -> tuple[Field, Cells]:
        if not getattr(picture, "is_slide", False):
            field, cells = analyzer.field(picture)
            place = Place.read(getattr(picture, "comment", ""))
            return replace(field, place=place.text) if place else field, cells
        from hemoscope.film.slides.reader import read_slide

        with one_slide_at_a_time:  # each has threads of its own
            return read_slide(picture, analyzer, whole=whole_slide, workers=workers, progress=partway)

    one_slide_at_a_time = threading.Lock()
    fields, cells = _read_all(sources, analyze, progress, workers)
    return analyzer.film(fields, mark_repeats(fields, cells))


def read_single_cells(
    sources: Sequence[Source], analyzer: Analyzer, progress: Progress | None = None, *, workers: int | None = None
) -> Film:
    """The same for images that each show one white cell."""
    fields, cells = _read_all(sources, lambda picture, _: analyzer.single_cell(picture), progress, workers)
    return analyzer.film(fields, cells, scope=SINGLE_WHITE_CELLS)


def _read_all(
    sources: Sequence[Source],
    analyze: Callable[[Picture, Partway], tuple[Field, Cells]],
    progress: Progress | None,
    workers: int | None,
) -> tuple[tuple[Field, ...], Cells]:
    budget = PixelBudget()
    companions = _companions(sources)

    def partway(share: float) -> None:
        if progress and len(sources) == 1:
            progress(int(100 * share), 100)

    def read(position: int) -> tuple[Field, Cells]:
        source = sources[position]
        if isinstance(source, AnalyzedSource):
            return source.field, source.cells
        if position in companions:
            return Field(source.name, Refusal("same_slide", f"Part of the slide {companions[position]}.")), Cells.of()
        try:
            with budget.reservation() as reserve:
                return analyze(source.open(reserve), partway)
        except InputError as error:
            cause = str(error).removeprefix(f"{source.name}: ")
            return Field(source.name, Refusal(UNREADABLE, cause)), Cells.of()

    fields: list[Field] = []
    parts = []
    for field, cells in in_order(read, range(len(sources)), workers if len(sources) > 1 else 1):
        parts.append(cells.updated(slice(None), field=len(fields)))
        fields.append(field)
        if progress:
            progress(len(fields), len(sources))
    _require_one_readable(fields)
    return tuple(fields), Cells.joined(parts)


def _companions(sources: Sequence[Source]) -> dict[int, str]:
    """The later files of each DICOM slide, by position, with the name of its first."""
    firsts: dict[str, int] = {}
    companions = {}
    for position, source in enumerate(sources):
        if (series := series_of(source)) and (first := firsts.setdefault(series, position)) != position:
            companions[position] = sources[first].name
    return companions


def _require_one_readable(fields: Sequence[Field]) -> None:
    failures = [f"{f.file}: {f.refusal.detail}" for f in fields if f.refusal and f.refusal.code == UNREADABLE]
    if not fields:
        raise InputError("no photo, folder or slide was given")
    if len(failures) == len(fields):
        others = f" (none of the {len(fields)} inputs can be read)" if len(fields) > 1 else ""
        raise InputError(failures[0] + others)
