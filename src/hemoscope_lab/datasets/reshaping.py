"""Cells that the training sets lack, reshaped from real ones: reactive lymphocytes and two-lobed blasts.

A classifier takes large lymphocytes for blasts. What tells the two apart is a small, dense nucleus in ample cytoplasm.
Blasts are reshaped this way too, so that their labs' look stops being evidence of a blast.
"""

import cv2
import numpy as np

from hemoscope.core.arrays import Floats, Rgb, floats
from hemoscope.film.light import density, from_density
from hemoscope_lab.datasets.catalog import CELL_SET_RED_PX
from hemoscope_lab.datasets.cutouts import Cutout

_ANGLES = np.linspace(-np.pi, np.pi, 72, endpoint=False)


def reshaped(cutout: Cutout, rng: np.random.Generator, *, as_blast: bool) -> tuple[Floats, Floats]:
    """The cell's density and mask as a large lymphocyte, or with a blast's proportions."""
    side = len(cutout.cell)
    center = _center_of(cutout.nucleus)
    old_nucleus = _outline(cutout.nucleus, center)
    old_cell = np.maximum(_outline(cutout.cell, center) - 6, old_nucleus + 2.5)  # its mask has a margin of glass

    width = max(2 * old_nucleus.mean() / CELL_SET_RED_PX, 1.5) if as_blast else rng.uniform(1.05, 1.55)
    nucleus = old_nucleus * _wavy(rng, (0, 0.11, 0.03))
    nucleus *= width * CELL_SET_RED_PX / 2 / nucleus.mean()
    lopsided = _wavy(rng, (0.55, 0.3, 0.16, 0.12, 0.08, 0.05))
    rim = rng.uniform(0.08, 0.25) if as_blast else rng.uniform(0.22 + 0.2 * (width - 1), 0.62)
    cell = nucleus + lopsided / lopsided.mean() * rim * nucleus.mean()

    y, x = np.mgrid[:side, :side] - side / 2
    x, y = x + (cell * np.cos(_ANGLES)).mean(), y + (cell * np.sin(_ANGLES)).mean()
    radius, angle = np.hypot(x, y), np.arctan2(y, x)
    old_nucleus, old_cell, nucleus, cell = (
        np.interp(angle, _ANGLES, outline, period=2 * np.pi) for outline in (old_nucleus, old_cell, nucleus, cell)
    )
    outward = np.clip((radius - nucleus) / (cell - nucleus), 0, 1)
    was = np.where(
        radius < nucleus, radius / nucleus * old_nucleus, old_nucleus + 1.5 + outward * (old_cell - old_nucleus - 1.5)
    )
    warped = _warped(cutout.image, center, was, angle)

    in_nucleus, mask = (floats(np.clip((edge - radius) / 1.6 + 0.5, 0, 1)) for edge in (nucleus, cell))
    cytoplasm = _cytoplasm(warped, (mask > 0.5) & (in_nucleus < 0.5), cell - radius, cutout.nucleus_density, rng)
    chromatin = warped * (1 if as_blast else rng.uniform(1.0, 1.35))
    blended = chromatin * in_nucleus[..., None] + cytoplasm * (mask - in_nucleus).clip(0)[..., None]
    return floats(blended), mask


def condensed(cutout: Cutout, rng: np.random.Generator) -> Rgb:
    """The image with the nucleus drawn in and darkened. The cell's own cytoplasm, edge and surroundings stay."""
    old_nucleus, cell = _outlines(cutout)
    shrink = min(rng.uniform(0.55, 0.76) * CELL_SET_RED_PX, rng.uniform(0.64, 0.76) * cell.mean()) / old_nucleus.mean()
    nucleus = np.minimum(old_nucleus * shrink * _wavy(rng, (0.14, 0.08)), old_nucleus)
    return _with_nucleus(cutout, nucleus, cytoplasm_gain=rng.uniform(0.45, 1), nucleus_gain=rng.uniform(1, 1.35))


def two_lobed(cutout: Cutout, rng: np.random.Generator) -> Rgb:
    """The image with its nucleus pinched at the waist, as in acute promyelocytic leukemia."""
    waist = rng.uniform(0, 2 * np.pi) + np.array([0, np.pi + rng.normal(0, 0.25)])
    apart = np.angle(np.exp(1j * (_ANGLES[:, None] - waist)))
    dents = np.exp(-((apart / rng.uniform(0.2, 0.45, 2)) ** 2)) @ [rng.uniform(0.4, 0.8), rng.uniform(0.1, 0.7)]
    nucleus = _outlines(cutout)[0] * (1 - dents).clip(0.15)
    return _with_nucleus(cutout, nucleus, cytoplasm_gain=rng.uniform(0.8, 1.05), nucleus_gain=1)


