"""Running one ONNX file."""

import threading
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from hemoscope.core.arrays import Floats
from hemoscope.core.errors import InputError
from hemoscope.models.card import MODEL_FILE, Card
from hemoscope.models.tensors import Outputs

_BATCH_VALUES = 300_000  # input values in one pass: bounds memory, and keeps the activations in cache


class Network(Protocol):
    def run(self, **inputs: Floats) -> Outputs: ...


class OnnxNetwork:
    """Checked against its card's hash at once, and opened on first use."""

    def __init__(self, card: Card, folder: Path, threads: int | None = None) -> None:
        self._path = folder / MODEL_FILE
        self._content = card.verified_bytes(self._path)
        self._threads = threads
        self._session: Any = None
        self._opening = threading.Lock()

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

    def run(self, **inputs: Floats) -> Outputs:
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
