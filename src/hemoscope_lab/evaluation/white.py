"""Naming white cells, on labs seen and unseen."""

from collections.abc import Iterator

import numpy as np

from hemoscope.core.cells import Cells
from hemoscope_lab.datasets.catalog import training_sets
from hemoscope_lab.evaluation.trial import Figure, Row, Trial, as_types, flagged
from hemoscope_lab.metrics.classification import balanced_accuracy, proportion

SECTION = "White cells"
UNSEEN_LABS = {"bcisc": "93%", "bccd": "85%", "jtsc": "85%"}
_PUBLIC_SETS = {"pbc", "lmu", "mll-marrow", "nih-malaria"}
_FEWEST_TO_SCORE = 3  # bccd has two basophils and jtsc one


def measure(trial: Trial) -> Iterator[Row]:
    for source, target in UNSEEN_LABS.items():
        if trial.has(source):
            truth, cells, _ = trial.white_cells(source)
            yield Row(SECTION, source, "balanced accuracy", type_accuracy(truth, cells), target)
            called = proportion(cells.has_label("blast"))
            yield Row(SECTION, source, "normal cells called blasts", called, "at most 2%" * (source == "bcisc"))
            yield Row(SECTION, source, "normal cells flagged at k = 3", proportion(flagged(cells)), "at most 5%")
    if trial.has("pbc"):
        truth, cells, _ = trial.white_cells("pbc")
        white = truth != "platelet"
        right = (as_types(truth) == as_types(cells.label_names()))[white]
        yield Row(SECTION, "pbc", "accuracy, bands and segmented together", proportion(right), "97%")
        error = calibration_error(cells.confidence[white], (truth == np.array(cells.label_names()))[white])
        yield Row(SECTION, "pbc", "calibration error of the confidence", {"value": error, "n": int(white.sum())})
    if trial.has("lmu"):
        truth, cells, _ = trial.white_cells("lmu")
        blasts, others = truth == "blast", np.isin(truth, ("lymphocyte", "monocyte", "eosinophil"))
        yield Row(SECTION, "lmu", "blasts caught", proportion(cells.has_label("blast")[blasts]), "90%")
        yield Row(SECTION, "lmu", "blasts called smudge cells", proportion(cells.has_label("smudge")[blasts]), "none")
        if others.any():
            called = proportion(cells.has_label("blast")[others])
            yield Row(SECTION, "lmu", "lymphocytes, monocytes and eosinophils called blasts", called, "at most 4 of 32")
    if trial.has("mll-marrow"):
        truth, cells, _ = trial.white_cells("mll-marrow")
        named = truth != "not_identifiable"
        yield Row(SECTION, "mll-marrow", "balanced accuracy (marrow)", type_accuracy(truth[named], cells.where(named)))
    for source in sorted(set(training_sets(trial.data, "cells")) - _PUBLIC_SETS):
        if trial.has(source):
            truth, cells, _ = trial.white_cells(source)
            yield Row(SECTION, source, "accuracy", proportion(as_types(truth) == as_types(cells.label_names())))


def type_accuracy(truth: np.ndarray, cells: Cells) -> Figure:
    """Balanced accuracy over the types that have enough cells; unidentified and missed cells are wrong."""
    types = as_types(truth)
    names, counts = np.unique(types, return_counts=True)
    scored = np.isin(types, names[counts >= _FEWEST_TO_SCORE])
    return balanced_accuracy(types[scored], as_types(cells.label_names())[scored])


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy over ten bins, weighted by their cells."""
    bins = np.minimum((confidence * 10).astype(int), 9)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))
