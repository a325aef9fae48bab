"""A lab's own cells. A profile keeps these and not fitted weights, so it outlives any one set of models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from hemoscope.core.arrays import Floats
from hemoscope.core.labels import INFECTED
from hemoscope.models.card import Card

# The side of a stored crop and the width of a red cell in it; both are part of the stored format.
WHITE_SIDE_PX, WHITE_RED_PX = 176, 48
RED_SIDE_PX, RED_RED_PX = 80, 36
UNLABELLED, UNINFECTED = "", "uninfected"
PARASITE_LABELS = (INFECTED, UNINFECTED)
ORDINARY_SPREAD = 0.08  # of the red cells' width among normal films at one scale; more is a zoom that varies
_MOST_LABELLED, _MOST_UNLABELLED = 150, 300  # of each label: more add time and little else


def _none(*shape: int, dtype: Any = np.uint8) -> Callable[[], NDArray[Any]]:
    return lambda: np.empty((0, *shape), dtype)


@dataclass(frozen=True, eq=False)
class Examples:
    """Balanced crops with their labels, and the scale of each image that they came from."""

    white: NDArray[np.uint8] = field(default_factory=_none(WHITE_SIDE_PX, WHITE_SIDE_PX, 3))
    white_labels: NDArray[np.str_] = field(default_factory=_none(dtype="U24"))
    red: NDArray[np.uint8] = field(default_factory=_none(RED_SIDE_PX, RED_SIDE_PX, 3))
    red_labels: NDArray[np.str_] = field(default_factory=_none(dtype="U24"))  # a shape, PARASITE_LABELS or UNLABELLED
    red_density: Floats = field(default_factory=_none(3, dtype=np.float32))  # of each red crop's field
    photo_scales: Floats = field(default_factory=_none(3, dtype=np.float32))  # width, height, µm per pixel
    cell_scales: Floats = field(default_factory=_none(dtype=np.float32))  # µm per pixel of single-cell images

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """All the parts' cells, thinned evenly where a label has more than are of use."""
        columns = {name: np.concatenate([getattr(part, name) for part in (cls(), *parts)]) for name in cls().columns()}
        for prefix, names in (("white", ("white", "white_labels")), ("red", ("red", "red_labels", "red_density"))):
            rows = _capped(columns[f"{prefix}_labels"])
            columns |= {name: columns[name][rows] for name in names}
        return cls(**columns)

    def columns(self) -> dict[str, NDArray[Any]]:
        return {column.name: getattr(self, column.name) for column in fields(self)}

    def photo_um_per_px(self, size_px: tuple[int, int]) -> float | None:
        """The lab's scale for photos of this size, once enough of them agree on it."""
        scales = self.photo_scales[(self.photo_scales[:, :2] == size_px).all(axis=1), 2]
        return _agreed(scales, within=ORDINARY_SPREAD)

    def cell_um_per_px(self) -> float | None:
        """The scale that was stated for the single-cell images. Guessed ones differ, and teach nothing."""
        return _agreed(self.cell_scales, within=0.001)

    def counts(self) -> dict[str, int]:
        kinds = (("white", self.white_labels), ("red", self.red_labels))
        return {
            str(label) or f"unlabelled {kind}": int(count)
            for kind, labels in kinds
            for label, count in zip(*np.unique(labels, return_counts=True), strict=True)
        }


def as_input(crops: NDArray[np.uint8], red_px: float, card: Card) -> NDArray[np.uint8]:
    """Stored crops, whose red cells are `red_px` wide, at the size and scale that a model's card asks for."""
    size_px = card.input["size_px"]
    margin = max(0, round((crops.shape[1] - size_px * red_px / card.input["red_px"]) / 2))
    inner = crops[:, margin : crops.shape[1] - margin, margin : crops.shape[1] - margin]
    return np.stack([cv2.resize(crop, (size_px, size_px), interpolation=cv2.INTER_AREA) for crop in inner])


def _capped(labels: NDArray[np.str_]) -> NDArray[np.intp]:
    kept = [np.empty(0, np.intp)]
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        most = _MOST_UNLABELLED if label == UNLABELLED else _MOST_LABELLED
        kept.append(rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(np.intp)])
    return np.sort(np.concatenate(kept))


def _agreed(scales: Floats, within: float) -> float | None:
    if len(scales) < 3:
        return None
    usual = float(np.median(scales))
    return usual if np.mean(np.abs(np.log(scales / usual)) < within) >= 0.9 else None
