"""How often cells without a disease score high, beyond what a few thousand of them can show."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from hemoscope.core.arrays import Floats

_HIGHEST = 15  # the scores that the fit rests on
_RUNGS = 4  # one logit apart


@dataclass(frozen=True)
class Tail:
    """Above the highest few scores, the rate is taken to fall exponentially with the logit.

    >>> tail = Tail(lowest=0.5, rate=0.01, scale=1.0)
    >>> tail.rate_at(0.5), tail.rate_at(tail.score_at(0.001))
    (0.01, 0.001)
    """

    lowest: float  # the score at which it starts
    rate: float  # of cells above that
    scale: float  # the logits over which the rate falls by a factor of e

    @classmethod
    def of(cls, scores: Floats, among: float) -> Self:
        logits = np.sort(logit(scores.astype(float).clip(1e-7, 1 - 1e-7)))[-_HIGHEST - 1 :]
        return cls(float(expit(logits[0])), (len(logits) - 1) / among, max(float(np.mean(logits[1:] - logits[0])), 0.3))

    def rate_at(self, score: float) -> float:
        return float(f"{self.rate * np.exp((logit(self.lowest) - logit(score)) / self.scale):.2g}")

    def score_at(self, rate: float) -> float:
        return round(float(expit(logit(self.lowest) + self.scale * np.log(self.rate / rate))), 5)

    def rungs(self, key: str, above: float) -> dict[str, float]:
        """False rates for a card, at scores above this one."""
        scores = expit(logit(above) + np.arange(1, _RUNGS + 1)).round(5).tolist()
        return {f"{key}>{score}": self.rate_at(score) for score in scores if score < 1}
