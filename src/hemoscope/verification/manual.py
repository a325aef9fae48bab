"""Readers' manual differentials, from a table as people save it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from hemoscope.core.cell_types import MAIN_TYPES, UNIDENTIFIED, types_of
from hemoscope.core.errors import InputError
from hemoscope.core.labels import COUNTED_APART

MOST_BYTES, MOST_SPECIMENS = 5 << 20, 2000
_MOST_CELLS = 100_000  # of one type in one count
_SPECIMEN, _READER, _TOTAL, _REMARK = "specimen", "reader", "total", "remark"
_ALWAYS_SEEN = ("neutrophil", "lymphocyte")
_WHOLE_NUMBER = re.compile(r"(\d{1,9})(?:[.,]0{1,2})?", re.ASCII)
_OTHER_NAMES = {
    _SPECIMEN: "specimen, specimen id, specimen no, sample, sample id, sample no, accession, case, id",
    _READER: "reader, reader id, observer, examiner, technologist, tech, operator, initials",
    _TOTAL: "total, total cell, cell counted, sum",
    _REMARK: "comment, note, remark, date, time, slide, film, age, sex, patient, patient id, no, row",
    "neutrophil": "neut, neutro, neu",
    "segmented_neutrophil": "seg",
    "lymphocyte": "lymph, lympho, lym",
    "monocyte": "mono",
    "eosinophil": "eo, eosino",
    "basophil": "baso",
    "metamyelocyte": "meta",
    "myelocyte": "myelo",
    "promyelocyte": "promyelo",
    "erythroblast": "nrbc, nucleated red cell, normoblast",
    "reactive_lymphocyte": "atypical lymphocyte, variant lymphocyte",
    UNIDENTIFIED: "other",
}


def _spelled(header: str) -> str:
    return re.sub(r"[\W_]+", " ", re.sub(r"s(?![^\W_])", "", header.casefold())).strip()


_ROLES = {
    **{_spelled(name): role for role, names in _OTHER_NAMES.items() for name in names.split(", ")},
    **{_spelled(name): each.label for each in types_of("white") for name in (each.short or each.name, each.name)},
    **{_spelled(label): label for label in (*MAIN_TYPES, *(each.label for each in types_of("white")))},
}
Row = Sequence[str]


@dataclass(frozen=True)
class ManualCounts:
    labels: tuple[str, ...]  # that have a column; `neutrophil` is band or segmented
    specimens: dict[str, dict[str, Counter[str]]]  # specimen -> reader -> label -> cells
    warnings: tuple[str, ...] = ()


def folded(specimen: str) -> str:
    return specimen.strip().casefold()


def in_differential(counts: Counter[str]) -> int:
    return sum(count for label, count in counts.items() if label not in COUNTED_APART)


def read_manual(content: bytes, name: str) -> ManualCounts:
    """Two rows of one reader and specimen, as from two slides, are one count."""
    try:
        return _gathered(_sheets(content))
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _sheets(content: bytes) -> list[list[Row]]:
    from hemoscope.cbc.reading.delimited import delimited_grid  # these import polars
    from hemoscope.cbc.reading.sources import decoded
    from hemoscope.cbc.reading.workbooks import sheet_grids

    if len(content) > MOST_BYTES:
        raise InputError(f"larger than {MOST_BYTES >> 20} MB, which no table of manual counts is")
    if not content.strip():
        raise InputError("the file is empty")
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        grids = list(sheet_grids(content).values())
    else:
        grids = [delimited_grid(decoded(content, None)[0], lambda rows: max(map(_known_in, rows), default=0))]
    return [[[(cell or "").strip() for cell in row] for row in grid.iter_rows()] for grid in grids]


def _known_in(row: Row) -> int:
    return sum(_spelled(cell) in _ROLES for cell in row)


def _gathered(sheets: list[list[Row]]) -> ManualCounts:
    labels: dict[str, None] = {}
    names: dict[str, str] = {}
    specimens: dict[str, dict[str, Counter[str]]] = {}
    uncounted, wrong_totals = [], []
    for cells in (cells for rows in sheets for cells in _entries(rows)):
        specimen, reader, total = (cells.pop(role, "") for role in (_SPECIMEN, _READER, _TOTAL))
        counts = Counter({label: _count(text, specimen, label) for label, text in cells.items()})
        if not specimen and not (reader and counts.total()):  # an empty row, or one of sums
            continue
        if not specimen:
            raise InputError(f"a count by reader {reader} has no specimen")
        if not in_differential(counts):
            uncounted.append(specimen)
            continue
        if total and _count(total, specimen, _TOTAL) not in (counts.total(), in_differential(counts)):
            wrong_totals.append(specimen)
        labels |= dict.fromkeys(counts)
        readers = specimens.setdefault(names.setdefault(folded(specimen), specimen), {})
        readers.setdefault(folded(reader), Counter()).update(counts)
        if len(specimens) > MOST_SPECIMENS:
            raise InputError(f"more than {MOST_SPECIMENS:,} specimens; split it")
    if not specimens:
        raise InputError("found no counts under the headers specimen, reader, neutrophil, lymphocyte and so on")
    doubts = {
        "Rows with no cells were left out": uncounted,
        "The cells do not add up to the total, which was not used": wrong_totals,
        "Types without a column were taken as not seen": _absent(MAIN_TYPES, labels),
    }
    warnings = [f"{text}: {listed(which)}." for text, which in doubts.items() if which]
    return ManualCounts(tuple(labels), specimens, tuple(warnings))


def _entries(rows: list[Row]) -> Iterator[dict[str, str]]:
    """Each row below a header, by role. Titles above it, and sheets without one, are passed over."""
    roles: list[str | None] = []
    header: Row = ()
    for row in rows:
        if _known_in(row) >= 3 and not any(_WHOLE_NUMBER.fullmatch(cell) for cell in row):
            header, roles = row, _roles_of(row)
        elif roles:
            for place, (name, role, cell) in enumerate(zip(header, roles, row, strict=True)):
                if role is None and _WHOLE_NUMBER.fullmatch(cell) and not any(header[place:]):
                    raise InputError(f"a row has more cells than the header: {', '.join(filter(None, row))[:80]}")
                if role is None and _WHOLE_NUMBER.fullmatch(cell) and name:  # it may belong in the denominator
                    known = ", ".join(("neutrophil", *(each.label for each in types_of("white"))))
                    raise InputError(f"the column '{name}' is no cell type; remove it, or name it one of {known}")
            if sum(map(bool, row)) > 1 or any(map(_WHOLE_NUMBER.fullmatch, row)):  # else a remark below the table
                yield {role: cell for role, cell in zip(roles, row, strict=True) if role and role != _REMARK}


def _roles_of(header: Row) -> list[str | None]:
    roles = [_ROLES.get(_spelled(name)) for name in header]
    for name, role in zip(header, roles, strict=True):
        if "%" in name and role != _TOTAL:
            raise InputError(f"the column '{name}' holds percentages; the limits of chance need the cells counted")
        if role not in (None, _REMARK) and roles.count(role) > 1:
            raise InputError(f"two columns hold the {role}")
    if missing := [role for role in (_SPECIMEN, _READER) if role not in roles] or _absent(_ALWAYS_SEEN, roles):
        raise InputError(f"no column is called {missing[0]}")
    return roles


def _absent(main_types: Iterable[str], roles: Collection[str | None]) -> list[str]:
    return [name for name in main_types if name not in roles and MAIN_TYPES[name].label not in roles]


def _count(text: str, specimen: str, label: str) -> int:
    if text in ("", "-", "–"):
        return 0
    if not (number := _WHOLE_NUMBER.fullmatch(text)) or int(number[1]) > _MOST_CELLS:
        if not specimen:  # a row of means
            return 0
        raise InputError(f"specimen {specimen} has '{text[:30]}' under {label}, where a number of cells belongs")
    return int(number[1])


def listed(names: Sequence[str], most: int = 10) -> str:
    """For a message.

    >>> listed(["a", "b", "a", "c"], most=2)
    'a, b and 1 more'
    """
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:most]) + (f" and {len(unique) - most:,} more" if len(unique) > most else "")
