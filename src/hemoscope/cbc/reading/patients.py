"""Who each sample is from and when it was taken, from the ways that labs write it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from hemoscope.cbc.counts import Patients
from hemoscope.cbc.reading.ages import UNREAD, ages_from_dates, stated_ages
from hemoscope.cbc.reading.dates import Days, Times, birth_dates, given, read_days, read_times, split_clock
from hemoscope.cbc.reading.spellings import each
from hemoscope.cbc.reading.table import Table
from hemoscope.cbc.reading.units import squash
from hemoscope.cbc.remarks import Numbers, Remarks
from hemoscope.core.arrays import Mask
from hemoscope.core.errors import InputError

_MALE = ("m", "male", "man", "boy", "masculino", "masculin", "mannlich", "homme", "hombre", "h", "erkek", "e", "男")
_FEMALE = ("f", "female", "woman", "girl", "femenino", "feminino", "feminin", "weiblich", "w", "femme", "mujer")
_SEXES = dict.fromkeys((*_MALE, "男性", "м", "муж", "maschio"), 1.0) | dict.fromkeys(
    (*_FEMALE, "kadin", "k", "女", "女性", "ж", "жен", "femmina"), 0.0
)
_PREGNANT = dict.fromkeys(("1", "y", "yes", "true", "pregnant", "ja", "oui", "si"), 1.0) | dict.fromkeys(
    ("0", "2", "n", "no", "false", "notpregnant", "nein", "non"), 0.0
)
_MAX_AGE = 125
_SEX_WORD = "(male|female|[mfw男女])"
# The last M of "6M/M" is the sex, and so is the only one of "45M".
_SEX_LAST = rf"(?i)^(.*?(?:\d|\d\s*\p{{L}}+\b|\d[ymd]|^))[\s/,.|-]*{_SEX_WORD}\s*$"
_SEX_FIRST = rf"(?i)^\s*{_SEX_WORD}[\s/,|-]*(\d.*)$"


@dataclass(frozen=True, eq=False)
class People:
    patients: Patients
    age_lost: Mask  # given, and not understood
    times: Times
    born: pl.Series  # dates; null where the day is not given, or can be read in two ways


def read_people(
    table: Table, found: Mapping[str, list[str]], sex_codes: Mapping[str, str], remarks: Remarks, notes: list[str]
) -> People:
    """`found` gives the headers for each role that the table has, the likeliest first."""
    cells = {role: table.cells[headers[0]] for role, headers in found.items()}
    unknown, nothing = np.full(len(table.cells), np.nan), pl.repeat(None, len(table.cells), dtype=pl.String, eager=True)
    ages = [table.cells[header] for header in found.get("age", ())]
    if ages and "age_sex" not in cells and ages[0].head(1000).str.contains(r"(?i)\d[\s/]*f(emale)?\s*$").any():
        cells["age_sex"] = ages.pop(0)
    if "age_sex" in cells:
        years, sex = _age_and_sex(cells["age_sex"])
        ages.append(years)
        cells.setdefault("sex", sex)
    if ages and "age_unit" in cells:
        ages[0] = (ages[0] + " " + cells["age_unit"].fill_null("")).alias(ages[0].name)

    days, clocks = split_clock(given(cells.get("collected", cells.get("time", nothing))))
    if "time" in cells:
        own_day, own_clock = split_clock(cells["time"])
        clocks = pl.select(pl.coalesce(clocks, own_clock, own_day)).to_series()
    births = split_clock(given(cells.get("born", nothing)))[0]
    dates = read_days(births, days)
    if not np.array_equal(dates.collected[0], dates.collected[-1], equal_nan=True):
        notes.append("The samples' dates may be day-first or month-first, so they are not kept. Use YYYY-MM-DD.")
    age, lost = _ages(ages, table.units, births, days, dates, remarks, notes)

    male = _male(cells["sex"], sex_codes, notes) if "sex" in cells else unknown
    trimester = each(cells["trimester"], _trimester) if "trimester" in cells else unknown
    pregnant = unknown
    if "pregnant" in cells:
        pregnant = each(cells["pregnant"], lambda text: _PREGNANT.get(_code(text), np.nan))
    pregnant = np.where(male == 1, np.nan, np.where(trimester > 0, 1, pregnant))
    times = read_times(dates.collected, days, clocks)
    return People(Patients(age, male, pregnant, trimester), lost, times, birth_dates(dates.born, births))


def _age_and_sex(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    first, last = cells.str.extract_groups(_SEX_FIRST).struct, cells.str.extract_groups(_SEX_LAST).struct
    both = pl.select(age=pl.coalesce(first[1], last[0], cells), sex=pl.coalesce(first[0], last[1]))
    return both["age"].alias(cells.name.replace("(M/F)", "")), both["sex"].alias(cells.name)


def _ages(
    columns: list[pl.Series],
    units: Mapping[str, str],
    births: pl.Series,
    days: pl.Series,
    dates: Days,
    remarks: Remarks,
    notes: list[str],
) -> tuple[Numbers, Mask]:
    age = np.full(len(births), np.nan)
    unread: list[tuple[Mask, str, list[pl.Series]]] = []
    for cells in columns:  # a second column may give the months of a child of 0 years
        years = stated_ages(cells, units.get(cells.name))
        unread.append((years == UNREAD, "The age '{}' or its unit is not understood, so it was not used.", [cells]))
        age = np.where(np.isfinite(years) & (np.isnan(age) | (age == 0)), years, age)
    if births.count():
        undated = days.is_null().to_numpy()
        counted = ages_from_dates(dates.born, dates.collected, undated)
        to_count = births.is_not_null().to_numpy() & (np.isnan(age) | ((age == 0) & (counted < 1)))
        if (to_count & undated).any():
            notes.append("Where a sample has no date, the age is counted from the date of birth to today.")
        text = "No age follows from the date of birth '{}' and the sample's date '{}'. Write both as YYYY-MM-DD."
        unread.append((to_count & np.isnan(counted), text, [births, days]))
        age = np.where(to_count, counted, age)
    lost = (age < 0) | (age > _MAX_AGE)
    remarks.problem(lost, "An age of {} years is impossible and was not used.", age)
    for rows, text, fillings in unread:
        remarks.problem(rows & np.isnan(age), text, *fillings)
        lost |= rows & np.isnan(age)
    return np.where(lost, np.nan, age), lost


def _code(text: str) -> str:
    return squash(text.strip().removesuffix(".0"))


def _trimester(text: str) -> float:
    words = {"first": 1, "second": 2, "third": 3, "i": 1, "ii": 2, "iii": 3}
    match = re.fullmatch("t?([123])(st|nd|rd)?(trimester)?", _code(text))
    return float(match[1]) if match else words.get(_code(text), np.nan)


def _male(cells: pl.Series, own: Mapping[str, str], notes: list[str]) -> Numbers:
    codes = dict(_SEXES)
    seen = {_code(text) for text in cells.drop_nulls().unique()} - {""}
    if "h" in seen and "f" not in seen:
        codes["m"] = 0.0  # hombre and mujer
    header = squash(cells.name)
    legend = re.sub("^.*?(sex|gender)", "", "sex1m2f" if header == "riagendr" else header)
    pattern = r"(?P<code>\d)(?P<sex>[mf])" if legend[:1].isdigit() else r"(?P<sex>female|male|m|f)(?P<code>\d)"
    codes |= {match["code"]: _SEXES[match["sex"]] for match in re.finditer(pattern, legend)}
    for code, sex in own.items():
        if squash(sex) not in _SEXES:
            raise InputError(f"the sex code '{code}' must stand for male or female, not '{sex}'")
        codes[_code(str(code))] = _SEXES[squash(sex)]
    if strange := sorted(seen - set(codes) - {"u", "o", "unknown", "other", "na", "nan"}):
        notes.append(
            f"Sex is unknown where '{cells.name}' holds {', '.join(code[:12] for code in strange[:5])}: "
            "say which is which with --sex-code CODE=male and --sex-code CODE=female."
        )
    return each(cells, lambda text: codes.get(_code(text), np.nan))
