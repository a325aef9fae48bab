"""The cells that would change a patient's treatment, and that nobody has judged."""

from dataclasses import dataclass

from hemoscope.core.cell_types import cell_type
from hemoscope.core.labels import LEUKEMIC
from hemoscope.screening.names import counted
from hemoscope.screening.ordering import highest_first
from hemoscope.screening.result import FilmResult


@dataclass(frozen=True)
class Suspects:
    code: str  # of their finding
    rows: tuple[int, ...]  # of the film's cells, the likeliest first

    @property
    def text(self) -> str:
        return counted(
            len(self.rows), f"possible {'parasite' if self.code == 'parasites' else cell_type(self.code).name}"
        )


def unjudged(result: FilmResult) -> tuple[Suspects, ...]:
    """A decision on a finding judges all of its cells."""
    cells = result.film.cells
    kinds = {label: (cells.has_label(label), cells.confidence) for label in LEUKEMIC}
    kinds["parasites"] = (cells.infected, cells.parasite)
    found = (
        Suspects(code, tuple(highest_first(score, chosen & cells.counted & ~cells.reviewed).tolist()))
        for code, (chosen, score) in kinds.items()
        if code not in result.accepted | result.dismissed
    )
    return tuple(each for each in found if each.rows)
