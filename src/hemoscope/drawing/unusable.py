"""Fields with no red cells to count, which an analysis should refuse."""

import numpy as np
from numpy.random import Generator

from hemoscope.core.arrays import Rgb
from hemoscope.drawing import nuclei
from hemoscope.drawing.dirt import artifact
from hemoscope.drawing.field import TYPICAL_OPTICS, TYPICAL_STAIN, draw_field
from hemoscope.drawing.malaria import parasite
from hemoscope.drawing.optics import Optics, expose
from hemoscope.drawing.outlines import CIRCLE
from hemoscope.drawing.pad import Pad, noise, tinted
from hemoscope.drawing.platelets import platelet
from hemoscope.drawing.sprite import Sprite, stamp
from hemoscope.drawing.stain import Stain, blend


def draw_empty_field(
    seed: int,
    *,
    size_px: tuple[int, int] = (1280, 960),
    red_px: float = 64,
    dirt: int = 8,
    stain: Stain = TYPICAL_STAIN,
    optics: Optics = TYPICAL_OPTICS,
) -> Rgb:
    """Bare glass with some dirt on it."""
    return draw_field(
        seed, size_px=size_px, red_px=red_px, crowding=0, white=(), dirt=dirt, stain=stain, optics=optics
    ).image


def draw_thick_film(
    seed: int,
    *,
    size_px: tuple[int, int] = (1280, 960),
    red_px: float = 64,
    stain: Stain = TYPICAL_STAIN,
    optics: Optics = TYPICAL_OPTICS,
) -> Rgb:
    """A haze of lysed red cells, with bare nuclei, platelets, debris and often parasites in it."""
    rng = np.random.default_rng(seed)
    shape = size_px[::-1]
    haze = 1 + sum(rng.uniform(0.08, 0.25) * noise(rng, shape, grain * red_px) for grain in (0.04, 0.13, 0.4, 2))
    color = blend(stain.blue_cytoplasm, stain.pink_cytoplasm, rng.uniform(0.2, 1))
    density = tinted(np.maximum(haze, 0) * rng.uniform(0.2, 0.9), color)
    room = np.ones((round(0.7 * red_px),) * 2, np.float32)
    things = (
        (lambda: _bare_nucleus(rng, red_px, stain), rng.uniform(0.01, 0.06)),
        (lambda: platelet(rng, 0.8 * red_px, stain), rng.uniform(0.03, 0.25)),
        (lambda: parasite(rng, 0.8 * red_px, stain, "ring", room, vivax=False), max(rng.uniform(-0.2, 0.3), 0)),
        (lambda: artifact(rng, red_px, stain), rng.uniform(0.02, 0.1)),
    )
    for draw, per_square in things:
        for x, y in rng.random((rng.poisson(per_square * shape[0] * shape[1] / red_px**2), 2)) * size_px:
            stamp(density, draw().density * np.float32(rng.uniform(0.5, 1.1)), x, y)
    return expose(density, rng, red_px, optics)


def _bare_nucleus(rng: Generator, red_px: float, stain: Stain) -> Sprite:
    pad = Pad.around(rng, red_px, CIRCLE)
    diameter = rng.uniform(1, 1.5)
    mask = (
        nuclei.lobed(pad, diameter, int(rng.integers(2, 5))) if rng.random() < 0.6 else nuclei.oval(pad, diameter, 0.65)
    )
    pad.paint(pad.blur(mask, 0.03) * (1.3 + 0.15 * pad.noise(0.05)), stain.nucleus)
    pad.paint(pad.blur(mask, 0.15), stain.pink_cytoplasm)
    return pad.sprite(mask)
