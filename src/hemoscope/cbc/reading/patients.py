"""Age, sex and pregnancy from the ways that labs write them."""

import re
from collections.abc import Callable, Mapping
from datetime import date, timedelta

import numpy as np
import polars as pl

from hemoscope.cbc.counts import Patients
from hemoscope.cbc.reading.layout import Table
from hemoscope.cbc.reading.units import squash
from hemoscope.cbc.remarks import Numbers, Remarks
from hemoscope.core.errors import InputError

_MALE = ("m", "male", "man", "boy", "masculino", "masculin", "mannlich", "homme", "hombre", "h", "erkek", "e", "男")
_FEMALE = ("f", "female", "woman", "girl", "femenino", "feminino", "feminin", "weiblich", "w", "femme", "mujer")
_SEXES = dict.fromkeys(_MALE, 1.0) | dict.fromkeys((*_FEMALE, "kadin", "k", "女"), 0.0)
_PREGNANT = dict.fromkeys(("1", "y", "yes", "true", "pregnant", "ja", "oui", "si"), 1.0) | dict.fromkeys(
    ("0", "2", "n", "no", "false", "notpregnant", "nein", "non"), 0.0
)
_YEARS_IN = {"y": 1, "a": 1, "j": 1, "m": 1 / 12, "w": 7 / 365.25, "d": 1 / 365.25, "h": 1 / 8766}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MAX_AGE = 125


def read_patients(
    table: Table, found: Mapping[str, str], sex_codes: Mapping[str, str], remarks: Remarks, notes: list[str]
) -> Patients:
    """`found` gives the header for each role that the table has."""
    cells = {role: table.cells[header] for role, header in found.items()}
    unknown = np.full(len(table.cells), np.nan)
    if "age_sex" in cells:  # "45Y/F"
        cells.setdefault("age", cells["age_sex"].str.extract(r"(\d[\d.,]*\s*[a-zA-Z]*)\s*(?:/|$)"))
        cells.setdefault("sex", cells["age_sex"].str.extract(r"(?i)(?:^|/)\s*(m|f|male|female)\s*(?:/|$)"))

    age = unknown
    if "age" in cells:
        stated = squash(table.units.get(cells["age"].name) or cells["age"].name)
        unit = re.search(r"(?:^|age|in)(mo|months?|m|d|days?|wk|weeks?)$", stated)
        age = _each(cells["age"], lambda text: _age_years(text, _YEARS_IN[unit[1][0]] if unit else 1))
    if "born" in cells:
        age = np.where(np.isnan(age), _age_from_dates(cells["born"], cells.get("collected"), notes), age)
    impossible = (age < 0) | (age > _MAX_AGE)
    remarks.problem(impossible, "An age of {} years is impossible and was not used.", age)

    male = _male(cells["sex"], sex_codes, notes) if "sex" in cells else unknown
    trimester = _each(cells["trimester"], _trimester) if "trimester" in cells else unknown
    pregnant = unknown
    if "pregnant" in cells:
        pregnant = _each(cells["pregnant"], lambda text: _PREGNANT.get(_code(text), np.nan))
    pregnant = np.where(male == 1, np.nan, np.where(trimester > 0, 1, pregnant))
    return Patients(np.where(impossible, np.nan, age), male, pregnant, trimester)


def _each(cells: pl.Series, read: Callable[[str], float]) -> Numbers:
    spellings = cells.drop_nulls().unique()
    numbers = np.array([*(read(text[:60].strip()) for text in spellings), np.nan], float)
    return numbers[cells.cast(pl.Enum(spellings)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()]


def _code(text: str) -> str:
    return squash(text.strip().removesuffix(".0"))


def _trimester(text: str) -> float:
    words = {"first": 1, "second": 2, "third": 3, "i": 1, "ii": 2, "iii": 3}
    match = re.fullmatch("t?([123])(st|nd|rd)?(trimester)?", _code(text))
    return float(match[1]) if match else words.get(_code(text), np.nan)


def _age_years(text: str, years_in_unit: float) -> float:
    """ "45", "44,4", "6 months", "3y 2m" or ">89"."""
    text = text.lower().replace(",", ".")
    parts = re.findall(r"(-?\d+(?:\.\d+)?)\s*([a-z]?)", text.replace("jour", "d"))
    if not parts or (len(parts) > 1 and not all(unit for _, unit in parts)):
        return np.nan
    years = sum(float(number) * (_YEARS_IN.get(unit, np.nan) if unit else years_in_unit) for number, unit in parts)
    if years == 0 and _YEARS_IN.get(parts[-1][1], years_in_unit) < 1 / 12:
        return _YEARS_IN["h"]  # born today, which a bare 0 would not say
    return 0 if text.startswith("<") and years == 1 else years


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
    return _each(cells, lambda text: codes.get(_code(text), np.nan))


def _age_from_dates(born: pl.Series, collected: pl.Series | None, notes: list[str]) -> Numbers:
    """03/04/2020 is read both ways. Unless the columns show which is meant, an age stands only where both agree."""
    ages = []
    for day_first in (True, False):
        birth = _each(born, lambda text: _day_number(text, day_first))  # noqa: B023
        taken = np.full(len(born), float(date.today().toordinal()))
        if collected is not None:
            days = _each(collected, lambda text: _day_number(text, day_first))  # noqa: B023
            taken = np.where(collected.fill_null("").str.strip_chars() == "", taken, days)
        ages.append(np.where(taken == birth, _YEARS_IN["h"], (taken - birth) / 365.25))
    if collected is None:
        notes.append(f"Ages are counted from '{born.name}' to today, since no column dates the samples.")
    readable = [np.isfinite(age).sum() for age in ages]
    if readable[0] != readable[1]:
        return ages[int(np.argmax(readable))]
    bands = [np.digitize(age, [28 / 365.25, 0.5, 2, 5, 12, 15]) for age in ages]
    if (bands[0] != bands[1]).any():
        notes.append(f"'{born.name}' may be day-first or month-first; age is unknown where it matters. Use YYYY-MM-DD.")
    return np.where(bands[0] == bands[1], ages[0], np.nan)


def _day_number(text: str, day_first: bool) -> float:
    text = text.lower()
    try:
        if re.fullmatch(r"\d{5}(\.\d+)?", text):  # a spreadsheet's day number
            return (date(1899, 12, 30) + timedelta(float(text))).toordinal()
        if match := re.match(r"((?:19|20)\d\d)(\d\d)(\d\d)", text) or re.match(r"(\d{4})\D(\d\d?)\D(\d\d?)", text):
            return date(*map(int, match.groups())).toordinal()
        if match := re.match(r"(\d\d?|[a-z]+)(\W+)(\d\d?|[a-z]+)\W+(\d{4}|\d\d)\b", text):
            first, mark, second, year = match.groups()
            swapped = first.isalpha() or not (day_first or mark == "." or second.isalpha())
            day, month = (second, first) if swapped else (first, second)
            century = 0 if len(year) == 4 else 2000 if int(year) <= date.today().year % 100 else 1900
            month_number = _MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
            return date(century + int(year), month_number, int(day)).toordinal()
    except ValueError:
        pass
    return np.nan
