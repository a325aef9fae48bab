"""The worklist for spreadsheets: the screen's columns, then the user's own. No text becomes a formula."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import polars as pl

from hemoscope.cbc.analytes import ANALYTES, CORE
from hemoscope.cbc.remarks import TEXT
from hemoscope.cbc.result import CbcResult
from hemoscope.core.arrays import Rows
from hemoscope.core.errors import InputError
from hemoscope.report.escaping import FORMULA
from hemoscope.report.worklist_text import CAUTION, column_readings

_TEXTS = {"finding": "findings", "problem": "problems", "caveat": "caveats"}
_BATCH = 100_000
_EXCEL_ROWS = 1_048_575
_NUMBER = r"^[-+]?\d+([.,]\d+)?$"
_EXACT_NUMBER = re.compile(r"-?(0|[1-9]\d{0,8})(\.\d{1,6})?")  # what Excel gives back unchanged, so not 007
_FILLS = {"urgent": "#FAD4D0", "review": "#FDF0C8", "insufficient": "#E3E8EF"}


def worklist_batches(result: CbcResult) -> Iterator[pl.DataFrame]:
    reading = result.reading
    values = {
        f"{key}_{'g_per_l' if key == 'hb' else '10e9_per_l'}": pl.Series(numbers, nan_to_null=True)
        for key, numbers in reading.counts.values.items()
        if key in CORE
    }
    given = {"collected_at": reading.times.iso} if reading.times.iso.count() else {}
    ours = result.summary.drop("priority").with_columns(**values, **given).with_row_index()
    if not reading.counts.flags.is_empty():
        flags = reading.counts.flags.group_by("index").agg(flags=pl.col("flag").str.join("; "))
        ours = ours.join(flags, on="index", how="left", maintain_order="left")
    own = result.reading.cells
    taken = {name.casefold() for name in own.columns}
    names = {}
    for name in (*ours.columns[1:], *_TEXTS.values()):
        names[name] = name
        while names[name] in taken:
            names[name] = f"hemoscope_{names[name]}"
    order = result.most_urgent_first
    for start in range(0, max(len(order), 1), _BATCH):
        rows = order[start : start + _BATCH]
        batch = ours[rows].join(_texts(result, rows), on="index", how="left", maintain_order="left").drop("index")
        yield batch.rename(names).hstack(own[rows])


def _texts(result: CbcResult, rows: Rows) -> pl.DataFrame:
    chosen = np.zeros(len(result), bool)
    chosen[rows] = True
    lines = result.remarks.filter(chosen[result.remarks["index"].to_numpy()]).select("index", "kind", text=TEXT)
    texts = pl.DataFrame({"index": rows}, {"index": pl.UInt32})
    for kind, name in _TEXTS.items():
        joined = lines.filter(pl.col("kind") == kind).group_by("index").agg(pl.col("text").alias(name))
        texts = texts.join(joined.with_columns(pl.col(name).list.join(" | ")), on="index", how="left")
    return texts


def write_csv(result: CbcResult, file: BinaryIO, separator: str = ",") -> None:
    for number, batch in enumerate(worklist_batches(result)):
        texts = batch.select(pl.col(pl.String).str.contains(FORMULA.pattern).any()).row(0, named=True)
        batch = batch.with_columns(_defused(batch[name]) for name, risky in texts.items() if risky)
        if number == 0:
            header = pl.DataFrame([_defused(pl.Series(batch.columns)).to_list()], orient="row")
            header.write_csv(file, separator=separator, include_header=False, include_bom=True)  # for Excel
        batch.write_csv(file, separator=separator, include_header=False)


def write_tsv(result: CbcResult, file: BinaryIO) -> None:
    write_csv(result, file, "\t")


def _defused(cells: pl.Series) -> pl.Series:
    risky = cells.str.contains(FORMULA.pattern) & ~cells.str.contains(_NUMBER)
    return ("'" + cells).zip_with(risky.fill_null(False), cells).alias(cells.name)


def write_xlsx(result: CbcResult, file: BinaryIO) -> None:
    import xlsxwriter

    if len(result) > _EXCEL_ROWS:
        raise InputError(f"{result.name}: {len(result):,} samples are more than an Excel sheet holds; write CSV")
    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(file, options) as book:
        sheet, bold = book.add_worksheet("Worklist"), book.add_format({"bold": True, "bottom": 1})
        fills = {level: book.add_format({"bg_color": color}) for level, color in _FILLS.items()}
        measured = {column.header for column in result.columns if column.read_as in (*ANALYTES, "age")}
        line = 0
        for batch in worklist_batches(result):
            if not line:
                for place, name in enumerate(batch.columns):
                    sheet.set_column(
                        place, place, {"advice": 50, "findings": 80, "problems": 40}.get(name, max(len(name) + 4, 14))
                    )
                    sheet.write_string(0, place, name, bold)
                sheet.autofilter(0, 0, len(result), batch.width - 1)
            numeric = [name in measured for name in batch.columns]
            for row in batch.iter_rows():
                line += 1
                for place, cell in enumerate(row):
                    if isinstance(cell, str) and not (numeric[place] and _EXACT_NUMBER.fullmatch(cell)):
                        sheet.write_string(line, place, cell, fills.get(row[2]) if place == 2 else None)
                    elif cell is not None:
                        sheet.write_number(line, place, float(cell))
        sheet.freeze_panes(1, 2)

        about = book.add_worksheet("How it was read")
        about.set_column(0, 2, 36)
        lines = [("Column", "Read as", "Unit"), *column_readings(result), ()]
        lines += [(f"Set aside: {each.id or f'row {each.row}'}", each.reason) for each in result.set_aside[:1000]]
        for line, texts in enumerate([*lines, *((note,) for note in (*result.notes, CAUTION, result.model))]):
            for place, text in enumerate(texts):
                about.write_string(line, place, text, None if line else bold)
