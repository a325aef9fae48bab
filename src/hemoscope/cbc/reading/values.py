"""The analytes' columns as numbers in one unit each, with a mark on whatever is in doubt."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from hemoscope.cbc.analytes import ANALYTES, CAN_BE_CRITICAL, CORE
from hemoscope.cbc.counts import Mark, Marks
from hemoscope.cbc.reading.headers import Headers, Meaning
from hemoscope.cbc.reading.long_tables import UNIT_HEADER
from hemoscope.cbc.reading.numbers import Parsed, State, parse_numbers
from hemoscope.cbc.reading.settling import Column, settle_units
from hemoscope.cbc.reading.table import Table
from hemoscope.cbc.reading.units import squash, unit_factor
from hemoscope.cbc.remarks import Numbers, Remarks
from hemoscope.core.arrays import Mask
from hemoscope.core.errors import InputError

_STATES = {
    State.BELOW: (Mark.BELOW, "is given only as '{}'; that limit stands in for it"),
    State.ABOVE: (Mark.ABOVE, "is given only as '{}'; that limit stands in for it"),
    State.DOUBTED: (Mark.UNRELIABLE, "'{}' is marked as unreliable by the analyzer"),
    State.MASKED: (Mark.UNUSABLE, "is masked by the analyzer ('{}')"),
    State.OVER_RANGE: (Mark.OVER_RANGE, "is above the analyzer's range ('{}')"),
    State.UNREADABLE: (Mark.UNUSABLE, "'{}' is not a number"),
    State.REJECTED: (Mark.UNUSABLE, "'{}' was not accepted by the analyzer, and was not used"),
    State.WITHDRAWN: (Mark.UNUSABLE, "was withdrawn by the sender"),
}
_AS_FLAGS = {State.DOUBTED: "unreliable", State.REJECTED: "rejected"}
_TYPICAL = {"hb": 135, "wbc": 7, "plt": 250}
_MARK_COLUMN = r"(?i)^(.+?)[ _/(]*(m|marks?|flags?|status)\)?$"
_UNRELIABLE_MARK = r"(?i)^\s*([-+hl]? ?[*?@rw] ?[-+hl]?|suspect|unreliable)\s*$"


@dataclass(eq=False)
class Values:
    columns: list[Column]
    numbers: dict[str, Numbers] = field(default_factory=dict)
    marks: dict[str, Marks] = field(default_factory=dict)
    flags: list[tuple[Mask, str]] = field(default_factory=list)  # rows, and the flag that a mark gives them


def read_values(
    table: Table,
    meanings: Mapping[str, Meaning],
    headers: Headers,
    units: Mapping[str, str],
    remarks: Remarks,
    notes: list[str],
) -> Values:
    cells = {name: _with_unit_column(table, name) for name, meaning in meanings.items() if meaning.role in ANALYTES}
    parsed = {name: parse_numbers(column) for name, column in cells.items()}
    for name, rows in _marked_beside(table, meanings, headers):
        parsed[name].states[rows & (parsed[name].states == State.PLAIN) & ~np.isnan(parsed[name].numbers)] = (
            State.DOUBTED
        )
    own_units = _own_units(units, meanings, headers, strict=table.meanings is None)
    columns = [part for name in parsed for part in _by_unit(name, meanings[name], parsed[name], own_units.get(name))]
    settle_units(columns)
    values = Values(columns)
    for key in ANALYTES:
        of_key = sorted((column for column in columns if column.meaning.role == key), key=lambda c: c.meaning.rank)
        if of_key:
            _merge(key, of_key, values, remarks, notes)
    for name, key in {column.header: column.meaning.role for column in columns}.items():
        _report_states(table.cells[name], parsed[name], key, values, remarks)
    return values


def _with_unit_column(table: Table, name: str) -> pl.Series:
    """A column's cells, each with its unit where the next column holds units."""
    names, cells = table.cells.columns, table.cells[name]
    for after in names[names.index(name) + 1 :][:1]:
        plain = squash(after.split(" [")[0])
        if any(UNIT_HEADER.fullmatch(plain.removeprefix(squash(stem))) for stem in (name, name.rpartition(" ")[0])):
            unit = table.cells[after].fill_null("")
            return (cells + " " + unit).zip_with(cells.str.contains(r"\d"), cells)
    return cells


