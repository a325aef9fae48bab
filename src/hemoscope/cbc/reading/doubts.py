"""Values whose unit is not stated, where the usual one makes them abnormal and nothing else settles it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from hemoscope.cbc.analytes import ANALYTES, CORE, WHITE_TYPES
from hemoscope.cbc.anemia import hb_limit
from hemoscope.cbc.counts import Counts, Mark, Marks
from hemoscope.cbc.limits import CbcLimits
from hemoscope.cbc.reading.settling import Column, expected_hb
from hemoscope.cbc.reading.units import unit_factor
from hemoscope.cbc.remarks import Numbers, Remarks
from hemoscope.core.arrays import Mask

_SETTLING_SHARE = 0.05  # of a column's rows, that must speak against the other unit


@dataclass(frozen=True)
class Rival:
    key: str
    usual: str
    other: str
    could_be: Callable[[Numbers], Mask]  # whether a lab that uses the other unit might write these numbers
    opposite: bool = False  # the two readings are both critical, one high and one low


def _whole(numbers: Numbers) -> Mask:
    return numbers % 1 == 0


_RIVALS = (
    Rival("hb", "g/dL", "g/L", lambda numbers: numbers > 20, opposite=True),
    Rival("hb", "g/L", "g/dL", lambda numbers: numbers <= 27, opposite=True),
    Rival("hb", "g/dL", "mmol/L", lambda numbers: numbers <= 11.1),
    Rival("wbc", "10⁹/L", "/µL", lambda numbers: (numbers >= 100) & _whole(numbers), opposite=True),
    Rival("plt", "10⁹/L", "/µL", lambda numbers: (numbers >= 1000) & _whole(numbers), opposite=True),
    Rival("plt", "10⁹/L", "lakh/µL", lambda numbers: (numbers <= 4) | ((numbers < 10) & ~_whole(numbers))),
    Rival("plt", "10⁹/L", "10⁴/µL", lambda numbers: (numbers >= 10) & (numbers < 50) & ~_whole(numbers)),
)


def report_doubtful_units(columns: list[Column], counts: Counts, marks: Mapping[str, Marks], remarks: Remarks) -> None:
    """Both readings are named. The usual one stands, unless the other is as likely and gives the opposite alarm."""
    per_microliter = any(
        c.meaning.role in CORE and c.unit and unit_factor(c.meaning.role, c.unit) == 0.001 for c in columns
    )
    for rival in _RIVALS:
        key, analyte = rival.key, ANALYTES[rival.key]
        guessed = [c for c in columns if (c.meaning.role, c.unit, c.guessed) == (key, rival.usual, True)]
        if not guessed:
            continue
        written = np.fmax.reduce([np.where(c.converted() == counts[key], c.numbers, np.nan) for c in guessed])
        other = written * (unit_factor(key, rival.other) or np.nan)
        present, expected = written > 0, _expected(key, columns, counts)
        with np.errstate(all="ignore"):
            agrees = abs(np.log(counts[key] / expected)) < abs(np.log(other / expected))
        against = present & (agrees | ~rival.could_be(np.nan_to_num(written)))
        if against.sum() > _SETTLING_SHARE * present.sum():
            continue
        doubtful = present & ~against & _abnormal(key, counts)
        text = (
            f"{analyte.label} {{}} has no unit. In {rival.usual} it is {{}} {analyte.printed_unit}, "
            f"and in {rival.other} it is {{}}. State which with --unit {key}=UNIT."
        )
        remarks.problem(doubtful, text, written, counts[key], other)
        marks[key][doubtful] = Mark.DOUBTFUL
        if rival.opposite and (key == "hb" or per_microliter):
            marks[key][doubtful], counts[key][doubtful] = Mark.CRITICAL_EITHER_WAY, np.nan
            for part in {c.meaning.role for c in columns if c.guessed} & set(WHITE_TYPES) if key == "wbc" else ():
                marks[part][doubtful], counts[part][doubtful] = Mark.UNUSABLE, np.nan


def _abnormal(key: str, counts: Counts) -> Mask:
    """Every WBC and platelet count that has a rival is."""
    if key != "hb":
        return counts.has(key)
    limits, hb = CbcLimits(), counts["hb"]
    high = np.where(counts.patients.newborn, limits.critical_hb_high_newborn, limits.critical_hb_high)
    return (hb < hb_limit(counts.patients, limits)) | (hb > high)


def _expected(key: str, columns: list[Column], counts: Counts) -> Numbers:
    """What the row's other values make of this one, roughly."""
    if key == "hb":
        by_indices = expected_hb({name: counts[name] for name in ("hct", "mcv", "rbc", "mch")})
        return np.where(np.isnan(by_indices), 28 * counts["rbc"], by_indices)
    if key == "plt":
        return 10_000 * counts["plateletcrit"] / np.where(counts["mpv"] > 0, counts["mpv"], np.nan)
    # A count with decimals is not per microliter.
    parts = [c for c in columns if c.meaning.role in WHITE_TYPES and (not c.guessed or (c.numbers % 1 > 0).any())]
    return np.nansum([np.zeros(len(counts)), *(column.converted() for column in parts)], axis=0)
