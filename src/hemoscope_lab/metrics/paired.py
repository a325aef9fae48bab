"""Whether two methods differ on the same cases, and the spread of a figure over folds."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


def mean_interval(values: ArrayLike) -> dict[str, Any]:
    """The mean over folds or seeds, with Student's 95% interval."""
    values = np.asarray(values, np.float64)
    mean, count = float(values.mean()), len(values)
    if count < 2:
        return {"value": mean, "interval": None, "sd": None, "n": count}
    margin = float(stats.t.ppf(0.975, count - 1) * stats.sem(values))
    return {"value": mean, "interval": [mean - margin, mean + margin], "sd": float(values.std(ddof=1)), "n": count}


def paired_t(first: ArrayLike, second: ArrayLike) -> dict[str, Any]:
    """The paired t-test of `first - second`, with Shapiro and Wilk's test of its assumption."""
    differences = np.asarray(first, np.float64) - np.asarray(second, np.float64)
    result = {"difference": float(differences.mean()), "n": len(differences), "t": None, "p": None, "normality_p": None}
    if len(differences) < 3 or np.ptp(differences) < 1e-12:  # neither test is defined
        return result
    test = stats.ttest_1samp(differences, 0)
    normality = stats.shapiro(np.random.default_rng(0).permutation(differences)[:5000])  # its p holds up to 5,000
    return result | {"t": float(test.statistic), "p": float(test.pvalue), "normality_p": float(normality.pvalue)}


def mcnemar(first_right: ArrayLike, second_right: ArrayLike) -> dict[str, Any]:
    """McNemar's exact test on the cases where only one of two methods is right."""
    first, second = np.asarray(first_right, bool), np.asarray(second_right, bool)
    only_first, only_second = int((first & ~second).sum()), int((second & ~first).sum())
    p = float(stats.binomtest(only_first, only_first + only_second).pvalue) if only_first + only_second else 1.0
    return {"only_first": only_first, "only_second": only_second, "p": p}
