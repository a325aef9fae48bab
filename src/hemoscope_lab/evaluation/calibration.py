"""Setting a model folder's thresholds, temperature and false rates on the `val` splits."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize_scalar

from hemoscope.core.cells import Cells
from hemoscope.core.labels import LEUKEMIC, NORMAL_WHITE, RED_LABELS, WHITE_LABELS
from hemoscope.models.card import Card, find_cards
from hemoscope_lab.datasets.catalog import TEST_ONLY, training_sets
from hemoscope_lab.evaluation.trial import Trial, as_types, flagged

# Training shows every class about equally often; a film does not. These logits lean toward the common ones.
WHITE_PRIOR = {
    "blast": -1.75,
    "promyelocyte": -1.2,
    "myelocyte": -0.7,
    "metamyelocyte": -0.7,
    "erythroblast": -0.5,
    "smudge": -0.5,
}
EXPERT_BELOW = 0.93  # the chance of one normal type from which a white cell needs no second network
RED_PRIOR = {"normal": 0.8, "macrocyte": -0.5}
RED_THRESHOLDS = {"parasite": 0.1, "second_look": 0.6}
FALSE_PARASITES = 0.001  # the share of uninfected cells that the threshold lets through
AUDITS_FAILED = 0.01  # the share of rightly named cells that the audit sends to review


def calibrate(data: Path, models: Path) -> None:
    """Rewrite the cards in `models`, which first gets a copy of each shipped film model that it lacks."""
    for slot, (_, folder) in find_cards(models).items():
        if models not in folder.parents and slot != "cbc":
            shutil.copytree(folder, models / slot)
    _update(models, "white", calibration=WHITE_PRIOR, thresholds={"evidence_inside": 0})
    _update(models, "white_expert", thresholds={"asked_below": EXPERT_BELOW})
    _update(models, "red", calibration=RED_PRIOR, thresholds=RED_THRESHOLDS)
    _update(models, "red_expert", calibration=RED_PRIOR)
    trial = Trial(data, models, "val")
    _calibrate_white(trial, models)
    if trial.has("bcisc"):  # no malaria is recorded for it, while bbbc041's unmarked cells include plain parasites
        scores = trial.fields("bcisc")[1].film.cells.parasite
        threshold = max(float(np.nanquantile(scores, 1 - FALSE_PARASITES)), 0.5)
        _update(models, "red_expert", thresholds={"parasite": threshold, "sure_parasite": 1 - (1 - threshold) / 8})
    _record_false_rates(Trial(data, models, "val"), models)


def _calibrate_white(trial: Trial, models: Path) -> None:
    sets = [
        name for name in (*training_sets(trial.data, "cells"), "bcisc") if trial.has(name) and name != "nih-malaria"
    ]
    results = [trial.white_cells(name) for name in sets]
    truth, cells = np.concatenate([result[0] for result in results]), Cells.joined([result[1] for result in results])
    allowed = np.equal.outer(truth, WHITE_LABELS) | np.equal.outer(truth, as_types(WHITE_LABELS))
    known = allowed.any(axis=1) & (cells.probabilities.sum(axis=1) > 0)
    weights = np.concatenate([np.full(len(result[0]), 1 / len(result[0])) for result in results])[known]

    def loss(temperature: float) -> float:
        chances = np.maximum(cells.probabilities[known], 1e-9) ** (1 / temperature)
        return float(-(weights * np.log((chances * allowed[known]).sum(axis=1) / chances.sum(axis=1))).sum())

    # Never below 1: most of these cells are from training labs, and sharpening would overstate it on the others.
    temperature = float(minimize_scalar(loss, bounds=(1, 3), method="bounded").x)
    right = as_types(truth) == as_types(cells.label_names())
    least_inside = float(np.nanquantile(cells.evidence_inside[right], AUDITS_FAILED))
    thresholds = {"evidence_inside": round(least_inside, 3)}
    if (caught := (truth == "blast") & cells.has_label("blast")).any():
        leukemic = cells.probabilities[caught][:, np.isin(WHITE_LABELS, LEUKEMIC)].sum(axis=1)
        thresholds["sure_blast"] = round(float(np.median(leukemic)), 3)
    calibration = WHITE_PRIOR | {"temperature": round(temperature, 3)}
    _update(models, "white", calibration=calibration, thresholds=thresholds)


def _record_false_rates(trial: Trial, models: Path) -> None:
    """What normal cells of unseen labs are called. Half a cell is added, since no small sample shows a rate of zero."""

    def rate(wrong: np.ndarray) -> float:
        return round(float((wrong.sum() + 0.5) / (len(wrong) + 1)), 5)

    unseen = [name for name in sorted(TEST_ONLY) if (trial.data / "fields" / name).is_dir()]
    if "bcisc" in unseen:
        cells = trial.white_cells("bcisc")[1]
        abnormal = [label for label in WHITE_LABELS if label not in NORMAL_WHITE]
        rates = {label: rate(cells.has_label(label)) for label in abnormal} | {"shortcut": rate(cells.shortcut)}
        _update(models, "white", false_rates=rates)
        _update(models, "white_anomaly", false_rates={"white_anomaly": rate(flagged(cells))})
        cells = trial.fields("bcisc")[1].film.cells
        reds = cells.where(cells.is_kind("red"))
        # The threshold was set on these cells, so the rate on another lab is taken to be double.
        rates = {"infected": 2 * rate(reds.infected), "infected_confident": 2 * rate(reds.infected & ~reds.doubtful)}
        _update(models, "red_expert", false_rates=rates)
    if unseen:
        labs = [trial.fields(name)[1].film.cells for name in unseen]
        graded = [cells.where(cells.is_kind("red") & cells.whole & ~cells.infected) for cells in labs]

        def typical(wrong: list[np.ndarray]) -> float:
            """The geometric mean of the labs' rates, which differ tenfold: one lab's cells really are crenated."""
            return round(float(np.exp(np.mean([np.log(rate(each)) for each in wrong]))), 5)

        shapes = {label: typical([reds.has_label(label) for reds in graded]) for label in RED_LABELS[1:]}
        _update(models, "red", false_rates=shapes)
        _update(models, "red_anomaly", false_rates={"red_anomaly": typical([flagged(reds) for reds in graded])})
        clumps = typical([cells.has_label("platelet_clump")[cells.is_kind("platelet")] for cells in labs])
        _update(models, "detector", false_rates={"platelet_clump": clumps})


def _update(models: Path, slot: str, **settings: dict[str, float]) -> None:
    if found := find_cards(models).get(slot):
        card: Card = replace(found[0], **settings)  # type: ignore[arg-type]
        card.write(found[1])
