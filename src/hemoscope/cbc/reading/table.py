"""What every format is read into: one sample a row, as text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from hemoscope.cbc.reading.headers import Headers, Meaning
from hemoscope.core.errors import InputError

MAX_COLUMNS = 2000
Row = Sequence[str | None]

_ONE_OF_A_KIND = ("id", "patient_id", "born", "collected", "time", "ward")


@dataclass(frozen=True, eq=False)
class Table:
    cells: pl.DataFrame  # under the source's own headers
    units: dict[str, str] = field(default_factory=dict)  # header -> the unit given apart from it
    notes: tuple[str, ...] = ()
    overlong: pl.Series | None = None  # rows with more cells than headers, whose values may have shifted
    upright: bool = True  # found as one sample a row
    meanings: Mapping[str, Meaning] | None = None  # by header, where records have already said what each column holds

    def rows(self, chosen: pl.Series) -> "Table":
        """Those at these places."""
        return replace(
            self, cells=self.cells[chosen], overlong=None if self.overlong is None else self.overlong[chosen]
        )


def analytes_in(cells: Row, headers: Headers) -> int:
    return len({headers.analyte(cell) for cell in cells} - {None})


def unique_names(row: Row) -> list[str]:
    names: dict[str, None] = {}
    for place, cell in enumerate(row, 1):
        name = " ".join((cell or "").split()) or f"Column {place}"
        while name in names or (name.startswith("^") and name.endswith("$")) or name == "*":  # polars' patterns
            name += f" [{place}]"
        names[name] = None
    return list(names)


def stacked(tables: Sequence[Table], headers: Headers) -> Table:
    """One under the other, each value under its own table's header and unit."""
    if len(tables) == 1:
        return tables[0]
    parts, first_of_role = [], dict[str | None, str]()
    units: dict[str, str | None] = {}
    meanings: dict[str, Meaning] = {}
    for table in tables:
        names: list[str] = []
        for header in table.cells.columns:
            name, role, unit = header, headers.role(header), table.units.get(header)
            if role in _ONE_OF_A_KIND and first_of_role.setdefault(role, name) not in (*table.cells.columns, *names):
                name = first_of_role[role]
            elif role and units.setdefault(name, unit) != unit:
                name = f"{header} ({unit or 'no unit'})"
                units[name] = unit
            if meaning := (table.meanings.get(header) if table.meanings else headers.meaning(header)):
                meanings[name] = meaning
            names.append(name)
        parts.append(table.cells.rename(dict(zip(table.cells.columns, unique_names(names), strict=True))))
    if len({name for part in parts for name in part.columns}) > MAX_COLUMNS:
        raise InputError(f"more than {MAX_COLUMNS} columns")
    overlong = [pl.repeat(False, len(t.cells), eager=True) if t.overlong is None else t.overlong for t in tables]
    return Table(
        pl.concat(parts, how="diagonal"),
        {name: unit for name, unit in units.items() if unit},
        tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        pl.concat([rows.alias("") for rows in overlong]),
        meanings=meanings if any(table.meanings for table in tables) else None,
    )


def no_counts(header: Row) -> InputError:
    seen = ", ".join(repr(cell[:30]) for cell in list(filter(None, header))[:40]) or "none"
    return InputError(
        f"found no hemoglobin, white-cell or platelet column among its headers ({seen}); "
        "name them with --column 'HEADER=hb', --column 'HEADER=wbc' and --column 'HEADER=plt'"
    )
