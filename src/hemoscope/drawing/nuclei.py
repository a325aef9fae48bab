"""The shapes of white cells' nuclei. Each fits a cell of the given diameter around the origin."""

import numpy as np

from hemoscope.core.arrays import Floats
from hemoscope.drawing import outlines
from hemoscope.drawing.outlines import CIRCLE, Points, blob, direction
from hemoscope.drawing.pad import Pad


def lobed(pad: Pad, diameter: float, lobes: int) -> Floats:
    """Lobes along an arc, joined by threads."""
    rng = pad.rng
    size = diameter * rng.uniform(0.52, 0.6) / lobes**0.5
    step = rng.uniform(0.9, 1.17) * (2.2, 1.7, 1.36, 1.12)[lobes - 2]
    headings = np.exp(1j * np.cumsum(rng.normal(step, 0.1, lobes))) * direction(rng)
    centers = headings * diameter * rng.uniform(0.19, 0.28, lobes)
    if lobes > 3 and rng.random() < 0.5:  # folded back across the middle
        centers[-1] *= 0.15
    parts = []
    for center, heading in zip(centers, headings, strict=True):
        oval = outlines.stretched(CIRCLE * outlines.wobble(rng, 0.1), rng.uniform(1.1, 2))
        parts.append(center + oval * size / 2 * rng.lognormal(0, 0.13) * heading * np.exp(1j * rng.normal(1.57, 0.45)))
    threads = np.interp(np.linspace(0, lobes - 1, 6 * lobes), range(lobes), centers * rng.uniform(0.8, 1.35, lobes))
    threads = outlines.smoothed(threads + outlines.scattered(rng, len(threads), 0.08))[1:-1]
    joined = np.maximum(pad.fill(*parts), pad.stroke(threads, rng.uniform(0.045, 0.11)))
    return pad.rounded(joined, 0.028, ragged=0.15)


def band(pad: Pad, diameter: float) -> Floats:
    """A sausage of even width, bent like a C, a U or an S."""
    rng = pad.rng
    along = np.linspace(-1, 1, 40)
    if rng.random() < 0.2:
        headings = rng.uniform(1.3, 1.7) * np.cos(np.pi * along)
    else:
        headings = rng.uniform(1.5, 2.3) * np.tanh(rng.uniform(1, 2.2) * (along + rng.normal(0, 0.15)))
    path = np.cumsum(np.exp(1j * headings))
    path = (path - _middle(path)) * direction(rng)
    path *= diameter * rng.uniform(0.27, 0.33) / np.abs(path).max()
    widths = diameter * rng.uniform(0.19, 0.24) * outlines.wobble(rng, 0.11)[:80:2]
    return pad.rounded(pad.dots(path, widths), 0.035, ragged=0.1)


def kidney(pad: Pad, diameter: float, share: float, dent: float, lumps: float = 0.04) -> Floats:
    """An oval that is `share` of the cell across, with a dent that reaches `dent` of the way to its center."""
    rng = pad.rng
    notch = outlines.bumps(np.array([np.pi / 2 + rng.normal(0, 0.15)]), rng.uniform(0.35, 0.6), -dent)
    outline = outlines.stretched(CIRCLE * outlines.wobble(rng, lumps) * notch, rng.uniform(1.1, 1.45))
    return pad.rounded(
        pad.fill(_seated(pad, outline * direction(rng) * share * diameter / 2, diameter)), 0.05, ragged=0.12
    )


def oval(pad: Pad, diameter: float, share: float, lumps: float = 0.025) -> Floats:
    outline = blob(pad.rng, share * diameter, aspect=pad.rng.uniform(1, 1.2), lumps=lumps)
    return pad.fill(_seated(pad, outline, diameter))


def _seated(pad: Pad, outline: Points, diameter: float) -> Points:
    """Moved off center, as far as there is room."""
    outline = outline - _middle(outline)
    room = max(diameter / 2 - np.abs(outline).mean(), 0)
    return outline + room * pad.rng.uniform(0.3, 0.95) * direction(pad.rng)


def _middle(points: Points) -> complex:
    return complex(points.real.max() + points.real.min(), points.imag.max() + points.imag.min()) / 2
