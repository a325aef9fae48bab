"""Setting a model folder's thresholds, offsets and false rates on the `val` splits, mostly of labs that never train."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

from hemoscope.core.cells import Cells
from hemoscope.core.labels import LEUKEMIC, NORMAL_WHITE, RED_LABELS, WHITE_LABELS
from hemoscope.models.card import Card, find_cards
from hemoscope.screening.parasite_evidence import cleared_suspects
from hemoscope.screening.white_findings import USUAL_MONONUCLEAR_SHARE
from hemoscope_lab.datasets.catalog import TEST_ONLY, WITH_MALARIA, white_cell_sets
from hemoscope_lab.evaluation.offsets import fitted_calibration
from hemoscope_lab.evaluation.score_tails import Tail
from hemoscope_lab.evaluation.trial import Trial, as_types, flagged

EXPERT_BELOW = 0.9  # the chance of one normal type from which a white cell needs no second network
RED_PRIOR = {"normal": 0.3}
RED_THRESHOLDS = {"parasite": 0.2, "second_look": 0.6}
FALSE_PARASITES, FALSE_PLAIN_PARASITES = 1e-3, 2e-5  # the shares of uninfected cells that the thresholds let through
_SURE_MARGIN = 0.03
_ORDINARY = ("bio-net", "iml")  # training sets that mark no shapes, and were not collected for any
_HEMOLYTIC = ("sickle", "schistocyte", "spherocyte")
AUDITS_FAILED = 0.01  # the share of rightly named cells that the audit sends to review


def calibrate(data: Path, models: Path) -> None:
    """Rewrite the cards in `models`, which first gets a copy of each shipped film model that it lacks."""
    for slot, (_, folder) in find_cards(models).items():
        if models not in folder.parents and slot != "cbc":
            shutil.copytree(folder, models / slot)
    _update(models, "white", calibration={}, thresholds={"evidence_inside": 0})
    _update(models, "white_expert", thresholds={"asked_below": 1.0})
    _update(models, "red", calibration=RED_PRIOR, thresholds=RED_THRESHOLDS)
    _update(models, "red_expert", calibration=RED_PRIOR)
    _calibrate_white(Trial(data, models, "val"), models)
    _update(models, "white_expert", thresholds={"asked_below": EXPERT_BELOW})
    trial = Trial(data, models, "val")
    if unseen := [name for name in sorted(TEST_ONLY) if (data / "fields" / name).is_dir()]:
        _set_parasite_rates([trial.fields(name)[1].film.cells for name in unseen if name not in WITH_MALARIA], models)
        _set_white_rates(trial, models)
        _set_red_rates([trial.fields(name)[1].film.cells for name in (*unseen, *_ORDINARY) if trial.has(name)], models)


def _calibrate_white(trial: Trial, models: Path) -> None:
    sets = {name: trial.white_cells(name)[:2] for name in white_cell_sets(trial.data) if trial.has(name)}
    truth, cells = (
        np.concatenate([each[0] for each in sets.values()]),
        Cells.joined([each[1] for each in sets.values()]),
    )
    right = as_types(truth) == as_types(cells.label_names())
    least_inside = round(float(np.nanquantile(cells.evidence_inside[right], AUDITS_FAILED)), 3)
    _update(models, "white", calibration=fitted_calibration(sets), thresholds={"evidence_inside": least_inside})


def _set_parasite_rates(labs: Sequence[Cells], models: Path) -> None:
    if not labs:
        return
    reds = Cells.joined([cells.where(np.isfinite(cells.parasite) & cells.counted) for cells in labs])
    tail = Tail.of(reds.parasite, len(reds))
    threshold, sure = (max(tail.score_at(rate), 0.5) for rate in (FALSE_PARASITES, FALSE_PLAIN_PARASITES))
    stages = reds.updated(slice(None), infected=True).where(reds.parasite > tail.lowest).stage_names()
    rates = {"infected": FALSE_PARASITES, "infected_confident": FALSE_PLAIN_PARASITES}
    rates |= {"cleared_suspects": _rate(cleared_suspects(reds))}
    rates |= {"grown_share": _rate(np.array(stages) != "ring")} | tail.rungs("infected", threshold)
    slot = "parasite" if "parasite" in find_cards(models) else "red_expert"
    _update(models, slot, thresholds={"parasite": threshold, "sure_parasite": sure}, false_rates=rates)


def _set_white_rates(trial: Trial, models: Path) -> None:
    """What the normal cells of unseen labs are called."""
    sets = [trial.white_cells(name) for name in white_cell_sets(trial.data) if name in TEST_ONLY and trial.has(name)]
    if not sets:
        return
    types, cells = as_types(np.concatenate([each[0] for each in sets])), Cells.joined([each[1] for each in sets])
    normal = cells.where(np.isin(types, as_types(NORMAL_WHITE)))
    rates = {label: _rate(normal.has_label(label)) for label in WHITE_LABELS if label not in NORMAL_WHITE}
    mononuclear = cells.where(np.isin(types, ("lymphocyte", "monocyte")))
    for label in LEUKEMIC:
        rate = round(_rate(mononuclear.has_label(label)) * USUAL_MONONUCLEAR_SHARE, 5)
        # Too few cells to fit a tail. With calibrated scores, errors fall at least e-fold with each logit.
        rates |= {label: rate} | Tail(lowest=0.5, rate=rate, scale=1.0).rungs(label, 0.5)
    thresholds = dict(find_cards(models)["white"][0].thresholds)
    if len(blasts := cells.where(types == "blast")):  # sure: above most of them, and above every normal cell
        scores = np.median(blasts.chance_of(*LEUKEMIC)), normal.chance_of(*LEUKEMIC).max() + _SURE_MARGIN
        thresholds["sure_blast"] = round(float(max(scores)), 3)
    _update(models, "white", thresholds=thresholds, false_rates=rates | {"shortcut": _rate(normal.shortcut)})
    _update(models, "white_anomaly", false_rates={"white_anomaly": _rate(flagged(normal))})


def _set_red_rates(labs: Sequence[Cells], models: Path) -> None:
    graded = [cells.where(cells.is_kind("red") & cells.whole & ~cells.infected) for cells in labs]

    def typical(wrong: list[np.ndarray]) -> float:
        """The geometric mean of the labs' rates, which differ tenfold: one lab's cells really are crenated."""
        return round(float(np.exp(np.mean([np.log(_rate(each)) for each in wrong]))), 5)

    shapes = {label: typical([reds.has_label(label) for reds in graded]) for label in RED_LABELS[1:]}
    # No lab here has these diseases, so the highest rates are errors too, and count in full.
    shapes |= {label: round(fmean(_rate(reds.has_label(label)) for reds in graded), 5) for label in _HEMOLYTIC}
    _update(models, "red", false_rates=shapes)
    _update(models, "red_anomaly", false_rates={"red_anomaly": typical([flagged(reds) for reds in graded])})
    clumps = typical([cells.has_label("platelet_clump")[cells.is_kind("platelet")] for cells in labs])
    _update(models, "detector", false_rates={"platelet_clump": clumps})


def _rate(wrong: np.ndarray) -> float:
    """Half a cell is added, since no small sample shows a rate of zero."""
    return round(float((wrong.sum() + 0.5) / (len(wrong) + 1)), 5)


def _update(models: Path, slot: str, **settings: dict[str, float]) -> None:
    if found := find_cards(models).get(slot):
        card: Card = replace(found[0], **settings)  # type: ignore[arg-type]
        card.write(found[1])
