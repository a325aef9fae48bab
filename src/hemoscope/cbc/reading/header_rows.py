"""A table's header, which may run over two rows and have rows of units and ranges beside it."""

import re
from functools import lru_cache
from typing import NamedTuple

from hemoscope.cbc.reading.headers import Headers
from hemoscope.cbc.reading.long_tables import RESULT_HEADER, UNIT_HEADER
from hemoscope.cbc.reading.table import Row, analytes_in
from hemoscope.cbc.reading.units import is_unit, squash

PLAIN_NUMBER = r"^\s*[<>]?\s*\d[\d.,]*(\s|$)"
RANGE = re.compile(r"[(\[]?\s*[\d.,]+\s*(-|–|~|to)\s*[\d.,]+\s*[)\]]?")
ROWS_BELOW = 4  # a second row of names, units, ranges and a ruling

_OTHER_RESULT = re.compile("prev|last|ref|normal|urin|csf|fluid|marrow")


class Header(NamedTuple):
    names: tuple[str | None, ...]
    units: tuple[str | None, ...]
    above: int  # how many rows it takes up above the row that was found
    below: int


def header_around(above: Row | None, row: Row, below: list[Row], headers: Headers) -> Header:
    names, units, up, down = list(row), [None] * len(row), 0, 0
    if below and _is_lower_row(below[0], headers):
        names, down = _joined(row, below[0], headers), 1
    elif above and _is_upper_row(above, headers):
        names, up = _joined(above, row, headers), 1
    measured = [place for place, cell in enumerate(names) if headers.analyte(cell)]
    unit_row: Row = units
    if above and not up and holds_units([above[place] for place in measured]):
        unit_row, up = above, 1
    for after in below[down:]:
        cells = [after[place] for place in measured]
        if holds_units(cells):
            unit_row = after
        elif not (mostly(RANGE, cells) or _is_ruling(after)):
            break
        down += 1
    for place in range(1, len(names)):  # "Neutrophils" merged over "%" and "#"
        if not names[place] and unit_row[place] and headers.analyte(names[place - 1]):
            names[place] = names[place - 1]
    return Header(tuple(names), tuple(unit and unit.strip(" ()[]") for unit in unit_row), up, down)


def holds_units(cells: Row) -> bool:
    filled = [cell for cell in cells if cell and cell.strip(" -")]
    return bool(filled) and 2 * sum(map(_is_unit, filled)) > len(filled)


def mostly(pattern: re.Pattern[str], cells: Row) -> bool:
    filled = [cell.strip()[:80] for cell in cells if cell]
    return 2 * sum(bool(pattern.match(cell)) for cell in filled) > len(filled)


@lru_cache(maxsize=1024)
def _is_unit(cell: str) -> bool:
    return is_unit(cell) or squash(cell) in ("#", "abs", "absolute")


def _is_ruling(row: Row) -> bool:
    """Dashes where there is no unit, or a line drawn under the header."""
    return not any(cell and cell.strip(" -–=:") for cell in row)


def _has_number(row: Row) -> bool:
    return any(cell and re.match(PLAIN_NUMBER, cell) for cell in row)


def _is_lower_row(row: Row, headers: Headers) -> bool:
    if _has_number(row):
        return False
    return bool(analytes_in(row, headers)) or any(RESULT_HEADER.fullmatch(squash(cell or "")) for cell in row)


def _is_upper_row(row: Row, headers: Headers) -> bool:
    filled = [cell.strip() for cell in row if cell and cell.strip()]
    if _has_number(row) or any(cell.endswith(":") for cell in filled):
        return False
    return any(headers.role(cell) and (len(filled) > 1 or not headers.analyte(cell)) for cell in filled)


def _joined(upper: Row, lower: Row, headers: Headers) -> list[str | None]:
    """Each column's name from a group's name, which is merged over several columns, and the name under it."""
    names: list[str | None] = []
    group = ""
    for over, under in zip(upper, lower, strict=True):
        group, under = (over or "").strip() or group, (under or "").strip()
        both, plain = f"{group} {under}", squash(under)
        if not under:
            names.append(over)
        elif headers.analyte(under):
            names.append(f"{under} (previous or other)" if _OTHER_RESULT.search(squash(group)) else under)
        elif _is_unit(under):
            names.append(f"{group} ({under})")
        else:
            names.append(both if headers.role(both) or UNIT_HEADER.fullmatch(plain) else under)
    return names
