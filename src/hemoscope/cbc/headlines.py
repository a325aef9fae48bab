"""The few words that lead a sample's line in a worklist."""

import re
from collections.abc import Mapping, Sequence

from hemoscope.cbc.analytes import ANALYTES, CORE
from hemoscope.core.findings import Finding, Level

LEVEL_PRIORITY = 100  # between one level and the next
LIKE_INFECTION = "infection or leukemia"
RESULT_WORDS: dict[str | None, str] = {
    "leukemia": "possible leukemia",
    "combination": "possible leukemia, with anemia",
    None: "not screened",
}

_SHORT = {"hb": "Hb", "hct": "Hct", "plt": "platelets", "rdw": "RDW"}
_ABOUT_A_VALUE = re.compile(r"(?:critical_)?(\w+)_(?:low|high)")
_STANDS_FOR = {"anemia": ("hb",), "leukemia": CORE, "thalassemia_hint": ("mcv",), "blasts_reported": ("blast_pct",)}
_SAYS_OF = {"cold_agglutinins": "mchc"}
_MOST = 4


def headline_of(
    findings: Sequence[Finding],
    level: Level,
    values: Mapping[str, float],
    bounds: Mapping[str, str],
    flags: Sequence[str],
) -> str:
    """Values are in the units of `ANALYTES`, so they go without."""
    said: dict[str, str] = {}  # by the value that the words are about
    for finding in findings if level != "none" else ():
        if finding.level != level or finding.code.startswith("flag_"):
            continue
        match = _ABOUT_A_VALUE.fullmatch(finding.code)
        keys = [key for key in _STANDS_FOR.get(finding.code, (match[1],) if match else ()) if key in values]
        short = re.split(r": (?!\D*\d)|, (?:below|above) | \(| ×", finding.headline.removeprefix("Critical: "))[0]
        words = {key: _value(key, values[key], bounds.get(key, "")) for key in keys}
        for about, text in (words or {_SAYS_OF.get(finding.code, finding.code.removeprefix("delta_")): short}).items():
            said.setdefault(about, text)
    parts = list(said.values())[:_MOST] + [f"flags: {', '.join(flags[:_MOST])}"] * bool(flags)
    text = "; ".join(parts)
    return text[:1].upper() + text[1:]


def _value(key: str, value: float, bound: str) -> str:
    label = _SHORT.get(key) or ANALYTES[key].label.removesuffix(" %")
    label = label if label[1].isupper() or key in _SHORT else label.lower()
    return f"{label} {bound}{value:.4g}{'%' * key.endswith('_pct')}"
