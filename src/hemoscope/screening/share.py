"""A count among a total, with its exact interval."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hemoscope.core.intervals import exact_interval
from hemoscope.screening.names import number_text, range_text, rounded


@dataclass(frozen=True)
class Share:
    """Some cells among others.

    >>> Share(20, 100).text
    '20.0%, 95% interval 12.7–29.2'
    """

    count: int
    total: int

    @property
    def percent(self) -> float:
        return 100 * self.count / self.total if self.total else 0.0

    @cached_property
    def interval(self) -> tuple[float, float]:
        """The Clopper-Pearson 95% interval, in percent."""
        low, high = exact_interval(self.count, self.total)
        return 100 * low, 100 * high

    @property
    def text(self) -> str:
        return f"{number_text(self.percent)}%, 95% interval {range_text(*self.interval)}"

    def to_dict(self) -> dict[str, Any]:
        interval = [rounded(bound) for bound in self.interval]
        return {"count": self.count, "percent": rounded(self.percent), "interval": interval}
