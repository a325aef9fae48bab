"""hemoscope's differentials against readers' counts of the same specimens, in the manner of CLSI H20."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import fmean, median
from typing import Any

from hemoscope.core.cell_types import MAIN_TYPES, UNIDENTIFIED, types_of
from hemoscope.core.errors import InputError
from hemoscope.core.labels import COUNTED_APART, LABELS_OF_MAIN_TYPE, NORMAL_WHITE
from hemoscope.screening.names import counted
from hemoscope.screening.share import Share
from hemoscope.verification.manual import ManualCounts, in_differential, listed
from hemoscope.verification.readings import Reading
from hemoscope.verification.statistics import Bias, Line, TwoByTwo, passing_bablok, share_entry, within_chance

FEWEST_CELLS, FEWEST_SPECIMENS = 100, 40
# Percentages from which readers' cells make a film abnormal. For any other abnormal type, one cell does.
ABNORMAL_FROM = {"immature_granulocytes": 2, "erythroblast": 1, "reactive_lymphocyte": 5, "smudge": 10}
_ABNORMAL = [each for each in types_of("white") if each.label not in (*NORMAL_WHITE, UNIDENTIFIED)]
_LABELS_OF_CODE = {
    code: [each.label for each in _ABNORMAL if each.finding_code == code]
    for code in (each.finding_code for each in _ABNORMAL)
}


@dataclass(frozen=True)
class Specimen:
    name: str
    readers: Sequence[Counter[str]]
    reading: Reading

    @cached_property
    def pooled(self) -> Counter[str]:
        return sum(self.readers, Counter())

    def manual_pct(self, labels: Sequence[str]) -> float:
        return fmean(_percent(counts, labels) for counts in self.readers)

    def own_pct(self, labels: Sequence[str]) -> float:
        return _percent(self.reading.counts, labels)

    def is_within_chance(self, labels: Sequence[str]) -> bool:
        return within_chance(*_among(self.reading.counts, labels), *_among(self.pooled, labels))

    @cached_property
    def calls(self) -> dict[str, tuple[bool, bool]]:
        """Whether the readers, and then hemoscope, found each kind of abnormality."""
        calls = {}
        for code, labels in _LABELS_OF_CODE.items():
            seen = self.manual_pct(labels)
            calls[code] = seen > 0 and seen >= ABNORMAL_FROM.get(code, 0), code in self.reading.findings
        cells = any(manual for manual, _ in calls.values()), any(own for _, own in calls.values())
        manual, own = (self._is_out_of_range(counts) for counts in (self.pooled, self.reading.counts))
        return {"any": (manual or cells[0], own or cells[1]), "proportions": (manual, own), "cells": cells} | calls

    def _is_out_of_range(self, counts: Counter[str]) -> bool:
        """By the whole interval, as in a report: with five types, chance alone puts one share outside on most films."""
        for name, main in MAIN_TYPES.items():
            (low, high), (least, most) = self.reading.reference[name], Share(*_among(counts, _labels_of(name))).interval
            if least > high or (main.too_few and most < low):
                return True
        return False


@dataclass(frozen=True)
class TypeComparison:
    """One cell type over all the specimens, in percent of white cells."""

    manual: list[float]
    own: list[float]
    within: list[bool]

    @cached_property
    def differences(self) -> list[float]:
        return [own - manual for own, manual in zip(self.own, self.manual, strict=True)]

    @cached_property
    def bias(self) -> Bias:
        return Bias.of(self.differences)

    @cached_property
    def line(self) -> Line | None:
        """None for a type that most films lack, since the ties at zero would decide the line."""
        return passing_bablok(self.manual, self.own) if median(self.manual) else None

    @property
    def within_limits(self) -> Share:
        return Share(sum(self.within), len(self.within))

    def to_dict(self) -> dict[str, Any]:
        return {
            "manual_mean": fmean(self.manual),
            "hemoscope_mean": fmean(self.own),
            "bias": self.bias.mean,
            "bias_interval": self.bias.interval,
            "sd": self.bias.deviation,
            "limits_of_agreement": self.bias.limits,
            "passing_bablok": self.line and asdict(self.line),
            "within_binomial_limits": share_entry(self.within_limits),
        }


@dataclass(frozen=True)
class Comparison:
    source: str  # what the readers were compared with, in words
    specimens: Sequence[Specimen]
    types: Mapping[str, TypeComparison]
    abnormal: Mapping[str, TwoByTwo]
    warnings: Sequence[str]

    @property
    def models(self) -> list[str]:
        return sorted({stamp for each in self.specimens for stamp in each.reading.models.values()})

    def to_dict(self) -> dict[str, Any]:
        """The `verify --json` document."""
        return {
            "schema": 1,
            "source": self.source,
            "types": {name: each.to_dict() for name, each in self.types.items()},
            "abnormal": {name: table.to_dict() for name, table in self.abnormal.items()},
            "specimens": [self._specimen_entry(index) for index in range(len(self.specimens))],
            "warnings": list(self.warnings),
            "models": self.models,
        }

    def _specimen_entry(self, index: int) -> dict[str, Any]:
        specimen = self.specimens[index]
        return {
            "specimen": specimen.name,
            "readers": len(specimen.readers),
            "manual_cells": sum(map(in_differential, specimen.readers)),
            "hemoscope_cells": in_differential(specimen.reading.counts),
            "manual": {name: each.manual[index] for name, each in self.types.items()},
            "hemoscope": {name: each.own[index] for name, each in self.types.items()},
            "outside_limits": [name for name, each in self.types.items() if not each.within[index]],
            "abnormal": dict(zip(("manual", "hemoscope"), specimen.calls["any"], strict=True)),
        }


def compare(manual: ManualCounts, readings: Mapping[str, Reading], source: str, *warnings: str) -> Comparison:
    specimens = [
        Specimen(name, list(readers.values()), readings[name])
        for name, readers in manual.specimens.items()
        if name in readings and in_differential(readings[name].counts)
    ]
    if not specimens:
        cause = "shows a white cell" if readings else f"is among the {source}"
        raise InputError(f"none of the specimens {cause}: {listed(list(manual.specimens))}")
    types = {}
    for name in _types_shown(manual, specimens):
        labels = _labels_of(name)
        types[name] = TypeComparison(
            [each.manual_pct(labels) for each in specimens],
            [each.own_pct(labels) for each in specimens],
            [each.is_within_chance(labels) for each in specimens],
        )
    tables = {name: TwoByTwo.of(each.calls[name] for each in specimens) for name in specimens[0].calls}
    abnormal = {
        name: table for name, table in tables.items() if name not in _LABELS_OF_CODE or table.cleared < len(specimens)
    }
    return Comparison(
        source, specimens, types, abnormal, [*manual.warnings, *warnings, *_warnings(manual, readings, specimens)]
    )


def _types_shown(manual: ManualCounts, specimens: Sequence[Specimen]) -> list[str]:
    """The main types, those that the readers have a column for, and what else is in hemoscope's denominator."""
    within_main = {label for labels in LABELS_OF_MAIN_TYPE.values() for label in labels}
    named = {label for each in specimens for label, count in each.reading.counts.items() if count}
    others = {*manual.labels, *(named - within_main - set(COUNTED_APART))}
    return list(dict.fromkeys([*MAIN_TYPES, *(each.label for each in types_of("white") if each.label in others)]))


