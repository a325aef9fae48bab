"""White cells that lie against one another, as they do in a leukemic film."""

from collections.abc import Sequence

import cv2
import numpy as np

_MASK_MARGIN_PX = 3


def clustered(middle: np.ndarray, others: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """The middle cell with the others pressed against it. Each is bytes: its image, its mask and its nucleus's mask."""
    side, planes = len(middle), middle.astype(np.float32)
    taken, first = _tight_mask(middle), rng.uniform(0, 2 * np.pi)
    for turn, other in zip(rng.permutation(5), others, strict=False):
        distance = (_radius(middle) + _radius(other)) * rng.uniform(0.74, 0.94)
        angle = first + 2 * np.pi * turn / 5 + rng.normal(0, 0.12)
        move = cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(0, 360), 1)
        move[:, 2] += distance * np.cos(angle), distance * np.sin(angle)
        shown = cv2.warpAffine(_tight_mask(other), move, (side, side)) * (1 - taken)
        planes += (cv2.warpAffine(other, move, (side, side)) - planes) * shown[..., None]
        taken = taken + shown
    planes[..., 3] = np.maximum(middle[..., 3], 255 * taken)
    return planes.clip(0, 255).astype(np.uint8)


def _tight_mask(planes: np.ndarray) -> np.ndarray:
    kernel = np.ones((_MASK_MARGIN_PX,) * 2, np.uint8)
    return np.asarray(cv2.erode(np.ascontiguousarray(planes[..., 3]), kernel, iterations=2) / 255, np.float32)


def _radius(planes: np.ndarray) -> float:
    return float(np.sqrt(planes[..., 3].sum() / 255 / np.pi)) - _MASK_MARGIN_PX
