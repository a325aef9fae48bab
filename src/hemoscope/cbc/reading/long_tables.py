"""One result a row, as a laboratory system exports them. The rows are records, like a message's."""

import re

import polars as pl

from hemoscope.cbc.reading.flag_cells import flags_in_comment
from hemoscope.cbc.reading.headers import Headers
from hemoscope.cbc.reading.makers import Maker, as_cell
from hemoscope.cbc.reading.numbers import NO_RESULT, REJECTED, SUSPECT, WITHDRAWN
from hemoscope.cbc.reading.orders import Order, Test, test_named
from hemoscope.cbc.reading.runs import gather, runs_table
from hemoscope.cbc.reading.specimens import holds_kinds
from hemoscope.cbc.reading.table import Row, Table, unique_names
from hemoscope.cbc.reading.units import squash

RESULT_HEADER = re.compile("(test|lab|observed|numeric)?(result|value|ergebnis|wert|resultat|resultado)s?(value|num)?")
UNIT_HEADER = re.compile("(result|value)?(units?|uom|einheit|unite|unidad)")

_TEST = re.compile("(lab)?(test|analyte|parameter|param|component|item|investigation|assay|exam|loinc)(name|code)?")
_STATUS = re.compile("(result)?status")
_STATUSES = (
    dict.fromkeys(("d", "w", "deleted", "withdrawn", "cancelled", "canceled", "enteredinerror"), WITHDRAWN)
    | {"x": NO_RESULT, "rejected": REJECTED, "suspect": SUSPECT}
)  # fmt: skip
_CORRECTED = ("c", "corrected", "amended")
_ANY_SYSTEM = Maker("", frozenset({"W", "R", "?"}))  # A and * mark any abnormal value on a laboratory's report
_KEYS = ("id", "patient_id", "collected", "specimen")


def is_test_header(cell: str) -> bool:
    return bool(_TEST.fullmatch(squash(cell)))


def is_long_header(row: Row) -> bool:
    plain = [squash(cell or "") for cell in row]
    return any(map(_TEST.fullmatch, plain)) and any(map(RESULT_HEADER.fullmatch, plain))


def long_table(grid: pl.DataFrame, at: int, headers: Headers) -> Table | None:
    """None where no column tells the samples apart."""
    body = grid[at + 1 :]
    body.columns = unique_names(grid.row(at))
    body = body.with_columns(pl.all().str.strip_chars().replace("", None))
    details = _details(body, headers)
    if not details.keys() & set(_KEYS[:3]):
        return None

    def column(pattern: re.Pattern[str]) -> pl.Expr:
        return next((pl.col(name) for name in body.columns if pattern.fullmatch(squash(name))), pl.lit(None, pl.String))

    flags = pl.col(details.pop("flags")) if "flags" in details else pl.lit(None, pl.String)
    about = _carried_down(body.select(**{role: pl.col(name) for role, name in details.items()}))
    keys = [pl.col(role) for role in _KEYS if role in about.columns and not (role == "collected" and "id" in details)]
    if "id" in details and "collected" in details:  # ids may start again each day
        keys.append(pl.col("collected").str.extract(r"^(\d{8}|[^T ]+)"))
    tubes = about.select(pl.struct(keys).rank("dense").alias("tube")).to_series()
    firsts = about.with_columns(tubes).group_by("tube", maintain_order=True).agg(pl.all().drop_nulls().first())
    orders = {
        line.pop("tube"): Order({role: text for role, text in line.items() if text})
        for line in firsts.iter_rows(named=True)
    }
    names = pl.concat_str([name for name in body.columns if is_test_header(name)], separator="\0", ignore_nulls=True)
    fields = {"unit": column(UNIT_HEADER), "value": column(RESULT_HEADER), "flags": flags, "status": column(_STATUS)}
    tests: dict[tuple[str, str], Test] = {}
    for tube, name, unit, value, marks, status in body.select(tubes, names=names, **fields).fill_null("").iter_rows():
        if (test := tests.get((name, unit))) is None:
            test = tests[name, unit] = test_named(name.split("\0"), unit, headers)
        _add(orders[tube], test, value, marks, status)
    if not any(test.kind in ("count", "other_fluid") for test in tests.values()):
        return None
    for order in orders.values():
        order.amends = False  # a tube's corrections are all in its one order
    runs = gather(orders.values())
    return runs_table(runs, details) if runs else None


def _details(body: pl.DataFrame, headers: Headers) -> dict[str, str]:
    """The header for each role. A bare "ID" may only number the results, so any other gives way to it last."""
    details: dict[str, str] = {}
    for name in sorted(body.columns, key=lambda name: squash(name) == "id"):
        role = headers.role(name)
        if role == "id" and holds_kinds(body[name]):
            role = "specimen"
        elif squash(name) == "id" and "patient_id" in details and body[name].n_unique() == len(body):
            continue
        if role and not headers.analyte(name) and role != "flag":
            details.setdefault(role, name)
    return details


def _carried_down(about: pl.DataFrame) -> pl.DataFrame:
    """A report may name the sample only on its first line. A line that names another patient never inherits it."""
    names = [role for role in _KEYS[:2] if role in about.columns] or ["collected"]
    filled = [pl.col(name).forward_fill() for name in names]
    starts = pl.any_horizontal(column.ne_missing(column.shift()) for column in filled)
    return about.with_columns(pl.col(role).forward_fill().over(starts.cum_sum()) for role in _KEYS if role in about)


def _add(order: Order, test: Test, value: str, marks: str, status: str) -> None:
    if marks or status:
        status = squash(status)
        order.flags += flags_in_comment(marks) if len(marks) > 3 else []
        if test.kind == "count":
            value = as_cell(value, marks.split(), _STATUSES.get(status), _ANY_SYSTEM)
        if value == WITHDRAWN and any(held.key == test.key for held, _ in order.results[-200:]):
            status = "c"
    order.add(test, value, abnormal=marks == "A", corrects=status in _CORRECTED)
