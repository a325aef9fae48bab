"""The classical path on one task: choose a segmenter on the training cells, then fit every classifier."""

import time
import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_predict
from threadpoolctl import threadpool_limits

from hemoscope.core.arrays import Floats
from hemoscope_lab.papers.classifier.examples import at_most
from hemoscope_lab.papers.classifier.tasks import Sample, Task
from hemoscope_lab.papers.survey.classifiers import RIDGE, classical_classifiers
from hemoscope_lab.papers.survey.features import cell_features
from hemoscope_lab.papers.survey.segmentation import SEGMENTERS
from hemoscope_lab.papers.survey.settings import Settings

CHOICE_FOLDS = 3


def measure_classical(task: Task, settings: Settings) -> dict[str, Any]:
    """On one thread, so that CPU time is the cost."""
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the budget caps the iterations on purpose
        segmenters = _compare_segmenters(task, settings)
        chosen = max(segmenters, key=lambda name: segmenters[name]["balanced_accuracy"]["value"])
        train = _features(task.train, chosen)
        tests = {lab: _features(sample, chosen) for lab, sample in task.tests.items()}
        classifiers = {}
        for name, classifier in classical_classifiers(settings.rounds).items():
            started = time.process_time()
            classifier.fit(train, task.train.labels)
            fitted = time.process_time()
            predicted = {lab: classifier.predict(features) for lab, features in tests.items()}
            predict_ms = 1000 * (time.process_time() - fitted) / sum(map(len, tests.values()))
            classifiers[name] = {
                "training": {"seconds": fitted - started, "images": len(train)},
                "cpu_ms": segmenters[chosen]["cpu_ms"] + predict_ms,
                "tests": {lab: task.tests[lab].score(labels) for lab, labels in predicted.items()},
            }
    return {"segmenters": segmenters, "segmenter": chosen, "features": train.shape[1], "classifiers": classifiers}


def _compare_segmenters(task: Task, settings: Settings) -> dict[str, Any]:
    """Cross-validated ridge regression on each segmenter's features."""
    sample = Sample(at_most(task.train.examples, settings.segmenter_choice_per_label), settings.size_px)
    cells, scores = len(sample.crops), {}
    for name in SEGMENTERS:
        started = time.process_time()
        features = _features(sample, name)
        cpu_ms = 1000 * (time.process_time() - started) / cells
        ridge = classical_classifiers(settings.rounds)[RIDGE]
        predicted = cross_val_predict(ridge, features, sample.labels, cv=CHOICE_FOLDS)
        scores[name] = {"balanced_accuracy": sample.score(predicted)["balanced_accuracy"], "cpu_ms": cpu_ms}
    return scores


def _features(sample: Sample, segmenter: str) -> Floats:
    return np.stack([cell_features(crop, segmenter) for crop in sample.crops])
