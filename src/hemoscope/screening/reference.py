"""The differential's reference ranges by age, derived from NHANES by `hemoscope_lab.reference_ranges`."""

import json
from functools import cache
from pathlib import Path
from typing import Any

Range = tuple[float, float]

TABLE = Path(__file__).with_name("reference_ranges.json")
_ADULT_YEARS = 40


@cache
def _bands() -> list[dict[str, Any]]:
    return json.loads(TABLE.read_bytes())["bands"]


def _band(age_years: float | None) -> dict[str, Any]:
    age = _ADULT_YEARS if age_years is None else age_years
    youngest, *older = _bands()
    return next((band for band in reversed(older) if age >= band["from_years"]), youngest)


def count_ranges(age_years: float | None) -> dict[str, Range]:
    """Each type's range in 10⁹/L, for the same people."""
    return {kind: (low, high) for kind, (low, high) in _band(age_years)["count"].items()}


def reference_ranges(age_years: float | None) -> tuple[str, dict[str, Range]]:
    """Whose ranges they are, in words, and each type's range in percent.

    >>> name, ranges = reference_ranges(8)
    >>> name, ranges["lymphocyte"]
    ('ages 6 to 11', (20.5, 56.4))
    """
    band = _band(age_years)
    name = band["name"]
    if age_years is None:
        name += ", since no age was given"
    elif age_years < band["from_years"]:
        name += ", the youngest surveyed; an infant's differ"
    return name, {kind: (low, high) for kind, (low, high) in band["percent"].items()}
