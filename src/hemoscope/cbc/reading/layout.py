"""Finding the tables in a grid of cells: one sample a row, one result a row, or one sample a column."""

import re
from itertools import pairwise

import numpy as np
import polars as pl

from hemoscope.cbc.reading.header_rows import (
    PLAIN_NUMBER,
    RANGE,
    ROWS_BELOW,
    Header,
    header_around,
    holds_units,
    mostly,
)
from hemoscope.cbc.reading.headers import Headers
from hemoscope.cbc.reading.long_tables import RESULT_HEADER, is_long_header, is_test_header, long_table
from hemoscope.cbc.reading.numbers import parse_numbers
from hemoscope.cbc.reading.table import MAX_COLUMNS, Row, Table, analytes_in, stacked, unique_names
from hemoscope.cbc.reading.units import squash
from hemoscope.core.errors import InputError

HEAD_ROWS = 102  # the header's two rows may follow 100 title rows
_HEAD_CELLS = 10_000
_MAX_LAYOUTS = 100
_MAX_SPELLINGS = 2000  # in one column, among the rows that hold no number

_USUAL_LIMITS = {"wbc": ((3, 6), (9, 17.5)), "plt": ((100, 200), (300, 550))}  # where a range starts, and ends
_NUMBER = re.compile(r"[<>(]?\s*\d|[-+*]{3}")
_SUMMARY = r"(?i)^\s*((grand )?totals?|sum|mean|average|median)\s*:?\s*$"
_SPREAD = r"(?i)^\s*(min|max|sd|std|count)\s*:?\s*$"  # only beside a summary, since Min and Max are names too
_REMARK = r"(?i)^\s*(\p{L}.*:|\S+\s+\S+\s+\S|page \d|#|[-=_`]{3})"
_NOT_A_SAMPLE = re.compile(
    "(ref(erence)?|normal|range|interval|limit|value|low(er)?|high(er)?|upper|m(in|ax)(imum)?|from|to|von|bis|[lu]ln"
    "|critical|flags?|prev(ious)?|result|delta|male|female|adult)+|s?no|#"
)


def find_table(grid: pl.DataFrame, headers: Headers) -> Table | None:
    grid = grid.filter(pl.any_horizontal(pl.all().str.contains(r"\S")))
    head = grid.head(HEAD_ROWS)
    filled = head.select(pl.sum_horizontal(pl.all().is_not_null())).to_series().cum_sum()
    head = head.head(int((filled < _HEAD_CELLS).sum()) + 2)
    rows = head.rows()
    if not rows:
        return None
    across = [analytes_in(row, headers) for row in rows]
    down = [analytes_in(column.to_list(), headers) for column in head[:, :30]]
    long_header = next((at for at, row in enumerate(rows) if is_long_header(row)), None)
    if long_header is not None and max(across) < 3 and (table := long_table(grid, long_header, headers)):
        return table
    if max(down) > max(1, *across):
        return _from_sideways(grid, down.index(max(down)), headers)
    if not max(across):
        return None
    # Among equals the fullest row wins, so that a title such as "Hemoglobin" is not taken for the header.
    at = max(range(len(rows)), key=lambda at: (across[at], sum(map(bool, rows[at])), -at))
    return _from_wide(grid, at, headers)


def _from_wide(grid: pl.DataFrame, surest: int, headers: Headers) -> Table:
    """Each row is read under the nearest header above it. Headers may repeat on each page, or change."""
    starts: list[tuple[int, Header]] = []
    for at in sorted({surest, *_other_headers(grid, surest, headers)}):
        if not starts or at > starts[-1][0] + starts[-1][1].below:
            row, *below = grid[at : at + 1 + ROWS_BELOW].rows()
            starts.append((at, header_around(grid.row(at - 1) if at else None, row, list(below), headers)))
    layouts: dict[tuple[Row, Row], list[range]] = {}
    for (at, header), following in pairwise([*starts, None]):  # type: ignore[misc]
        end = len(grid) if following is None else following[0] - following[1].above
        if following and end > at + 1 and _is_title(grid.row(end - 1)):
            end -= 1
        layouts.setdefault((header.names, header.units), []).append(range(at + 1 + header.below, end))
    if len(layouts) > _MAX_LAYOUTS:
        raise InputError(f"more than {_MAX_LAYOUTS} tables with different headers; split the file")
    tables, places = [], []
    for (names, units), spans in layouts.items():
        rows = np.concatenate([np.arange(span.start, span.stop) for span in spans])
        body = grid[spans[0].start : max(spans[0].start, spans[0].stop)] if len(spans) == 1 else grid[rows]
        table, kept = _under_header(body, names, units, headers)
        tables.append(table)
        places.append(rows[kept])
    whole = stacked([table for table in tables if len(table.cells)] or tables[:1], headers)
    return whole if len(tables) == 1 else whole.rows(pl.Series(np.argsort(np.concatenate(places))))


