"""Nucleated cells."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from hemoscope.core.arrays import Floats
from hemoscope.drawing import nuclei, outlines
from hemoscope.drawing.outlines import blob
from hemoscope.drawing.pad import Pad
from hemoscope.drawing.sprite import Sprite
from hemoscope.drawing.stain import Stain, blend

Range = tuple[float, float]


@dataclass(frozen=True)
class _Type:
    diameter: Range
    nucleus: Callable[[Pad, float], Floats]
    darkness: float  # of the nucleus
    clumping: float  # of its chromatin: 0 is fine and open, 1 is in coarse blocks
    blue: Range  # of the cytoplasm
    pink: Range = (0, 0)
    granules: Range = (0, 0)  # azurophil: 0 is none and 1 is crowded
    lumps: float = 0.02
    nucleoli: float = 0  # the chance of having any
    vacuoles: float = 0.04


def _lobed(*counts: int) -> Callable[[Pad, float], Floats]:
    return lambda pad, diameter: nuclei.lobed(pad, diameter, pad.rng.choice(counts))


def _kidney(share: Range, dent: Range, lumps: float = 0.04) -> Callable[[Pad, float], Floats]:
    return lambda pad, diameter: nuclei.kidney(pad, diameter, pad.rng.uniform(*share), pad.rng.uniform(*dent), lumps)


def _oval(share: Range, lumps: float = 0.025) -> Callable[[Pad, float], Floats]:
    return lambda pad, diameter: nuclei.oval(pad, diameter, pad.rng.uniform(*share), lumps)


def _lymphocyte_nucleus(pad: Pad, diameter: float) -> Floats:
    """Large lymphocytes have more cytoplasm, not more nucleus."""
    return nuclei.oval(pad, diameter, min(0.9, pad.rng.uniform(1.04, 1.2) / diameter), 0.03)


_TYPES = {
    "segmented_neutrophil": _Type((1.6, 2), _lobed(2, 3, 3, 3, 4, 4, 5), 1.05, 1, (0, 0.15), (0.8, 1.2), (0.1, 0.4)),
    "band_neutrophil": _Type((1.6, 2), nuclei.band, 1, 0.9, (0, 0.2), (0.8, 1.2), (0.1, 0.45)),
    "lymphocyte": _Type((1.1, 1.6), _lymphocyte_nucleus, 1.08, 0.6, (0.55, 1.25), granules=(-0.3, 0.08), lumps=0.035),
    "monocyte": _Type(
        (1.85, 2.45), _kidney((0.68, 0.8), (0.35, 0.9), 0.09), 0.8, 0.55, (0.5, 0.85), (0.2, 0.5), (0.05, 0.25), 0.05,
        vacuoles=0.6,
    ),
    "eosinophil": _Type((1.7, 2.1), _lobed(2, 2, 2, 3), 1, 0.85, (0.1, 0.3), (0.3, 0.6)),
    "basophil": _Type((1.4, 1.8), _kidney((0.62, 0.78), (0.3, 0.9), 0.12), 0.85, 0.5, (0.1, 0.3), (1, 1.8)),
    "metamyelocyte": _Type(
        (1.7, 2.15), _kidney((0.62, 0.7), (0.45, 0.8)), 0.95, 0.8, (0.1, 0.4), (0.8, 1.2), (0.25, 0.55)
    ),
    "myelocyte": _Type((1.8, 2.35), _kidney((0.6, 0.74), (0, 0.2)), 0.85, 0.6, (0.25, 0.65), (0.5, 1), (0.35, 0.7)),
    "promyelocyte": _Type(
        (2.1, 2.7), _kidney((0.64, 0.78), (0, 0.2)), 0.8, 0.3, (0.5, 1), (0.2, 0.7), (0.7, 1), 0.03, nucleoli=0.8
    ),
    "blast": _Type(
        (1.7, 2.35), _oval((0.8, 0.92), 0.045), 0.85, 0.12, (0.75, 1.4), lumps=0.03, nucleoli=0.9, vacuoles=0.15
    ),
    "erythroblast": _Type((1.1, 1.45), _oval((0.5, 0.66), 0.012), 1.35, 0.45, (0.1, 0.8), lumps=0.035, vacuoles=0),
}  # fmt: skip


def white_cell(rng: Generator, red_px: float, stain: Stain, label: str = "segmented_neutrophil") -> Sprite:
    """A cell with one of `WHITE_LABELS`."""
    if label == "smudge":
        return _smudge(rng, red_px, stain)
    kind = _TYPES[label]
    diameter = rng.uniform(*kind.diameter)
    lumps = kind.lumps * rng.uniform(0.5, 1.6)
    outline = blob(rng, diameter, aspect=rng.triangular(1, 1, 1.25), lumps=lumps, roughness=lumps / 4)
    pad = Pad.around(rng, red_px, outline)
    cell = pad.fill(outline)
    deep = pad.blur(cell, 0.06)
    nucleus = kind.nucleus(pad, diameter) * np.clip((deep - 0.58) * 10, 0, 1)
    cytoplasm = cell * (1 - 0.85 * nucleus)
    if rng.random() < kind.vacuoles:
        count = rng.integers(1, 9)
        holes = pad.dots(pad.spots(cell * (1 - nucleus) * deep**6, count), rng.uniform(0.06, 0.18, count))
        cytoplasm *= 1 - 0.85 * pad.blur(holes, 0.014)

    # Blue cytoplasm is darkest at the rim and clears beside the nucleus.
    uneven = cytoplasm * (1 + 0.1 * pad.noise(0.09) + 0.08 * pad.noise(0.018))
    pad.paint(
        uneven * (1.75 - 0.7 * deep - 0.6 * pad.blur(nucleus, 0.1)) * rng.uniform(*kind.blue), stain.blue_cytoplasm
    )
    pad.paint(uneven * rng.uniform(*kind.pink), stain.pink_cytoplasm)
    if (crowding := rng.uniform(*kind.granules)) > 0:
        coarse = pad.specks(0.011 + 0.01 * crowding, 2.1 - 1.9 * crowding) * (0.3 + 0.5 * crowding)
        dust = pad.specks(0.011, 0.6) * 0.12 * min(1, 5 * crowding)
        pad.paint((coarse + dust) * (cytoplasm + 0.3 * crowding * nucleus), stain.azurophil_granules)
    _paint_specific(pad, stain, label, cytoplasm, cell)
    _paint_nucleus(pad, stain, kind, nucleus)
    return pad.sprite(cell)


def _paint_specific(pad: Pad, stain: Stain, label: str, cytoplasm: Floats, cell: Floats) -> None:
    rng = pad.rng
    if label == "eosinophil":
        spheres = pad.blur(pad.dots(pad.spots(cytoplasm, 400), rng.uniform(0.07, 0.1), faintest=0.35), 0.009)
        pad.paint((0.35 + spheres) * cytoplasm * rng.uniform(0.6, 1.05), stain.eosinophil_granules)
    elif label == "basophil":
        count = rng.integers(90, 320)
        coarse = pad.blur(pad.dots(pad.spots(cell, count), rng.uniform(0.05, 0.12, count), faintest=0.4), 0.01)
        pad.paint(coarse * (0.5 * cell + 0.5 * cytoplasm) * rng.uniform(0.9, 1.3), stain.nucleus)
    elif label == "erythroblast":
        pad.paint(cytoplasm * rng.uniform(0.5, 1), stain.red)


def _paint_nucleus(pad: Pad, stain: Stain, kind: _Type, nucleus: Floats) -> None:
    rng = pad.rng
    blocks = np.tanh(pad.noise(rng.uniform(0.022, 0.042), streak=rng.uniform(1, 1.5)) + 0.4) - 0.25
    chromatin = (
        1
        + rng.uniform(0.22, 0.42) * kind.clumping * blocks
        + rng.uniform(0.05, 0.12) * pad.noise(0.016)
        + 0.05 * pad.noise(0.15)
    )
    chromatin += (0.15 + 0.3 * kind.clumping) * (1 - pad.blur(nucleus, 0.035))
    if rng.random() < kind.nucleoli:
        count = rng.integers(1, 5)
        spots = pad.dots(pad.spots(pad.blur(nucleus, 0.18) ** 10, count), rng.uniform(0.16, 0.32, count))
        nucleoli = pad.blur(spots, 0.025) * rng.uniform(0.18, 0.4)
        chromatin *= 1 - nucleoli
        pad.paint(nucleoli * nucleus * 0.8, stain.blue_cytoplasm)
    # Open chromatin is redder than dense chromatin.
    color = blend(stain.nucleus, stain.chromatin, rng.uniform(0, 0.15) + 0.15 * (1 - kind.clumping))
    pad.paint(pad.blur(nucleus, 0.01) * chromatin * (kind.darkness * rng.lognormal(-0.04, 0.08)), color)


def _smudge(rng: Generator, red_px: float, stain: Stain) -> Sprite:
    """A burst cell: a smeared nucleus with no cytoplasm."""
    outline = blob(
        rng, rng.uniform(1.4, 2.3), aspect=rng.uniform(1, 1.7), lumps=rng.uniform(0.05, 0.15), roughness=0.04
    )
    pad = Pad.around(rng, red_px, outline, margin=0.4)
    body = pad.fill(outline)
    for start in outline[rng.integers(0, len(outline), rng.integers(0, 5))]:
        strand = 0.8 * start + outlines.wander(rng, rng.uniform(0.5, 1), 0.2)
        body = np.maximum(body, 0.8 * pad.stroke(strand, rng.uniform(0.06, 0.16)))
    mask = pad.rounded(body, 0.05, ragged=0.3)
    threads = np.tanh(pad.noise(rng.uniform(0.02, 0.05), streak=rng.triangular(1, 1, 5)) + 0.5)
    mesh = 0.9 + rng.uniform(0.06, 0.35) * threads + 0.12 * pad.noise(0.15)
    amount = pad.blur(mask, 0.025) * (0.4 + 0.6 * pad.blur(mask, 0.2)) * mesh * rng.uniform(0.35, 0.85)
    pad.paint(amount, blend(stain.nucleus, stain.chromatin, rng.uniform(0.15, 0.8)))
    return pad.sprite(mask)
