"""Second opinions for a film's white cells."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from hemoscope.core.arrays import Rgb, Rows
from hemoscope.core.cells import Cells
from hemoscope.core.errors import InputError
from hemoscope.core.film import Film
from hemoscope.core.labels import NORMAL_WHITE, UNIDENTIFIED
from hemoscope.core.opinion import Opinion
from hemoscope.opinion.question import Question
from hemoscope.opinion.settings import SettingsError, is_configured, read_settings

# For some rows of one field: each cell's crop, and the crop under its heat map (None if its model gives none).
Exhibits = Callable[[int, Rows], Sequence[tuple[Rgb, Rgb | None]]]


def with_second_opinions(film: Film, exhibits: Exhibits) -> Film:
    """The film with `opinions`, and shortcut verdicts flagged. Unchanged, with nothing sent, unless configured."""
    if not is_configured():
        return film
    rows = _most_telling_first(film.cells)
    try:
        settings = read_settings()
    except SettingsError as error:
        return replace(film, opinions=dict.fromkeys(rows.tolist(), Opinion("unavailable", str(error))))
    from hemoscope.opinion.client import ask  # httpx is slow to import

    rows = rows[: settings.most_cells]
    questions = _questions(film.cells, rows, exhibits)
    opinions = dict.fromkeys(rows.tolist(), Opinion("unavailable", "no heat map could be made for this cell"))
    opinions.update(zip(questions, ask(list(questions.values()), settings), strict=True))
    shortcuts = [row for row, opinion in opinions.items() if opinion.verdict == "shortcut"]
    return replace(film, cells=film.cells.updated(shortcuts, shortcut=True, doubtful=True), opinions=opinions)


def _most_telling_first(cells: Cells) -> Rows:
    """Abnormal labels decide a film's level. After them come the cells with least evidence inside."""
    rows = np.flatnonzero(cells.is_kind("white") & cells.counted & ~cells.reviewed)
    ordinary = cells.has_label(*NORMAL_WHITE, UNIDENTIFIED)
    return rows[np.lexsort((cells.evidence_inside[rows], ordinary[rows]))]


def _questions(cells: Cells, rows: Rows, exhibits: Exhibits) -> dict[int, Question]:
    questions = {}
    for field in dict.fromkeys(cells.field[rows].tolist()):
        own = rows[cells.field[rows] == field]
        try:
            shown = exhibits(field, own)
        except InputError:  # the file went away after it was analyzed
            continue
        for row, label, (crop, heat_map) in zip(own.tolist(), cells.where(own).label_names(), shown, strict=True):
            if heat_map is not None:
                questions[row] = Question(label, crop, heat_map)
    return questions
