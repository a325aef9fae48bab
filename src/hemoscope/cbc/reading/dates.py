"""Dates and times as labs write them. 03/04/2020 is read both ways, unless the file shows which is meant."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial

import numpy as np
import polars as pl

from hemoscope.cbc.reading.spellings import each, spellings_of
from hemoscope.cbc.remarks import Numbers

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK_AFTER_DAY = r"(?i)(?:^\s*|[T\s,]+)(\d{1,2}[:h]\d\d.*)$"
_CLOCK = re.compile(
    r"(?P<hour>\d\d|\d(?=[:h]))[:h]?(?P<minute>\d\d)(?::?(?P<second>\d\d))? ?(?P<half>[ap])?\.?m?\.? ?"
    r"(?P<zone>z|[+-]\d\d:?\d\d)?"
)
_NO_DATE = r"(?i)^[\W0]*$|^\s*(0001|1899|1900\D?01\D?01|0?1\D0?1\D1900|n/?a|unk|null|none|nan|nat)"  # placeholders
_EPOCH = date(1970, 1, 1).toordinal()


@dataclass(frozen=True, eq=False)
class Days:
    """Day numbers. Each list has one entry for each reading that the file leaves open: day first, or month first."""

    born: list[Numbers]
    collected: list[Numbers]


@dataclass(frozen=True, eq=False)
class Times:
    iso: pl.Series  # null where there is no date, or it can be read in two ways
    days: Numbers  # for telling which sample came first; in the reading that keeps the file's dates closest together
    written: pl.Series  # the date as the file has it, and the time, for showing where `iso` is null


def given(cells: pl.Series) -> pl.Series:
    return pl.select(pl.when(~cells.str.contains(_NO_DATE)).then(cells)).to_series()


def split_clock(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each cell's date and its time of day."""
    spellings, places = spellings_of(cells)
    spaced = spellings.str.replace(r"^\s*(\d{8})\s?(\d\d)(\d\d)", "${1} ${2}:${3}").extend_constant(None, 1)
    clocks = spaced.str.extract(_CLOCK_AFTER_DAY).str.replace(r"(\d)[.,]\d+", "${1}")
    return spaced.str.replace(_CLOCK_AFTER_DAY, "").replace("", None)[places], clocks[places]


def read_days(born: pl.Series, collected: pl.Series) -> Days:
    orders = [[each(cells, partial(_day_number, day_first=first)) for cells in (born, collected)] for first in (1, 0)]
    readable = [sum(np.isfinite(days).sum() for days in order) for order in orders]
    left = [order for order, count in zip(orders, readable, strict=True) if count == max(readable)]
    return Days([order[0] for order in left], [order[1] for order in left])


def read_times(readings: list[Numbers], dates: pl.Series, clocks: pl.Series) -> Times:
    spellings, places = spellings_of(clocks)
    read = [*map(_clock, spellings), ("", 0.0)]
    sure = pl.Series(np.where(readings[0] == readings[-1], readings[0] - _EPOCH, np.nan), nan_to_null=True)
    days, day_places = spellings_of(sure.cast(pl.Int32).cast(pl.String))
    day = days.cast(pl.Int32).cast(pl.Date).cast(pl.String).extend_constant(None, 1)[day_places]
    tightest = min(readings, key=lambda days: np.ptp(days[np.isfinite(days)]) if np.isfinite(days).any() else 0)
    iso = day + pl.Series([text for text, _ in read])[places]
    written = pl.select(
        pl.when(iso.is_null()).then(pl.concat_str(dates, clocks, separator=" ", ignore_nulls=True))
    ).to_series()
    return Times(iso, tightest + np.array([share for _, share in read])[places], written)


def birth_dates(readings: list[Numbers], cells: pl.Series) -> pl.Series:
    """A year or a month alone gives an age, but no day to tell two people apart by."""
    sure = (readings[0] == readings[-1]) & ~cells.str.contains(r"^\d{4}(-?\d\d)?$").fill_null(True).to_numpy()
    return pl.Series(np.where(sure, readings[0] - _EPOCH, np.nan), nan_to_null=True).cast(pl.Int32).cast(pl.Date)


def _clock(text: str) -> tuple[str, float]:
    """As it follows an ISO date, and as a share of the day."""
    if (match := _CLOCK.fullmatch(text[:40].strip().lower())) is None:
        return "", 0.0
    hour, minute, second = int(match["hour"]), int(match["minute"]), int(match["second"] or 0)
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "p")
    if hour > 23 or minute > 59 or second > 59:
        return "", 0.0
    zone = "+00:00" if match["zone"] == "z" else match["zone"] and f"{match['zone'][:3]}:{match['zone'][-2:]}"
    return f"T{hour:02}:{minute:02}:{second:02}{zone or ''}", (hour + minute / 60 + second / 3600) / 24


def _day_number(text: str, day_first: int) -> float:
    text = text.lower()
    try:
        if re.fullmatch(r"\d{5}(\.\d+)?", text):  # a spreadsheet's day number
            return (date(1899, 12, 30) + timedelta(float(text))).toordinal()
        if match := re.match(r"((?:19|20)\d\d)(\d\d)(\d\d)", text) or re.match(r"(\d{4})\D(\d\d?)\D(\d\d?)", text):
            return date(*map(int, match.groups())).toordinal()
        if (match := re.fullmatch(r"(\d{4})(-?\d\d)?", text)) and int(match[1]) < date.today().year - 16:
            return date(int(match[1]), 7, 1).toordinal()  # an adult's year of birth is near enough
        if match := re.search(r"(\d\d?|[a-z]+)(\W+)(\d\d?|[a-z]+)\W+(\d{4}|\d\d)\b", text):
            first, mark, second, year = match.groups()
            swapped = first.isalpha() or not (day_first or mark == "." or second.isalpha())
            day, month = (second, first) if swapped else (first, second)
            century = 0 if len(year) == 4 else 2000 if int(year) <= date.today().year % 100 else 1900
            month_number = _MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
            return date(century + int(year), month_number, int(day)).toordinal()
    except ValueError:
        pass
    return np.nan
