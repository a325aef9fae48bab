"""Which cells a report shows. Every list is capped, so a report's size does not grow with the film's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hemoscope.core.cell_types import cell_type
from hemoscope.core.findings import Finding
from hemoscope.core.labels import LABELS, LABELS_OF_KIND, LEUKEMIC, NORMAL_WHITE, UNIDENTIFIED
from hemoscope.screening.differential import counted_once
from hemoscope.screening.names import plural_name
from hemoscope.screening.ordering import doubtful_first, highest_first, near_misses, surest_first
from hemoscope.screening.result import FilmResult

PER_FINDING, PER_BRIEF_FINDING = 20, 8
_PER_WHITE_TYPE, _PER_RED_SHAPE, _PARASITE_SUSPECTS = 150, 12, 50
_MAPS_PER_FINDING, _MOST_MAPS = 6, 18
_MAPPED_CODES = (*LEUKEMIC, "unusual_cells", "shortcut")


@dataclass(frozen=True)
class Gallery:
    title: str
    rows: tuple[int, ...]
    total: int  # of which `rows` are the first


def _gallery(title: str, rows: Sequence[int] | np.ndarray, most: int) -> Gallery:
    return Gallery(title, tuple(int(row) for row in rows[:most]), len(rows))


def finding_gallery(finding: Finding, most: int = PER_FINDING) -> Gallery:
    return _gallery(finding.text, finding.cells, most)


def white_galleries(result: FilmResult) -> list[Gallery]:
    """The types that a normal film lacks come first, and within each type the doubtful cells."""
    cells = result.film.cells
    white = counted_once(cells, "white")
    labels = sorted(LABELS_OF_KIND["white"], key=lambda label: (label != "blast", label in NORMAL_WHITE))
    galleries = (
        _gallery(
            plural_name(label).capitalize(), doubtful_first(cells, white & cells.has_label(label)), _PER_WHITE_TYPE
        )
        for label in labels
    )
    return [gallery for gallery in galleries if gallery.total]


def red_galleries(result: FilmResult) -> list[Gallery]:
    """The clearest examples of each shape, since nobody checks thousands of red cells one by one."""
    cells, red = result.film.cells, result.red_cells
    if red is None:
        return []
    labels = sorted(
        (label for label in red.shapes if red.shapes[label].share.count),
        key=lambda label: (label == "normal", -red.shapes[label].grade),
    )
    return [
        _gallery(
            plural_name(label).capitalize(), surest_first(cells, red.is_graded & cells.has_label(label)), _PER_RED_SHAPE
        )
        for label in labels
    ]


def parasite_gallery(result: FilmResult) -> Gallery:
    cells = result.film.cells
    red = counted_once(cells, "red")
    shown = red & cells.infected | near_misses(cells, red & ~cells.reviewed)
    suspects = highest_first(np.nan_to_num(cells.parasite) + cells.infected, shown)
    return _gallery("Parasite suspects", suspects, _PARASITE_SUSPECTS)


def mapped_rows(result: FilmResult) -> list[int]:
    """The cells that get heat maps: those behind the findings that a map explains, then other white cells."""
    cells = result.film.cells
    white = counted_once(cells, "white")
    remarks = (*result.findings, *result.notes)
    rows = [row for each in remarks if each.code in _MAPPED_CODES for row in each.cells[:_MAPS_PER_FINDING]]
    rows += [row for finding in result.findings for row in finding.cells[:2] if white[row]]
    fewest = _MAPS_PER_FINDING if result.film.scope.has_fields else _MOST_MAPS
    most = min(max(len(set(rows)), fewest), _MOST_MAPS)
    return list(dict.fromkeys([*rows, *doubtful_first(cells, white)[:most].tolist()]))[:most]


def cell_caption(result: FilmResult, row: int) -> str:
    cells = result.film.cells
    label = LABELS[cells.label[row]]
    if cells.infected[row]:
        return (
            "Infected" if np.isnan(cells.parasite[row]) or cells.reviewed[row] else f"Suspect {cells.parasite[row]:.2f}"
        )
    name = (cell_type(label).short or cell_type(label).name).capitalize()
    return name if cells.reviewed[row] or label == UNIDENTIFIED else f"{name} {min(cells.confidence[row], 0.99):.0%}"


def cell_marks(result: FilmResult, row: int) -> list[str]:
    cells = result.film.cells
    if cells.reviewed[row]:
        return ["reviewed"]
    marks = {
        "doubtful": cells.doubtful[row],
        "audit failed": cells.shortcut[row],
        f"unusual {cells.anomaly[row]:.1f}σ": result.flagged[row],
    }
    return [mark for mark, applies in marks.items() if applies]
