"""Finding the table in a grid of cells: one sample a row, one result a row, or one sample a column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from hemoscope.cbc.reading.headers import Headers
from hemoscope.cbc.reading.units import is_unit, squash
from hemoscope.core.errors import InputError

HEAD_ROWS = 100  # the header must be among these
MAX_COLUMNS = 2000
_HEAD_CELLS = 10_000
Row = Sequence[str | None]

_RANGE = re.compile(r"[(\[]?\s*[\d.,]+\s*(-|–|~|to)\s*[\d.,]+\s*[)\]]?")
_NUMBER = re.compile(r"[<>]?\s*\d")
_SUMMARY = r"(?i)^\s*((grand )?totals?|sum|mean|average|median)\s*:?\s*$"
_SPREAD = r"(?i)^\s*(min|max|sd|std|count)\s*:?\s*$"  # only beside a summary, since Min and Max are names too
_REMARK = r"(?i)^\s*(\p{L}.*:|\S+\s+\S+\s+\S|page \d|#|[-=_`]{3})"
_TEST = re.compile("(lab)?(test|analyte|parameter|param|component|item|investigation|assay|exam|loinc)(name|code)?")
_RESULT = re.compile("(test|lab|observed|numeric)?(result|value|ergebnis|wert|resultat|resultado)s?(value|num)?")
UNIT_HEADER = re.compile("(result|value)?(units?|uom|einheit|unite|unidad)")
_NOT_A_SAMPLE = re.compile("ref|range|normal|low|high|min|max|limit|flag|^(no|sno|#)$")


@dataclass(frozen=True, eq=False)
class Table:
    """One sample a row, all as text, under the source's own headers."""

    cells: pl.DataFrame
    units: dict[str, str] = field(default_factory=dict)  # header -> the unit given apart from it
    notes: tuple[str, ...] = ()
    overlong: pl.Series | None = None  # rows with more cells than headers, whose values may have shifted
    upright: bool = True  # found as one sample a row


def analytes_in(cells: Row, headers: Headers) -> int:
    return len({headers.analyte(cell) for cell in cells} - {None})


def is_long_header(row: Row) -> bool:
    plain = [squash(cell or "") for cell in row]
    return any(map(_TEST.fullmatch, plain)) and any(map(_RESULT.fullmatch, plain))


