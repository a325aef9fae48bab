"""Many images through the analyzer, in order, with bounded memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from hemoscope.core.cells import Cells
from hemoscope.core.errors import InputError, Refusal
from hemoscope.core.film import Field, Film
from hemoscope.film.pool import PixelBudget, in_order
from hemoscope.film.repeats import mark_repeats
from hemoscope.images.picture import Picture
from hemoscope.images.sources import Source

if TYPE_CHECKING:
    from hemoscope.film.analyzer import Analyzer

Progress = Callable[[int, int], None]  # sources done, sources in all
UNREADABLE = "unreadable"


def read_film(
    sources: Sequence[Source],
    analyzer: Analyzer,
    progress: Progress | None = None,
    *,
    whole_slide: bool = False,
    workers: int | None = None,
) -> Film:
    """One field for each source, with repeats marked. Raises InputError only if no source can be read."""
    fields, cells = _read_all(sources, analyzer.field, progress, workers)
    return analyzer.film(fields, mark_repeats(fields, cells))


def read_single_cells(
    sources: Sequence[Source], analyzer: Analyzer, progress: Progress | None = None, *, workers: int | None = None
) -> Film:
    """The same for images that each show one white cell."""
    fields, cells = _read_all(sources, analyzer.single_cell, progress, workers)
    return analyzer.film(fields, cells, single_cells=True)


def _read_all(
    sources: Sequence[Source],
    analyze: Callable[[Picture], tuple[Field, Cells]],
    progress: Progress | None,
    workers: int | None,
) -> tuple[tuple[Field, ...], Cells]:
    budget = PixelBudget()

    def read(source: Source) -> tuple[Field, Cells]:
        try:
            with budget.reservation() as reserve:
                return analyze(source.open(reserve))
        except InputError as error:
            cause = str(error).removeprefix(f"{source.name}: ")
            return Field(source.name, Refusal(UNREADABLE, cause)), Cells.of()

    fields: list[Field] = []
    parts = []
    for field, cells in in_order(read, sources, workers):
        parts.append(cells.updated(slice(None), field=len(fields)))
        fields.append(field)
        if progress:
            progress(len(fields), len(sources))
    _require_one_readable(fields)
    return tuple(fields), Cells.joined(parts)


def _require_one_readable(fields: Sequence[Field]) -> None:
    failures = [f"{f.file}: {f.refusal.detail}" for f in fields if f.refusal and f.refusal.code == UNREADABLE]
    if not fields:
        raise InputError("no photo, folder or slide was given")
    if len(failures) == len(fields):
        others = f" (none of the {len(fields)} inputs can be read)" if len(fields) > 1 else ""
        raise InputError(failures[0] + others)
