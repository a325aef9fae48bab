"""The review's classical classifiers. It gives no settings, so these are scikit-learn's or close to them."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

RIDGE = "Logistic, ridge"


def classical_classifiers(rounds: int) -> dict[str, Any]:
    """Each behind standardization. `rounds` is the number of trees, and of the MLP's epochs."""
    sparse = {"solver": "saga", "tol": 3e-3, "max_iter": 500, "random_state": 0}
    models = {
        "KNN": KNeighborsClassifier(5),
        "Decision tree": DecisionTreeClassifier(min_samples_leaf=3, random_state=0),
        "Random forest": RandomForestClassifier(rounds, random_state=0),
        "Gradient boosting": HistGradientBoostingClassifier(max_iter=rounds, max_leaf_nodes=15, random_state=0),
        "Logistic, plain": LogisticRegression(C=np.inf, max_iter=1000),
        RIDGE: LogisticRegression(max_iter=1000),
        "Logistic, lasso": LogisticRegression(l1_ratio=1.0, **sparse),
        "Logistic, elastic net": LogisticRegression(l1_ratio=0.5, **sparse),
        "SVM": SVC(C=10),
        "MLP": MLPClassifier((128,), alpha=1e-2, max_iter=rounds, random_state=0),
    }
    return {name: make_pipeline(StandardScaler(), model) for name, model in models.items()}
