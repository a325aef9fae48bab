"""Runs that are no patient's blood: controls, blanks, other fluids and withdrawn results."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

import polars as pl

CONTROL, BLANK, WITHDRAWN_RUN = "control", "blank", "withdrawn"  # as a message's reader names the kind of specimen

_REASONS = {CONTROL: "a quality control", BLANK: "a blank (background check)", WITHDRAWN_RUN: "withdrawn by the sender"}
_FLUID_WORDS = re.compile(
    r"(?i)fluid|\bcsf\b|spinal|urin[ae]|pleura|periton|ascit|synovi|pericard|dialys[ai]te|lavage|marrow|semen|stool"
    r"|sputum|liquor|punktat|liquide|l[ií]quido|脑脊液|[胸腹]水|体液|尿|骨髓|(?<![a-z])bf(?![a-z])"
)
# HL7's tables 0070 and 0487, SNOMED CT's specimens, and LOINC's cell counts and panels for other fluids.
_FLUID_CODES = re.compile(
    r"(?i)\b(plr|prt|snv|ur|urc|urin|urns|fld|flu|asc|pcfl|pafl|diaf|mar|bm|bma|stl|smn|amn|bal|lcr"
    r"|258450006|418564007|122575003|309051001|119359002|168139001|119332005)\b"
)
_FLUID_LOINC = re.compile(
    r"\b(26466-3|26465-5|806-0|805-2|6743-9|57845-0|26455-6|26454-9|792-2|5821-4|30405-5|13945-1|34557-9|34564-5)\b"
)
_KINDS = {
    WITHDRAWN_RUN: re.compile(WITHDRAWN_RUN),
    BLANK: re.compile(r"(?i)(background|blank)([ _]?(check|count))?|本底"),
    CONTROL: re.compile(r"(?i)(i?qc|quality control|control|calibrat(or|ion))\b.*|q|质控"),
}
_SURE_IDS = {
    BLANK: r"(?i)^\s*(back ?ground|本底)",
    CONTROL: r"(?i)^\s*(i?qc([-_ :.]|$)|(xn|e)[- ]?check|质控)",
}
# A study may call a person "Control 3", so these count only in a row that says nothing of a patient.
_LIKELY_IDS = {
    BLANK: r"(?i)^\s*(blank|bkg|start ?up)[-_ \d]*$",
    CONTROL: r"(?i)^\s*((low|normal|high)[-_ ]?)?(qc|control|ctrl|calibrator)"
    r"[-_ ]?([lnh]|low|normal|high|level)?[-_ \d]*$",
}
_BLOOD = re.compile(r"(?i)blood|\b(wb|bld[acv]?|edta|serum|plasma|venous|capillary)\b|全血|静脉血")


@dataclass(frozen=True)
class SetAside:
    row: int
    id: str | None
    reason: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@lru_cache(maxsize=1024)
def names_other_fluid(test: str) -> bool:
    """Whether a test's or a panel's name says that it is not done on blood."""
    return bool(_FLUID_WORDS.search(test) or _FLUID_LOINC.search(test))


@lru_cache(maxsize=1024)
def reason_for(specimen: str) -> str | None:
    """Why this kind of specimen is not screened. A kind that is not known here counts as blood."""
    specimen = specimen.strip()[:400]
    if kind := next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(specimen)), None):
        return _REASONS[kind]
    if names_other_fluid(specimen) or (_FLUID_CODES.search(specimen) and not _BLOOD.search(specimen)):
        return f"not blood ({specimen[:60]})"
    return None


def holds_kinds(cells: pl.Series) -> bool:
    """Whether a column called "Specimen" or "Sample" says what each one is, and not which one."""
    some = cells.drop_nulls().head(200).to_list()
    kinds = [text for text in some if (_BLOOD.search(text) or reason_for(text)) and not re.search(r"\d", text)]
    return 2 * len(kinds) >= len(some) and not all(reason_for(text) in _REASONS.values() for text in kinds)


def reasons(ids: pl.Series, kinds: Sequence[pl.Series], about_patient: Sequence[pl.Series]) -> pl.Series:
    """For each row, why it is set aside, or null."""
    by_kind = [
        cells.replace_strict(known, default=None, return_dtype=pl.String)
        for cells in kinds
        if (known := {text: reason for text in cells.drop_nulls().unique()[:1000] if (reason := reason_for(text))})
    ]
    nobody = pl.all_horizontal(pl.lit(True), *(~cells.str.contains(r"\w").fill_null(False) for cells in about_patient))
    by_id = [
        pl.when(pl.lit(ids.str.contains(pattern)) & condition).then(pl.lit(_REASONS[kind]))
        for patterns, condition in ((_SURE_IDS, pl.lit(True)), (_LIKELY_IDS, nobody))
        for kind, pattern in patterns.items()
    ]
    return pl.select(pl.coalesce(*by_id[:1], *by_kind, *by_id[1:])).to_series()
