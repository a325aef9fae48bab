"""Fitting the models to one lab's examples."""

import contextlib
import hashlib
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, replace

import numpy as np

from hemoscope.core.arrays import Floats
from hemoscope.core.labels import NEUTROPHILS, NORMAL_WHITE
from hemoscope.models.model import Model
from hemoscope.models.tensors import as_batch, sigmoid
from hemoscope.sites.adjustment import Fit, SiteAdjustment, embedding_of, floored
from hemoscope.sites.examples import RED_RED_PX, UNLABELLED, WHITE_RED_PX, Examples, as_input
from hemoscope.sites.heads import Head
from hemoscope.sites.profiles import Profile, site_folder, write_arrays

_FIT_METHOD = "2"  # change it with the fitting, so that kept fits are made again
_PARASITE_MARGIN = 2.5  # logits by which a reviewed cell should clear the threshold
_MOST_ANOMALY_SHIFT = 2.0
_FEWEST_NORMAL = 15


def adapted_models(models: Mapping[str, Model], fit: Fit) -> dict[str, Model]:
    slots = {key.partition(".")[0] for key in fit}
    return {
        slot: replace(model.thorough, site=SiteAdjustment.of(model.card, fit)) if slot in slots else model
        for slot, model in models.items()
    }


def kept_fit(models: Mapping[str, Model], profile: Profile) -> Fit:
    """The profile's fit to these models: made on first use and kept beside it."""
    key = repr([_FIT_METHOD, profile.digest, *(models[slot].card for slot in sorted(models))])
    path = site_folder(profile.name) / f"fit-{hashlib.sha256(key.encode()).hexdigest()[:16]}.npz"
    with contextlib.suppress(OSError, ValueError, zipfile.BadZipFile):
        return dict(np.load(path, allow_pickle=False))
    fit = fit_examples(models, profile.examples)
    with contextlib.suppress(OSError):  # a read-only home only makes the next start slower
        write_arrays(path, fit)
    return fit


def fit_examples(models: Mapping[str, Model], examples: Examples) -> Fit:
    fit: Fit = {}
    if len(examples.white):
        is_taught = (examples.white_labels != UNLABELLED).any()
        outputs = white_outputs(models["white"].thorough if is_taught else models["white"], examples)
        fit |= _white_head(models["white"], outputs, examples.white_labels)
        named = np.array(models["white"].card.labels)[models["white"].logits(outputs).argmax(axis=1)]
        labels = np.where(examples.white_labels == UNLABELLED, named, examples.white_labels)
        fit |= _anomaly_shift(models, "white", outputs, np.isin(labels, (*NORMAL_WHITE, "neutrophil")))
    if outputs := red_outputs(models["red"], examples, examples.red_labels == UNLABELLED):
        normal = models["red"].logits(outputs).argmax(axis=1) == models["red"].card.labels.index("normal")
        fit |= _anomaly_shift(models, "red", outputs, normal & (outputs["parasite"] < 0))
    return fit | _parasite_head(models["red_expert"], examples)


def labelled_accuracy(models: Mapping[str, Model], examples: Examples) -> tuple[int, int]:
    """How many of the labelled examples the models get right, and how many there are."""
    right = []
    allowed = allowed_labels(models["white"], examples.white_labels)
    if allowed.any():
        best = models["white"].logits(white_outputs(models["white"], examples)).argmax(axis=1)
        right += allowed[np.arange(len(best)), best][allowed.any(axis=1)].tolist()
    expert, judged = models["red_expert"], examples.red_labels != UNLABELLED
    if outputs := red_outputs(expert, examples, judged):
        infected = sigmoid(expert.parasite_logit(outputs)) > expert.card.thresholds["parasite"]
        right += (infected == (examples.red_labels[judged] == "infected")).tolist()
    return sum(right), len(right)


def white_outputs(model: Model, examples: Examples) -> dict[str, Floats]:
    return model.run(image=as_batch(as_input(examples.white, WHITE_RED_PX, model.card)))


def red_outputs(model: Model, examples: Examples, rows: np.ndarray) -> dict[str, Floats]:
    if not rows.any():
        return {}
    crops = as_input(examples.red[rows], RED_RED_PX, model.card)
    return model.run(image=as_batch(crops), reference=examples.red_density[rows])


def allowed_labels(model: Model, labels: np.ndarray) -> np.ndarray:
    """For each cell, which of the model's labels agree with its own; `neutrophil` is band or segmented."""
    either = np.outer(labels == "neutrophil", np.isin(model.card.labels, NEUTROPHILS))
    return np.asarray(np.equal.outer(labels, model.card.labels) | either)


def _white_head(model: Model, outputs: Mapping[str, Floats], labels: np.ndarray) -> Fit:
    allowed = allowed_labels(model, labels)
    rows = allowed.any(axis=1)
    if rows.sum() < 2 or "features" not in outputs:
        return {}
    logits, allowed = floored(model.logits(outputs))[rows], allowed[rows]
    wanted = np.where(allowed, logits - np.where(allowed, logits, -np.inf).max(axis=1, keepdims=True), -7.0)
    corrections = np.where(allowed, wanted - logits, np.minimum(wanted - logits, 0))
    head = Head.fitted(embedding_of(outputs)[rows], corrections, ridge=0.1, reach=1.5)
    return {f"white.{part}": values for part, values in asdict(head).items()}


def _parasite_head(expert: Model, examples: Examples) -> Fit:
    rows = examples.red_labels != UNLABELLED
    infected = examples.red_labels[rows] == "infected"
    if not infected.any():  # dismissals alone could only teach the model to see nothing
        return {}
    outputs = red_outputs(expert, examples, rows)
    threshold = expert.card.thresholds["parasite"]
    above = expert.parasite_logit(outputs) - np.log(threshold / (1 - threshold))
    corrections = np.where(infected, np.maximum(_PARASITE_MARGIN - above, 0), np.minimum(-_PARASITE_MARGIN - above, 0))
    head = Head.fitted(embedding_of(outputs), corrections[:, None], ridge=0.3, reach=0.4)
    return {f"red_expert.{part}": values for part, values in asdict(head).items()}


def _anomaly_shift(models: Mapping[str, Model], kind: str, outputs: Mapping[str, Floats], normal: np.ndarray) -> Fit:
    """How far to lower this lab's scores so that nearly all its normal cells stay below three deviations."""
    scorer = models.get(f"{kind}_anomaly")
    if not scorer or scorer.card.input.get("features_of") != models[kind].card.sha256 or normal.sum() < _FEWEST_NORMAL:
        return {}
    scores = scorer.run(features=outputs["features"][normal])["score"]
    shift = max(np.median(scores), np.sort(scores)[-max(3, len(scores) // 30)] - 2.5)  # one odd cell moves nothing
    return {f"{kind}_anomaly.shift": np.array(np.clip(shift, 0, _MOST_ANOMALY_SHIFT), np.float32)}
