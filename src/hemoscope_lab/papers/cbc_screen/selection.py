"""Choosing features: point-biserial correlation, recursive elimination, and their unions and intersections."""

from functools import cache
from typing import Any

import numpy as np
from sklearn.feature_selection import RFECV
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold

from hemoscope.cbc.remarks import Numbers
from hemoscope.core.arrays import Mask
from hemoscope_lab.papers.cbc_screen.cohort import FINGERPRINT, Cohort
from hemoscope_lab.papers.cbc_screen.learners import SEED, estimator, fitted, folds

TREE_MODELS = ("DT", "RF", "GBM")
THRESHOLDS = (0.1, 0.2, 0.3)


def point_biserial(table: Numbers, group: Mask) -> Numbers:
    share = group.mean()
    gap = table[group].mean(axis=0) - table[~group].mean(axis=0)
    return np.asarray(gap / (table.std(axis=0) + 1e-12) * np.sqrt(share * (1 - share)))


def select_features(cohort: Cohort, *, fold_count: int, trees: int) -> dict[str, Any]:
    """On all the rows, as the paper does, so these accuracies flatter the sets. Nothing later depends on them."""
    parameters: dict[str, dict[str, int]] = {"DT": {}, "RF": {"n_estimators": trees}, "GBM": {"n_estimators": trees}}
    # The coefficient needs two groups, and the paper does not say which: here, normal against the rest.
    strength = dict(zip(cohort.names, abs(point_biserial(cohort.table, cohort.labels > 0)).tolist(), strict=True))
    sets = {"All": set(cohort.names)}
    sets |= {
        f"Point-biserial ≥ {least}": {name for name in strength if strength[name] >= least} for least in THRESHOLDS
    }
    correlated, shared = sets[f"Point-biserial ≥ {THRESHOLDS[0]}"], []
    for model in TREE_MODELS:
        splits = StratifiedKFold(fold_count, shuffle=True, random_state=SEED)
        search = RFECV(estimator(model, parameters[model], None), cv=splits).fit(cohort.table, cohort.labels)
        kept = {name for name, keep in zip(cohort.names, search.support_, strict=True) if keep}
        shared.append(correlated & kept)
        sets[f"RFE ({model})"] = kept
        sets[f"Point-biserial ∩ RFE ({model})"] = shared[-1]
        sets[f"Point-biserial or RFE ({model})"] = correlated | kept
    sets["In all three intersections"] = set.intersection(*shared)
    sets["In any of the three intersections"] = set.union(*shared)
    sets["The paper's 14"] = set(FINGERPRINT)

    @cache
    def measured(names: tuple[str, ...]) -> dict[str, dict[str, float]]:
        splits, figures = folds(cohort.columns(names), fold_count), {}
        truth = np.concatenate([test.labels for _, test in splits])
        for model in TREE_MODELS:
            said = np.concatenate(
                [fitted(model, parameters[model], train, None).predict(test.table) for train, test in splits]
            )
            figures[model] = {"accuracy": float((said == truth).mean()), "recall": balanced_accuracy_score(truth, said)}
        return figures

    ordered = {title: tuple(name for name in cohort.names if name in names) for title, names in sets.items()}
    return {
        "point_biserial": strength,
        "sets": {title: {"features": names, **measured(names)} for title, names in ordered.items() if names},
    }
