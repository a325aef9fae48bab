"""The models that fill the film's slots, opened on first use."""

import threading
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hemoscope.core.arrays import Floats
from hemoscope.core.errors import InputError
from hemoscope.core.labels import NEUTROPHILS, NORMAL_WHITE
from hemoscope.models.card import MODEL_FILE, SHIPPED, Card, find_cards

_NEEDED_SLOTS = ("scale", "detector", "white", "red", "red_expert")
FILM_SLOTS = (*_NEEDED_SLOTS, "white_expert", "white_anomaly", "red_anomaly")
_NORMAL_TYPES = (NEUTROPHILS, *((label,) for label in NORMAL_WHITE))
_BATCH_VALUES = 300_000  # input values in one pass: bounds memory, and keeps the activations in cache


class Model:
    def __init__(self, card: Card, folder: Path, threads: int | None = None) -> None:
        self.card = card
        self._path = folder / MODEL_FILE
        self._content = card.verified_bytes(self._path)
        self._threads = threads
        self._session: Any = None
        self._opening = threading.Lock()

    @property
    def unadapted(self) -> "Model":
        """The model without a site profile."""
        return self

    @property
    def alone(self) -> "Model":
        """The model without its expert, for when only its maps and features are wanted."""
        return self

    @property
    def thorough(self) -> "Model":
        """The model with the same logits and the richest embedding."""
        return self

    @property
    def session(self) -> Any:
        with self._opening:
            if self._session is None:
                from hemoscope.models.session import open_session

                try:
                    self._session, self._content = open_session(self._content, self._threads), b""
                except Exception as error:  # onnxruntime's errors share no narrower base class
                    raise InputError(f"{self._path}: onnxruntime cannot open it") from error
            return self._session

    def run(self, **inputs: Floats) -> dict[str, Floats]:
        """Every output by name, for a batch of any size above zero. Inputs that the graph lacks are left out."""
        session = self.session
        feed = {given.name: inputs[given.name] for given in session.get_inputs()}
        first = next(iter(feed.values()))
        step = max(1, _BATCH_VALUES // first[0].size)
        parts = [
            session.run(None, {name: batch[start : start + step] for name, batch in feed.items()})
            for start in range(0, len(first), step)
        ]
        outputs = parts[0] if len(parts) == 1 else [np.concatenate(output) for output in zip(*parts, strict=True)]
        return {output.name: values for output, values in zip(session.get_outputs(), outputs, strict=True)}

    def logits(self, outputs: Mapping[str, Floats]) -> Floats:
        """The calibrated logits of the card's labels."""
        calibration = self.card.calibration
        offsets = np.array([calibration.get(label, 0.0) for label in self.card.labels], np.float32)
        return np.asarray(outputs["logits"] / calibration.get("temperature", 1.0) + offsets, np.float32)

    def parasite_logit(self, outputs: Mapping[str, Floats]) -> Floats:
        return outputs["parasite"]


class WithExpert(Model):
    """A white-cell classifier whose logits are averaged with a larger network's, unless the cell is plainly normal."""

    def __init__(self, first: Model, expert: Model, *, every_cell: bool = False) -> None:
        self.card, self._first, self._expert, self._every_cell = first.card, first, expert, every_cell
        self._types = np.array([[label in labels for label in self.card.labels] for labels in _NORMAL_TYPES])

    @property
    def alone(self) -> Model:
        return self._first

    @property
    def thorough(self) -> Model:
        return WithExpert(self._first, self._expert, every_cell=True)

    def run(self, **inputs: Floats) -> dict[str, Floats]:
        outputs = self._first.run(**inputs)
        plainness = (softmax(self.logits(outputs)) @ self._types.T).max(axis=1)
        asked = plainness < self._expert.card.thresholds.get("asked_below", 1.0)
        shown = asked | self._every_cell
        if shown.any():
            second = self._expert.run(image=inputs["image"][shown])
            outputs["logits"][asked] = self._voted(outputs["logits"][asked], second["logits"][asked[shown]])
            if self._every_cell:
                outputs["embedding"] = np.hstack([_of_unit_length(each["embedding"]) for each in (outputs, second)])
        return outputs

    def _voted(self, first: Floats, second: Floats) -> Floats:
        """The mean, but with no more lead for `blast` than before: the expert takes more lymphocytes for blasts."""
        mean, is_blast = (first + second) / 2, np.equal(self.card.labels, "blast")

        def lead(logits: Floats) -> Floats:
            calibrated = self.logits({"logits": logits})
            return calibrated[:, is_blast] - calibrated[:, ~is_blast].max(axis=1, keepdims=True)

        mean[:, is_blast] -= np.maximum(lead(mean) - lead(first), 0)
        return mean


def _of_unit_length(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9), np.float32)


def load_models(folder: Path | None = None, threads: int | None = None) -> dict[str, Model]:
    """The shipped film models by slot, with those in `folder` in their place."""
    found = find_cards(folder)
    if missing := [slot for slot in _NEEDED_SLOTS if slot not in found]:
        raise InputError(f"{SHIPPED}: no {missing[0]} model, so this installation is incomplete; install it again")
    models = {
        slot: _cached_model(where, repr(card), threads) for slot, (card, where) in found.items() if slot in FILM_SLOTS
    }
    if "white_expert" in models:
        white, expert = models["white"].card, models["white_expert"].card
        if (white.input, white.labels) != (expert.input, expert.labels):
            raise InputError(f"{found['white_expert'][1]}: its input and labels must be the white-cell classifier's")
        models["white"] = WithExpert(models["white"], models["white_expert"])
    return models


@lru_cache(maxsize=32)
def _cached_model(folder: Path, _card_version: str, threads: int | None) -> Model:
    return Model(Card.read(folder), folder, threads)


def as_batch(images: NDArray[np.uint8]) -> Floats:
    """`(n, height, width, 3)` bytes as the models' `image` input."""
    return np.multiply(images.transpose(0, 3, 1, 2), np.float32(1 / 255), dtype=np.float32, order="C")


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True), np.float32)


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)
