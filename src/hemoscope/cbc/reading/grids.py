"""Delimited text and workbooks as tables."""

import csv
import io
import re
import zipfile
from dataclasses import replace
from itertools import islice

import polars as pl

from hemoscope.cbc.reading.headers import Headers
from hemoscope.cbc.reading.layout import HEAD_ROWS, MAX_COLUMNS, Row, Table, analytes_in, find_table, is_long_header
from hemoscope.core.errors import InputError

MAX_BYTES = 1 << 30
_MAX_SHEET_CELLS = 50_000_000
_HEAD_CHARACTERS = 120_000  # under the csv module's limit for one cell


def read_delimited(text: str, headers: Headers) -> Table:
    if "\n" not in text[:_HEAD_CHARACTERS]:
        text = text.replace("\r", "\n")
    head = text[:_HEAD_CHARACTERS]
    heads = {mark: list(islice(csv.reader(io.StringIO(head, None), delimiter=mark), HEAD_ROWS)) for mark in "\t;,|"}
    separator = max(heads, key=lambda mark: _promise(heads[mark], headers))
    if max(map(len, heads[separator]), default=0) < 2 and analytes_in(head.split()[:200], headers) > 1:
        separator, text = "\t", re.sub(r"(?m)^ +", "", text)  # columns lined up with spaces
        text = re.sub(" {2,}" if "  " in head else " ", "\t", text)
        heads["\t"] = [line.split("\t") for line in text[:_HEAD_CHARACTERS].splitlines()[:HEAD_ROWS]]
    width = max(map(len, heads[separator]), default=0) + 1  # the spare column shows rows that run over
    if width > MAX_COLUMNS:
        raise InputError(f"more than {MAX_COLUMNS} columns")
    if width * text.count("\n") > max(2 * len(text), _MAX_SHEET_CELLS // 5):
        raise InputError(f"one line has {width - 1} cells and most have far fewer")
    if table := find_table(_grid(text, separator, width), headers):
        # A header that ends in an empty cell has announced the columns that it does not name.
        padded = any(row and not row[-1].strip() and analytes_in(row, headers) for row in heads[separator])
        return replace(table, overlong=None) if padded else table
    raise no_counts(max(heads[separator][:20], key=lambda row: sum(map(bool, row)), default=[]))


def _promise(rows: list[list[str]], headers: Headers) -> tuple[int, int]:
    """How much of a blood count shows when the lines are split this way."""
    across = max((analytes_in(row[:MAX_COLUMNS], headers) + 3 * is_long_header(row) for row in rows), default=0)
    down = analytes_in([row[0] for row in rows if len(row) > 1], headers)
    return max(across, down), sum(len(row) > 1 for row in rows)


def _grid(text: str, separator: str, width: int) -> pl.DataFrame:
    schema = {f"c{place}": pl.String for place in range(width)}
    # polars is many times faster, but takes only regular quoting; the csv module also takes a stray quote.
    if '"' in text and re.search(rf'"(?<=[^{separator}\n"]")[^{separator}\r\n"]', text):
        rows = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True)
        regular = io.StringIO()
        csv.writer(regular, delimiter=separator).writerows(rows)
        text = regular.getvalue()
    content = (separator.join(schema) + "\n" + text).encode()
    try:
        return pl.read_csv(content, separator=separator, schema=schema, truncate_ragged_lines=True)
    except pl.exceptions.PolarsError as error:
        raise InputError("a quotation mark opens a cell and never closes it") from error


def read_workbook(content: bytes, headers: Headers, sheet: str | None) -> Table:
    """Every sheet that is laid out like the first one with blood counts."""
    grids = _sheets(content, sheet)
    tables = {name: table for name, grid in grids.items() if (table := find_table(grid, headers)) and len(table.cells)}
    if not tables:
        rows = [row for grid in grids.values() for row in grid.head(20).rows()]
        raise no_counts(max(rows, key=lambda row: sum(map(bool, row)), default=[]))
    first = max(tables.values(), key=lambda table: (table.upright, analytes_in(table.cells.columns, headers)))
    alike = {name: t for name, t in tables.items() if (t.cells.columns, t.units) == (first.cells.columns, first.units)}
    notes = [note for table in alike.values() for note in table.notes]
    if len(grids) > 1:
        notes.append(f"Read the sheet(s) {', '.join(alike)}.")
    if others := [name for name in tables if name not in alike]:
        notes.append(f"NOT READ: the sheet(s) {', '.join(others)}, with other columns. Screen each with --sheet.")
    return replace(first, cells=pl.concat([t.cells for t in alike.values()]), notes=tuple(notes), overlong=None)


def _sheets(content: bytes, sheet: str | None) -> dict[str, pl.DataFrame]:
    import fastexcel

    try:
        if content.startswith(b"PK"):
            _check_size(zipfile.ZipFile(io.BytesIO(content)))
        book = fastexcel.read_excel(content)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"no sheet is called '{sheet}'; it has {', '.join(book.sheet_names)}")
        names = book.sheet_names if sheet is None else [sheet]
        sheets = [book.load_sheet(name, header_row=None, dtypes="string") for name in names]
        return {one.name: one.to_polars() for one in sheets if one.width and (sheet or one.visible == "visible")}
    except InputError:
        raise
    except Exception as error:  # zipfile, zlib and fastexcel each have errors of their own
        raise InputError("not a workbook that can be opened: it is damaged, or has a password") from error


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


def no_counts(header: Row) -> InputError:
    seen = ", ".join(repr(cell[:30]) for cell in list(filter(None, header))[:40]) or "none"
    return InputError(
        f"found no hemoglobin, white-cell or platelet column among its headers ({seen}); "
        "name them with --column 'HEADER=hb', --column 'HEADER=wbc' and --column 'HEADER=plt'"
    )
