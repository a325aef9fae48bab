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
from hemoscope.models.card import MODEL_FILE, SHIPPED, Card, find_cards

_NEEDED_SLOTS = ("scale", "detector", "white", "red", "red_expert")
FILM_SLOTS = (*_NEEDED_SLOTS, "white_anomaly", "red_anomaly")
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


def load_models(folder: Path | None = None, threads: int | None = None) -> dict[str, Model]:
    """The shipped film models by slot, with those in `folder` in their place."""
    found = find_cards(folder)
    if missing := [slot for slot in _NEEDED_SLOTS if slot not in found]:
        raise InputError(f"{SHIPPED}: no {missing[0]} model, so this installation is incomplete; install it again")
    return {
        slot: _cached_model(where, repr(card), threads) for slot, (card, where) in found.items() if slot in FILM_SLOTS
    }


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
