"""Labels, levels and numbers as people read them."""

import math

from hemoscope.core.findings import Level

LEVEL_NAMES: dict[Level, str] = {
    "urgent": "Urgent",
    "review": "Review",
    "insufficient": "Too little seen",
    "none": "Nothing flagged",
}
LEVEL_MEANINGS: dict[Level, str] = {
    "urgent": "Someone should look at this film now.",
    "review": "Check the findings before the result goes out.",
    "insufficient": "Nothing was flagged, but too few cells were seen to rely on that.",
    "none": "Enough cells were seen, and none gave a finding.",
}
_CELL_ADJECTIVES = {"unidentified", "smudge", "normal", "hypochromic", "target", "teardrop", "burr", "sickle"}


def _noun(label: str) -> str:
    return f"{label} cell" if label in _CELL_ADJECTIVES else label.replace("_", " ")


def label_name(label: str) -> str:
    """`band_neutrophil` is "Band neutrophil"."""
    return _noun(label).capitalize()


def plural_name(label: str) -> str:
    """`sickle` is "sickle cells"."""
    return f"{_noun(label)}s"


def counted(count: int, noun: str) -> str:
    """Such as "1 red cell" or "1,200 red cells"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rounded(value: float) -> float:
    """One decimal, or one significant digit below 0.1, so that a rare cell never reads as zero."""
    if 0 < value < 0.1:
        return round(value, -math.floor(math.log10(value)))
    return round(value, 1)


def number_text(value: float) -> str:
    return f"{rounded(value):.8f}".rstrip("0").rstrip(".") if value < 0.1 else f"{value:,.1f}"


def range_text(low: float, high: float) -> str:
    return f"{number_text(low)}–{number_text(high)}"
