"""Findings that need no further film, since a known condition or an earlier film explains them.

Most ISLH rules apply to a patient's first such result. An explanation only takes away the request for a film: a
critical value keeps its level and its call, and a failed delta check is a finding of its own.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from hemoscope.cbc.sample import Sample

FILM_LASTS = timedelta(days=30)
_NO_WORSE = 1.2  # a value may have gone this much further, and still be the result that was filmed
_NOT_RISEN = 1.1  # of the WBC: more than an analyzer's own scatter
_BEYOND_A_LIMIT = re.compile(r"(?:critical_)?(\w+)_(low|high)")
_ALWAYS_FILMED = ("mchc",)  # rules 13 and 14 are about the tube
# Rules 33, 36, 38 and 39: the cells by which a film confirms each flag.
_CONFIRMING = {
    "flag_immature_granulocytes": ("metamyelocyte", "myelocyte", "promyelocyte"),
    "flag_variant_lymphocytes": ("reactive_lymphocyte", "abnormal_lymphocyte"),
    "flag_blasts": ("blast", "abnormal_lymphocyte"),
    "flag_nucleated_red_cells": ("erythroblast",),
}
_STRAINED_MARROW = ("hb_low", "rdw_high", "nrbc_pct_high", "retic_high", "flag_nucleated_red_cells")


@dataclass(frozen=True)
class Condition:
    name: str
    explains: tuple[str, ...]  # the codes of findings
    # It explains the leukemia screen's call while the platelets are at least this, since malaria and a failing marrow
    # lower them. None if it never does.
    screen_from_plt: float | None = None


CONDITIONS = {
    "sickle_cell": Condition("sickle-cell disease", (*_STRAINED_MARROW, "mcv_low", "mcv_high"), 100),
    "thalassemia": Condition("thalassemia", (*_STRAINED_MARROW, "mcv_low", "flag_fragments"), 100),
    "iron_deficiency": Condition("iron deficiency", ("hb_low", "mcv_low", "rdw_high")),
    "macrocytosis": Condition("macrocytosis", ("mcv_high",)),
    "low_platelets": Condition("chronic thrombocytopenia", ("plt_low", "flag_platelets")),
    "neutropenia": Condition("chronic neutropenia", ("wbc_low", "neut_low")),
    "chemotherapy": Condition(
        "ongoing chemotherapy", ("wbc_low", "neut_low", "plt_low", "hb_low", "mcv_high", "rdw_high"), 0
    ),
    "cll": Condition("chronic lymphocytic leukemia", ("wbc_high", "lym_high", "flag_variant_lymphocytes"), 100),
    "myeloproliferative": Condition(
        "myeloproliferative disease", ("wbc_high", "neut_high", "baso_high", "plt_high", "hb_high"), 100
    ),
}


@dataclass(frozen=True)
class EarlierFilm:
    """A signed film of the patient, from the last `FILM_LASTS`."""

    name: str
    count: Sample
    shows: Callable[[Collection[str]], bool]  # whether it has a cell with one of these labels


def explanations(sample: Sample, conditions: Iterable[str], films: Sequence[EarlierFilm]) -> dict[str, str]:
    """A sentence for each code of a finding that needs no film in this sample."""
    found, platelets = {}, sample.values.get("plt", -1)
    blasts = any(each.code in ("flag_blasts", "blasts_reported") for each in sample.findings)
    for film in films:
        for code in _filmed(sample, film):
            found[code] = f"No new film is needed: that of {film.name} was made for the same finding."
    for condition in (CONDITIONS[key] for key in conditions):
        reason = f"No new film is needed: the patient has {condition.name}."
        found |= dict.fromkeys(condition.explains, reason)
        if not blasts and condition.screen_from_plt is not None and platelets >= condition.screen_from_plt:
            found["leukemia"] = reason
    return found


def _filmed(sample: Sample, film: EarlierFilm) -> Iterable[str]:
    def at_most(key: str, fold: float, one: Sample, other: Sample) -> bool:
        mine, theirs = _value(one, key), _value(other, key)
        return mine is not None and theirs is not None and mine <= fold * theirs

    flags = {each.code for each in sample.findings}
    for code in (each.code for each in film.count.findings if each.advice.asks_for("film")):
        if beyond := _BEYOND_A_LIMIT.fullmatch(code):
            key, side = beyond.groups()
            pair = (sample, film.count) if side == "high" else (film.count, sample)
            if key not in _ALWAYS_FILMED and at_most(key, _NO_WORSE, *pair):
                yield f"{key}_{side}"
        elif code == "newborn":
            yield code
    for code in flags & _CONFIRMING.keys():
        if at_most("wbc", _NOT_RISEN, sample, film.count) and film.shows(_CONFIRMING[code]):
            yield code


def _value(sample: Sample, key: str) -> float | None:
    values = sample.values
    if key not in values and f"{key}_pct" in values and "wbc" in values:
        return values[f"{key}_pct"] * values["wbc"] / 100
    return values.get(key)
