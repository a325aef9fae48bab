"""Fitting the models to one lab's examples."""

import contextlib
import hashlib
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hemoscope.core.arrays import Floats, Mask, Rows
from hemoscope.core.labels import INFECTED, NEUTROPHILS, NORMAL_WHITE, RED_LABELS
from hemoscope.models.model import Model
from hemoscope.models.tensors import Outputs, as_batch, softmax
from hemoscope.sites.adjustment import Fit, SiteAdjustment, layers_of, leads
from hemoscope.sites.discriminant import Discriminant
from hemoscope.sites.examples import PARASITE_LABELS, RED_RED_PX, UNLABELLED, WHITE_RED_PX, Examples, as_input
from hemoscope.sites.heads import Head
from hemoscope.sites.profiles import Profile, site_folder, write_arrays

PARASITE_SLOT = "parasite"
FEWEST_TO_TEACH = 3  # cells of one type
_FIT_METHOD = "5"  # change it with the fitting, so that kept fits are made again
_TAUGHT_MARGIN = 3.0  # logits by which a labelled cell should lead each label that is not taught
_INFECTED_MARGIN, _CLEARED_MARGIN = 3.0, 1.0  # logits by which a judged cell should clear the threshold
_MOST_ANOMALY_SHIFT = 2.0
_FEWEST_NORMAL = 15
_MOST_PLAIN_RED = 40  # unlabelled cells that stand for `normal`
_CROPS_AT_ONCE = 64  # bounds the memory

Run = Callable[[Rows, bool], Outputs]  # some of the examples, and whether turned half round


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
    return _white_fit(models, examples) | _red_fit(models, examples) | _parasite_fit(models[PARASITE_SLOT], examples)


def _white_fit(models: Mapping[str, Model], examples: Examples) -> Fit:
    labels = examples.white_labels
    if not len(labels):
        return {}
    model = models["white"].thorough if (labels != UNLABELLED).any() else models["white"]
    run = _runner(model, examples.white, WHITE_RED_PX)
    outputs = run(np.arange(len(labels)), False)
    if "features" not in outputs:
        return {}
    named = np.where(labels == UNLABELLED, np.array(model.card.labels)[model.logits(outputs).argmax(axis=1)], labels)
    fit = _anomaly_shift(models, "white", outputs["features"][np.isin(named, (*NORMAL_WHITE, "neutrophil"))])
    if lesson := _Lesson.of(model, np.where(np.isin(labels, NEUTROPHILS), "neutrophil", labels), outputs, run):
        fit |= lesson.fit() | lesson.maturity(labels)
    return fit