def find_table(grid: pl.DataFrame, headers: Headers) -> Table | None:
    grid = grid.filter(pl.any_horizontal(pl.all().str.contains(r"\S")))
    head = grid.head(min(HEAD_ROWS, _HEAD_CELLS // max(1, grid.width) + 3))
    rows = head.rows()
    if not rows:
        return None
    across = [analytes_in(row, headers) for row in rows]
    down = [analytes_in(column.to_list(), headers) for column in head[:, :30]]
    long_header = next((at for at, row in enumerate(rows) if is_long_header(row)), None)
    if long_header is not None and max(across) < 3 and (table := _from_long(grid, long_header, headers)):
        return table
    if max(down) > max(1, *across):
        return _from_sideways(grid, down.index(max(down)), headers)
    if not max(across):
        return None
    # Among equals the fullest row wins, so that a title such as "Hemoglobin" is not taken for the header.
    at = max(range(len(rows)), key=lambda at: (across[at], sum(map(bool, rows[at])), -at))
    return _from_wide(grid, at, headers)


def unique_names(row: Row) -> list[str]:
    names: dict[str, None] = {}
    for place, cell in enumerate(row, 1):
        name = " ".join((cell or "").split()) or f"Column {place}"
        while name in names or (name.startswith("^") and name.endswith("$")) or name == "*":  # polars' patterns
            name += f" [{place}]"
        names[name] = None
    return list(names)


def _from_wide(grid: pl.DataFrame, at: int, headers: Headers) -> Table:
    header = list(grid.row(at))
    measured = [place for place, cell in enumerate(header) if headers.analyte(cell)]
    unit_row: Row = grid.row(at - 1) if at and _holds_units(grid.row(at - 1), measured) else [None] * len(header)
    start = at + 1
    for row in grid[start : start + 3].rows():
        if _holds_units(row, measured):
            unit_row = row
        elif not (_mostly(_RANGE, [row[place] for place in measured]) or _is_ruling(row)):
            break
        start += 1
    for place in range(1, len(header)):  # "Neutrophils" merged over "%" and "#"
        if not header[place] and unit_row[place] and headers.analyte(header[place - 1]):
            header[place] = header[place - 1]

    body = grid[start:]
    names = unique_names(header)
    body.columns = names
    last = max(place for place, cell in enumerate(header) if cell and cell.strip())
    overlong = body[names[last + 1]].str.contains(r"^\s*[-\d.]").fill_null(False) if last + 1 < len(names) else None
    body = body.drop(name for name, cell in zip(names, header, strict=True) if not cell and body[name].count() == 0)

    first, value = body.to_series(0), body[names[measured[0]]]
    alone = body.select(pl.sum_horizontal(pl.all().is_not_null()) == 1).to_series()
    footer = first.str.contains(_REMARK) & alone & ~value.str.contains(r"^\s*[<>]?\d").fill_null(False)
    summary = first.str.contains(_SUMMARY)
    summary |= first.str.contains(_SPREAD) & summary.any()
    skip = (summary | footer | (value == header[measured[0]])).fill_null(False)
    notes: tuple[str, ...] = ()
    if skip.any():
        notes = (f"Left out {skip.sum()} line(s) that hold no sample, such as '{(first.filter(skip)[0] or '')[:40]}'.",)
        body, overlong = body.filter(~skip), None if overlong is None else overlong.filter(~skip)
    units = {name: unit.strip(" ()[]") for name, unit in zip(names, unit_row, strict=True) if unit}
    return Table(body, units, notes, overlong)


def _holds_units(row: Row, measured: list[int]) -> bool:
    filled = [cell for place in measured if (cell := row[place]) and cell.strip(" -")]
    return bool(filled) and 2 * sum(is_unit(cell) or squash(cell) in ("#", "abs") for cell in filled) > len(filled)


def _is_ruling(row: Row) -> bool:
    """Dashes where there is no unit, or a line drawn under the header."""
    return not any(cell and cell.strip(" -–=:") for cell in row)


def _mostly(pattern: re.Pattern[str], cells: Row) -> bool:
    filled = [cell.strip()[:80] for cell in cells if cell]
    return 2 * sum(bool(pattern.match(cell)) for cell in filled) > len(filled)


def _from_long(grid: pl.DataFrame, at: int, headers: Headers) -> Table | None:
    """One result a row, as a laboratory system exports them. None where no column tells the samples apart."""
    body = grid[at + 1 :]
    body.columns = unique_names(grid.row(at))
    roles = {name: meaning.role for name in body.columns if (meaning := headers.meaning(name))}
    keys = [name for name, role in roles.items() if role in ("id", "patient_id", "collected")]
    if not keys:
        return None
    tests = [name for name in body.columns if _TEST.fullmatch(squash(name))]
    test = max(tests, key=lambda name: analytes_in(body[name].unique(maintain_order=True)[:500].to_list(), headers))
    result = next(name for name in body.columns if _RESULT.fullmatch(squash(name)))
    unit = next((pl.col(name) for name in body.columns if UNIT_HEADER.fullmatch(squash(name))), pl.lit(None, pl.String))
    if named := [name for name in keys if roles[name] == "id" and squash(name) != "id"]:
        keys = named
    elif len(keys) > 1:  # a bare "ID" that never repeats numbers the results
        keys = [name for name in keys if body[name].n_unique() < len(body)] or keys
    body = body.with_columns(pl.col(keys[0]).forward_fill())
    results = body.select(sample=pl.struct(keys).rank("dense"), name=test, unit=unit, value=result)
    return from_results(results, body.select(*roles), headers)


def from_results(results: pl.DataFrame, details: pl.DataFrame, headers: Headers) -> Table | None:
    """A table from one result a row (sample, name, unit, value) and what each of those rows says of its patient."""
    unit = pl.col("unit").str.strip_chars().replace("", None)
    name = pl.col("name").str.strip_chars()
    results = results.with_columns(header=pl.coalesce(pl.format("{} ({})", name, unit), name), unit=unit)
    known = [header for header in results["header"].drop_nulls().unique(maintain_order=True) if headers.meaning(header)]
    if not analytes_in(known, headers):
        return None
    if len(known) > MAX_COLUMNS:
        raise InputError(f"more than {MAX_COLUMNS} different tests")
    wanted = results["header"].is_in(known).fill_null(False)
    results, details = results.filter(wanted), details.filter(wanted)
    # A test that is sent twice with two results becomes two samples, so that neither is lost.
    fresh = results.select(pl.struct("sample", "header", "value").is_first_distinct()).to_series()
    results, details = results.filter(fresh), details.filter(fresh)
    results = results.with_columns(turn=pl.int_range(pl.len()).over("sample", "header"))
    key = results.select(pl.struct("sample", "turn").rank("dense").alias("\0")).to_series()
    about = details.with_columns(key).group_by("\0", maintain_order=True).agg(pl.all().drop_nulls().first())
    wide = results.with_columns(key).pivot("header", index="\0", values="value", aggregate_function="first")
    cells = about.join(wide, on="\0", how="left", maintain_order="left", suffix=" [2]").drop("\0")
    units = dict(results.select("header", "unit").drop_nulls().unique().rows())
    repeated = results.filter(pl.col("turn") > 0)["sample"].n_unique()
    notes = (f"{repeated} sample(s) have two results for one test; each run is listed on its own.",) if repeated else ()
    return Table(cells.select(name for name in cells.columns if cells[name].count() or name in known), units, notes)


def _from_sideways(grid: pl.DataFrame, name_place: int, headers: Headers) -> Table | None:
    """Tests down one column, as on a printed report, with a column for each sample."""
    if len(grid) > MAX_COLUMNS:
        raise InputError(f"more than {MAX_COLUMNS} results, and no column such as 'Sample ID' tells the samples apart")
    names = grid.to_series(name_place).to_list()
    measured = [at for at, name in enumerate(names) if headers.analyte(name)]
    title_at = max((at for at in range(measured[0]) if not headers.meaning(names[at] or "")), default=None)
    kept = [at for at, name in enumerate(names) if name and at != title_at]
    header = unique_names([names[at].rstrip(": ") for at in kept])
    units: dict[str, str] = {}
    samples, titles = [], []
    for column in grid[:, name_place + 1 :]:
        cells, title = column.gather(measured).to_list(), "" if title_at is None else column[title_at] or ""
        if _holds_units(cells, list(range(len(cells)))):
            units = {name: unit for name, unit in zip(header, column.gather(kept), strict=True) if unit}
        elif _mostly(_NUMBER, cells) and not (_mostly(_RANGE, cells) or _NOT_A_SAMPLE.search(squash(title))):
            samples.append(column.gather(kept).to_list())
            titles.append(title or None)
    if not samples:
        return None
    table = pl.DataFrame(samples, schema=dict.fromkeys(header, pl.String), orient="row")
    if len(samples) > 1 and not any((meaning := headers.meaning(name)) and meaning.role == "id" for name in header):
        table = table.insert_column(0, pl.Series("Sample", titles, pl.String))
    return Table(table, units, upright=False)
