"""A table of text as blood counts, with an account of how each column was read."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from hemoscope.cbc.analytes import ANALYTES, CORE
from hemoscope.cbc.counts import FLAG_SCHEMA, Counts, Mark
from hemoscope.cbc.reading.checks import report_disagreements, withdraw_impossible
from hemoscope.cbc.reading.dates import Times
from hemoscope.cbc.reading.doubts import report_doubtful_units
from hemoscope.cbc.reading.flag_cells import flag_name, flags_in, is_raised, says_yes
from hemoscope.cbc.reading.headers import STAND_IN, Headers, Meaning
from hemoscope.cbc.reading.patients import read_people
from hemoscope.cbc.reading.specimens import SetAside, holds_kinds, reasons
from hemoscope.cbc.reading.spellings import each, spellings_of
from hemoscope.cbc.reading.table import Table, no_counts
from hemoscope.cbc.reading.units import squash
from hemoscope.cbc.reading.values import Values, read_values
from hemoscope.cbc.remarks import Remarks
from hemoscope.core.arrays import Rows
from hemoscope.core.errors import InputError

# Where several columns could fill a role, these come last.
_VAGUE = re.compile(
    "id|date|time|patient|sample|specimen|lab|order|tube|request|(test|analysis|run|result)(date|time)+"
)
_EVERY_COLUMN_OF = ("age", "specimen", "flag", "flags")


@dataclass(frozen=True)
class ColumnReading:
    header: str
    read_as: str | None  # None: kept in the worklist, and not used
    unit: str | None = None
    unit_is: str | None = None  # "stated", or "assumed" with any reason


@dataclass(frozen=True, eq=False)
class Reading:
    """The patients' samples of one source."""

    counts: Counts
    row_numbers: Rows  # from 1; those of `set_aside` are missing
    ids: pl.Series
    patient_ids: pl.Series
    wards: pl.Series
    times: Times
    born: pl.Series  # dates
    cells: pl.DataFrame  # the source's own columns, as text
    columns: tuple[ColumnReading, ...] = ()
    notes: tuple[str, ...] = ()
    set_aside: tuple[SetAside, ...] = ()


def read_counts(
    table: Table, headers: Headers, remarks: Remarks, *, units: Mapping[str, str], sex_codes: Mapping[str, str]
) -> Reading:
    meanings = dict(table.meanings or _meanings(table, headers))
    if table.cells.is_empty():
        raise InputError("it has headers and no samples")
    details: dict[str, list[str]] = {}
    for name, meaning in sorted(meanings.items(), key=lambda item: bool(_VAGUE.fullmatch(squash(item[0])))):
        if meaning.role not in ANALYTES and (meaning.role not in details or meaning.role in _EVERY_COLUMN_OF):
            details.setdefault(meaning.role, []).append(name)

    # Controls and fluids go first, so that they have no say in any column's unit.
    table, row_numbers, set_aside = _patients_only(table, details)
    notes = list(table.notes)
    people = read_people(table, details, sex_codes, remarks, notes)
    values = read_values(table, meanings, headers, units, remarks, notes)
    _drop_shifted_rows(table, values, remarks)
    marks = values.marks | {"age": np.where(people.age_lost, Mark.UNUSABLE, Mark.NONE).astype(np.int8)}
    counts = Counts(values.numbers, people.patients, marks, _flags(table, details, values))
    report_doubtful_units(values.columns, counts, marks, remarks)
    withdraw_impossible(counts, marks, remarks)
    report_disagreements(counts, remarks)

    read = [ColumnReading(c.header, c.meaning.role, c.unit, c.how) for c in values.columns if c.unit]
    read += [ColumnReading(name, role) for role, names in details.items() for name in names]
    used = {column.header for column in read}
    read += [ColumnReading(name, None) for name in table.cells.columns if name not in used]
    places = {name: place for place, name in enumerate(table.cells.columns)}
    read.sort(key=lambda column: places[column.header])
    notes += _unit_notes(read, values) if len(counts) else []
    names = (_ids(table, details), _names(table, details, "patient_id"), _names(table, details, "ward"))
    return Reading(
        counts, row_numbers, *names, people.times, people.born, table.cells, tuple(read), tuple(notes), set_aside
    )


