"""Settling each column's unit from all of its values and from the identities between columns."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hemoscope.cbc.analytes import ANALYTES, CELL_TYPES, WHITE_TYPES
from hemoscope.cbc.reading.headers import Meaning
from hemoscope.cbc.reading.units import unit_factor
from hemoscope.cbc.remarks import Numbers
from hemoscope.core.arrays import Mask

# Commonest first. A unit that size alone cannot tell from an earlier one is reached only through `_by_identity`.
_USUAL_UNITS = {
    "hb": ("g/dL", "g/L"),
    "mchc": ("g/dL", "g/L"),
    "rbc": ("10¹²/L", "/µL", "10⁴/µL"),
    "hct": ("%", "L/L"),
    "rdw": ("%", "fraction"),
    "mch": ("pg", "fmol", "amol"),
    "wbc": ("10⁹/L", "/µL"),
    "plt": ("10⁹/L", "/µL"),
}
_BELIEVABLE = {"hb": (20, 250), "wbc": (0.05, 700), "plt": (1, 2500)}  # narrower than possible, to tell units apart
_TYPICAL_SHARE = {"neut": 0.58, "lym": 0.3, "mono": 0.07, "eos": 0.025, "baso": 0.005, "mixed": 0.1}
_ORDER = ("rbc", "hct", "mcv", "mch", "mchc", "hb", "mpv", "plateletcrit", "wbc", "plt")
_WHOLE_COLUMN = 5  # fewer values than this cannot overrule a stated or a common unit


@dataclass(eq=False)
class Column:
    """A source column's numbers as written, and what is settled about them so far."""

    header: str
    meaning: Meaning
    numbers: Numbers
    maybe_thousands: Mask
    fixed_unit: bool = False  # stated by the user
    unit: str | None = None  # None where no unit fits
    how: str = "stated"
    guessed: bool = False  # nothing but its own size speaks for the unit

    def hold(self, role: str) -> None:
        """Settle whether a cell type is a count or a percentage."""
        self.meaning = Meaning(role, rank=self.meaning.rank)

    def in_thousands(self) -> Numbers:
        return self.numbers * np.where(self.maybe_thousands, 1000, 1)

    def converted(self) -> Numbers:
        factor = unit_factor(self.meaning.role, self.unit) if self.unit else None
        return np.round(np.clip(self.numbers, -1e15, 1e15) * (factor or 1), 6)


def settle_units(columns: list[Column]) -> None:
    known: dict[str, Column] = {}
    whole = [column for column in columns if column.meaning.role.removesuffix("_pct") not in CELL_TYPES]
    for column in sorted(whole, key=lambda c: (*_ORDER, c.meaning.role).index(c.meaning.role)):
        _settle(column, known)
        if column.unit:
            known.setdefault(column.meaning.role, column)
    wbc = known["wbc"].converted() if "wbc" in known else np.array([np.nan])
    _settle_differential([column for column in columns if column not in whole], wbc)


def _fit(key: str, numbers: Numbers, unit: str) -> float:
    low, high = _BELIEVABLE.get(key, ANALYTES[key].possible)
    factor = unit_factor(key, unit) or np.nan
    return float(((numbers >= low / factor) & (numbers <= high / factor)).sum() / max(1, (numbers > 0).sum()))


