"""From a sample's findings to what to do about it, and how soon."""

import numpy as np
import polars as pl

from hemoscope.cbc.headlines import LEVEL_PRIORITY, LIKE_INFECTION
from hemoscope.cbc.remarks import Numbers, advice_of
from hemoscope.cbc.sample import SCREENS
from hemoscope.core.advice import MAKE_FILM, Action, Step
from hemoscope.core.arrays import Mask
from hemoscope.core.findings import LEVELS

_NOT_ABOUT_THE_BLOOD = ("age_or_sex_unknown",)
_ACTIONS: tuple[Action, ...] = ("phone", "rerun", "film", "look")
_MOST_WEIGHT = 8


def triage(remarks: pl.DataFrame, probabilities: Numbers, like_infection: Mask) -> pl.DataFrame:
    """For each sample: level, action, screen, result, leukemia_score, advice and priority.

    `result` is `screen`, except that "normal" is kept for a sample with nothing else to say, and "leukemia" for one
    that an infection would not explain.
    """
    size = len(probabilities)
    findings = remarks.select("index", "kind", "code", "level", "weight", "advice").filter(pl.col("kind") == "finding")
    index = findings["index"].to_numpy()

    def anywhere(condition: pl.Expr) -> pl.Series:
        found = np.zeros(size, bool)
        found[index[findings.select(condition).to_series().to_numpy()]] = True
        return pl.Series(found)

    levels, rank, weight = findings["level"].to_physical().to_numpy(), np.full(size, len(LEVELS) - 1), np.zeros(size)
    np.minimum.at(rank, index, levels.astype(int))
    leading = levels == rank[index]
    np.maximum.at(weight, index[leading], findings["weight"].to_numpy()[leading].astype(float))
    level = pl.Series(LEVELS, dtype=pl.Enum(LEVELS))[rank]

    classes = pl.Series(SCREENS).gather(np.nan_to_num(probabilities).argmax(axis=1))
    screen = pl.when(pl.Series(np.isfinite(probabilities[:, 0]))).then(classes)
    other = anywhere((pl.col("level") != "insufficient") & ~pl.col("code").is_in(_NOT_ABOUT_THE_BLOOD))
    results = {
        "not screened": screen.is_null(),
        LIKE_INFECTION: pl.lit(pl.Series(like_infection)),
        "other abnormality": (screen == "normal") & other,
        "partly screened": (screen == "normal") & anywhere(pl.col("level") == "insufficient"),
    }
    score = pl.Series(probabilities[:, 2:].sum(axis=1).round(3), nan_to_null=True)
    action, advice = _what_to_do(findings, size)
    frame = pl.select(
        level=level,
        action=pl.coalesce(action, pl.when(level == "review").then(pl.lit("review"))),
        screen=screen,
        result=pl.coalesce(*(pl.when(rows).then(pl.lit(words)) for words, rows in results.items()), screen),
        leukemia_score=pl.when(~anywhere(pl.col("code") == "leukemia_not_assessed")).then(score),
        advice=advice,
    )
    # Within a level: by the weightiest finding, such as how far out a critical value is. Then work at the bench
    # before a look at the numbers, and then by the leukemia score.
    at_bench = pl.lit(action.is_not_null() & (level != "urgent")) * 2 + (pl.col("result") != "normal")
    tie = pl.when(pl.col("level") != "none").then("leukemia_score").fill_null(0) * np.where(weight > 1, 0.01, 1)
    base = LEVEL_PRIORITY * (len(LEVELS) - 1 - rank) + 10 * np.minimum(weight, _MOST_WEIGHT)
    return frame.with_columns(priority=(pl.Series(base) + at_bench + tie).round(4))


def _what_to_do(findings: pl.DataFrame, size: int) -> tuple[pl.Series, pl.Series]:
    """One step of each kind, from the most pressing finding that has one; as short words, and in full."""
    spellings = findings["advice"].unique().cast(pl.String)
    which = findings["advice"].cast(pl.Enum(spellings)).to_physical().to_numpy()
    advices, index = [advice_of(text) for text in spellings], findings["index"].to_numpy()
    steps: list[tuple[Step, bool]] = []  # and whether it comes first in its own advice
    combined = np.zeros(size, np.int64)
    for action in _ACTIONS:
        own = [next(((s, at == 0) for at, s in enumerate(each.steps) if s.action == action), None) for each in advices]
        steps += [step for step in dict.fromkeys(own) if step]
        numbers = np.array([steps.index(step) + 1 if step else 0 for step in own], np.int64)[which]
        # A call that need not wait beats one that must, and a film with something to look for beats a plain one.
        weak = np.array([bool(s and (s[0] == MAKE_FILM or (action == "phone" and not s[1]))) for s in own], bool)[which]
        chosen = np.zeros(size, np.int64)
        for lines in (np.flatnonzero((numbers > 0) & weak), np.flatnonzero((numbers > 0) & ~weak)):
            firsts = lines[np.diff(index[lines].astype(np.int64), prepend=-1) > 0]
            chosen[index[firsts]] = numbers[firsts]
        combined = combined * 256 + chosen
    kinds, places = np.unique(combined, return_inverse=True)
    plans = [_in_order([steps[n - 1] for n in int(kind).to_bytes(len(_ACTIONS)) if n]) for kind in kinds]
    actions = [", ".join(step.action for step in plan if step.action != "look") or None for plan in plans]
    words = ["; ".join(step.words[0].lower() + step.words[1:] for step in plan) for plan in plans]
    advice = [text[0].upper() + text[1:] if text else None for text in words]
    return pl.Series(actions, dtype=pl.String)[places], pl.Series(advice, dtype=pl.String)[places]


def _in_order(steps: list[tuple[Step, bool]]) -> list[Step]:
    """A call goes last where it waits for a film or a check. A look at the numbers is said only where it is all."""
    at_bench = [(step, first) for step, first in steps if step.action != "look"] or steps
    return [step for step, _ in sorted(at_bench, key=lambda each: each[0].action == "phone" and not each[1])]