def _warnings(manual: ManualCounts, readings: Mapping[str, Reading], specimens: Sequence[Specimen]) -> Iterator[str]:
    cells = {name: in_differential(reading.counts) for name, reading in readings.items()}
    for names, noun, text in (
        ([name for name in cells if 0 < cells[name] < FEWEST_CELLS], "film", f"under {FEWEST_CELLS} cells, included"),
        ([name for name in cells if not cells[name]], "film", "with no white cell, left out"),
        ([name for name in manual.specimens if name not in cells], "specimen", "with no result, left out"),
        ([each.name for each in specimens if len(each.readers) == 1], "specimen", "counted by one reader only"),
        ([each.name for each in specimens if each.reading.corrected], "film", "compared with reviewers' corrections"),
    ):
        if names:
            yield f"{counted(len(names), noun)} {text}: {listed(names)}."
    if len({tuple(sorted(each.reading.models.items())) for each in specimens}) > 1:
        yield "The films were not all read by the same models and site profile."
    if len(specimens) < FEWEST_SPECIMENS:
        yield f"Only {counted(len(specimens), 'specimen')}: limits and lines need about {FEWEST_SPECIMENS}."


def _labels_of(name: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys((name, *LABELS_OF_MAIN_TYPE.get(name, ()))))


def _percent(counts: Counter[str], labels: Sequence[str]) -> float:
    return 100 * sum(counts[label] for label in labels) / in_differential(counts)


def _among(counts: Counter[str], labels: Sequence[str]) -> tuple[int, int]:
    """These cells, and all that they were drawn from."""
    apart = sum(counts[label] for label in labels if label in COUNTED_APART)
    return sum(counts[label] for label in labels), in_differential(counts) + apart