def _median(numbers: Numbers) -> float:
    some = numbers[np.isfinite(numbers) & (numbers > 0)]
    return float(np.median(some[:: len(some) // 20_000 + 1])) if len(some) else np.nan


def _ratio(above: Numbers, below: Numbers) -> float:
    with np.errstate(all="ignore"):
        return _median(above / below)


def _settle(column: Column, known: Mapping[str, Column]) -> None:
    key, stated = column.meaning.role, column.meaning.unit
    if key == "rdw" and not stated and _median(column.numbers) > 32:
        key, column.meaning = "rdw_sd", Meaning("rdw_sd")
    usual = _USUAL_UNITS.get(key, (ANALYTES[key].unit,))
    valid = stated if stated and unit_factor(key, stated) else None
    if key in ("wbc", "plt") and column.maybe_thousands.any():
        grouped = column.in_thousands()
        plain_fit, grouped_fit = (
            max(_fit(key, numbers, unit) for unit in ([valid] if valid else usual))
            for numbers in (column.numbers, grouped)
        )
        in_billions = valid is not None and unit_factor(key, valid) == 1
        # No analyzer gives platelets to three decimals.
        if grouped_fit > plain_fit or (grouped_fit == plain_fit and (key == "plt" or not in_billions)):
            column.numbers = grouped

    fits = {unit: _fit(key, column.numbers, unit) for unit in usual}
    best = max(fits, key=fits.__getitem__)
    present = int((column.numbers > 0).sum())
    if valid:
        column.unit = valid
        few = present < _WHOLE_COLUMN and key not in ("hct", "rdw")  # a spreadsheet keeps 42% as 0.42
        if not (column.fixed_unit or few) and _fit(key, column.numbers, valid) < 0.1 and fits[best] > 0.8:
            column.unit, column.how = best, f"assumed, because its values cannot be in {valid}"
        return
    column.how = f"assumed, because '{stated}' is not a unit of it" if stated else "assumed"
    if by_identity := _by_identity(column, known):
        column.unit = by_identity
        if by_identity != best and not stated:
            column.how = "assumed, because it agrees with the other columns"
    elif fits[best] > 0.25 or present < 3:
        column.unit, column.guessed = best, True


def expected_hb(values: Mapping[str, Numbers]) -> Numbers:
    """In g/L, from the other red-cell values."""
    hct = np.where(np.isnan(values["hct"]), values["mcv"] * values["rbc"] / 10, values["hct"])
    by_cells = values["mch"] * values["rbc"]
    return np.where(np.isnan(by_cells), 3.3 * hct, by_cells)


def _by_identity(column: Column, known: Mapping[str, Column]) -> str | None:
    """The unit that the other columns point to, where size alone would mislead."""
    key, size = column.meaning.role, _median(column.numbers)

    def other(name: str) -> Numbers:
        return known[name].converted() if name in known else np.full(len(column.numbers), np.nan)

    def written_in(name: str, unit: str) -> bool:
        return name in known and unit_factor(name, known[name].unit or "") == unit_factor(name, unit)

    def closest(expected: Numbers, *units: str) -> str | None:
        """A few rows, or rows that disagree, could be errors in the other columns, and would hide a low value."""
        both = (expected > 0) & (column.numbers > 0)
        if both.sum() < _WHOLE_COLUMN and not (both.any() and key == "hb" and 20 <= size <= 27):  # g/dL or g/L
            return None
        ratios = np.log(expected[both]) - np.log(column.numbers[both])
        fits = {unit: (abs(ratios - np.log(unit_factor(key, unit) or 1)) < 0.2).mean() for unit in units}
        return next((unit for unit, fit in fits.items() if fit > 0.8), None)

    if key == "mchc":
        molar = (column.numbers > 0).sum() >= _WHOLE_COLUMN or written_in("mch", "fmol") or written_in("mch", "amol")
        return "mmol/L" if 15 < size < 24 and molar else None
    if key == "hb":
        expected = expected_hb({name: other(name) for name in ("hct", "mcv", "rbc", "mch")})
        like_mchc = "mmol/L" if written_in("mchc", "mmol/L") and size < 15 else None
        return closest(expected, "g/dL", "g/L", "mmol/L") or like_mchc
    if key == "wbc" and written_in("rbc", "10⁴/µL") and 20 < size < 500:
        return "10²/µL"
    if key == "plt":
        from_volume = other("plateletcrit") * 10_000 / other("mpv")
        if size < 70 and (unit := closest(from_volume, "10⁹/L", "10⁴/µL", "lakh/µL")):
            return unit
        if written_in("rbc", "10⁴/µL") and size < 70:
            return "10⁴/µL"
        decimals = bool((column.numbers % 1 > 0).any())
        if size < 7 and decimals and (written_in("wbc", "/µL") or (column.numbers > 0).sum() >= _WHOLE_COLUMN):
            return "lakh/µL"
    return None


def _settle_differential(columns: list[Column], wbc: Numbers) -> None:
    decided = {column.meaning.role for column in columns if not column.meaning.undecided}
    open_columns = []
    for column in columns:
        role = column.meaning.role
        if not column.meaning.undecided:
            continue
        twins = [other for other in columns if other.meaning.role == role and other.meaning.undecided]
        if f"{role}_pct" in decided:
            column.hold(role)
        elif role in decided:
            column.hold(f"{role}_pct")
        elif len(twins) == 2:  # both kinds under one name: the count is the percentage's share of the WBC
            count, share = twins if _ratio(twins[0].numbers * 100, twins[1].numbers * wbc) < 1.5 else twins[::-1]
            count.hold(role)
            share.hold(f"{role}_pct")
        else:
            open_columns.append(column)
    as_percent = _are_percentages(open_columns, wbc)
    for column in open_columns:
        role = column.meaning.role
        percent = _median(column.numbers) < 15 if role == "retic" else as_percent or role in ("blast", "nrbc")
        column.hold(f"{role}_pct" if percent else role)

    main = [column.numbers for column in columns if column.meaning.role in ("neut_pct", "lym_pct")]
    fractions = bool(main) and 0.2 < _median(np.nansum(main, axis=0)) <= 1.02 and not np.any(np.array(main) > 1)
    fractions = fractions and bool((np.array(main) % 1 > 0).any())  # a lone 1 is 1%
    shares: dict[str, Numbers] = {}
    for column in sorted(columns, key=lambda column: not column.meaning.role.endswith("_pct")):
        role, stated = column.meaning.role, column.meaning.unit
        valid = stated if stated and unit_factor(role, stated) else None
        column.how = "stated" if valid else "assumed"
        if role.endswith("_pct"):
            column.unit = valid or "%"
            if fractions and not column.fixed_unit and role[:-4] in WHITE_TYPES:
                column.unit, column.how = "fraction", "assumed, because they add up to 1"
            shares.setdefault(role[:-4], column.converted() / 100)
            continue
        if column.maybe_thousands.any():
            others = _median(column.numbers[~column.maybe_thousands])
            if unit_factor(role, valid) == 0.001 if valid else others > 50:
                column.numbers = column.in_thousands()
        column.unit = valid or ("/µL" if _per_microliter(column, wbc, shares.get(role)) else "10⁹/L")
        column.guessed = not valid


def _per_microliter(column: Column, wbc: Numbers, shares: Numbers | None) -> bool:
    """By the rows that make sense in one unit, so that rows which make sense in neither have no say."""
    role = column.meaning.role
    if role == "retic":
        return _median(column.numbers) > 700
    evidence = [(shares, 0.5), (_TYPICAL_SHARE.get(role), 1.2)]
    for share, tolerance in evidence:
        if share is not None:
            with np.errstate(all="ignore"):
                gap = np.log(column.numbers / (wbc * share))
            billions, microliters = ((abs(gap - np.log(fold)) < tolerance).sum() for fold in (1, 1000))
            if billions or microliters:
                return bool(microliters > billions)
    ratio = _ratio(column.numbers, wbc)
    return ratio > 1.5 if np.isfinite(ratio) else _median(column.numbers) > 700


def _are_percentages(columns: list[Column], wbc: Numbers) -> bool:
    """Whether their sum is nearer to a share of 100 (or of 1) than to a share of the WBC."""
    main = [column for column in columns if column.meaning.role in _TYPICAL_SHARE]
    if not main:
        return True
    total = np.nansum([column.numbers for column in main], axis=0)
    expected = min(1.0, sum(_TYPICAL_SHARE[column.meaning.role] for column in main))
    size, of_wbc = _median(total), _ratio(total, wbc)
    if np.isnan(of_wbc):
        return bool(25 * expected < size <= 105 or 0.98 < size < 1.02)

    def misfit(share: float) -> float:
        return np.inf if share > 1.1 else abs(float(np.log(share / expected)))

    as_fractions = misfit(size) if expected > 0.8 else np.inf
    return min(misfit(size / 100), as_fractions) <= min(misfit(of_wbc), misfit(of_wbc / 1000))