def _other_headers(grid: pl.DataFrame, surest: int, headers: Headers) -> list[int]:
    """The rows that hold an analyte's name and one more known name, and no number where the results should be."""
    places = pl.int_range(len(grid), eager=True)
    for place in [place for place, name in enumerate(grid.row(surest)) if headers.analyte(name)][:30]:
        cells = grid.to_series(place)
        cells = cells if len(places) == len(grid) else cells[places]
        places = places.filter(~cells.str.contains(PLAIN_NUMBER).fill_null(False))
    analytes, named = np.zeros(len(places), int), np.zeros(len(places), int)
    for cells in grid[places] if len(places) > 1 or places.to_list() != [surest] else ():
        if len(spellings := cells.drop_nulls().unique()) > _MAX_SPELLINGS:
            spellings = cells.drop_nulls().value_counts(sort=True).to_series().head(_MAX_SPELLINGS)
        meant = [name for name in spellings if headers.role(name) not in (None, "flag")]
        named += cells.is_in(meant).fill_null(False).to_numpy()
        analytes += cells.is_in([name for name in meant if headers.analyte(name)]).fill_null(False).to_numpy()
    return places.filter(pl.Series((analytes > 0) & (named > 1))).to_list()


def _is_title(row: Row) -> bool:
    filled = [cell for cell in row if cell and cell.strip()]
    return len(filled) == 1 and filled[0] == row[0] and not re.match(PLAIN_NUMBER, filled[0])


def _under_header(body: pl.DataFrame, header: Row, units: Row, headers: Headers) -> tuple[Table, np.ndarray]:
    """The table without its footers and totals, and which rows those left."""
    body.columns = names = unique_names(header)
    last = max(place for place, cell in enumerate(header) if cell and cell.strip())
    overlong = body[names[last + 1]].str.contains(r"^\s*[-\d.]").fill_null(False) if last + 1 < len(names) else None
    body = body.drop(name for name, cell in zip(names, header, strict=True) if not cell and body[name].count() == 0)

    measured = next((name for name in body.columns if headers.analyte(name)), body.columns[0])
    first, value = body.to_series(0), body[measured]
    alone = body.select(pl.sum_horizontal(pl.all().is_not_null()) == 1).to_series()
    footer = first.str.contains(_REMARK) & alone & ~value.str.contains(r"^\s*[<>]?\d").fill_null(False)
    summary = first.str.contains(_SUMMARY)
    summary |= first.str.contains(_SPREAD) & summary.any()
    skip = (summary | footer | (value == measured)).fill_null(False)
    table = Table(body, {name: unit for name, unit in zip(names, units, strict=True) if unit}, (), overlong)
    if skip.any():
        note = f"Left out {skip.sum()} line(s) that hold no sample, such as '{(first.filter(skip)[0] or '')[:40]}'."
        table = Table(body.filter(~skip), table.units, (note,), None if overlong is None else overlong.filter(~skip))
    return table, ~skip.to_numpy()


def _from_sideways(grid: pl.DataFrame, name_place: int, headers: Headers) -> Table | None:
    """Tests down one column, as on a printed report, with a column for each sample."""
    if len(grid) > MAX_COLUMNS:
        raise InputError(f"more than {MAX_COLUMNS} results, and no column such as 'Sample ID' tells the samples apart")
    names = grid.to_series(name_place).to_list()
    measured = [at for at, name in enumerate(names) if headers.analyte(name)]
    above = [at for at in reversed(range(measured[0])) if not headers.meaning(names[at] or "")]
    titled = [at for at in above if is_long_header(grid.row(at))]
    title_at = next(iter(titled or [at for at in above if not names[at] or is_test_header(names[at])] or above), None)
    kept = [at for at, name in enumerate(names) if name and at != title_at]
    header = unique_names([names[at].rstrip(": ") for at in kept])
    units: dict[str, str] = {}
    samples: list[tuple[str, list[str | None]]] = []
    for column in grid.drop(grid.columns[name_place]) if titled else grid[:, name_place + 1 :]:
        cells, title = column.gather(measured).to_list(), "" if title_at is None else column[title_at] or ""
        if holds_units(cells):
            units = {name: unit for name, unit in zip(header, column.gather(kept), strict=True) if unit}
        elif mostly(_NUMBER, cells) and not mostly(RANGE, cells):
            samples.append((title, column.gather(kept).to_list()))
    # Beside a column called "Result", other numbers are limits or earlier results, whatever they are called.
    results = [sample for sample in samples if RESULT_HEADER.fullmatch(squash(sample[0]).rstrip("0123456789"))]
    samples = results or [sample for sample in samples if not _NOT_A_SAMPLE.fullmatch(squash(sample[0]))]
    if not samples:
        return None
    notes: tuple[str, ...] = ()
    if len(samples) > 2 and _are_limits(samples[-2:], [headers.analyte(name) for name in header]):
        samples, notes = samples[:-2], ("The last two columns of numbers were taken for a reference range.",)
    table = pl.DataFrame([cells for _, cells in samples], schema=dict.fromkeys(header, pl.String), orient="row")
    if len(samples) > 1 and all(headers.role(name) != "id" for name in header):
        table = table.insert_column(0, pl.Series("Sample", [title or None for title, _ in samples], pl.String))
    return Table(table, units, notes, upright=False)


def _are_limits(pair: list[tuple[str, list[str | None]]], keys: list[str | None]) -> bool:
    """Whether two columns, under no title that we know, hold the limits of the WBC and platelets that labs print."""
    if any(re.search(r"\d", title) for title, _ in pair) or not set(_USUAL_LIMITS) <= set(keys):
        return False
    for key, windows in _USUAL_LIMITS.items():
        cells = pl.Series([cells[keys.index(key)] for _, cells in pair], dtype=pl.String)
        limits = parse_numbers(cells).numbers
        limits = limits / 1000 if limits[0] > 1000 else limits
        if not all(low <= limit <= high for limit, (low, high) in zip(limits, windows, strict=True)):
            return False
    return True
