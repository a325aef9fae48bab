"""Each maker's habits in HL7 and ASTM messages."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from hemoscope.cbc.reading.numbers import NO_RESULT, OVER_RANGE, REJECTED, SUSPECT, WITHDRAWN


@dataclass(frozen=True, eq=False)
class Maker:
    signature: str  # searched in the sender's name and the code system of the order
    suspect_flags: frozenset[str] = frozenset({"W", "*", "?"})  # abnormal flags that mean an unreliable value
    astm_statuses: Mapping[str, str] = field(default_factory=lambda: {"W": SUSPECT, "X": NO_RESULT})
    rack_first: bool = False  # ASTM O-3 is rack^position^sample, as O-4 is for every maker
    extra_field: bool = False  # ASTM R has one more field before the flags
    bare_scores: bool = False  # blasts or nucleated red cells with no unit are a score of suspicion
    unit_sets: bool = False  # the unit field may hold the number of a set of units


MAKERS = {
    "Sysmex": Maker(r"sysmex|\b(x[enpqrst]|kx|poch)(-?[\dl]|\b)", rack_first=True, bare_scores=True),
    "Mindray": Maker(r"mindray|dymind|\bbc-?\d|99mrc", frozenset({"A", "R", "W", "*", "?"})),
    "Horiba": Maker(
        r"horiba|\babx|pentra|micros|yumizen|\bh[12]?5[05]0\b",
        astm_statuses={"W": SUSPECT, "N": REJECTED, "X": OVER_RANGE},
        unit_sets=True,
    ),
    "Beckman Coulter": Maker(r"beckman|coulter|dxh|\blh ?\d", frozenset({"R", "W", "*", "?"}), extra_field=True),
}
# HL7 keeps the flag A for results that are not numbers, so on a number it can only be Mindray's habit.
UNKNOWN = Maker("", frozenset({"A", "R", "W", "*", "?"}))
HL7_STATUSES = {"X": NO_RESULT, "D": WITHDRAWN, "W": WITHDRAWN}  # not obtained, deleted, wrong patient

_CONVENTIONAL = {"count": "10³/µL", "rbc": "10⁶/µL", "hb": "g/dL", "mchc": "g/dL", "hct": "%", "mch": "pg"}
_SI = {"count": "10⁹/L", "rbc": "10¹²/L", "hb": "g/L", "mchc": "g/L", "hct": "L/L", "mch": "pg"}
UNIT_SETS = {
    "1": _CONVENTIONAL,
    "2": _SI,
    "3": _SI | {"hb": "mmol/L", "mchc": "mmol/L", "mch": "fmol"},
    "4": _CONVENTIONAL | {"count": "10²/µL", "rbc": "10⁴/µL", "plt": "10⁴/µL"},
}


@lru_cache(maxsize=256)
def maker_of(sender: str) -> Maker:
    return next((maker for maker in MAKERS.values() if re.search(maker.signature, sender.casefold())), UNKNOWN)


def as_cell(value: str, flags: list[str], status: str | None, maker: Maker) -> str:
    """A result, its abnormal flags and what its status means, as a table's cell would show them."""
    if status == WITHDRAWN:
        return WITHDRAWN
    has_number = bool(re.search("[1-9]", value) or re.fullmatch(r"[0.,]+", value))
    low = bool({"<", "L", "LL"}.intersection(flags))
    if status in (NO_RESULT, OVER_RANGE) or not has_number:
        if ">" in flags or (status == OVER_RANGE and not low):
            return f">{value.lstrip('>')}" if has_number and ">" in flags else OVER_RANGE
        return NO_RESULT if status or (not value and (low or maker.suspect_flags.intersection(flags))) else value
    if status == REJECTED:
        return value + REJECTED
    if bound := next((flag for flag in flags if flag in ("<", ">") and value[0].isdigit()), None):
        return bound + value
    return value + SUSPECT if status == SUSPECT or maker.suspect_flags.intersection(flags) else value
