"""The paper's six models, its grids and the settings that it chose."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid, StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from hemoscope.cbc.remarks import Numbers
from hemoscope_lab.papers.cbc_screen.cohort import Cohort

SEED = 42
Parameters = dict[str, Any]


@dataclass(frozen=True)
class Learner:
    kind: Any
    grid: Any
    published: Parameters
    claimed_accuracy: float


_CRITERIA, _TREES = ["gini", "entropy"], [50, 100, 200]
_LEAVES = {"min_samples_leaf": [1, 2], "min_samples_split": [2, 5]}
_STRENGTHS = [0.01, 0.1, 1, 10]
LEARNERS = {
    "DT": Learner(
        DecisionTreeClassifier,
        {
            "criterion": _CRITERIA,
            "max_depth": [None, 5, 10, 20],
            "min_samples_leaf": [1, 2, 4],
            "min_samples_split": [2, 5, 10],
        },
        {"max_depth": 10},
        0.947,
    ),
    "RF": Learner(
        RandomForestClassifier,
        {"n_estimators": _TREES, "criterion": _CRITERIA, "max_depth": [None, 5, 10], **_LEAVES},
        {"n_estimators": 100},
        0.980,
    ),
    # Its grid also tries two split criteria, which scikit-learn has since merged.
    "GBM": Learner(
        GradientBoostingClassifier,
        {"n_estimators": _TREES, "learning_rate": [0.01, 0.1, 0.2], "max_depth": [3, 5], **_LEAVES},
        {"n_estimators": 100, "learning_rate": 0.01},
        0.971,
    ),
    "SVM": Learner(
        SVC, {"C": [1, 10, 20, 30], "kernel": ["rbf", "poly"], "gamma": ["scale", "auto"]}, {"C": 30}, 0.879
    ),
    # Of its two solvers, one takes only L2 and the other only two classes; SAGA fits its other penalties.
    "LR": Learner(
        LogisticRegression,
        [{"C": _STRENGTHS}, {"C": _STRENGTHS, "l1_ratio": [0.5, 1.0], "solver": ["saga"]}],
        {"C": 0.01},
        0.816,
    ),
    "MLP": Learner(
        MLPClassifier,
        {
            "hidden_layer_sizes": [(200, 100, 50), (100, 50, 10)],
            "activation": ["relu", "tanh"],
            "alpha": [0.0001, 0.001, 0.01],
            "max_iter": [200, 500, 1000],
        },
        {"hidden_layer_sizes": (100, 50, 10), "alpha": 0.01, "max_iter": 1000},
        0.879,
    ),
}


def estimator(name: str, parameters: Mapping[str, Any], most_rounds: int | None) -> Any:
    """`most_rounds` caps the trees of an ensemble and the epochs of the network."""
    capped = {
        key: min(value, most_rounds) if most_rounds and key in ("n_estimators", "max_iter") else value
        for key, value in parameters.items()
    }
    return LEARNERS[name].kind(random_state=SEED, **capped)


def fitted(name: str, parameters: Mapping[str, Any], rows: Cohort, most_rounds: int | None) -> Pipeline:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the grid limits iterations on purpose
        return make_pipeline(MinMaxScaler(), estimator(name, parameters, most_rounds)).fit(rows.table, rows.labels)


def class_scores(model: Pipeline, table: Numbers) -> Numbers:
    return np.asarray(model.predict_proba(table) if hasattr(model, "predict_proba") else model.decision_function(table))


def folds(cohort: Cohort, count: int) -> list[tuple[Cohort, Cohort]]:
    splits = StratifiedKFold(count, shuffle=True, random_state=SEED).split(cohort.table, cohort.labels)
    return [(cohort.rows(train), cohort.rows(test)) for train, test in splits]


def tuned(name: str, rows: Cohort, *, points: int | None, fold_count: int, most_rounds: int | None) -> Parameters:
    """The most accurate of the paper's own choice and `points` of its grid (None: all). A tie keeps the paper's."""
    grid = list(ParameterGrid(LEARNERS[name].grid))
    candidates = [
        LEARNERS[name].published,
        *(grid[at] for at in np.random.default_rng(SEED).permutation(len(grid))[:points]),
    ]
    splits = folds(rows, fold_count)

    def accuracy(parameters: Parameters) -> float:
        return sum(
            fitted(name, parameters, train, most_rounds).score(test.table, test.labels) for train, test in splits
        )

    return max(candidates, key=accuracy) if len(candidates) > 1 else candidates[0]