def _outlines(cutout: Cutout) -> tuple[np.ndarray, np.ndarray]:
    center = _center_of(cutout.nucleus)
    nucleus = _outline(cutout.nucleus, center)
    return nucleus, np.maximum(_outline(cutout.cell, center) - 5, nucleus + 3)


def _with_nucleus(cutout: Cutout, nucleus: np.ndarray, *, cytoplasm_gain: float, nucleus_gain: float) -> Rgb:
    """The image with its nucleus drawn in to a smaller outline, and the cytoplasm stretched after it."""
    side, center, (old_nucleus, cell) = len(cutout.cell), _center_of(cutout.nucleus), _outlines(cutout)
    y, x = np.mgrid[:side, :side] - np.array(center[::-1])[:, None, None]
    radius, angle = np.hypot(x, y), np.arctan2(y, x)
    old_nucleus, nucleus, cell = (
        np.interp(angle, _ANGLES, outline, period=2 * np.pi) for outline in (old_nucleus, nucleus, cell)
    )
    outward = ((radius - nucleus) / (cell - nucleus)).clip(0, 1) ** 0.45  # keeps the nucleus's edge crisp
    was = np.select(
        [radius < nucleus, radius < cell],
        [radius / nucleus * old_nucleus, old_nucleus + outward * (cell - old_nucleus)],
        radius,
    )
    warped = _warped(cutout.image, center, was, angle)
    in_nucleus = np.clip((nucleus - radius) / 1.6 + 0.5, 0, 1)[..., None]
    in_cytoplasm = np.clip((cell + 1 - radius) / 4, 0, 1)[..., None] * (1 - in_nucleus)
    smoothed = cv2.GaussianBlur(warped * floats(in_cytoplasm), (0, 0), 2.5)
    smoothed = smoothed / (
        cv2.GaussianBlur(floats(in_cytoplasm), (0, 0), 2.5)[..., None] + 1e-3
    )  # hides the stretching
    paler = warped + (smoothed * cytoplasm_gain - warped) * in_cytoplasm
    return from_density(floats(paler * (1 + (nucleus_gain - 1) * in_nucleus)))


def _center_of(mask: np.ndarray) -> tuple[float, float]:
    rows, columns = np.nonzero(mask)
    return columns.mean(), rows.mean()


def _warped(image: Rgb, center: tuple[float, float], radius: np.ndarray, angle: np.ndarray) -> Floats:
    """The image's density, with each pixel taken from this radius and angle around `center`."""
    maps = floats(center[0] + radius * np.cos(angle)), floats(center[1] + radius * np.sin(angle))
    return floats(cv2.remap(density(image), *maps, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE))


def _cytoplasm(
    warped: Floats, where: np.ndarray, depth: np.ndarray, nucleus: Floats, rng: np.random.Generator
) -> Floats:
    """Its own color or a clear to deep blue, darker where it presses against its neighbors."""
    own = np.median(warped[where], axis=0)
    blue = nucleus[1] * floats([rng.uniform(0.6, 1.25), 1, rng.uniform(0.2, 0.55)])
    color = own + (blue * np.exp(rng.uniform(np.log(0.1), np.log(0.6))) - own) * rng.uniform(0.3, 1)
    texture = cv2.GaussianBlur(warped - own, (0, 0), 1.2).clip(-0.2, 0.2) * rng.uniform(0.1, 0.6)
    patches = cv2.resize(floats(rng.standard_normal((7, 7))), warped.shape[:2], interpolation=cv2.INTER_CUBIC)
    edge = np.exp(-depth.clip(0) / rng.uniform(1.5, 6)) * (rng.uniform(0, 1.2) + 0.6 * patches).clip(0)
    return floats(color * (1 + edge + 0.1 * patches)[..., None] + texture)


def _outline(mask: np.ndarray, center: tuple[float, float]) -> np.ndarray:
    """How far the mask reaches from the center at each of _ANGLES."""
    rays = cv2.warpPolar(mask, (80, len(_ANGLES)), center, 80, cv2.WARP_FILL_OUTLIERS)
    reach = np.roll(((rays > 0) * np.arange(80)).max(axis=1), len(_ANGLES) // 2).astype(float)
    return np.asarray(np.maximum(sum(np.roll(reach, step) for step in range(-2, 3)) / 5, 4))


def _wavy(rng: np.random.Generator, amplitudes: tuple[float, ...]) -> np.ndarray:
    waves = [
        rng.normal(0, size) * np.cos(turns * _ANGLES + rng.uniform(0, 7)) for turns, size in enumerate(amplitudes, 1)
    ]
    return np.asarray(np.exp(np.sum(waves, axis=0)))
