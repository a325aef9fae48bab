"""Platelets: alone, giant and clumped."""

import numpy as np
from numpy.random import Generator

from hemoscope.drawing import outlines
from hemoscope.drawing.outlines import Points, blob, direction
from hemoscope.drawing.pad import Pad
from hemoscope.drawing.sprite import Sprite
from hemoscope.drawing.stain import Stain, blend


def platelet(rng: Generator, red_px: float, stain: Stain, label: str = "platelet") -> Sprite:
    """A platelet with one of `PLATELET_LABELS`: pale blue, around a heap of purple granules."""
    if label == "platelet_clump":
        centers = [0j]
        for _ in range(rng.integers(5, 26)):
            centers.append(centers[rng.integers(len(centers))] + rng.uniform(0.22, 0.36) * direction(rng))
        parts = [center + _outline(rng, rng.uniform(0.28, 0.48)) for center in np.array(centers) - np.mean(centers)]
    else:
        sizes = {"platelet": (0.2, 0.33, 0.62), "giant_platelet": (0.9, 1.05, 1.45)}[label]
        parts = [_outline(rng, rng.triangular(*sizes))]
    pad = Pad.around(rng, red_px, np.concatenate(parts))
    mask = pad.fill(*parts)
    inner = rng.uniform(0.6, 0.92)
    heart = pad.blur(pad.fill(*((part - part.mean()) * inner + part.mean() for part in parts)), 0.028)
    granules = heart * mask * (0.5 + rng.uniform(0.3, 0.8) * pad.specks(rng.uniform(0.015, 0.026), 0.3))
    pad.paint(pad.blur(mask, 0.015) * rng.uniform(0.25, 0.6), blend(stain.blue_cytoplasm, stain.pink_cytoplasm, 0.3))
    pad.paint(granules * rng.uniform(0.55, 1.3), blend(stain.azurophil_granules, stain.nucleus, rng.uniform(0, 0.4)))
    return pad.sprite(mask)


def _outline(rng: Generator, diameter: float) -> Points:
    outline = blob(rng, diameter, aspect=rng.triangular(1, 1.1, 1.7), lumps=0.06, roughness=0.03)
    if rng.random() < 0.3:  # activated, with pseudopods
        outline = outline * outlines.bumps(rng.uniform(0, 7, rng.integers(1, 5)), 0.17, rng.uniform(0.15, 0.4))
    return outline
