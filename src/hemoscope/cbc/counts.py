"""Blood counts as columns: what reading gives and screening takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hemoscope.cbc.analytes import WHITE_TYPES
from hemoscope.cbc.flags import FlagKind, kinds_of
from hemoscope.cbc.remarks import Numbers
from hemoscope.core.arrays import Mask

NEWBORN_YEARS = 28 / 365.25
FLAG_SCHEMA = pl.Schema({"index": pl.UInt32(), "flag": pl.String()})


class Mark(IntEnum):
    """What the source said of a value, besides its number. From `UNUSABLE` on there is no number."""

    NONE = 0
    BELOW = 1  # given as "<5"
    ABOVE = 2
    UNRELIABLE = 3  # by the analyzer's own account
    DOUBTFUL = 4  # it can be read in two ways, and the likelier or graver one stands
    UNUSABLE = 5  # masked, rejected, withdrawn, unreadable or impossible
    OVER_RANGE = 6
    CRITICAL_EITHER_WAY = 7  # it can be read in two ways, which give opposite alarms


Marks = NDArray[np.int8]  # one `Mark` for each sample


@dataclass(frozen=True, eq=False)
class Patients:
    """NaN stands for unknown."""

    age_years: Numbers
    male: Numbers  # 1 or 0
    pregnant: Numbers  # 1 or 0
    trimester: Numbers

    @classmethod
    def unknown(cls, size: int) -> Self:
        return cls(*[np.full(size, np.nan)] * 4)

    @property
    def newborn(self) -> Mask:
        """An age of exactly 0 is a whole number of years, so it means any time in the first year."""
        return (self.age_years > 0) & (self.age_years <= NEWBORN_YEARS)

    @property
    def child(self) -> Mask:
        return self.age_years < 12


@dataclass(frozen=True, eq=False)
class Counts:
    values: Mapping[str, Numbers]  # only the analytes that the source has, in the units of `ANALYTES`
    patients: Patients
    marks: Mapping[str, Marks] = field(default_factory=dict)  # by analyte, and for "age"
    flags: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=FLAG_SCHEMA))  # one line for each

    def __len__(self) -> int:
        return len(self.patients.age_years)

    def __getitem__(self, key: str) -> Numbers:
        return self.values.get(key, np.broadcast_to(np.nan, len(self)))

    def has(self, key: str) -> Mask:
        return ~np.isnan(self[key])

    def lost(self, *keys: str) -> Mask:
        """The rows where one of these was reported and could not be used."""
        masks = [self.marks[key] >= Mark.UNUSABLE for key in keys if key in self.marks]
        return np.logical_or.reduce([np.zeros(len(self), bool), *masks])

    def marked(self, key: str, mark: Mark) -> Mask:
        return self.marks[key] == mark if key in self.marks else np.zeros(len(self), bool)

    def flags_of(self, kind: FlagKind) -> pl.DataFrame:
        names = [name for name in self.flags["flag"].unique() if kind in kinds_of(name)]
        return self.flags.filter(pl.col("flag").is_in(names))

    def flagged(self, kind: FlagKind) -> Mask:
        rows = np.zeros(len(self), bool)
        rows[self.flags_of(kind)["index"].to_numpy()] = True
        return rows

    def past_bounds(self) -> Self:
        """With a value given as "<20" just under 20, so that it breaks a limit of 20."""
        steps = {
            key: self.marked(key, Mark.ABOVE) * 1.0 - self.marked(key, Mark.BELOW)
            for key in self.values
            if key in self.marks and self.marks[key].any()
        }
        return replace(self, values={**self.values, **{key: self[key] + 1e-4 * step for key, step in steps.items()}})

    def without(self, rows: Mask, *keys: str) -> Self:
        """As if these rows lacked these values."""
        if not rows.any():
            return self
        blanked = {key: np.where(rows, np.nan, self[key]) for key in keys if key in self.values}
        return replace(self, values={**self.values, **blanked})

    def absolute(self, cell_type: str) -> Numbers:
        """In 10⁹/L: as reported, or else from the percentage."""
        whole = self["rbc"] * 1000 if cell_type == "retic" else self["wbc"]
        return np.where(self.has(cell_type), self[cell_type], self[f"{cell_type}_pct"] * whole / 100)

    def percent(self, cell_type: str) -> Numbers:
        """Of the white cells: as reported, or else from the count."""
        from_count = 100 * self[cell_type] / np.where(self["wbc"] > 0, self["wbc"], np.nan)
        return np.where(self.has(f"{cell_type}_pct"), self[f"{cell_type}_pct"], from_count)

    def reported_or_derived(self, key: str) -> Numbers:
        """With gaps filled from the WBC or the red-cell identities, where those give the value."""
        stem = key.removesuffix("_pct")
        if stem in WHITE_TYPES:
            return self.absolute(key) if key == stem else self.percent(stem)
        hb, hct, mcv = self["hb"], self["hct"], self["mcv"]
        derived = {"rbc": 10 * hct / mcv, "mch": hb * mcv / (10 * hct), "mchc": 100 * hb / hct}
        return np.where(self.has(key), self[key], derived.get(key, np.nan))

    def neutrophils(self) -> Numbers:
        return self.absolute("neut") + np.nan_to_num(self.absolute("band"))
