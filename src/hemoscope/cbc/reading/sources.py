"""Any source as a table of text. A file's format is told from its content, never from its name."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import chardet
import polars as pl

from hemoscope.cbc.reading import astm, hl7v2
from hemoscope.cbc.reading.delimited import read_delimited
from hemoscope.cbc.reading.fhir import fhir_orders, from_xml
from hemoscope.cbc.reading.headers import Headers
from hemoscope.cbc.reading.layout import find_table
from hemoscope.cbc.reading.long_tables import is_long_header
from hemoscope.cbc.reading.orders import Order
from hemoscope.cbc.reading.runs import Run, gather, runs_table
from hemoscope.cbc.reading.table import MAX_COLUMNS, Table, unique_names
from hemoscope.cbc.reading.workbooks import MAX_BYTES, read_workbook
from hemoscope.core.errors import InputError

Source = Any  # a path, bytes, a dict, a list of dicts or of `Run`s, or a polars or pandas data frame

# Given every code page, the detector takes the µ of a short Western file for Thai.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CODE_PAGES = ("cp1252", "cp1251", "cp1254", "gb18030", "mac-roman", "cp850")
_CONTROLS = bytes(
    code for code in range(1, 32) if code not in b"\t\n\r"
)  # the detector takes a framed message for binary
_CONTROLS_AS_SPACES = bytes.maketrans(_CONTROLS, b" " * len(_CONTROLS))
_NOT_TEXT = "not a table, a workbook or a lab message; if it is text, name its encoding, as --encoding utf-16"


def read_table(source: Source, headers: Headers, *, sheet: str | None = None, encoding: str | None = None) -> Table:
    if isinstance(source, str | PathLike):
        try:
            with Path(source).open("rb") as file:
                source = file.read(min(Path(source).stat().st_size or MAX_BYTES, MAX_BYTES) + 1)
        except OSError as error:
            raise InputError(error.strerror) from error
    if not isinstance(source, bytes | bytearray):
        return _from_memory(source, headers)

    content = _unzipped(bytes(source))
    del source
    if len(content) > MAX_BYTES:
        raise InputError("larger than 1 GB; split it")
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(content, headers, sheet)
    text, notes = decoded(content, encoding)
    del content
    try:
        table = _from_text(text, headers)
    except (RecursionError, csv.Error) as error:
        raise InputError(f"cannot be parsed ({error})") from error
    return replace(table, notes=(*table.notes, *notes))


def decoded(content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """The text, and a note where its code page is a guess. No character is ever dropped or replaced."""
    candidates, unframed = _UNICODE + _CODE_PAGES, content.translate(_CONTROLS_AS_SPACES)
    found = (
        encoding
        or chardet.detect(unframed, max_bytes=len(content) + 1, include_encodings=candidates, compat_names=False)[
            "encoding"
        ]
    )
    if found is None:
        raise InputError(_NOT_TEXT)
    try:
        text = content.decode(found).lstrip("\ufeff")
    except LookupError as error:
        raise InputError(f"no encoding is called '{found}'") from error
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"line {line} is not {found} text; name the file's own encoding with --encoding") from error
    guessed = not encoding and found in _CODE_PAGES and not text.isascii()
    return text, [f"The text was read as {found}. If letters look wrong, name another with --encoding."] * guessed


def _unzipped(content: bytes) -> bytes:
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as file:
            return b"".join(file.read(MAX_BYTES // 64 + 1) for _ in range(64))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"damaged gzip ({error})") from error


def read_orders(message: bytes, headers: Headers) -> list[Order]:
    """The records of HL7 v2 or ASTM messages, for a caller that gathers them into runs as they arrive."""
    if (orders := _message_orders(decoded(message, None)[0], headers)) is None:
        raise InputError("not an HL7 v2 or ASTM message")
    return list(orders)


def _message_orders(text: str, headers: Headers) -> Iterable[Order] | None:
    head = text[:20_000].lstrip()
    if re.search(rf"(?:^|[\r\n\x0b])\s*{hl7v2.HEADER}", head):
        return hl7v2.hl7_orders(text, headers)
    if re.search(rf"(?:^|[\r\n\x02\x05]){astm.HEADER}", head):
        return astm.astm_orders(text, headers)
    return None


def _from_text(text: str, headers: Headers) -> Table:
    head = text[:20_000].lstrip()
    if not head:
        raise InputError("the file is empty")
    if "\0" in head.rstrip("\0") or head.startswith("%PDF"):
        raise InputError(_NOT_TEXT)
    if (orders := _message_orders(text, headers)) is not None:
        return runs_table(gather(orders))
    if head.startswith("<"):
        return runs_table(gather(fhir_orders([from_xml(text.lstrip())], headers)))
    if re.match(r"\{|\[\s*[{\]]", head):
        documents = _json_documents(text)
        if any(isinstance(document, dict) and "resourceType" in document for document in documents):
            return runs_table(gather(fhir_orders(documents, headers)))
        return _from_memory(documents[0] if len(documents) == 1 else documents, headers)
    return read_delimited(text, headers)


def _json_documents(text: str) -> list[Any]:
    """One document, an array of them, or one a line."""
    try:
        lines = text.strip().split("\n")
        if len(lines) > 1 and all(line.startswith("{") and line.rstrip().endswith("}") for line in lines):
            return [json.loads(line) for line in lines]
        document = json.loads(text)
    except ValueError as error:
        raise InputError(f"broken JSON ({error})") from error
    return document if isinstance(document, list) else [document]


def _from_memory(source: Source, headers: Headers) -> Table:
    if isinstance(source, Mapping) and "resourceType" in source:
        return runs_table(gather(fhir_orders([source], headers)))
    if isinstance(source, list) and source and all(isinstance(run, Run) for run in source):
        return runs_table(source)
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame):
        columns: dict[Any, Any] = source.to_dict()
    elif hasattr(source, "to_csv"):  # pandas, which need not be installed
        return read_delimited(source.to_csv(index=any(source.index.names)), headers)
    elif isinstance(source, Mapping):
        columns = {name: cells if _is_column(cells) else [cells] for name, cells in source.items()}
    elif isinstance(source, Sequence) and all(isinstance(row, Mapping) for row in source):
        names = list(dict.fromkeys(name for row in source for name in row))[: MAX_COLUMNS + 1]
        columns = {name: [row.get(name) for row in source] for name in names}
    elif getattr(getattr(source, "dtype", None), "names", None):
        columns = {name: source[name] for name in source.dtype.names}
    else:
        raise InputError(
            f"expected a path, bytes, a dict, a list of dicts or a data frame, not {type(source).__name__}"
        )
    if len(columns) > MAX_COLUMNS:
        raise InputError(f"more than {MAX_COLUMNS} columns")
    if len({len(cells) for cells in columns.values()}) > 1:
        raise InputError("its columns differ in length")
    names = unique_names([_as_text(name) for name in columns])
    cells = pl.DataFrame([_text_column(cells).alias(name) for name, cells in zip(names, columns.values(), strict=True)])
    if is_long_header(names):
        grid = pl.concat([pl.DataFrame([names], schema=cells.schema, orient="row"), cells])
        return find_table(grid, headers) or Table(cells)
    return Table(cells)


def _is_column(cells: object) -> bool:
    return hasattr(cells, "__len__") and not isinstance(cells, str | bytes | Mapping)


def _text_column(cells: Any) -> pl.Series:
    if isinstance(cells, pl.Series) and not (cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Duration)):
        return cells.cast(pl.String)
    return pl.Series([None if cell is None else _as_text(cell) for cell in cells], dtype=pl.String)


def _as_text(cell: object) -> str:
    if isinstance(cell, Mapping) and "value" in cell:
        cell = f"{cell['value']} {cell.get('unit') or ''}"
    return str(cell).encode(errors="replace").decode()
