"""Real white cells and platelets lifted from their single-cell images, to be laid on other surroundings."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from hemoscope.core.arrays import Floats, Rgb
from hemoscope.film.light import balanced, density, estimate_background
from hemoscope_lab.datasets.catalog import CELL_SET_RED_PX, read_rgb

Plane = NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class Cutout:
    image: Rgb  # balanced, with the cell in the middle
    cell: Plane  # 1 inside the cell
    nucleus: Plane
    nucleus_density: Floats
    red_density: Floats


def read_balanced(path: Path) -> Rgb:
    image = read_rgb(path)
    return balanced(image, estimate_background(image, CELL_SET_RED_PX))


def disc(radius: int) -> Plane:
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2), np.uint8)


def cut_out(image: Rgb) -> Cutout:
    """Outline the middle cell of a balanced image: its nucleus, and around it what is not colored as red cells are."""
    smooth = density(np.asarray(cv2.GaussianBlur(image, (0, 0), 1.0), np.uint8))
    height, width = image.shape[:2]
    y, x = np.ogrid[:height, :width]
    radius = np.hypot(x - width / 2, y - height / 2) / CELL_SET_RED_PX
    green, middle = smooth[..., 1], radius < 0.7
    dark = green > 0.62 * np.percentile(green[middle], 96)
    nucleus = _parts_touching(dark, middle)
    nucleus_density = np.median(smooth[nucleus > 0], axis=0) if nucleus.any() else np.array([0.9, 1.5, 0.6])

    around = smooth[(radius > 1.25) & (green > 0.13) & (green < 0.5 * nucleus_density[1])]
    red_density = np.median(around, axis=0) if len(around) > 200 else np.array([0.15, 0.3, 0.22])
    hue = red_density / np.linalg.norm(red_density)
    departure = np.linalg.norm(smooth - (smooth @ hue)[..., None] * hue, axis=2)
    grain = cv2.blur(np.abs(green - cv2.GaussianBlur(green, (0, 0), 2.0)), (7, 7))
    body = ((departure > 0.075) | (grain > 0.035) | dark) & (radius < 1.5)
    body = cv2.morphologyEx(body.astype(np.uint8), cv2.MORPH_CLOSE, disc(2))
    body = _parts_touching(cv2.max(cv2.morphologyEx(body, cv2.MORPH_OPEN, disc(5)), nucleus), middle & (nucleus > 0))
    cell = np.zeros_like(body)
    if body.any():
        cv2.fillConvexPoly(cell, cv2.convexHull(cv2.findNonZero(body)), (1,))
    return Cutout(image, cell, nucleus, nucleus_density.astype(np.float32), red_density.astype(np.float32))


def lifted(cutout: Cutout, zoom: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The cell's density and soft mask, scaled, turned at random and trimmed to the cell."""
    height, width = cutout.cell.shape
    layers = np.dstack([density(cutout.image), cv2.GaussianBlur(cutout.cell.astype(np.float32), (0, 0), 1.0)])
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(0, 360), 1.0)
    layers = cv2.resize(
        cv2.warpAffine(layers, turn, (width, height)), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA
    )
    x, y, wide, high = cv2.boundingRect((layers[..., 3] > 0.2).astype(np.uint8))
    trimmed = np.asarray(layers[y : y + max(high, 1), x : x + max(wide, 1)], np.float32)
    return trimmed[..., :3], trimmed[..., 3]


def is_clean(cutout: Cutout) -> bool:
    """Whether the outline is that of one compact cell in the middle."""
    x, y, wide, high = cv2.boundingRect(cutout.cell)
    height, width = cutout.cell.shape
    centered = np.hypot(x + wide / 2 - width / 2, y + high / 2 - height / 2) < 0.4 * CELL_SET_RED_PX
    return bool(centered and 4 < max(wide, high) < min(1.5 * min(wide, high), 2.7 * CELL_SET_RED_PX))


def _parts_touching(mask: NDArray[np.generic], seed: NDArray[np.bool_]) -> Plane:
    parts = cv2.connectedComponents(mask.astype(np.uint8))[1].astype(np.intp)
    wanted = np.zeros(parts.max() + 1, np.uint8)
    wanted[parts[seed]] = 1
    wanted[0] = 0
    return np.asarray(wanted[parts], np.uint8)
