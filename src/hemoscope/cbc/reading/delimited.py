"""Text with commas, semicolons, tabs, bars or spaces between its cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any

import polars as pl

from hemoscope.cbc.reading.headers import Headers
from hemoscope.cbc.reading.layout import HEAD_ROWS, find_table
from hemoscope.cbc.reading.long_tables import is_long_header
from hemoscope.cbc.reading.table import MAX_COLUMNS, Table, analytes_in, no_counts
from hemoscope.core.errors import InputError

Promise = Callable[[list[list[str]]], Any]

_LINE_CHARACTERS = 120_000  # under the csv module's limit for one cell
_HEAD_CHARACTERS = 400_000
_MAX_EMPTY_CELLS = 10_000_000


def read_delimited(text: str, headers: Headers) -> Table:
    head = _head(text)
    if not re.search("[\t;|]|,\\D", "".join(head)) and analytes_in(" ".join(head).split()[:200], headers) > 1:
        text = re.sub(r"(?m)^ +", "", text)  # columns lined up with spaces
        text = re.sub(" {2,}" if any("  " in line for line in head) else " ", "\t", text)
    grid, rows = _split(text, lambda rows: _promise(rows, headers), lambda row: analytes_in(row, headers) > 1)
    if table := find_table(grid, headers):
        # A header that ends in an empty cell has announced the columns that it does not name.
        padded = any(row and not row[-1].strip() and analytes_in(row, headers) for row in rows)
        return replace(table, overlong=None) if padded else table
    raise no_counts(max(rows[:20], key=lambda row: sum(map(bool, row)), default=[]))


def delimited_grid(text: str, promise: Promise) -> pl.DataFrame:
    """Any table's cells as text, under the separator for whose first rows `promise` is highest."""
    return _split(text, promise, lambda row: False)[0]


def _split(text: str, promise: Promise, is_header: Callable[[list[str]], bool]) -> tuple[pl.DataFrame, list[list[str]]]:
    """The grid, and its first rows as long as they were written."""
    if "\n" not in text[:_LINE_CHARACTERS]:
        text = text.replace("\r", "\n")
    head = _head(text)
    heads = {mark: [next(csv.reader([line], delimiter=mark)) for line in head] for mark in "\t;,|"}
    separator = max(heads, key=lambda mark: promise(heads[mark]))
    rows = heads[separator]
    usual = Counter(len(row) for row in rows if len(row) > 1).most_common(1)
    text, wider = _mended(text, separator, usual[0][0] if usual else 1)
    width = max(map(len, [*rows, *filter(is_header, wider)]), default=0)
    if width > MAX_COLUMNS:
        raise InputError(f"more than {MAX_COLUMNS} columns")
    if width * text.count("\n") > max(2 * len(text), _MAX_EMPTY_CELLS):
        raise InputError(f"one line has {width} cells and most have far fewer")
    return _grid(text, separator, width + 1), rows  # the spare column shows rows that run over


def _head(text: str) -> list[str]:
    """The first lines that hold anything."""
    lines = (match[0][:_LINE_CHARACTERS] for match in re.finditer(r"[^\r\n]+", text[:_HEAD_CHARACTERS]))
    return list(islice((line for line in lines if line.strip(' \t;,|"')), HEAD_ROWS))


def _promise(rows: list[list[str]], headers: Headers) -> tuple[int, int]:
    """How much of a blood count shows when the lines are split this way."""
    split = [row for row in rows if len(row) > 1]
    across = max((analytes_in(row[:MAX_COLUMNS], headers) + 3 * is_long_header(row) for row in split), default=0)
    return max(across, analytes_in([row[0] for row in split], headers)), len(split)


def _mended(text: str, separator: str, usual_width: int) -> tuple[str, list[list[str]]]:
    """The text with no stray quotation mark left to swallow rows, and wider rows that may be other headers."""
    lines = pl.Series([text]).str.split("\n").explode()
    widths = lines.str.count_matches(separator, literal=True) + 1
    wide = lines.filter(widths > usual_width)
    wordy = wide.filter(~wide.str.contains(rf'[{separator}]["\s]*[\d.,]+["\s]*[{separator}]'))
    wider = [line.split(separator, MAX_COLUMNS) for line in wordy.unique(maintain_order=True).head(100)]
    if '"' not in text:
        return text, wider

    # A cell may run over several lines, but not over two lines that are each a whole row.
    opens = re.compile(rf'(?:^|[{separator}]) *("(?:[^"]|"")*)$')
    unpaired = (lines.str.count_matches('"', literal=True) % 2 == 1).arg_true().to_list()
    whole_rows = [0, *(widths >= usual_width).cum_sum()] if unpaired else []
    mended, closed = {}, -1
    for start, end in zip(unpaired, [*unpaired[1:], None], strict=False):
        if start > closed and (opened := opens.search(line := lines[start][:_LINE_CHARACTERS])):
            if end is not None and whole_rows[end + 1] - whole_rows[start] < 2:
                closed = end
            else:
                cell, mark, rest = opened[1].rstrip("\r").partition(separator)
                mended[start] = line[: opened.start(1)] + '"' + cell.replace('"', '""') + '"' + mark + rest
    if mended:
        text = "\n".join(lines.scatter(list(mended), list(mended.values())))
    return text, wider


def _grid(text: str, separator: str, width: int) -> pl.DataFrame:
    schema = {f"c{place}": pl.String for place in range(width)}
    # polars is many times faster, but takes only regular quoting; the csv module also takes a quote within a cell.
    cell = rf'(?:"(?:[^"]|"")*"|[^"{separator}\n]*)'
    if '"' in text and not pl.Series([text]).str.contains(rf"\A(?:{cell}(?:[{separator}]|\r?\n))*{cell}\z").item():
        rows = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True)
        regular = io.StringIO()
        csv.writer(regular, delimiter=separator).writerows(rows)
        text = regular.getvalue()
    content = (separator.join(schema) + "\n" + text).encode()
    try:
        return pl.read_csv(content, separator=separator, schema=schema, truncate_ragged_lines=True)
    except pl.exceptions.PolarsError as error:
        raise InputError("a quotation mark opens a cell and never closes it") from error
