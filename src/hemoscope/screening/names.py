"""Labels, levels and numbers as people read them."""

import math

from hemoscope.core.cell_types import cell_type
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


def label_name(label: str) -> str:
    """As a heading.

    >>> label_name("band_neutrophil")
    'Band neutrophil'
    """
    return cell_type(label).name.capitalize()


def plural_name(label: str) -> str:
    """Inside a sentence.

    >>> plural_name("sickle")
    'sickle cells'
    """
    return cell_type(label).plural


def with_article(noun: str) -> str:
    """For a cell type's name.

    >>> with_article("blast"), with_article("erythroblast")
    ('a blast', 'an erythroblast')
    """
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def counted(count: int, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "red cell"), counted(1200, "red cell")
    ('1 red cell', '1,200 red cells')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rounded(value: float) -> float:
    """One decimal, or one significant digit below 0.1, so that a rare cell never reads as zero.

    >>> rounded(12.34), rounded(0.0042)
    (12.3, 0.004)
    """
    if 0 < value < 0.1:
        return round(value, -math.floor(math.log10(value)))
    return round(value, 1)


def number_text(value: float) -> str:
    return f"{rounded(value):.8f}".rstrip("0").rstrip(".") if value < 0.1 else f"{value:,.1f}"


def range_text(low: float, high: float) -> str:
    """An interval or a reference range.

    >>> range_text(0.025, 1234.56)
    '0.03–1,234.6'
    """
    return f"{number_text(low)}–{number_text(high)}"