def _red_fit(models: Mapping[str, Model], examples: Examples) -> Fit:
    labels, screen = examples.red_labels, models["red"]
    if not len(labels):
        return {}
    everything = np.arange(len(labels))
    outputs = _runner(screen, examples.red, RED_RED_PX, examples.red_density)(everything, False)
    normal = screen.logits(outputs).argmax(axis=1) == screen.card.labels.index("normal")
    plain = np.flatnonzero((labels == UNLABELLED) & normal & (outputs["parasite"] < 0))
    fit = _anomaly_shift(models, "red", outputs["features"][plain])
    if not np.isin(labels, RED_LABELS).any():
        return fit
    # The normal cells that a reviewer labels are those that looked abnormal, so plain ones go with them.
    labels = np.where(np.isin(everything, plain[:: len(plain) // _MOST_PLAIN_RED + 1]), "normal", labels)
    for model in (screen, models["red_expert"]):
        run = _runner(model, examples.red, RED_RED_PX, examples.red_density)
        if lesson := _Lesson.of(model, labels, outputs if model is screen else run(everything, False), run):
            fit |= lesson.fit()
    return fit


@dataclass(frozen=True, eq=False)
class _Lesson:
    """The examples of the types that have enough of them, each seen as it is and turned half round."""

    model: Model
    rows: Rows  # among all the examples
    labels: NDArray[np.str_]
    chances: Floats  # as they are
    layers: list[Floats]  # as they are, then turned

    @classmethod
    def of(cls, model: Model, labels: NDArray[np.str_], outputs: Outputs, run: Run) -> "_Lesson | None":
        names, counts = np.unique(labels, return_counts=True)
        taught = names[(counts >= FEWEST_TO_TEACH) & _members(model, names).any(axis=1)]
        if not len(rows := np.flatnonzero(np.isin(labels, taught))):
            return None
        views = zip(layers_of(outputs), layers_of(run(rows, True)), strict=True)
        layers = [np.vstack([upright[rows], turned]) for upright, turned in views]
        return cls(model, rows, labels[rows], softmax(model.logits(outputs))[rows], layers)

    def fit(self) -> Fit:
        slot, taught = self.model.card.slot, np.asarray(_members(self.model, self.labels).any(axis=0))
        cuts = np.maximum(_TAUGHT_MARGIN + leads(self.chances, taught), 0) * ~taught
        # A longer reach would draw in true cells of the types that the lab has given no example of.
        pull = Head.fitted(np.hstack(self.layers)[: len(cuts)], cuts, ridge=0.1, reach=1.0)
        return {f"{slot}.taught": taught} | _named(f"{slot}.pull", pull) | self._discriminant("types", self.labels)

    def maturity(self, all_labels: NDArray[np.str_]) -> Fit:
        """Band against segmented, where the lab's labels say which."""
        labels = all_labels[self.rows]
        if any(np.count_nonzero(labels == label) < FEWEST_TO_TEACH for label in NEUTROPHILS):
            return {}
        return self._discriminant("maturity", np.where(np.isin(labels, NEUTROPHILS), labels, UNLABELLED))

    def _discriminant(self, part: str, labels: NDArray[np.str_]) -> Fit:
        used = np.tile(_members(self.model, labels).any(axis=1), 2)
        names, types = np.unique(np.tile(labels, 2)[used], return_inverse=True)
        if len(names) < 2:
            return {}
        fitted = Discriminant.fitted([layer[used] for layer in self.layers], types, _members(self.model, names))
        return _named(f"{self.model.card.slot}.{part}", fitted)


def _members(model: Model, labels: NDArray[np.str_]) -> Mask:
    """For each label, which of the model's agree with it; `neutrophil` is band or segmented."""
    either = np.outer(labels == "neutrophil", np.isin(model.card.labels, NEUTROPHILS))
    return np.asarray(np.equal.outer(labels, model.card.labels) | either)


def _parasite_fit(model: Model, examples: Examples) -> Fit:
    rows = np.flatnonzero(np.isin(examples.red_labels, PARASITE_LABELS))
    infected = examples.red_labels[rows] == INFECTED
    if not len(rows):
        return {}
    outputs = _runner(model, examples.red, RED_RED_PX, examples.red_density)(rows, False)
    threshold = model.card.thresholds["parasite"]
    above = model.parasite_logit(outputs) - np.log(threshold / (1 - threshold))
    corrections = np.where(infected, np.maximum(_INFECTED_MARGIN - above, 0), np.minimum(-_CLEARED_MARGIN - above, 0))
    # With a longer reach, cleared look-alikes begin to cost true parasites.
    head = Head.fitted(np.hstack(layers_of(outputs)), corrections[:, None], ridge=0.3, reach=0.5)
    return _named(f"{model.card.slot}.parasite", head)


def _anomaly_shift(models: Mapping[str, Model], kind: str, normal_features: Floats) -> Fit:
    """How far to lower this lab's scores so that nearly all its normal cells stay below three deviations."""
    scorer = models.get(f"{kind}_anomaly")
    if not scorer or scorer.card.input.get("features_of") != models[kind].card.sha256:
        return {}
    if len(normal_features) < _FEWEST_NORMAL:
        return {}
    scores = scorer.run(features=normal_features)["score"]
    shift = max(np.median(scores), np.sort(scores)[-max(3, len(scores) // 30)] - 2.5)  # one odd cell moves nothing
    return {f"{kind}_anomaly.shift": np.array(np.clip(shift, 0, _MOST_ANOMALY_SHIFT), np.float32)}


def _runner(model: Model, crops: NDArray[np.uint8], red_px: float, density: Floats | None = None) -> Run:
    def run(rows: Rows, turned: bool) -> Outputs:
        parts = []
        for some in np.array_split(rows, -(-len(rows) // _CROPS_AT_ONCE)):
            images = as_input(crops[some], red_px, model.card)
            reference = {} if density is None else {"reference": density[some]}
            parts.append(model.run(image=as_batch(images[:, ::-1, ::-1] if turned else images), **reference))
        return _joined(parts)

    return run


def _joined(parts: Sequence[Outputs]) -> Outputs:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _named(prefix: str, part: Any) -> Fit:
    return {f"{prefix}.{name}": values for name, values in asdict(part).items()}
