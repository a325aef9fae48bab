"""A table of text as blood counts, with an account of how each column was read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from hemoscope.cbc.analytes import ANALYTES, CORE
from hemoscope.cbc.counts import Counts
from hemoscope.cbc.reading.checks import report_disagreements, withdraw_impossible
from hemoscope.cbc.reading.grids import no_counts
from hemoscope.cbc.reading.headers import Headers, Meaning
from hemoscope.cbc.reading.layout import UNIT_HEADER, Table
from hemoscope.cbc.reading.numbers import Parsed, State, parse_numbers
from hemoscope.cbc.reading.patients import read_patients
from hemoscope.cbc.reading.settling import Column, settle_units
from hemoscope.cbc.reading.units import squash, unit_factor
from hemoscope.cbc.remarks import Numbers, Remarks
from hemoscope.core.advice import MAKE_FILM, Advice, Step
from hemoscope.core.arrays import Mask
from hemoscope.core.errors import InputError

_VAGUE_HEADERS = ("id", "date", "patient", "sample", "specimen", "lab", "order", "tube", "request")
_STATE_TEXTS = {
    State.BELOW: "is given only as '{}'; that limit stands in for it",
    State.ABOVE: "is given only as '{}'; that limit stands in for it",
    State.DOUBTED: "'{}' is marked as unreliable by the analyzer",
    State.MASKED: "is masked by the analyzer ('{}')",
    State.OVER_RANGE: "is above the analyzer's range ('{}')",
    State.UNREADABLE: "'{}' is not a number",
}


@dataclass(frozen=True)
class ColumnReading:
    header: str
    read_as: str | None  # None: kept in the worklist, and not used
    unit: str | None = None
    unit_is: str | None = None  # "stated", or "assumed" with any reason


@dataclass(frozen=True, eq=False)
class Reading:
    cells: pl.DataFrame  # the source's own columns, as text
    counts: Counts
    ids: pl.Series
    patient_ids: pl.Series
    columns: tuple[ColumnReading, ...]
    notes: tuple[str, ...]


def read_counts(
    table: Table, headers: Headers, remarks: Remarks, *, units: Mapping[str, str], sex_codes: Mapping[str, str]
) -> Reading:
    meanings = _meanings(table, headers)
    if not any(meaning.role in CORE for meaning in meanings.values()):
        raise no_counts(table.cells.columns)
    if table.cells.is_empty():
        raise InputError("it has headers and no samples")
    notes = list(table.notes)
    parsed = {name: parse_numbers(_with_unit_column(table, name)) for name, m in meanings.items() if m.role in ANALYTES}
    own_units = _own_units(units, meanings, headers)
    columns = [part for name in parsed for part in _by_unit(name, meanings[name], parsed[name], own_units.get(name))]
    settle_units(columns)
    values, unusable = _merge(columns, notes)
    for name, role in {column.header: column.meaning.role for column in columns if column.unit}.items():
        unusable[role] |= _report_states(table.cells[name], parsed[name], role, remarks) & np.isnan(values[role])
    if table.overlong is not None and table.overlong.any():
        shifted = table.overlong.to_numpy()
        if shifted.all():
            raise InputError(
                "every row has more cells than there are headers: name each column, or quote numbers with commas"
            )
        remarks.problem(shifted, "The row has more cells than there are headers, so its values were not used.")
        for key in values:
            values[key][shifted], unusable[key][shifted] = np.nan, True

    details: dict[str, str] = {}
    for name, meaning in sorted(meanings.items(), key=lambda item: squash(item[0]) in _VAGUE_HEADERS):
        if meaning.role not in ANALYTES:
            details.setdefault(meaning.role, name)
    counts = Counts(values, read_patients(table, details, sex_codes, remarks, notes), unusable)
    withdraw_impossible(counts, unusable, remarks)
    report_disagreements(counts, remarks)

    read = [ColumnReading(c.header, c.meaning.role, c.unit, c.how) for c in columns if c.unit]
    read += [ColumnReading(name, role) for role, name in details.items()]
    used = {column.header for column in read}
    read += [ColumnReading(name, None) for name in table.cells.columns if name not in used]
    places = {name: place for place, name in enumerate(table.cells.columns)}
    read.sort(key=lambda column: places[column.header])
    ids, patient_ids = (_names(table, details.get(role)) for role in ("id", "patient_id"))
    ids = ids if "id" in details else patient_ids
    return Reading(table.cells, counts, ids, patient_ids, tuple(read), (*notes, *_unit_notes(read, values)))


def _meanings(table: Table, headers: Headers) -> dict[str, Meaning]:
    found = {
        name: meaning.with_unit(table.units.get(name))
        for name in table.cells.columns
        if (meaning := headers.meaning(name))
    }
    spelled = {spelling.casefold() for name in table.cells.columns for spelling in (name, name.split(" (")[0])}
    if missing := [name for name in headers.own if " ".join(name.split()) not in spelled]:
        raise InputError(f"no column is called '{missing[0]}'; it has {', '.join(table.cells.columns[:40])}")
    chosen = {meaning.role for meaning in found.values() if meaning.chosen}
    return {name: meaning for name, meaning in found.items() if meaning.chosen or meaning.role not in chosen}


def _with_unit_column(table: Table, name: str) -> pl.Series:
    """A column's cells, each with its unit where the next column holds units."""
    names, cells = table.cells.columns, table.cells[name]
    for after in names[names.index(name) + 1 :][:1]:
        if UNIT_HEADER.fullmatch(squash(after.split(" [")[0]).removeprefix(squash(name))):
            unit = table.cells[after].fill_null("")
            return (cells + " " + unit).zip_with(cells.str.contains(r"\d"), cells)
    return cells