def _meanings(table: Table, headers: Headers) -> dict[str, Meaning]:
    found = {
        name: meaning.with_unit(table.units.get(name))
        for name in table.cells.columns
        if (meaning := headers.meaning(name))
    }
    spelled = {spelling.casefold() for name in table.cells.columns for spelling in (name, name.split(" (")[0])}
    if missing := [name for name in headers.own if " ".join(name.split()) not in spelled]:
        raise InputError(f"no column is called '{missing[0]}'; it has {', '.join(table.cells.columns[:40])}")
    if not any(meaning.role in CORE for meaning in found.values()):
        raise no_counts(table.cells.columns)
    for name, meaning in found.items():
        if meaning == Meaning("id") and squash(name) in ("specimen", "sample") and holds_kinds(table.cells[name]):
            found[name] = Meaning("specimen")
    chosen = {meaning.role for meaning in found.values() if meaning.chosen}
    plain = {meaning.role for meaning in found.values() if meaning.rank != STAND_IN}
    return {
        name: meaning
        for name, meaning in found.items()
        if meaning.chosen or not (meaning.role in chosen or (meaning.rank == STAND_IN and meaning.role in plain))
    }


def _patients_only(table: Table, details: Mapping[str, list[str]]) -> tuple[Table, Rows, tuple[SetAside, ...]]:
    ids = _ids(table, details)
    personal = ("age", "age_sex", "sex", "born", *(["patient_id"] if "id" in details else []))
    about_patient = [table.cells[name] for role in personal for name in details.get(role, ())]
    why = reasons(ids, [table.cells[name] for name in details.get("specimen", ())], about_patient)
    kept, aside = why.is_null().arg_true(), why.is_not_null().arg_true()
    set_aside = tuple(map(SetAside, aside + 1, ids[aside], why[aside]))
    return table.rows(kept) if set_aside else table, kept.to_numpy().astype(np.intp) + 1, set_aside


def _drop_shifted_rows(table: Table, values: Values, remarks: Remarks) -> None:
    if table.overlong is None or not table.overlong.any():
        return
    shifted = table.overlong.to_numpy()
    if shifted.all():
        raise InputError(
            "every row has more cells than there are headers: name each column, or quote numbers with commas"
        )
    remarks.problem(shifted, "The row has more cells than there are headers, so its values were not used.")
    for key in values.numbers:
        values.numbers[key][shifted], values.marks[key][shifted] = np.nan, Mark.UNUSABLE


def _flags(table: Table, details: Mapping[str, list[str]], values: Values) -> pl.DataFrame:
    raised = [(each(table.cells[name], is_raised) == 1, flag_name(name)) for name in details.get("flag", ())]
    parts = [pl.DataFrame({"index": np.flatnonzero(rows)}).with_columns(flag=pl.lit(name)) for rows, name in raised]
    parts += [_listed_flags(table.cells[name]) for name in details.get("flags", ())]
    parts += [
        pl.DataFrame({"index": np.flatnonzero(rows)}).with_columns(flag=pl.lit(name)) for rows, name in values.flags
    ]
    flags = pl.concat([pl.DataFrame(schema=FLAG_SCHEMA), *(part.cast(FLAG_SCHEMA) for part in parts)])
    return flags.unique(maintain_order=True).sort("index", maintain_order=True)


def _listed_flags(cells: pl.Series) -> pl.DataFrame:
    """A column such as "Flags". Where it only says yes, as "PLT flag" may, its header is the flag."""

    def names(text: str) -> Iterator[str]:
        for name in flags_in(text):
            if name == "1" or (says_yes(name) and name not in ("+", "*", "!")):
                yield cells.name
            elif re.search(r"\w\w", name):
                yield name

    spellings, places = spellings_of(cells)
    lists = pl.Series("flag", [*(list(names(text)) for text in spellings), []], pl.List(pl.String))
    return lists[places].to_frame().with_row_index().explode("flag").drop_nulls()


def _ids(table: Table, details: Mapping[str, list[str]]) -> pl.Series:
    """The sample's id, or else the patient's."""
    return _names(table, details, "id").fill_null(_names(table, details, "patient_id"))


def _names(table: Table, details: Mapping[str, list[str]], role: str) -> pl.Series:
    if role not in details:
        return pl.repeat(None, len(table.cells), dtype=pl.String, eager=True)
    return table.cells[details[role][0]].str.strip_chars().replace("", None)


def _unit_notes(columns: list[ColumnReading], values: Values) -> list[str]:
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
        if key not in values.numbers
    ]
    return notes