def _marked_beside(table: Table, meanings: Mapping[str, Meaning], headers: Headers) -> list[tuple[str, Mask]]:
    """Values that a column of marks, such as Sysmex's "WBC/M" or "PLT flag", calls unreliable."""
    names = pl.Series(table.cells.columns)
    marked = []
    for name, stem in zip(names, names.str.extract(_MARK_COLUMN), strict=True):
        if stem and not headers.analyte(name) and (key := headers.analyte(stem)):
            rows = table.cells[name].str.contains(_UNRELIABLE_MARK).fill_null(False).to_numpy()
            marked += [(header, rows) for header, meaning in meanings.items() if meaning.role == key]
    return marked


def _own_units(
    units: Mapping[str, str], meanings: Mapping[str, Meaning], headers: Headers, *, strict: bool
) -> dict[str, str]:
    """The user's units by header; each may be given for a header or for an analyte. A message may lack that one."""
    own: dict[str, str] = {}
    for target, unit in units.items():
        role = (
            meanings[target].role if target in meanings else target if target in ANALYTES else headers.analyte(target)
        )
        names = [target] if target in meanings else [name for name in meanings if meanings[name].role == role]
        if role not in ANALYTES or (strict and not names):
            raise InputError(f"a unit is given for '{target}', but no column is read as that")
        if names and not unit_factor(meanings[names[0]].with_unit(unit).role, unit):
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


def _merge(key: str, columns: list[Column], values: Values, remarks: Remarks, notes: list[str]) -> None:
    """One analyte from all of its columns, the best first."""
    label, size = ANALYTES[key].label, len(columns[0].numbers)
    merged, marks = np.full(size, np.nan), np.zeros(size, np.int8)
    ranks, first = np.full(size, -1, np.int8), columns[0].header
    for column in (column for column in columns if column.unit):
        numbers = column.converted()
        if key == "mchc" and (slipped := (numbers >= 15) & (numbers <= 50)).any():  # these ranges cannot overlap
            numbers[slipped] = np.round(numbers[slipped] * 10, 6)
            notes.append(f"{slipped.sum()} value(s) of '{column.header}' can only be g/dL, and were read so.")
        differ = (abs(merged - numbers) > 0.05 * abs(numbers) + 0.05) & (ranks == column.meaning.rank)
        fresh = np.isnan(merged) & ~np.isnan(numbers)
        if differ.any() and key in CORE:
            text = f"Two columns both hold {label}: {{}} and {{}} {ANALYTES[key].printed_unit}. The graver was used."
            remarks.problem(differ, text, merged, numbers)
            notes.append(f"'{first}' and '{column.header}' differ: choose with --column '{first}={key}'.")
            with np.errstate(all="ignore"):
                fresh |= differ & (abs(np.log(numbers / _TYPICAL[key])) > abs(np.log(merged / _TYPICAL[key])))
            marks[differ] = Mark.DOUBTFUL
        elif differ.any():
            notes.append(
                f"The columns '{first}' and '{column.header}' both hold {label}, and differ; the first was used."
            )
        merged[fresh], ranks[fresh] = numbers[fresh], column.meaning.rank
    for column in (column for column in columns if not column.unit):
        notes.append(
            f"Not used, because no common unit of {label} fits the column '{column.header}': state it with "
            f"--unit '{key}=UNIT', or leave it out with --column '{column.header}=ignore'."
        )
        if key in CAN_BE_CRITICAL:
            lost = np.isnan(merged) & ~np.isnan(column.numbers)
            remarks.problem(lost, f"{label} {{}} fits no common unit, so it was not used.", column.numbers)
            marks[lost] = Mark.UNUSABLE
    values.numbers[key], values.marks[key] = merged, marks


def _report_states(cells: pl.Series, parsed: Parsed, key: str, values: Values, remarks: Remarks) -> None:
    if not parsed.states.any():
        return
    label, marks, missing = ANALYTES[key].label, values.marks[key], np.isnan(values.numbers[key])
    for state, (mark, text) in _STATES.items():
        rows = parsed.states == state
        remarks.problem(rows, f"{label} {text}.", cells)
        marks[rows & (missing == (mark >= Mark.UNUSABLE))] = mark  # another column may have given the value
        if state in _AS_FLAGS and rows.any():
            values.flags.append((rows, f"{label.removesuffix(' %')} {_AS_FLAGS[state]}"))
