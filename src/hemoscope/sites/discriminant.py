"""Telling a lab's labelled types apart: a linear discriminant on each of a few layers, fitted in closed form."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hemoscope.core.arrays import Floats, Mask, Rows
from hemoscope.models.tensors import softmax

_SHRINKAGE = 0.003  # of the total variance within types, added along every direction
_EVENING = 0.5  # of the features' mean deviation, added to each one's: a feature that barely varies must not dominate
_USUAL_LEAD = 8.0  # logits by which a type's mean cell leads; few cells always look better separated than they are
_MODELS_SAY = 0.5  # the weight of the shipped model's own log chances
_HOPELESS = 1e-3  # how far below this a chance lies is noise


@dataclass(frozen=True, eq=False)
class Discriminant:
    members: Mask  # (types, the card's labels): a type can be several labels, as a neutrophil is
    weights: Floats  # (features, types)
    bias: Floats

    @classmethod
    def fitted(cls, layers: Sequence[Floats], types: Rows, members: Mask) -> Self:
        """`layers` hold a row for each example, and `types` its row of `members`."""
        parts = [_of_layer(layer.astype(float), types, len(members)) for layer in layers]
        weights = np.vstack([weights for weights, _ in parts]) / len(parts)
        return cls(members, weights.astype(np.float32), np.mean([bias for _, bias in parts], axis=0, dtype=np.float32))

    def reshared(self, chances: Floats, embedding: Floats) -> Floats:
        """The chances, with what its types have between them shared out anew. Other labels keep theirs."""
        before = chances @ self.members.T
        scores = embedding @ self.weights + self.bias + _MODELS_SAY * np.log(before + _HOPELESS)
        after = softmax(scores) * before.sum(axis=1, keepdims=True)
        return np.where(self.members.any(axis=0), chances * ((after / before) @ self.members), chances)


def _of_layer(rows: np.ndarray, types: Rows, count: int) -> tuple[np.ndarray, np.ndarray]:
    means = np.stack([rows[types == index].mean(axis=0) for index in range(count)])
    residuals, center = rows - means[types], means.mean(axis=0)
    deviation = residuals.std(axis=0)
    spread = deviation + _EVENING * deviation.mean() + 1e-6
    residuals, means = residuals / spread, (means - center) / spread
    covariance = residuals.T @ residuals / len(rows)
    covariance += (_SHRINKAGE * np.trace(covariance) + 1e-6) * np.eye(len(covariance))
    directions = np.linalg.solve(covariance, means.T)
    leads = (means.T * directions).sum(axis=0)
    scale = _USUAL_LEAD / max(float(np.median(leads)), 1.0)
    weights = scale * directions / spread[:, None]
    return weights, -center @ weights - scale * leads / 2
