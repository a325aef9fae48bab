"""Red cells cut out on black, as in the NIH malaria set, and the parasites in them."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from hemoscope.core.arrays import Floats, Mask, Rgb
from hemoscope.film.light import density, from_density
from hemoscope.film.red import run_red
from hemoscope.models.slots import Model
from hemoscope_lab.datasets.catalog import read_rgb

_CELL_DENSITY = np.array([0.14, 0.3, 0.22], np.float32)  # the glass is cut away, so the cell gets a typical color


def read_cut_out(path: Path, red_px: float, side: int) -> tuple[Floats, Floats]:
    """How the cell's density departs from its own median, and its mask, centered in a square and `red_px` wide."""
    image = read_rgb(path)
    inside = cv2.erode((image.max(axis=2) > 50).astype(np.uint8), np.ones((3, 3), np.uint8), borderValue=0) > 0
    optical = density(image)
    departure = (optical - np.median(optical[inside], axis=0)) * inside[..., None]
    zoom = red_px / (2 * np.sqrt(inside.sum() / np.pi))
    layers = cv2.resize(np.dstack([departure, inside]).astype(np.float32), None, None, zoom, zoom, cv2.INTER_AREA)
    shift = np.array([[1, 0, (side - layers.shape[1]) // 2], [0, 1, (side - layers.shape[0]) // 2]], np.float32)
    layers = np.asarray(cv2.warpAffine(layers, shift, (side, side)), np.float32)
    return layers[..., :3], layers[..., 3]


def on_glass(departure: Floats, mask: Floats) -> tuple[Rgb, Floats]:
    """The cell as a balanced crop, and its reference color."""
    return from_density(departure + mask[..., None] * _CELL_DENSITY), _CELL_DENSITY


def called_infected(expert: Model, paths: Sequence[Path]) -> Mask:
    """At even odds. These cells have no field around them, so they go straight to the model."""
    wanted = expert.card.input
    shown = [on_glass(*read_cut_out(path, wanted["red_px"], wanted["size_px"])) for path in paths]
    crops, colors = zip(*shown, strict=True)
    return run_red(expert, np.stack(crops), np.stack(colors))["parasite"] > 0


def parasite_of(departure: Floats, mask: Floats) -> Floats | None:
    """The stained body alone, or None where there is none to see, as in a mislabelled cell."""
    stained = cv2.GaussianBlur(departure[..., 1] - 0.5 * departure[..., 2], (0, 0), 0.8) * (mask > 0.9)
    if stained.max() < 0.12:
        return None
    near = cv2.dilate((stained > 0.4 * stained.max()).astype(np.float32), np.ones((7, 7), np.uint8))
    return np.asarray(departure * (cv2.GaussianBlur(near, (0, 0), 1.5) * mask)[..., None], np.float32)
