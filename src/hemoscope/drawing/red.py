"""Red cells."""

import numpy as np
from numpy.random import Generator

from hemoscope.core.arrays import Floats
from hemoscope.drawing.outlines import blob, scattered
from hemoscope.drawing.pad import Pad
from hemoscope.drawing.red_forms import RedForm, RedLook, red_form
from hemoscope.drawing.sprite import Sprite
from hemoscope.drawing.stain import Stain, blend

GRAY = (1.0, 1.0, 1.0)
TYPICAL_LOOK = RedLook()


def red_cell(
    rng: Generator, red_px: float, stain: Stain, label: str = "normal", look: RedLook = TYPICAL_LOOK
) -> Sprite:
    """A red cell with one of `RED_LABELS`."""
    return paint_red(rng, red_px, stain, red_form(rng, label, look), look)


def paint_red(rng: Generator, red_px: float, stain: Stain, form: RedForm, look: RedLook) -> Sprite:
    pad = Pad.around(rng, red_px, form.outline)
    mask = pad.fill(form.outline)
    soft = pad.blur(mask, 0.028)
    thickness = (0.5 + 0.55 * soft) * (1 + (0.015 + 1.5 * look.lumps) * pad.noise(0.13) + 0.015 * pad.noise(0.018))
    if form.pale is not None and form.pale_depth > 0.03:
        pale = pad.fill(form.pale)
        if form.island is not None:
            pale *= 1 - rng.uniform(0.7, 1) * pad.fill(form.island)
        thickness *= 1 - form.pale_depth * pad.blur(pale, look.softness / form.sharpness)
    if form.spiny and rng.random() < 0.6:
        thickness *= 1 + rng.uniform(0.03, 0.16) * pad.noise(0.05)
    thickness *= mask * (form.shade * rng.lognormal(0, look.shade_spread))

    # Young cells hold RNA, which stains blue.
    youth = rng.uniform(0.1, 0.3) if rng.random() < 0.015 else abs(rng.normal(0, 0.02))
    pad.paint(thickness, blend(stain.red, stain.blue_cytoplasm, youth))
    refraction = (mask - soft) * (look.rim * 0.5)
    if rng.random() < look.water:
        refraction += _water_marks(pad, form) * mask * max(stain.red)
    pad.paint(refraction, GRAY)
    return pad.sprite(mask)


def _water_marks(pad: Pad, form: RedForm) -> Floats:
    """Sharp, bright holes with dark edges, left where a film was fixed before it was dry."""
    rng = pad.rng
    if rng.random() < 0.5:
        count = rng.integers(1, 7)
        holes = pad.dots(scattered(rng, count, 0.33 * form.diameter), rng.uniform(0.06, 0.18, count))
    else:
        holes = pad.fill(blob(rng, rng.uniform(0.18, 0.42), aspect=rng.uniform(1, 2), lumps=0.12))
    return np.asarray(rng.uniform(0.6, 1.3) * (1.5 * pad.blur(holes, 0.03) - 1.9 * pad.blur(holes, 0.01)), np.float32)
