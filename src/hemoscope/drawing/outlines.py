"""Closed outlines as arrays of complex points (x + iy), so that turning and scaling are multiplications."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Points = NDArray[Any]  # complex, which the type checker loses track of in `x + 1j * y`
Count = int | np.integer

ANGLES = np.linspace(0, 2 * np.pi, 96, endpoint=False)
CIRCLE: Points = np.exp(1j * ANGLES)
_ORDERS = np.arange(2, 14)
_HARMONICS = np.vstack([np.cos(np.outer(_ORDERS, ANGLES)), np.sin(np.outer(_ORDERS, ANGLES))])
_SMOOTH_WEIGHTS = np.tile(np.minimum(1, (3 / _ORDERS) ** 2.8), 2) / 1.55
_ROUGH_WEIGHTS = np.tile(_ORDERS > 5, 2) / 2.8


def direction(rng: Generator) -> complex:
    return complex(np.exp(2j * np.pi * rng.random()))


def scattered(rng: Generator, count: Count, radius: float) -> Points:
    """Points spread evenly over a disc."""
    return radius * np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))


def wobble(rng: Generator, lumps: float, roughness: float = 0) -> NDArray[np.float64]:
    """A factor near 1 for each angle, with broad `lumps` and fine `roughness` as its standard deviations."""
    weights = lumps * _SMOOTH_WEIGHTS + roughness * _ROUGH_WEIGHTS
    return np.exp((rng.standard_normal(len(weights)) * weights) @ _HARMONICS)


def stretched(points: Points, aspect: float) -> Points:
    """Longer along x by `aspect`, with the same area."""
    return points.real * aspect**0.5 + 1j * points.imag / aspect**0.5


def blob(rng: Generator, diameter: float, *, aspect: float = 1, lumps: float = 0.03, roughness: float = 0) -> Points:
    """An uneven oval that points anywhere."""
    return stretched(CIRCLE * wobble(rng, lumps, roughness), aspect) * (diameter / 2 * direction(rng))


def bumps(angles: NDArray[np.float64], width: float, heights: NDArray[np.float64] | float) -> NDArray[np.float64]:
    """A factor for each angle: 1, but for a bump (or a dent, if negative) at each of `angles`."""
    away = (ANGLES[:, None] - angles + np.pi) % (2 * np.pi) - np.pi
    return 1 + (heights * np.exp(-((away / width) ** 2))).sum(1)


def spikes(rng: Generator, count: Count, height: float) -> NDArray[np.float64]:
    """A factor for each angle that adds about evenly spaced spikes and keeps the mean radius."""
    angles = (np.arange(count) + rng.normal(0, 0.2, count) + rng.random()) * 2 * np.pi / count
    factor = bumps(angles, rng.uniform(1.1, 1.9) / count, height * rng.uniform(0.3, 1.35, count))
    return factor / factor.mean()


def bent(points: Points, curvature: float) -> Points:
    """The x axis wrapped around a circle of radius 1 / `curvature`."""
    radius = 1 / max(curvature, 1e-3)
    return 1j * ((radius + points.imag) * np.exp(-1j * points.real / radius) - radius)


def smoothed(points: Points, passes: int = 1) -> Points:
    for _ in range(passes):
        wrapped = np.concatenate([points[-1:], points, points[:1]])
        points = (wrapped[:-2] + wrapped[1:-1] + wrapped[2:]) / 3
    return points


def bitten(points: Points, center: complex, radius: float) -> Points:
    """An outline around the origin, less a disc that does not hold the origin."""
    lengths = np.abs(points)
    along = center * np.conj(points / lengths)
    reach = radius**2 - along.imag**2
    entry = along.real - np.sqrt(np.maximum(reach, 0))
    return points * np.where((reach > 0) & (entry > 0), np.minimum(entry / lengths, 1), 1)


def pressed(points: Points, walls: Points) -> Points:
    """An outline around the origin, flattened against walls that are given by their points nearest to it."""
    beyond = (points[:, None] / walls).real.max(1)
    return smoothed(points / np.maximum(beyond, 1), 3)


def area(points: Points) -> float:
    return abs(float((np.conj(points[:-1]) * points[1:]).imag.sum() + (np.conj(points[-1]) * points[0]).imag)) / 2


def wander(rng: Generator, length: float, curl: float, steps: int = 12) -> Points:
    """An open, winding path with its middle at the origin."""
    headings = np.cumsum(rng.normal(rng.normal(0, curl / 2), curl, steps))
    path = np.cumsum(np.exp(1j * headings)) * length / steps * direction(rng)
    return path - path.mean()
