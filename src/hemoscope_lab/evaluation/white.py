"""Naming white cells, on labs seen and unseen."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from hemoscope.core.cells import Cells
from hemoscope.core.labels import IMMATURE_GRANULOCYTES, NORMAL_WHITE
from hemoscope_lab.datasets.catalog import training_sets
from hemoscope_lab.evaluation.trial import Figure, Row, Trial, as_types, flagged
from hemoscope_lab.metrics.classification import balanced_accuracy, proportion

SECTION = "White cells"
CONFUSION = "Confusion"
UNSEEN_LABS = {"bcisc": "96%", "rv-pbs": "92%", "bccd": "88%", "jtsc": "88%"}
_PUBLIC_SETS = {"pbc", "lmu", "mll-marrow", "nih-malaria"}
_FEWEST_TO_SCORE = 3  # bccd has two basophils and jtsc one


def measure(trial: Trial) -> Iterator[Row]:
    for source, target in UNSEEN_LABS.items():
        if trial.has(source):
            yield from _unseen_lab(source, *trial.white_cells(source)[:2], target)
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


def _unseen_lab(source: str, truth: np.ndarray, cells: Cells, target: str) -> Iterator[Row]:
    normal = cells.where(is_normal(truth))
    yield Row(SECTION, source, "balanced accuracy", five_type_accuracy(truth, cells), target)
    yield Row(SECTION, source, "normal cells called blasts", proportion(normal.has_label("blast")), "at most 2%")
    yield Row(SECTION, source, "normal cells flagged at k = 3", proportion(flagged(normal)), "at most 10%")
    for measure, labels, wanted in (
        ("blasts caught", ("blast",), "92%"),
        ("immature granulocytes recognized as such", IMMATURE_GRANULOCYTES, "70%"),
    ):
        if (rows := np.isin(truth, labels)).any():
            yield Row(SECTION, source, measure, proportion(cells.has_label(*labels)[rows]), wanted)
    yield confusion(source, as_types(truth), as_types(cells.label_names()))


def confusion(source: str, truth: np.ndarray, named: np.ndarray) -> Row:
    counts = {label: dict(Counter(named[truth == label].tolist())) for label in np.unique(truth).tolist()}
    return Row(CONFUSION, source, "", {"value": None, "counts": counts})


def is_normal(truth: np.ndarray) -> np.ndarray:
    return np.isin(as_types(truth), as_types(NORMAL_WHITE))


def five_type_accuracy(truth: np.ndarray, cells: Cells) -> Figure:
    return type_accuracy(truth[is_normal(truth)], cells.where(is_normal(truth)))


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
