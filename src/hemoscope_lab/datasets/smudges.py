"""Smudge cells made from real white cells: the nucleus alone, spread, torn and paler."""

import cv2
import numpy as np

from hemoscope.core.arrays import Floats, floats
from hemoscope.film.light import density
from hemoscope_lab.datasets.cutouts import Cutout


def smudged(cutout: Cutout, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The density and mask of the cell's bare nucleus after the spreader has crushed it."""
    side = min(cutout.cell.shape)

    def noise(cells: float, across: float | None = None) -> Floats:
        coarse = rng.standard_normal((int(across or cells), int(cells))).astype(np.float32)
        return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC), np.float32)

    rows, columns = np.nonzero(cutout.nucleus)
    spread = np.clip(rng.uniform(26, 62) / np.sqrt(len(rows) / np.pi), 1.05, 2.2)
    stretch = rng.uniform(1.0, 1.3)
    y, x = np.mgrid[:side, :side].astype(np.float32) - side / 2
    tail = np.clip(x / 30 + rng.uniform(-1.0, 0.7), 0, 1.5)  # one side frays more than the other
    fray = noise(4, rng.uniform(14, 50)) * rng.uniform(1, 14) * tail
    from_x = (x + noise(6) * rng.uniform(3, 12) + noise(16) * rng.uniform(0.5, 5) + fray) / (spread * stretch)
    from_y = (y + noise(6) * rng.uniform(3, 12) + noise(16) * rng.uniform(0.5, 5)) * stretch / spread
    maps = (from_x + columns.mean()).astype(np.float32), (from_y + rows.mean()).astype(np.float32)
    mask = cv2.remap(cutout.nucleus.astype(np.float32), *maps, cv2.INTER_LINEAR)
    mask = cv2.GaussianBlur(mask, (0, 0), rng.uniform(0.7, 3.0))

    chromatin = floats(cv2.remap(density(cutout.image), *maps, cv2.INTER_LINEAR))
    chromatin += (cutout.nucleus_density - chromatin) * rng.uniform(0.2, 0.85)  # its pattern is lost
    holes = np.clip(noise(rng.uniform(14, 36), rng.uniform(22, 44)) - rng.uniform(-0.4, 2.8), 0, 1)
    thickness = 1 + 0.14 * noise(7) + rng.uniform(0.02, 0.12) * noise(rng.uniform(20, 70), 70) - 0.25 * tail
    thickness *= (1 - holes * rng.uniform(0.3, 1.0)) * rng.uniform(0.35, 1.0)
    chromatin[..., 0] *= rng.uniform(0.65, 1.0)  # bare nuclei stain pinker
    return np.asarray(chromatin * (thickness.clip(0) * mask)[..., None], np.float32), np.asarray(mask, np.float32)
