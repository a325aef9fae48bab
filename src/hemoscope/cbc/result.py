"""The screened samples of one source."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from hemoscope.cbc.counts import Mark
from hemoscope.cbc.deltas import Earlier
from hemoscope.cbc.headlines import RESULT_WORDS
from hemoscope.cbc.reading.reader import ColumnReading, Reading
from hemoscope.cbc.reading.specimens import SetAside
from hemoscope.cbc.remarks import Numbers, finding_of
from hemoscope.cbc.sample import SCREENS, Sample
from hemoscope.cbc.triage import triage
from hemoscope.core.arrays import Mask, Rows
from hemoscope.core.errors import InputError

SCHEMA = 1
_BATCH = 20_000
_WORDS = {screen: words for screen, words in RESULT_WORDS.items() if screen}


@dataclass(frozen=True, eq=False)
class CbcResult:
    """Held as columns. `rows` and `samples` make a `Sample` of each row only when asked."""

    name: str
    reading: Reading
    probabilities: Numbers  # (n, 4) in the order of `SCREENS`; NaN where there is no class
    contributions: Mapping[str, Numbers]
    remarks: pl.DataFrame
    model: str
    like_infection: Mask  # called leukemia, on numbers that malaria or dengue give too
    earlier: Earlier

    def __len__(self) -> int:
        return len(self.probabilities)

    @property
    def columns(self) -> tuple[ColumnReading, ...]:
        return self.reading.columns

    @property
    def notes(self) -> tuple[str, ...]:
        return self.reading.notes

    @property
    def set_aside(self) -> tuple[SetAside, ...]:
        """Controls, blanks, other fluids and withdrawn runs. They are not among the samples."""
        return self.reading.set_aside

    @cached_property
    def summary(self) -> pl.DataFrame:
        """One line for each sample: row, id, level, action, screen, result, leukemia_score, advice and priority."""
        named = pl.DataFrame({"row": self.reading.row_numbers, "id": self.reading.ids})
        return named.hstack(triage(self.remarks, self.probabilities, self.like_infection))

    @cached_property
    def most_urgent_first(self) -> Rows:
        return np.argsort(-self.summary["priority"].to_numpy(), kind="stable")

    @cached_property
    def rows(self) -> list[Sample]:
        return list(self.samples())

    def samples(self, indices: Rows | None = None) -> Iterator[Sample]:
        """The samples at these places, counted from 0; all of them by default."""
        indices = np.arange(len(self)) if indices is None else indices
        for start in range(0, len(indices), _BATCH):
            yield from self._batch(indices[start : start + _BATCH])

    def sample(self, name: str | None = None) -> Sample:
        """The only sample, or the one with this sample ID, patient ID or row number. It carries the file's notes."""
        ids = self.reading.ids
        places = np.arange(len(self))
        if name is not None:
            name = str(name).strip()
            row = name.removeprefix("row:")
            by_row = self.summary["row"].cast(pl.String) == (row if row != name or not ids.count() else "")
            matches = ((ids == name), (self.reading.patient_ids == name), by_row)
            places = next((match.arg_true().to_numpy() for match in matches if match.any()), places[:0])
        if len(places) == 1:
            sample = next(self.samples(places))
            return replace(sample, caveats=(*sample.caveats, *self.notes))
        if aside := [each for each in self.set_aside if name in (each.id, f"row:{each.row}") or not len(self)]:
            raise InputError(
                f"{self.name}: '{aside[0].id or aside[0].row}' is no patient's blood count: {aside[0].reason}"
            )
        numbers = self.reading.row_numbers
        known = ", ".join(ids.drop_nulls().head(5).str.slice(0, 40)) or f"rows {numbers[0]} to {numbers[-1]}"
        if name is None:
            raise InputError(f"{self.name}: holds {len(self)} samples ({known}); name one with --sample ID or row:N")
        if len(places):
            rows = " or ".join(f"row:{number}" for number in numbers[places[:5]])
            raise InputError(f"{self.name}: {len(places)} samples are called '{name}'; choose with --sample {rows}")
        raise InputError(f"{self.name}: no sample is called '{name}'; it starts with {known}")

    def sample_of(self, specimen: str | None, remedy: str = "") -> Sample:
        """The count that goes with this specimen's film. One that names another specimen is refused."""
        sample = self.sample(specimen if len(self) > 1 else None)
        names = {name.casefold() for name in (sample.id, sample.patient_id) if name}
        if specimen and sample.id and specimen.strip().casefold() not in names:
            raise InputError(f"{self.name}: its sample is '{sample.id}', not '{specimen}'{remedy}")
        return sample

    def to_dict(self, *, rows: bool = True) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "models": {"cbc": self.model},
            "columns": [asdict(column) for column in self.columns],
            "notes": list(self.notes),
            "set_aside": [each.to_dict() for each in self.set_aside],
            "rows": [sample.to_dict() for sample in self.samples()] if rows else [],
        }

    def _batch(self, indices: Rows) -> Iterator[Sample]:
        reading, counts, patients = self.reading, self.reading.counts, self.reading.counts.patients
        chosen = pl.col("index").is_in(indices.tolist())
        said: dict[tuple[int, str], list[dict[str, Any]]] = {}
        for line in self.remarks.filter(chosen).iter_rows(named=True):
            said.setdefault((line["index"], line["kind"]), []).append(line)
        flags = dict(counts.flags.filter(chosen).group_by("index").agg("flag").rows())
        marks: dict[int, dict[str, str]] = {}
        for key, column in counts.marks.items():
            for index in indices[column[indices] > 0].tolist():
                marks.setdefault(index, {})[key] = Mark(column[index]).name.lower()
        about = {"age": patients.age_years, "male": patients.male, "pregnant": patients.pregnant}
        named = {"patient_id": reading.patient_ids, "ward": reading.wards, "collected_at": reading.times.iso}
        own = self.summary.with_columns(**named).drop("leukemia_score")[indices]
        own = own.with_columns(born=reading.born[indices].cast(pl.String))
        lines = zip(
            indices.tolist(),
            own.with_columns(pl.col("result").replace(_WORDS)).iter_rows(named=True),
            _present(counts.values, indices, 6),
            _present(dict(zip(SCREENS, self.probabilities.T, strict=True)), indices, 6),
            _present(self.contributions, indices, 2),
            _present(about | {"trimester": patients.trimester}, indices, 5),
            self.earlier.records(indices),
            strict=True,
        )
        for index, fields, values, probabilities, contributions, patient, earlier in lines:
            age = patient.get("age")
            yield Sample(
                **fields,
                values=values,
                probabilities=probabilities or None,
                findings=tuple(finding_of(line, values) for line in said.get((index, "finding"), ())),
                problems=tuple(line["headline"] for line in said.get((index, "problem"), ())),
                caveats=tuple(line["headline"] for line in said.get((index, "caveat"), ())),
                contributions=contributions if fields["screen"] else {},
                age_years=age and (round(age, 3) if age >= 1 else age),
                sex=("male" if patient["male"] else "female") if "male" in patient else None,
                pregnant=bool(patient["pregnant"]) if "pregnant" in patient else None,
                trimester=int(patient["trimester"]) if "trimester" in patient else None,
                flags=tuple(flags.get(index, ())),
                marks=marks.get(index, {}),
                earlier=earlier,
                model=self.model,
            )


def _present(columns: Mapping[str, Numbers], indices: Rows, decimals: int) -> list[dict[str, float]]:
    table = np.array([values[indices] for values in columns.values()]).reshape(len(columns), len(indices))
    keys, whole = list(columns), (~np.isnan(table).any(axis=0)).tolist()
    return [
        dict(zip(keys, row, strict=True)) if full else {k: v for k, v in zip(keys, row, strict=True) if v == v}
        for row, full in zip((table.T.round(decimals) + 0.0).tolist(), whole, strict=True)
    ]
