"""Dropping sparse rows and columns, and imputing by expectation maximization."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hemoscope.cbc.remarks import Numbers
from hemoscope_lab.papers.cbc_screen.cohort import Cohort

MOST_MISSING = 0.9
_RIDGE = 1e-6  # the red-cell identities make the covariance nearly singular


def without_sparse(cohort: Cohort) -> Cohort:
    cohort = cohort.rows(np.isnan(cohort.table).mean(axis=1) <= MOST_MISSING)
    missing = np.isnan(cohort.table).mean(axis=0)
    return cohort.columns(
        tuple(name for name, share in zip(cohort.names, missing, strict=True) if share <= MOST_MISSING)
    )


@dataclass(frozen=True, eq=False)
class Imputer:
    """The maximum-likelihood normal distribution of a table with gaps (Dempster, Laird and Rubin 1977)."""

    mean: Numbers
    covariance: Numbers
    low: Numbers
    high: Numbers

    @classmethod
    def fit(cls, table: Numbers, rounds: int = 200, tolerance: float = 1e-5) -> Self:
        spread, limits = np.nanstd(table, axis=0) + 1e-9, (np.nanmin(table, axis=0), np.nanmax(table, axis=0))
        model = cls(np.nanmean(table, axis=0), np.diag(spread**2), *limits)
        for _ in range(rounds):
            filled, uncertainty = model._expect(table)
            covariance = (
                np.cov(filled, rowvar=False, bias=True) + uncertainty / len(table) + np.diag(_RIDGE * spread**2)
            )
            change = abs((covariance - model.covariance) / np.outer(spread, spread)).max()
            model = cls(filled.mean(axis=0), covariance, *limits)
            if change < tolerance:
                break
        return model

    def fill(self, cohort: Cohort) -> Cohort:
        """Each gap as its conditional mean, kept within what was seen, so that no count is negative."""
        expected = np.clip(self._expect(cohort.table)[0], self.low, self.high)
        return Cohort(np.where(np.isnan(cohort.table), expected, cohort.table), cohort.labels, cohort.names)

    def _expect(self, table: Numbers) -> tuple[Numbers, Numbers]:
        """The table with conditional means in its gaps, and the sum of their conditional covariances."""
        filled, uncertainty = table.copy(), np.zeros_like(self.covariance)
        patterns, pattern_of = np.unique(np.isnan(table), axis=0, return_inverse=True)
        for number, gap in enumerate(patterns):
            rows, seen = pattern_of == number, ~gap
            across = self.covariance[np.ix_(seen, gap)]
            slopes = np.linalg.solve(self.covariance[np.ix_(seen, seen)], across)
            filled[np.ix_(rows, gap)] = self.mean[gap] + (table[np.ix_(rows, seen)] - self.mean[seen]) @ slopes
            uncertainty[np.ix_(gap, gap)] += rows.sum() * (self.covariance[np.ix_(gap, gap)] - across.T @ slopes)
        return filled, uncertainty


def imputed(cohort: Cohort) -> Cohort:
    return Imputer.fit(cohort.table).fill(cohort)
