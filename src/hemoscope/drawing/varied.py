"""Fields with every setting left to chance, to train on."""

from typing import Any

import numpy as np
from numpy.random import Generator

from hemoscope.core.labels import RED_LABELS, WHITE_LABELS
from hemoscope.drawing.field import DrawnField, draw_field
from hemoscope.drawing.optics import Optics
from hemoscope.drawing.red_forms import RedLook
from hemoscope.drawing.stain import Stain


def draw_varied_field(seed: int, *, size_px: tuple[int, int], red_px: float, **fixed: Any) -> DrawnField:
    """Any patient's film in any lab. Arguments of `draw_field` that are given in `fixed` stay as they are."""
    rng = np.random.default_rng([seed, 1])
    hundreds = size_px[0] * size_px[1] / red_px**2 / 300  # of red cells, on an ordinary film

    def some(chance: float, per_hundred: float) -> int:
        return int(rng.poisson(per_hundred * hundreds * rng.uniform(0.3, 1.7))) if rng.random() < chance else 0

    settings = {
        "crowding": rng.triangular(0.02, 0.35, 0.85),
        "clustering": rng.random() ** 1.5,
        "rouleaux": rng.uniform(0.1, 0.8) if rng.random() < 0.15 else 0,
        "white": rng.choice(WHITE_LABELS, some(0.85, 2.5) + some(0.06, 10)).tolist(),
        "cut_white": rng.choice(WHITE_LABELS, int(rng.random() < 0.25)).tolist(),
        "shapes": _shapes(rng),
        "infected": rng.uniform(0.01, 0.12) if rng.random() < 0.35 else 0,
        "platelets": some(0.85, 8),
        "giant_platelets": some(0.2, 1),
        "clumps": some(0.15, 1),
        "dirt": some(0.7, 7) + some(0.08, 30),
        "marks": int(rng.integers(1, 3)) if rng.random() < 0.15 else 0,
        "stain": Stain.random(rng),
        "look": RedLook.random(rng),
        "optics": Optics.random(rng),
    }
    return draw_field(seed, size_px=size_px, red_px=red_px, **settings | fixed)


def _shapes(rng: Generator) -> dict[str, float]:
    style = rng.random()
    if style < 0.12:  # a slowly dried film, crenated all over
        return {"burr": rng.uniform(0.4, 0.95)}
    abnormal = rng.uniform(0, 0.06) if style < 0.55 else rng.uniform(0.1, 0.6)
    return dict(zip(RED_LABELS[1:], abnormal * rng.dirichlet(np.full(len(RED_LABELS) - 1, 0.35)), strict=True))
