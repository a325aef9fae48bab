"""Ages in years. One that is given and cannot be read is a problem, and is never taken as years."""

# ruff: noqa: RUF001  # Russian units

import re
from datetime import date

import numpy as np
import polars as pl

from hemoscope.cbc.counts import NEWBORN_YEARS
from hemoscope.cbc.reading.spellings import each
from hemoscope.cbc.reading.units import squash
from hemoscope.cbc.remarks import Numbers
from hemoscope.core.arrays import Mask

_DAY, _HOUR = 1 / 365.25, 1 / 8766
_UNITS = {
    "y|yo|yrs?(old)?|years?(old)?|a|ans?|anos?|anni|j|jahre?|yas|г|года?|лет|周?[岁歲歳]|才|年": 1,
    "m|mos?|mons?|mths?|months?(old)?|mois|mes(es|i)?|monate?|ay|мес[а-я]*|[个個ヶか]?月龄?": 1 / 12,
    "w|wks?|weeks?(old)?|sem|semaines?|semanas?|wochen?|hafta|нед[а-я]*|[周週]": 7 * _DAY,
    "d|dys?|days?(old)?|jours?|dias?|tage?|giorni|gun|дн[а-я]*|день|天|日龄?": _DAY,
    "h|hrs?|hours?(old)?|heures?|horas?|std|stunden?|ч|час[а-я]*|小?[时時]間?": _HOUR,
    "mins?|minutes?|分钟": _HOUR / 60,
}
_UNIT_ENDING = re.compile(r"(?:age|in)(mo|mths?|months?|mois|m|d|days?|jours|wks?|weeks?|h|hrs?|hours?)$|^([月日])龄$")
_NO_AGE = re.compile(r"[\W_]*|n/?a|nan|nd|null|none|unk(nown)?|missing|not \w+|adult")
_BANDS = (NEWBORN_YEARS, 0.5, 2, 5, 12, 15)  # where a limit changes
UNREAD = -np.inf


def stated_ages(cells: pl.Series, unit: str | None) -> Numbers:
    """`UNREAD` where a cell or its unit is not understood. The header may name the unit."""
    aside = re.search(r"[(\[](?:in )?(\w+)\.?[)\]]", cells.name)
    ending = _UNIT_ENDING.search(squash(cells.name))
    stated = unit or (aside and aside[1]) or (ending and (ending[1] or ending[2]))
    years_in_unit = _years_in(stated) if stated and squash(stated).isalpha() else 1
    return each(cells, lambda text: _age_years(text, years_in_unit))


def ages_from_dates(born: list[Numbers], collected: list[Numbers], undated: Mask) -> Numbers:
    """Where dates can be read in two ways, an age stands only if both fall under the same limits."""
    ages = []
    for birth, taken in zip(born, collected, strict=True):
        taken = np.where(undated, date.today().toordinal(), taken)
        ages.append(np.where(taken == birth, _HOUR, (taken - birth) / 365.25))
    first, last = np.where(ages[0] >= 0, ages[0], ages[-1]), np.where(ages[-1] >= 0, ages[-1], ages[0])
    return np.where(np.digitize(first, _BANDS) == np.digitize(last, _BANDS), first, np.nan)


def _years_in(unit: str) -> float:
    plain = squash(unit)
    return next((years for pattern, years in _UNITS.items() if re.fullmatch(pattern, plain)), np.nan)


def _age_years(text: str, years_in_unit: float) -> float:
    """ "45", "44,4", "6 months", "3y 2m", "6/12" (months, in British notes) or ">89"."""
    text = text.lower().replace(",", ".").replace("(s)", "s")
    if _NO_AGE.fullmatch(text):
        return np.nan
    if re.fullmatch("nb|new ?born|neonate", text):
        return _DAY
    if share := re.fullmatch(r"(\d+) ?/ ?(12|52|365|7)", text):
        return int(share[1]) * {"12": 1 / 12, "52": 7 * _DAY}.get(share[2], _DAY)
    parts = re.findall(r"(-?\d+(?:\.\d+)?)([^\d]*)", text)
    units = [_years_in(unit) if squash(unit) else years_in_unit if len(parts) == 1 else np.nan for _, unit in parts]
    years = sum(float(number) * unit for (number, _), unit in zip(parts, units, strict=True))
    if not re.match(r"[<>≤≥=~'\s]*-?\d", text) or np.isnan(years):
        return UNREAD
    if years == 0 and units[-1] < 1 / 12:
        return _HOUR  # born today, which a bare 0 would not say
    return 0 if text.startswith("<") and years == 1 else years
