"""A last layer fitted in closed form: a random vector functional link, after "ReRNet" (Zhu, Wang and Zhang)."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from hemoscope.core.arrays import Floats

_HIDDEN = 2048


@dataclass(frozen=True, eq=False)
class Head:
    """A correction to a model's logits. It fades with distance from the cells that it was fitted to."""

    center: Floats
    spread: Floats
    weights: Floats

    @classmethod
    def fitted(cls, embeddings: Floats, corrections: Floats, *, ridge: float, reach: float) -> Self:
        """`reach` is how far a cell's correction carries, in typical distances between the cells."""
        center, deviation = embeddings.mean(axis=0), embeddings.std(axis=0)
        spread = deviation + deviation.mean() + 1e-6  # a feature that barely varies here must not dominate
        spread = spread * reach * max(float(np.sqrt(((deviation / spread) ** 2).sum())), 0.1)
        hidden = _hidden((embeddings - center) / spread)
        gram = hidden @ hidden.T + ridge * np.eye(len(hidden), dtype=np.float32)
        return cls(center, spread, (hidden.T @ np.linalg.solve(gram, corrections)).astype(np.float32))

    def __call__(self, embeddings: Floats) -> Floats:
        return _hidden((embeddings - self.center) / self.spread) @ self.weights


def _hidden(scaled: Floats) -> Floats:
    angles = scaled.astype(np.float32) @ _projection(scaled.shape[1])
    return np.hstack([np.cos(angles), np.sin(angles)]) / np.float32(np.sqrt(_HIDDEN))


@cache
def _projection(width: int) -> Floats:
    # RandomState's stream is frozen, so a head fitted under one numpy holds under the next.
    return np.random.RandomState(0).standard_normal((width, _HIDDEN)).astype(np.float32)
