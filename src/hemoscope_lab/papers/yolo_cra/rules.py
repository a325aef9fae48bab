"""From the terms of a score to a decision: the joint score (equation 5) and its k-sigma threshold (equation 14)."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hemoscope.core.labels import KINDS

Form = Literal["written", "standardized", "by_kind", "deviation", "error"]
FEWEST_OF_A_KIND = 3


@dataclass(frozen=True, eq=False)
class Rule:
    """`terms @ weights + offset` is the joint score in standard deviations of normal cells: above k is anomalous."""

    weights: NDArray[np.float64]
    offset: float

    @classmethod
    def of(cls, normal_terms: NDArray[Any], form: Form) -> "Rule":
        terms = normal_terms.astype(np.float64)
        if form in ("deviation", "error"):
            weights = np.array([form == "deviation", form == "error"], np.float64)
        elif form == "written":
            weights = np.full(terms.shape[1], 0.5)
        else:
            weights = 0.5 / _spread(terms)
        scores = terms @ weights
        return cls(weights / _spread(scores), float(-scores.mean() / _spread(scores)))

    def sigmas(self, terms: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray(terms @ self.weights + self.offset)


def rules_by_kind(normal: NDArray[Any], form: Form) -> list[Rule]:
    """A rule for each of KINDS from rows of kind and terms. The paper pools the kinds; `by_kind` does not."""
    pooled = Rule.of(normal[:, 1:], form)
    of_kind = [normal[normal[:, 0] == kind, 1:] for kind in range(len(KINDS))]
    return [Rule.of(own, form) if form == "by_kind" and len(own) >= FEWEST_OF_A_KIND else pooled for own in of_kind]


def sigmas(scored: dict[str, NDArray[Any]], form: Form, calibration: str = "txl_val") -> dict[str, NDArray[Any]]:
    """Each cohort's scores in standard deviations of the calibration cohort's."""
    rules = rules_by_kind(scored[calibration], form)
    return {
        cohort: np.choose(rows[:, 0].astype(int), [rule.sigmas(rows[:, 1:]) for rule in rules])
        for cohort, rows in scored.items()
    }


def _spread(values: NDArray[Any]) -> Any:
    return np.maximum(values.std(axis=0, ddof=1), 1e-12)
