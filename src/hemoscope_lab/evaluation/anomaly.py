"""Telling unfamiliar cells from the same lab's normal ones."""

from collections.abc import Iterator

import numpy as np

from hemoscope.core.labels import NORMAL_WHITE, RED_LABELS
from hemoscope.models.card import find_cards
from hemoscope_lab.datasets.red_examples import shape_of
from hemoscope_lab.evaluation.trial import Row, Trial
from hemoscope_lab.metrics.classification import auc

SECTION = "Unfamiliar cells"
_NEVER_TRAINED = {"not_identifiable"}


def measure(trial: Trial) -> Iterator[Row]:
    """A class counts as left out where the classifier's card says so; the scorer itself only ever sees normal cells."""
    cards = find_cards(trial.models)
    left_out = {kind: _NEVER_TRAINED | set(cards[kind][0].trained.get("left_out", ())) for kind in ("white", "red")}
    for source in ("pbc", "lmu", "mll-marrow"):
        if trial.has(source):
            truth, cells, _ = trial.white_cells(source)
            abnormal = set(truth) - {*NORMAL_WHITE, "platelet"}
            yield from _rows(source, truth, cells.anomaly, NORMAL_WHITE, abnormal, left_out["white"], "90%")
    if trial.has("chula-rbc12"):
        marks, cells, _ = trial.marked_cells("chula-rbc12", "red")
        truth = np.array([shape_of(mark) for mark in marks])
        abnormal = set(truth) & set(RED_LABELS[1:])
        yield from _rows("chula-rbc12", truth, cells.anomaly, ("normal",), abnormal, left_out["red"], "90%")


def _rows(
    source: str,
    truth: np.ndarray,
    scores: np.ndarray,
    normal: tuple[str, ...],
    abnormal: set[str],
    left_out: set[str],
    target: str,
) -> Iterator[Row]:
    unseen = abnormal & left_out
    for labels, measure, goal in (
        (unseen, f"AUC, left out of all training: {', '.join(sorted(unseen))}", target),
        (abnormal - left_out, "AUC, abnormal classes that the classifier knows", ""),
    ):
        rows = np.isin(truth, (*normal, *labels)) & ~np.isnan(scores)
        if labels:
            yield Row(SECTION, source, measure, auc(~np.isin(truth[rows], normal), scores[rows]), goal)
