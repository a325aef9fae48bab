"""What goes into a network, and what is made of its outputs."""

import numpy as np
from numpy.typing import NDArray

from hemoscope.core.arrays import Floats
from hemoscope.models.card import Card

Outputs = dict[str, Floats]  # by the graph's names, one row for each input


def as_batch(images: NDArray[np.uint8]) -> Floats:
    """`(n, height, width, 3)` bytes as the models' `image` input.

    >>> as_batch(np.zeros((5, 40, 60, 3), np.uint8)).shape
    (5, 3, 40, 60)
    """
    return np.multiply(images.transpose(0, 3, 1, 2), np.float32(1 / 255), dtype=np.float32, order="C")


def calibrated(card: Card, logits: Floats) -> Floats:
    """With the card's temperature, and its offset for each label."""
    offsets = np.array([card.calibration.get(label, 0.0) for label in card.labels], np.float32)
    return np.asarray(logits / card.calibration.get("temperature", 1.0) + offsets, np.float32)


def softmax(logits: Floats) -> Floats:
    """Chances that sum to 1 along the last axis.

    >>> softmax(np.array([900, 900], np.float32)).tolist()
    [0.5, 0.5]
    """
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True), np.float32)


def sigmoid(logits: Floats) -> Floats:
    """The chance that each logit stands for.

    >>> sigmoid(np.array([-900, 0, 900], np.float32)).tolist()
    [0.0, 0.5, 1.0]
    """
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)
