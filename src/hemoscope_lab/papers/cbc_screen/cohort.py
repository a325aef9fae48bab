"""Labeled rows: a stand-in for the paper's private cohort, a user's own table, or drawn ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hemoscope.cbc.anemia import anemia_chance
from hemoscope.cbc.counts import Counts
from hemoscope.cbc.limits import CbcLimits
from hemoscope.cbc.remarks import Numbers
from hemoscope.cbc.sample import SCREENS
from hemoscope.core.errors import InputError
from hemoscope_lab.datasets.blood_counts import SOURCES, read_file

Labels = NDArray[np.intp]  # places in SCREENS

FINGERPRINT = (
    "wbc",
    "rbc",
    "hb",
    "hct",
    "mcv",
    "mch",
    "mchc",
    "plt",
    "neut",
    "lym",
    "baso",
    "mono",
    "lym_pct",
    "mono_pct",
)
CANDIDATES = (*FINGERPRINT, "eos", "neut_pct", "baso_pct", "eos_pct", "age", "male")
PAPER_SIZES = (50, 17, 28, 192)
PAPER_OUTSIDE_SIZES = (54, 136, 18, 62)
INSIDE, OUTSIDE = ("turkey", "beataml"), ("nhanes", "tcga")  # controls, then leukemia
FEWEST_PER_CLASS = 10
_SPELLINGS = {"anaemia": "anemia", "leukaemia": "leukemia", "both": "combination", "healthy": "normal"}


@dataclass(frozen=True, eq=False)
class Cohort:
    table: Numbers  # (n, names); NaN where missing
    labels: Labels
    names: tuple[str, ...] = CANDIDATES

    def rows(self, chosen: NDArray[np.intp] | NDArray[np.bool_]) -> Self:
        return type(self)(self.table[chosen], self.labels[chosen], self.names)

    def columns(self, names: tuple[str, ...]) -> Self:
        return type(self)(self.table[:, [self.names.index(name) for name in names]], self.labels, names)

    def joined(self, other: Self) -> Self:
        return type(self)(np.vstack([self.table, other.table]), np.r_[self.labels, other.labels], self.names)

    @property
    def sizes(self) -> dict[str, int]:
        return dict(zip(SCREENS, np.bincount(self.labels, minlength=len(SCREENS)).tolist(), strict=True))


def candidate_table(counts: Counts) -> Numbers:
    patient = {"age": counts.patients.age_years, "male": counts.patients.male}
    return np.column_stack([patient[key] if key in patient else counts.reported_or_derived(key) for key in CANDIDATES])


def labeled(name: str, counts: Counts) -> Cohort:
    """A public source's rows with all three counts: leukemia by source, and anemia by the WHO limits."""
    labels = 2 * SOURCES[name].leukemia + (anemia_chance(counts, CbcLimits()) >= 0.5).astype(np.intp)
    return Cohort(candidate_table(counts), labels).rows(counts.has("hb") & counts.has("wbc") & counts.has("plt"))


def stand_in(sources: Mapping[str, Counts], names: tuple[str, str], sizes: tuple[int, ...], seed: int) -> Cohort:
    """As many of each class as the paper had, or all that there are."""
    rng, pool = (
        np.random.default_rng(seed),
        labeled(names[0], sources[names[0]]).joined(labeled(names[1], sources[names[1]])),
    )
    chosen = [rng.permutation(np.flatnonzero(pool.labels == label))[:size] for label, size in enumerate(sizes)]
    return pool.rows(np.concatenate(chosen))


def own_cohort(path: Path) -> Cohort:
    """Any table that `hemoscope cbc` reads, with a column of the four class names."""
    reading = read_file(path)
    columns = (cells.str.strip_chars().str.to_lowercase().replace(_SPELLINGS) for cells in reading.cells)
    names = next((cells for cells in columns if set(SCREENS) <= set(cells.unique())), None)
    if names is None:
        raise InputError(f"{path}: no column holds the four labels {', '.join(SCREENS)}")
    if strange := set(names.drop_nulls().unique()) - {*SCREENS, ""}:
        raise InputError(f"{path}: the label '{min(strange)}' in '{names.name}' is none of {', '.join(SCREENS)}")
    labels = names.replace_strict(SCREENS, range(len(SCREENS)), default=-1).to_numpy().astype(np.intp)
    cohort = Cohort(candidate_table(reading.counts), labels).rows(labels >= 0)
    if scarce := [name for name, size in cohort.sizes.items() if size < FEWEST_PER_CLASS]:
        raise InputError(f"{path}: each class needs {FEWEST_PER_CLASS} rows, and '{scarce[0]}' has fewer")
    return cohort


def drawn_cohort(size: int, seed: int) -> Cohort:
    """Rows that obey the red-cell identities, with a few gaps. They test the code and measure nothing."""
    rng, labels = np.random.default_rng(seed), np.arange(size) % len(SCREENS)

    def around(*medians: float, spread: float) -> Numbers:
        return np.resize(medians, len(SCREENS))[labels] * rng.lognormal(0, spread, size)

    hb, mcv, mchc = around(142, 98, 135, 82, spread=0.08), around(88, 76, 92, 94, spread=0.06), around(335, spread=0.02)
    wbc, hct = around(7, 7, 30, 30, spread=0.4), 100 * hb / mchc
    values = {
        "hb": hb,
        "mcv": mcv,
        "mchc": mchc,
        "wbc": wbc,
        "hct": hct,
        "rbc": 10 * hct / mcv,
        "mch": mchc * mcv / 1000,
    }
    values |= {
        "plt": around(250, 300, 70, 45, spread=0.3),
        "age": around(45, spread=0.3),
        "male": rng.integers(2, size=size).astype(float),
    }
    for key, (usual, leukemic) in {
        "neut": (55, 15),
        "lym": (30, 20),
        "mono": (7, 9),
        "eos": (2, 1),
        "baso": (0.5, 0.3),
    }.items():
        values[f"{key}_pct"] = around(usual, usual, leukemic, leukemic, spread=0.15)
        values[key] = values[f"{key}_pct"] * wbc / 100
    table = np.column_stack([values[key] for key in CANDIDATES])
    table[:, 8:18][rng.random((size, 10)) < 0.03] = np.nan
    return Cohort(table, labels)
