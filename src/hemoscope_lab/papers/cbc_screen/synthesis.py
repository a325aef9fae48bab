"""Synthetic rows from a distribution fitted to each value in each class."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import stats

from hemoscope.cbc.analytes import ANALYTES
from hemoscope.cbc.remarks import Numbers
from hemoscope_lab.papers.cbc_screen.cohort import Cohort

FAMILIES = {"lognormal": stats.lognorm, "gamma": stats.gamma, "weibull": stats.weibull_min, "burr": stats.burr12}
ALPHA = 0.05
ANDERSON_CRITICAL = 2.492  # at 0.05 for a distribution given in advance; lenient for a fitted one, as in the paper


@dataclass(frozen=True)
class Marginal:
    family: str
    distribution: Any
    ks: float
    ks_p: float
    anderson: float

    @property
    def accepted(self) -> bool:
        return self.ks_p > ALPHA and self.anderson < ANDERSON_CRITICAL


def anderson_darling(values: Numbers, distribution: Any) -> float:
    cumulative = np.clip(distribution.cdf(np.sort(values)), 1e-12, 1 - 1e-12)
    weights = 2 * np.arange(len(values)) + 1
    return float(-len(values) - np.mean(weights * (np.log(cumulative) + np.log1p(-cumulative[::-1]))))


def best_marginal(values: Numbers) -> Marginal:
    """Of the families that pass both tests, or else of all, the one with the smallest KS distance."""
    # None of the four has a zero, so it counts as half of the smallest value that was reported.
    values = np.maximum(values, values[values > 0].min(initial=1.0) / 2)
    if np.ptp(values) < 1e-9 * values[0]:
        return Marginal("constant", stats.uniform(values[0], 1e-9), 0, 1, 0)
    fits = []
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # the optimizer strays on its way
        for name, family in FAMILIES.items():
            start = (1.8 / np.log(values).std(), 1.0) if name == "burr" else ()
            guess = {"scale": np.median(values)} if name == "burr" else {}
            distribution = family(*family.fit(values, *start, floc=0, **guess))
            test = stats.kstest(values, distribution.cdf)
            fits.append(
                Marginal(name, distribution, test.statistic, test.pvalue, anderson_darling(values, distribution))
            )
    return min(fits, key=lambda fit: (not fit.accepted, np.nan_to_num(fit.ks, nan=1)))


@dataclass(frozen=True, eq=False)
class Generator:
    names: tuple[str, ...]
    marginals: dict[int, list[Marginal]]  # by class
    correlations: dict[int, Numbers]  # of the normal scores

    @classmethod
    def fit(cls, cohort: Cohort) -> Self:
        marginals, correlations = {}, {}
        for label in np.unique(cohort.labels).tolist():
            rows = cohort.table[cohort.labels == label]
            marginals[label] = [best_marginal(column) for column in rows.T]
            scores = stats.norm.ppf(stats.rankdata(rows, axis=0) / (len(rows) + 1))
            scores = (scores - scores.mean(axis=0)) / (scores.std(axis=0) + 1e-12)
            correlations[label] = scores.T @ scores / len(rows)
            np.fill_diagonal(correlations[label], 1)
        return cls(cohort.names, marginals, correlations)

    def draw(self, per_class: int, seed: int, *, copula: bool) -> Cohort:
        """The paper draws each value alone. A Gaussian copula keeps their rank correlations."""
        rng, tables, width = np.random.default_rng(seed), [], len(self.names)
        for label, marginals in self.marginals.items():
            correlation = self.correlations[label] if copula else np.eye(width)
            quantiles = stats.norm.cdf(rng.multivariate_normal(np.zeros(width), correlation, per_class))
            with np.errstate(over="ignore"):
                columns = [fit.distribution.ppf(quantiles[:, place]) for place, fit in enumerate(marginals)]
            tables.append(np.column_stack(columns))
        highest = [ANALYTES[name].possible[1] for name in self.names]  # Burr tails reach far past any patient
        return Cohort(np.minimum(np.vstack(tables), highest), np.repeat(list(self.marginals), per_class), self.names)