def _own_units(units: Mapping[str, str], meanings: Mapping[str, Meaning], headers: Headers) -> dict[str, str]:
    """The user's units by header; each may be given for a header or for an analyte."""
    own: dict[str, str] = {}
    for target, unit in units.items():
        role = target if target in ANALYTES else headers.analyte(target)
        names = [target] if target in meanings else [name for name in meanings if meanings[name].role == role]
        if not names or role is None:
            raise InputError(f"a unit is given for '{target}', but no column is read as that")
        if not unit_factor(meanings[names[0]].with_unit(unit).role, unit):
            raise InputError(f"'{unit}' is not a unit of {ANALYTES[role].label}; an example is {ANALYTES[role].unit}")
        own |= dict.fromkeys(names, unit)
    return own


def _by_unit(name: str, meaning: Meaning, parsed: Parsed, own_unit: str | None) -> list[Column]:
    """One column for each unit that the cells carry, and one for the cells that carry none."""
    columns, rest = [], parsed.numbers
    for unit, rows in parsed.units.items():
        numbers = np.where(rows, parsed.numbers, np.nan)
        columns.append(Column(name, meaning.with_unit(unit), numbers, parsed.maybe_thousands & rows))
        rest = np.where(rows, np.nan, rest)
    if not columns or not np.isnan(rest).all():
        columns.append(Column(name, meaning, rest, parsed.maybe_thousands))
    if own_unit:
        return [replace(c, meaning=c.meaning.with_unit(own_unit), fixed_unit=True) for c in columns]
    return columns


def _merge(columns: list[Column], notes: list[str]) -> tuple[dict[str, Numbers], dict[str, Mask]]:
    values: dict[str, Numbers] = {}
    sources: dict[str, str] = {}
    for column in columns:
        key = column.meaning.role
        if column.unit is None:
            advice = (
                f"no common unit of {ANALYTES[key].label} fits the column '{column.header}': state it with "
                f"--unit '{key}=UNIT', or leave it out with --column '{column.header}=ignore'"
            )
            if key in CORE:
                raise InputError(advice)
            notes.append(f"Not used, because {advice}.")
            continue
        numbers = column.converted()
        if key == "mchc" and (slipped := (numbers >= 15) & (numbers <= 50)).any():  # these ranges cannot overlap
            numbers[slipped] = np.round(numbers[slipped] * 10, 6)
            notes.append(f"{slipped.sum()} value(s) of '{column.header}' can only be g/dL, and were read so.")
        if key in values:
            if (abs(values[key] - numbers) > 0.05 * abs(numbers) + 0.05).any():
                advice = f"'{sources[key]}' and '{column.header}' both hold {ANALYTES[key].label}, and they differ"
                if key in CORE:
                    raise InputError(f"{advice}: choose with --column '{sources[key]}={key}'")
                notes.append(f"The columns {advice}; the first was used.")
            numbers = np.where(np.isnan(values[key]), numbers, values[key])
        values[key] = numbers
        sources.setdefault(key, column.header)
    values = {key: values[key] for key in ANALYTES if key in values}
    return values, {key: np.zeros(len(numbers), bool) for key, numbers in values.items()}


def _report_states(cells: pl.Series, parsed: Parsed, key: str, remarks: Remarks) -> Mask:
    """Gives the rows that held something other than a number."""
    if not parsed.states.any():
        return parsed.states > 0
    label = ANALYTES[key].label
    for state, text in _STATE_TEXTS.items():
        remarks.problem(parsed.states == state, f"{label} {text}.", cells)
    if key in CORE:
        over = (parsed.states == State.OVER_RANGE) | (parsed.states == State.ABOVE)
        headline = f"{label} is above the analyzer's range"
        advice = Advice((Step("phone", "treat it as critical, dilute and rerun"), MAKE_FILM))
        remarks.finding(over, f"{key}_over_range", "urgent", headline, advice=advice, about=(key,))
        doubted, headline = parsed.states == State.DOUBTED, f"The analyzer doubts its {label} result"
        remarks.finding(doubted, f"{key}_doubted", "review", headline, advice=Advice((MAKE_FILM,)), about=(key,))
    return parsed.states >= State.MASKED


def _names(table: Table, header: str | None) -> pl.Series:
    if header is None:
        return pl.repeat(None, len(table.cells), dtype=pl.String, eager=True)
    return table.cells[header].str.strip_chars().replace("", None)


def _unit_notes(columns: list[ColumnReading], values: Mapping[str, Numbers]) -> list[str]:
    notes = [
        f"'{column.header}' is read in {column.unit}: {column.unit_is}."
        for column in columns
        if column.unit_is not in (None, "stated", "assumed")
    ]
    if assumed := [f"{column.header} in {column.unit}" for column in columns if column.unit_is == "assumed"]:
        notes.append(f"No unit is given, so these were assumed: {', '.join(assumed)}. Change one with --unit.")
    notes += [
        f"No column is read as {ANALYTES[key].label}. If there is one, name it with --column 'HEADER={key}'."
        for key in CORE
        if key not in values
    ]
    return notes
