"""Cross-validation with and without leaks, and its figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix

from hemoscope.cbc.remarks import Numbers
from hemoscope.cbc.sample import SCREENS
from hemoscope_lab.metrics.classification import auc, roc_points
from hemoscope_lab.metrics.paired import mean_interval
from hemoscope_lab.papers.cbc_screen.cohort import Cohort, Labels
from hemoscope_lab.papers.cbc_screen.learners import LEARNERS, Parameters, class_scores, fitted

RATES = ("precision", "recall", "specificity", "miss_rate")


@dataclass(frozen=True)
class Fold:
    train: Cohort
    test: Cohort
    parameters: Mapping[str, Parameters]  # by model


def class_rates(confusion: Numbers) -> dict[str, Numbers]:
    """One value for each class, from a matrix whose rows are the truth. A class never named has precision 0."""
    hits, actual, named = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    recall = hits / np.maximum(actual, 1)
    return {
        "precision": hits / np.maximum(named, 1),
        "recall": recall,
        "specificity": 1 - (named - hits) / np.maximum(confusion.sum() - actual, 1),
        "miss_rate": 1 - recall,
    }


def confusion_of(truth: Labels, said: Labels) -> Numbers:
    return np.asarray(confusion_matrix(truth, said, labels=range(len(SCREENS))))


def cross_validate(splits: Sequence[Fold], most_rounds: int | None) -> dict[str, Any]:
    """For each model: every fold's figures, their means with intervals, and one-against-the-rest ROC curves."""
    truth, figures = np.concatenate([fold.test.labels for fold in splits]), {}
    for name in LEARNERS:
        models = [(fitted(name, fold.parameters[name], fold.train, most_rounds), fold.test) for fold in splits]
        confusions = [confusion_of(test.labels, model.predict(test.table)) for model, test in models]
        scores = np.vstack([class_scores(model, test.table) for model, test in models])
        rates = [class_rates(confusion) for confusion in confusions]
        by_fold = {"accuracy": [np.trace(confusion) / confusion.sum() for confusion in confusions]}
        by_fold |= {rate: [fold[rate].mean() for fold in rates] for rate in RATES}
        figures[name] = {
            "folds": by_fold,
            **{key: mean_interval(values) for key, values in by_fold.items()},
            "confusion": sum(confusions),
            "classes": {
                screen: {
                    **{rate: mean_interval([fold[rate][label] for fold in rates]) for rate in RATES[:3]},
                    "auc": auc(truth == label, scores[:, label]),
                    "roc": np.round(list(roc_points(truth == label, scores[:, label], 21).values()), 3),
                }
                for label, screen in enumerate(SCREENS)
            },
        }
    return figures
