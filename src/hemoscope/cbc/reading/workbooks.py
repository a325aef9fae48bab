"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

import polars as pl

from hemoscope.cbc.analytes import CORE
from hemoscope.cbc.reading.headers import Headers
from hemoscope.cbc.reading.layout import find_table
from hemoscope.cbc.reading.table import MAX_COLUMNS, Table, analytes_in, no_counts, stacked
from hemoscope.core.errors import InputError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

MAX_BYTES = 1 << 30
_MAX_SHEET_CELLS = 50_000_000
_BATCH = 20_000


def read_workbook(content: bytes, headers: Headers, sheet: str | None) -> Table:
    """Every sheet that lists samples as the fullest one does, in any order of columns."""
    grids = sheet_grids(content, sheet)
    tables = {name: table for name, grid in grids.items() if (table := find_table(grid, headers)) and len(table.cells)}
    if not tables:
        rows = [row for grid in grids.values() for row in grid.head(20).rows()]
        raise no_counts(max(rows, key=lambda row: sum(map(bool, row)), default=[]))

    def shape(table: Table) -> tuple[bool, set[str | None]]:
        return table.upright, {headers.role(name) for name in table.cells.columns} & {*CORE, "id"}

    fullest = max(tables.values(), key=lambda t: (t.upright, analytes_in(t.cells.columns, headers), len(shape(t)[1])))
    alike = {name: table for name, table in tables.items() if shape(table) == shape(fullest)}
    notes = [f"Read the sheet(s) {', '.join(alike)}."] if len(grids) > 1 else []
    if others := [name for name in tables if name not in alike]:
        notes.append(f"NOT READ: the sheet(s) {', '.join(others)}, with other columns. Screen each with --sheet.")
    whole = stacked(list(alike.values()), headers)
    return replace(whole, notes=(*whole.notes, *notes), overlong=None)


def sheet_grids(content: bytes, sheet: str | None = None) -> dict[str, pl.DataFrame]:
    """The cells of that sheet, or of each visible one, as text."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        if content.startswith(b"PK"):
            _check_size(zipfile.ZipFile(io.BytesIO(content)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"no sheet is called '{sheet}'; it has {', '.join(book.sheet_names)}")
        wanted = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        names = [sheet] if sheet else [one.name for one in book.sheets_metadata if (one.typ, one.visible) == wanted]
        is_excel = b"opendocument" not in content[:100]  # calamine knows merged cells only there
        sheets = (book.get_sheet_by_name(name, load_merged_cells=is_excel) for name in names)
        return {one.name: _grid(one) for one in sheets if one.height}
    except InputError:
        raise
    except Exception as error:  # zipfile, zlib and calamine each have errors of their own
        raise InputError("not a workbook that can be opened: it is damaged, or has a password") from error


def _grid(sheet: "CalamineSheet") -> pl.DataFrame:
    if sheet.width > MAX_COLUMNS:
        raise InputError(f"more than {MAX_COLUMNS} columns")
    rows, parts = sheet.iter_rows(preserve_errors=True, empty_as_none=True), []
    while batch := list(islice(rows, _BATCH)):
        columns = (
            pl.Series(f"c{at}", [*map(_text, cells)], pl.String) for at, cells in enumerate(zip(*batch, strict=True))
        )
        parts.append(pl.DataFrame(list(columns)))
    grid = pl.concat(parts)

    # A patient's id merged down over two rows is both rows'. Headers are left to `header_around`.
    last_row, last_column = sheet.end or (0, 0)
    top, left = last_row + 1 - grid.height, last_column + 1 - grid.width
    filled: dict[int, list[str | None]] = {}
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        first, last, column = first - top, min(last - top, grid.height - 1), column - left
        if 0 <= first < last and 0 <= column < grid.width:
            cells = filled[column] = filled.get(column) or grid.to_series(column).to_list()
            if not Headers().role(cells[first]):
                cells[first : last + 1] = [cells[first]] * (last + 1 - first)
    return grid.with_columns(pl.Series(f"c{column}", cells, pl.String) for column, cells in filled.items())


def _text(cell: object) -> str | None:
    if isinstance(cell, float):
        return f"{cell:.15g}" if abs(cell) < 1e15 else f"{cell:.0f}"
    return None if cell is None else str(getattr(cell, "value", cell))  # an error, such as #DIV/0!, has a value


def _check_size(book: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in book.infolist()) > MAX_BYTES:
        raise InputError("the workbook unpacks to more than 1 GB; save it as CSV")
    for name in book.namelist():
        if name.startswith("xl/worksheets/"):
            corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', book.open(name).read(2000))
            if corner and _column_number(corner[1]) * int(corner[2]) > _MAX_SHEET_CELLS:
                raise InputError(f"a sheet reaches to cell {corner[1].decode()}{int(corner[2])}; save it as CSV")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
