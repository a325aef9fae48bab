"""The screened samples of one source."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from hemoscope.cbc.reading.reader import ColumnReading, Reading
from hemoscope.cbc.remarks import Numbers, finding_of
from hemoscope.cbc.sample import SCREENS, Sample
from hemoscope.core.arrays import Rows
from hemoscope.core.errors import InputError
from hemoscope.core.findings import LEVELS

SCHEMA = 1
_BATCH = 20_000
_NOT_ABOUT_THE_BLOOD = ("age_or_sex_unknown",)


@dataclass(frozen=True, eq=False)
class CbcResult:
    """Held as columns. `rows` and `samples` make a `Sample` of each row only when asked."""

    name: str
    reading: Reading
    probabilities: Numbers  # (n, 4) in the order of `SCREENS`; NaN where there is no class
    contributions: Mapping[str, Numbers]
    remarks: pl.DataFrame
    model: str

    def __len__(self) -> int:
        return len(self.probabilities)

    @property
    def columns(self) -> tuple[ColumnReading, ...]:
        return self.reading.columns

    @property
    def notes(self) -> tuple[str, ...]:
        return self.reading.notes

    @cached_property
    def summary(self) -> pl.DataFrame:
        """One line for each sample: row, id, level, action, screen, result and leukemia_score.

        `result` is `screen` in words, except that "normal" is kept for a sample with nothing else to say.
        """
        findings = self.remarks.filter(pl.col("kind") == "finding")

        def anywhere(condition: pl.Expr) -> pl.Series:
            found = np.zeros(len(self), bool)
            found[findings.filter(condition)["index"].to_numpy()] = True
            return pl.Series(found)

        at = {level: anywhere(pl.col("level") == level) for level in LEVELS}
        film = anywhere(pl.col("film"))
        other = anywhere((pl.col("level") != "insufficient") & ~pl.col("code").is_in(_NOT_ABOUT_THE_BLOOD))
        classes = pl.Series(SCREENS).gather(np.nan_to_num(self.probabilities).argmax(axis=1))
        screen = pl.when(pl.Series(np.isfinite(self.probabilities[:, 0]))).then(classes)
        level = _first({name: at[name] for name in LEVELS[:-1]}, pl.lit("none")).cast(pl.Enum(LEVELS))
        actions = {"phone, film": at["urgent"] & film, "phone": at["urgent"], "film": film, "review": at["review"]}
        results = {
            "not screened": screen.is_null(),
            "other abnormality": (screen == "normal") & other,
            "partly screened": (screen == "normal") & at["insufficient"],
        }
        unscored = anywhere(pl.col("code") == "leukemia_not_assessed")
        score = pl.Series(self.probabilities[:, 2:].sum(axis=1).round(3), nan_to_null=True)
        return pl.select(
            row=pl.int_range(1, len(self) + 1),
            id=self.reading.ids,
            level=level,
            action=_first(actions, pl.lit(None, pl.String)),
            screen=screen,
            result=_first(results, screen),
            leukemia_score=pl.when(~unscored).then(score),
        )

    @cached_property
    def most_urgent_first(self) -> Rows:
        """By level; within a level, films before the rest, and then by the leukemia score."""
        film = pl.col("action").str.contains("film").fill_null(False) | (pl.col("level") == "urgent")
        score = pl.when(pl.col("level") != "none").then(-pl.col("leukemia_score")).fill_null(0)
        keys = ["level", ~film, pl.col("result") == "normal", score, "row"]
        return self.summary.select(pl.arg_sort_by(keys)).to_series().to_numpy().astype(np.intp)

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
        known = ", ".join(ids.drop_nulls().head(5).str.slice(0, 40)) or f"rows 1 to {len(self)}"
        if name is None:
            raise InputError(f"{self.name}: holds {len(self)} samples ({known}); name one with --sample ID or row:N")
        if len(places):
            rows = " or ".join(f"row:{place + 1}" for place in places[:5])
            raise InputError(f"{self.name}: {len(places)} samples are called '{name}'; choose with --sample {rows}")
        raise InputError(f"{self.name}: no sample is called '{name}'; it starts with {known}")

    def to_dict(self, *, rows: bool = True) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "models": {"cbc": self.model},
            "columns": [asdict(column) for column in self.columns],
            "notes": list(self.notes),
            "rows": [sample.to_dict() for sample in self.samples()] if rows else [],
        }

    def _batch(self, indices: Rows) -> Iterator[Sample]:
        counts, patients = self.reading.counts, self.reading.counts.patients
        said: dict[tuple[int, str], list[dict[str, Any]]] = {}
        for line in self.remarks.filter(pl.col("index").is_in(indices.tolist())).iter_rows(named=True):
            said.setdefault((line["index"], line["kind"]), []).append(line)
        about = {"age": patients.age_years, "male": patients.male, "pregnant": patients.pregnant}
        lines = zip(
            self.summary[indices].select("row", "id", "level", "screen").rows(),
            self.reading.patient_ids[indices],
            _present(counts.values, indices, 6),
            _present(dict(zip(SCREENS, self.probabilities.T, strict=True)), indices, 6),
            _present(self.contributions, indices, 2),
            _present(about, indices, 3),
            strict=True,
        )
        for (row, name, level, screen), patient_id, values, probabilities, contributions, patient in lines:
            yield Sample(
                row=row,
                id=name,
                values=values,
                screen=screen,
                probabilities=probabilities or None,
                level=level,
                findings=tuple(finding_of(line, values) for line in said.get((row - 1, "finding"), ())),
                problems=tuple(line["headline"] for line in said.get((row - 1, "problem"), ())),
                caveats=tuple(line["headline"] for line in said.get((row - 1, "caveat"), ())),
                contributions=contributions if screen else {},
                patient_id=patient_id,
                age_years=patient.get("age"),
                sex=("male" if patient["male"] else "female") if "male" in patient else None,
                pregnant=bool(patient["pregnant"]) if "pregnant" in patient else None,
                model=self.model,
            )


def _first(choices: Mapping[str, pl.Expr | pl.Series], otherwise: pl.Expr) -> pl.Expr:
    return pl.coalesce(*(pl.when(condition).then(pl.lit(word)) for word, condition in choices.items()), otherwise)


def _present(columns: Mapping[str, Numbers], indices: Rows, decimals: int) -> list[dict[str, float]]:
    table = np.array([values[indices] for values in columns.values()]).reshape(len(columns), len(indices))
    rows = (table.T.round(decimals) + 0.0).tolist()
    return [{key: value for key, value in zip(columns, row, strict=True) if value == value} for row in rows]
