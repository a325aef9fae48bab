"""Method comparison. Every interval is of 95%."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hemoscope.screening.share import Share

Interval = tuple[float, float]
_Z, _TAIL = 1.959964, 0.025
_SAME_BELOW = 1e-9  # percentages that are equal as fractions can differ as floats
_FEWEST_FOR_LINE = 3


@dataclass(frozen=True)
class Bias:
    """After Bland and Altman. One pair gives a mean and nothing more."""

    mean: float
    deviation: float | None = None
    interval: Interval | None = None  # of the mean
    limits: Interval | None = None  # of agreement: where 95% of the differences lie

    @classmethod
    def of(cls, differences: ArrayLike) -> Self:
        from scipy.special import stdtrit

        values = np.asarray(differences, float)
        mean, count = float(values.mean()), len(values)
        if count < 2:
            return cls(mean)
        deviation = float(values.std(ddof=1))
        error = float(stdtrit(count - 1, 1 - _TAIL)) * deviation / math.sqrt(count)
        return cls(mean, deviation, (mean - error, mean + error), (mean - 1.96 * deviation, mean + 1.96 * deviation))


@dataclass(frozen=True)
class Line:
    slope: float
    intercept: float
    slope_interval: Interval | None  # None where there are too few distinct points
    intercept_interval: Interval | None


def passing_bablok(x: ArrayLike, y: ArrayLike) -> Line | None:
    """The shifted median of the slopes between all points. None where they do not rise together, as it assumes.

    >>> passing_bablok([1, 2, 3, 4, 5], [3, 5, 7, 9, 40]).slope
    2.0
    """
    x, y = np.asarray(x, float), np.asarray(y, float)
    count = len(x)
    first, second = np.triu_indices(count, 1)
    across, up = (np.where(np.abs(step := each[second] - each[first]) < _SAME_BELOW, 0, step) for each in (x, y))
    if count < _FEWEST_FOR_LINE or np.sign(across * up).sum() <= 0:
        return None
    used = np.abs(across + up) >= _SAME_BELOW  # neither the same point nor a slope of -1
    with np.errstate(divide="ignore"):
        slopes = np.sort(up[used] / across[used])
    shift = int(np.count_nonzero(slopes < -1))

    def ranked(rank: float) -> float:
        """Counting from 1; half a rank lies between two slopes."""
        low, high = math.floor(rank) - 1 + shift, math.ceil(rank) - 1 + shift
        return float(slopes[[low, high]].mean()) if rank >= 1 and high < len(slopes) else math.inf

    def intercept(slope: float) -> float:
        return float(np.median(y - slope * x))

    if not math.isfinite(slope := ranked((len(slopes) + 1) / 2)):
        return None
    lowest = round((len(slopes) - _Z * math.sqrt(count * (count - 1) * (2 * count + 5) / 18)) / 2)
    low, high = ranked(lowest), ranked(len(slopes) - lowest + 1)
    if not math.isfinite(low + high):
        return Line(slope, intercept(slope), None, None)
    return Line(slope, intercept(slope), (low, high), (intercept(high), intercept(low)))


def within_chance(count: int, total: int, other_count: int, other_total: int) -> bool:
    """Whether two counts of one film differ by no more than sampling explains: Fisher's exact test, 2.5% a side.

    >>> within_chance(30, 100, 150, 400), within_chance(25, 100, 150, 400)
    (True, False)
    """
    from scipy.special import gammaln

    seen = count + other_count
    own = np.arange(max(0, seen - other_total), min(seen, total) + 1)
    logs = -(gammaln(own + 1) + gammaln(total - own + 1) + gammaln(seen - own + 1))
    logs -= gammaln(other_total - seen + own + 1)
    chances = np.exp(logs - logs.max())
    return bool(min(chances[own <= count].sum(), chances[own >= count].sum()) > _TAIL * chances.sum())


@dataclass(frozen=True)
class TwoByTwo:
    """hemoscope's calls against people's."""

    caught: int
    missed: int
    false_alarms: int
    cleared: int

    @classmethod
    def of(cls, calls: Iterable[tuple[bool, bool]]) -> Self:
        """Each pair is people's call, then hemoscope's."""
        pairs = list(calls)
        return cls(*map(pairs.count, ((True, True), (True, False), (False, True), (False, False))))

    @property
    def shares(self) -> dict[str, Share]:
        abnormal, normal = self.caught + self.missed, self.false_alarms + self.cleared
        return {
            "sensitivity": Share(self.caught, abnormal),
            "specificity": Share(self.cleared, normal),
            "agreement": Share(self.caught + self.cleared, abnormal + normal),
        }

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {name: share_entry(share) for name, share in self.shares.items()}


def share_entry(share: Share) -> dict[str, Any] | None:
    """None for a share of nothing."""
    return share.to_dict() | {"total": share.total} if share.total else None
