"""Blood counts as columns: what reading gives and screening takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from hemoscope.cbc.analytes import WHITE_TYPES
from hemoscope.cbc.remarks import Numbers
from hemoscope.core.arrays import Mask

NEWBORN_YEARS = 28 / 365.25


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
    unusable: Mapping[str, Mask] = field(default_factory=dict)  # reported, but masked, unreadable or impossible

    def __len__(self) -> int:
        return len(self.patients.age_years)

    def __getitem__(self, key: str) -> Numbers:
        return self.values.get(key, np.broadcast_to(np.nan, len(self)))

    def has(self, key: str) -> Mask:
        return ~np.isnan(self[key])

    def lost(self, *keys: str) -> Mask:
        """The rows where one of these was reported and could not be used."""
        masks = [self.unusable[key] for key in keys if key in self.unusable]
        return np.logical_or.reduce([np.zeros(len(self), bool), *masks])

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
