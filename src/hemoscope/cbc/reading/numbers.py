"""Cells of text as numbers: decimal commas, grouped digits, flags, masks, bounds and units."""

import re
import unicodedata
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hemoscope.cbc.reading.units import is_unit
from hemoscope.cbc.remarks import Numbers
from hemoscope.core.arrays import Mask


class State(IntEnum):
    PLAIN = 0  # a number, or nothing
    BELOW = 1
    ABOVE = 2
    DOUBTED = 3
    MASKED = 4
    OVER_RANGE = 5
    UNREADABLE = 6
    REJECTED = 7
    WITHDRAWN = 8


# What a message says of a result in fields of its own is written into the result's cell, in these words.
NO_RESULT, OVER_RANGE, WITHDRAWN, SUSPECT, REJECTED = "----", "++++", "withdrawn", " suspect", " rejected"


_BLANKS = {"", "-", "–", "—", ".", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "nd", "not done", "missing"}
_FLAG = r"(?:[ac][HL]|(?i:high|low|suspect)|[HLhlNARWD*!+↑↓▲▼?@&-]){1,6}"
_CELL = re.compile(
    r"(?:[HL*↑↓] ?)?(?P<bound>[<>≤≥])?=? ?(?P<number>[-+]?(?:\d+(?:[.,' ]\d+)*\.?|[.,]\d+)(?:[eE][-+]?\d+)?)"
    r" ?(?P<rest>.*)"
)
_FLAGS = re.compile(rf"(?:^| )[(\[]?{_FLAG}[)\]]?(?= |$)")
_GROUPED = r"[1-9]\d{0,2}(?:[.,' ]\d{2,3})*[.,' ]\d{3}"
_ONE_GROUP = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True, eq=False)
class Parsed:
    numbers: Numbers
    states: NDArray[np.int8]
    units: dict[str, Mask]  # the units that cells carry, and which cells
    maybe_thousands: Mask  # read as 7.5, but written like 7,500 in a column where no cell says which it is


def parse_numbers(cells: pl.Series) -> Parsed:
    plain = cells.cast(pl.Float64, strict=False)
    numbers = plain.to_numpy(writable=True)
    states = np.zeros(len(cells), np.int8)
    states[np.isinf(numbers)] = State.UNREADABLE
    numbers[np.isinf(numbers)] = np.nan
    units: dict[str, Mask] = {}
    written = cells

    odd = (plain.is_null() & cells.is_not_null()).arg_true()
    if len(odd):  # columns repeat themselves, so each spelling is parsed once
        spellings = cells[odd].unique()
        which = cells[odd].cast(pl.Enum(spellings)).to_physical().to_numpy()
        found = list(zip(*map(_parse_cell, spellings), strict=True))
        rows = odd.to_numpy()
        numbers[rows], states[rows] = np.array(found[0])[which], np.array(found[1])[which]
        written = cells.clone().scatter(odd, pl.Series(found[3], dtype=pl.String)[which])
        for unit in sorted(set(found[2]) - {""})[:20]:
            units[unit] = np.zeros(len(cells), bool)
            units[unit][rows] = np.array([own == unit for own in found[2]])[which]
    return Parsed(numbers, states, units, _maybe_thousands(written))


def _maybe_thousands(written: pl.Series) -> Mask:
    found = np.zeros(len(written), bool)
    if not written.str.contains(r"[.,]\d{3}$").any():
        return found
    for mark in ".,":
        decimal = rf"^0?[{mark}]|[{mark}](\d{{1,2}}|\d{{4,}})$"
        if written.head(200).str.contains(decimal).any() or not written.str.contains(mark, literal=True).any():
            continue
        if not written.str.contains(decimal).any():
            found |= written.str.contains(rf"^[1-9]\d{{0,2}}[{mark}]\d{{3}}$").fill_null(False).to_numpy()
    return found


def _parse_cell(cell: str) -> tuple[float, State, str, str | None]:
    """The number, its state, its unit and its digits as written."""
    text = " ".join(unicodedata.normalize("NFKC", cell[:80]).replace("−", "-").replace("’", "'").split())
    text = text.removeprefix("=").strip("'\"")
    if text.casefold() in _BLANKS:
        return np.nan, State.PLAIN, "", None
    if text.endswith((WITHDRAWN, REJECTED)):
        return np.nan, State.WITHDRAWN if text.endswith(WITHDRAWN) else State.REJECTED, "", None
    text = re.sub(r"^[(\[]\s*([\d.,]+)\s*[)\]]", r"\1", text)  # a result from a diluted sample
    if re.fullmatch(r"[+>.]*[+>]{2}[+>.]*|(?i:over( ?(range|flow))?)", text):
        return np.nan, State.OVER_RANGE, "", None
    if re.fullmatch(r"[-*.:?#, ]+|\*0+", text):
        return np.nan, State.MASKED, "", None
    match = _CELL.fullmatch(re.sub(r"(?<=\d) (?=10[\^*eE]?\d+ ?/)", "x", text))
    if match:
        unit = _FLAGS.sub("", match["rest"]).strip()
        number = _number(match["number"])
        if np.isfinite(number) and (not unit or is_unit(unit)):
            doubted = text.startswith("*") or re.search("[*RW?@]|(?i:suspect)", "".join(_FLAGS.findall(match["rest"])))
            state = State.DOUBTED if doubted else State.PLAIN
            if match["bound"]:
                state = State.BELOW if match["bound"] in "<≤" else State.ABOVE
            return number, state, unit, match["number"]
    return np.nan, State.UNREADABLE, "", None


def _number(digits: str) -> float:
    if not _ONE_GROUP.fullmatch(digits) and (match := re.fullmatch(rf"({_GROUPED})(?:([.,])(\d+))?", digits)):
        marks = set(re.findall(r"\D", match[1]))
        if len(marks) == 1 and match[2] not in marks:
            digits = re.sub(r"\D", "", match[1]) + "." + (match[3] or "0")
    try:
        return float(digits.replace(",", "."))
    except ValueError:
        return np.nan
