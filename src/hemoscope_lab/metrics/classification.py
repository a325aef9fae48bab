"""Accuracy, balanced accuracy, AUC and kappa, with 95% intervals."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hemoscope.core.intervals import exact_interval

RESAMPLES = 2000


def proportion(hits: ArrayLike) -> dict[str, Any]:
    """The share of true values, with its exact interval."""
    hits = np.asarray(hits, bool)
    count, total = int(hits.sum()), hits.size
    return {"value": count / total if total else None, "interval": exact_interval(count, total), "n": total}


def balanced_accuracy(truth: ArrayLike, predicted: ArrayLike) -> dict[str, Any]:
    """Mean recall over the classes in `truth`, with a bootstrap interval that resamples within each class."""
    truth, predicted = np.asarray(truth), np.asarray(predicted)
    _, classes, totals = np.unique(truth, return_inverse=True, return_counts=True)
    recalls = np.bincount(classes, truth == predicted) / totals
    resampled = (np.random.default_rng(0).binomial(totals, recalls, (RESAMPLES, len(totals))) / totals).mean(axis=1)
    return {
        "value": float(recalls.mean()),
        "interval": np.quantile(resampled, [0.025, 0.975]).tolist(),
        "n": len(truth),
    }


def kappa(truth: ArrayLike, predicted: ArrayLike) -> float:
    from sklearn.metrics import cohen_kappa_score

    return float(cohen_kappa_score(truth, predicted))


def summary(truth: ArrayLike, predicted: ArrayLike) -> dict[str, Any]:
    """The usual figures of a classifier. `constant_guess` is the accuracy of always naming the commonest class."""
    from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

    truth, predicted = np.asarray(truth), np.asarray(predicted)
    present, totals = np.unique(truth, return_counts=True)
    labels = np.union1d(truth, predicted)
    precision, recall, f1, _ = precision_recall_fscore_support(truth, predicted, labels=present, zero_division=0)
    return {
        "accuracy": proportion(truth == predicted),
        "balanced_accuracy": balanced_accuracy(truth, predicted),
        "constant_guess": float(totals.max() / totals.sum()),
        "macro_precision": float(precision.mean()),
        "macro_f1": float(f1.mean()),
        "recall": dict(zip(present.tolist(), recall.tolist(), strict=True)),
        "labels": labels.tolist(),
        "confusion": confusion_matrix(truth, predicted, labels=labels).tolist(),
    }


def auc(positive: ArrayLike, score: ArrayLike) -> dict[str, Any]:
    """The area under the ROC curve, with DeLong's interval; None without two cases of each class."""
    from scipy.stats import norm, rankdata

    positive, score = np.asarray(positive, bool), np.asarray(score, np.float64)
    positives, negatives = int(positive.sum()), int((~positive).sum())
    if min(positives, negatives) < 2:
        return {"value": None, "interval": None, "n": len(score)}
    ranks = rankdata(score)
    beaten = (ranks[positive] - rankdata(score[positive])) / negatives  # by each positive, as a share of negatives
    beating = (ranks[~positive] - rankdata(score[~positive])) / positives
    value = float(beaten.mean())
    margin = float(norm.ppf(0.975) * np.sqrt(beaten.var(ddof=1) / positives + beating.var(ddof=1) / negatives))
    return {"value": value, "interval": [max(value - margin, 0.0), min(value + margin, 1.0)], "n": len(score)}


def roc_points(positive: ArrayLike, score: ArrayLike, count: int = 51) -> dict[str, list[float]]:
    """The ROC curve at `count` false-positive rates, closer together near zero: small enough to keep in JSON."""
    from sklearn.metrics import roc_curve

    false_rate, true_rate, _ = roc_curve(positive, score)
    grid = np.linspace(0, 1, count) ** 2
    return {"false_rate": grid.tolist(), "true_rate": np.interp(grid, false_rate, true_rate).tolist()}
