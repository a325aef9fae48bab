"""The malaria result: species, stages and density from the thin film, and the tests done beside it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from hemoscope.core.labels import STAGES
from hemoscope.release import codes
from hemoscope.release.parts import Observation, Row, Section, basis_of, count_may_be_anothers, flag_of, row, standing
from hemoscope.screening.cbc_join import CbcJoin
from hemoscope.screening.entries import species_text
from hemoscope.screening.names import counted, rounded
from hemoscope.screening.red_cells import RedCells
from hemoscope.screening.result import FilmResult
from hemoscope.screening.share import Share

_GAMETOCYTE = "gametocyte"


@dataclass(frozen=True, eq=False)
class Malaria:
    result: FilmResult
    red: RedCells

    @property
    def is_seen(self) -> bool:
        return standing(self.result, "parasites") is not None

    @cached_property
    def infected(self) -> Counter[str | None]:
        """The infected cells that are reported, by the stage that the models gave them."""
        cells = self.result.film.cells
        return Counter(cells.where(self.red.is_searched & cells.infected).stage_names() if self.is_seen else ())

    @property
    def stages(self) -> list[str]:
        return [stage for stage in STAGES if stage in (self.result.entries.stages or self.infected)]

    @property
    def gametocytes(self) -> int:
        """The reviewer's stages outrank the models'."""
        if self.stages == [_GAMETOCYTE] and self.result.entries.stages:
            return self.infected.total()
        return self.infected[_GAMETOCYTE] if _GAMETOCYTE in self.stages else 0

    @property
    def asexual(self) -> Share:
        """Gametocytes cause no illness and outlast treatment, so parasitemia leaves them out."""
        return Share(self.infected.total() - self.gametocytes, self.red.infected.total)

    @property
    def parasitemia_pct(self) -> float | None:
        enough = self.asexual.count and self.asexual.total >= self.result.limits.red_cells
        return self.result.entries.parasitemia_pct or (self.asexual.percent if enough else None)

    def section(self) -> Section:
        entries = self.result.entries
        rows = [row(self._thin_film(), "Thin film"), *(self._positive_rows() if self.is_seen else ())]
        for key, test in entries.other_tests.items():
            text = test.result.capitalize() + (test.detail and f": {test.detail}")
            rows.append(row(Observation(codes.OTHER_TESTS[key], text, flag=flag_of(standing(self.result, key)))))
        found = self.is_seen or any(test.result == "positive" for test in entries.other_tests.values())
        remark = "" if found else "One film cannot rule malaria out. Repeat it if malaria is still suspected."
        if self.asexual.count and not self.parasitemia_pct:
            remark = f"The parasitemia is withheld: it needs {self.result.limits.red_cells:,.0f} red cells."
        return Section("parasites", "Malaria parasites", tuple(rows), remark)

    def _thin_film(self) -> Observation:
        """Never "negative": a thin film cannot rule malaria out."""
        result, searched = self.result, counted(self.red.infected.total, "red cell")
        if self.infected:
            text = f"{self.infected.total():,} infected in {searched}"
        elif self.is_seen:
            text = "Seen by the reviewer"
        elif not self.red.infected.total:
            text = "Cannot tell: the photos lack color" if self.red.counted else "Cannot tell: no red cell was seen"
        else:
            in_doubt = self.red.infected.count and "parasites" not in result.dismissed
            text = f"None {'confirmed' if in_doubt else 'seen'} in {searched}"
            if self.red.infected.total < result.limits.red_cells:
                text += f"; too few, as {result.limits.red_cells:,.0f} are needed"
        return Observation(codes.PARASITES, text, flag=flag_of(standing(result, "parasites")))

    def _positive_rows(self) -> Iterator[Row]:
        result, entries = self.result, self.result.entries
        flag = flag_of(standing(result, "parasites"))
        species = Observation(
            codes.SPECIES, species_text(entries.species) or "Not determined", flag=flag if entries.species else None
        )
        yield row(species, "Species")
        if self.stages:
            named = ", ".join(f"{stage}s" for stage in self.stages).capitalize()
            yield row(
                Observation(codes.STAGES, named if entries.stages else f"{named}, as sorted by the software"), "Stages"
            )
        if percent := self.parasitemia_pct:
            basis = "Counted by the reviewer" if entries.parasitemia_pct else basis_of(self.asexual)
            yield row(
                Observation(codes.PARASITEMIA, entries.parasitemia_pct or rounded(percent), "%", flag=flag, basis=basis)
            )
            if isinstance(result.cbc, CbcJoin) and not count_may_be_anothers(result):
                yield from _density(percent, result.cbc.sample.exact("rbc"))
        if _GAMETOCYTE in self.stages:
            text = (
                f"{self.gametocytes:,} in {counted(self.asexual.total, 'red cell')}" if self.gametocytes else "Present"
            )
            yield row(Observation(codes.GAMETOCYTES, f"{text}; not part of the parasitemia", flag="A"))


def _density(percent: float, rbc_million_per_ul: float | None) -> Iterator[Row]:
    if rbc_million_per_ul:
        per_ul = float(f"{percent * rbc_million_per_ul * 1e4:.3g}")
        basis = f"From the parasitemia and an RBC of {rbc_million_per_ul:.3g} million per µL"
        yield row(Observation(codes.PARASITE_DENSITY, per_ul, "/uL", basis=basis), "Density")
