"""Whether a count is more than a model's own errors explain.

Errors cluster by slide: one stain or focus misleads a model many times over. So the number of false cells on a
normal film is taken as beta-binomial, whose tail is far longer than the binomial's. Errors seldom score high,
so the plainer cells are also weighed alone, against their own lower rate.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hemoscope.core.arrays import Floats, Mask
from hemoscope.core.film import Film
from hemoscope.core.labels import LABELS_OF_KIND
from hemoscope.screening.limits import Limits

Rung = tuple[Mask, float]  # some of the film's cells, and how often an error is as plain as they are
MEASURED_AT_K = 3.0
# For a model whose card does not say. Other labels take the rate of their kind.
_CAUTIOUS_RATES = {"infected": 0.005, "white_anomaly": 0.05, "red_anomaly": 0.05, "shortcut": 0.05}
_CAUTIOUS_WHITE_RATE, _CAUTIOUS_RED_RATE = 0.01, 0.005
# A measured zero only means that too few cells were measured.
_LOWEST_WHITE_RATE, _LOWEST_RED_RATE = 0.002, 0.0002
_HIGHEST_RATE = 0.9
_SMALLEST_CHANCE = 1e-12


def false_rate(film: Film, key: str) -> float:
    """How often a normal cell wrongly gets this label or flag."""
    if key == "infected_confident" and key not in film.false_rates:
        return false_rate(film, "infected") / 10
    is_white = key in LABELS_OF_KIND["white"] or key in ("white_anomaly", "shortcut")
    cautious = _CAUTIOUS_RATES.get(key, _CAUTIOUS_WHITE_RATE if is_white else _CAUTIOUS_RED_RATE)
    lowest = _LOWEST_WHITE_RATE if is_white else _LOWEST_RED_RATE
    return min(max(film.false_rates.get(key, cautious), lowest), _HIGHEST_RATE)


def anomaly_rate(film: Film, key: str, k: float) -> float:
    """The false rate at another k. Scores have an exponential tail, never lighter than the normal one."""
    scaled = false_rate(film, key) * math.exp(min(MEASURED_AT_K - k, 10))
    return min(max(scaled, math.erfc(k / math.sqrt(2)) / 2, _LOWEST_RED_RATE), _HIGHEST_RATE)


def chance_of_at_least(count: int, total: int, rate: float, spread: float) -> float:
    """The beta-binomial chance of `count` or more, where each slide's rate varies by `spread` times its mean.

    `scipy.stats.betabinom` gives the same, but importing it would add over half a second to every run.

    >>> [round(chance_of_at_least(blasts, 100, rate=0.01, spread=1), 3) for blasts in (1, 9)]
    [0.503, 0.002]
    """
    if count <= 0:
        return 1.0
    alpha = 1 / spread**2
    beta = alpha * (1 - rate) / rate
    log_none = math.lgamma(beta + total) - math.lgamma(beta) + math.lgamma(alpha + beta)
    log_none -= math.lgamma(alpha + beta + total)
    below = np.arange(count - 1)
    steps = np.log((total - below) * (alpha + below) / ((below + 1) * (beta + total - below - 1)))
    fewer = math.exp(log_none) + np.exp(log_none + np.cumsum(steps)).sum()
    return max(1 - float(fewer), _SMALLEST_CHANCE)


@dataclass(frozen=True)
class Excess:
    """Some cells among others, and how well errors alone explain them."""

    count: int
    total: int
    confirmed: int  # by a person
    chance: float  # that a normal film gives as many of the unconfirmed ones
    plainer: tuple["Excess", ...] = ()  # the same for those above each of some scores, which errors reach more seldom

    def beyond(self, chance: float, fewest: float = 1) -> bool:
        """Whether these cells are real: confirmed, or unlikely to be all errors."""
        return self.confirmed > 0 or self.unlikely(chance, fewest)

    def unlikely(self, chance: float, fewest: float = 1) -> bool:
        """Whether all these cells, or the plainer ones alone, are at least `fewest` and too many to be errors."""
        return any(each.count >= fewest and each.chance < chance for each in (self, *self.plainer))

    @property
    def why_real(self) -> str:
        return "Confirmed on review." if self.confirmed else "That is more than classifier errors explain."

    @property
    def is_most(self) -> bool:
        """Even a single cell speaks when it is all there is."""
        return 2 * self.count > self.total

    @property
    def strength(self) -> float:
        return -math.log(min(each.chance for each in (self, *self.plainer))) + (100 if self.confirmed else 0)


def weigh(film: Film, chosen: Mask, among: Mask, rate: float, limits: Limits, plainer: Iterable[Rung] = ()) -> Excess:
    """Cells that a person found ordinary stay in the total: they were as open to error as the rest."""
    count, total = int(np.count_nonzero(chosen)), int(np.count_nonzero(among))
    confirmed = int(np.count_nonzero(chosen & film.cells.reviewed))
    chance = chance_of_at_least(count - confirmed, total - confirmed, min(rate, _HIGHEST_RATE), limits.error_spread)
    above = tuple(weigh(film, chosen & cells, among, their_rate, limits) for cells, their_rate in plainer)
    return Excess(count, total, confirmed, chance, above)


def rungs(film: Film, key: str, scores: Floats, times: float = 1.0) -> list[Rung]:
    """The cells above each score for which the card gives a false rate, as `KEY>SCORE`, with that rate."""
    named = ((name.partition(">"), rate) for name, rate in film.false_rates.items())
    return [(scores > float(score), rate * times) for (own, _, score), rate in named if own == key and score]
