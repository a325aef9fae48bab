"""Malaria parasites, and the red cells that they live in."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from hemoscope.core.arrays import Floats
from hemoscope.drawing import outlines
from hemoscope.drawing.outlines import CIRCLE, Count, Points, blob, direction, scattered
from hemoscope.drawing.pad import Pad, blurred, noise, tinted
from hemoscope.drawing.red import TYPICAL_LOOK, paint_red
from hemoscope.drawing.red_forms import RedForm, RedLook, red_form
from hemoscope.drawing.sprite import Sprite
from hemoscope.drawing.stain import Stain, blend

_VIVAX_SHARE = {"ring": 0.4, "trophozoite": 0.85, "schizont": 0.85, "gametocyte": 0.65}


@dataclass(frozen=True, eq=False)
class Infection:
    stage: str
    vivax: bool  # P. vivax swells, softens and stipples its host; P. falciparum leaves it as it was
    host: RedForm

    @property
    def crescent(self) -> bool:
        return self.stage == "gametocyte" and not self.vivax


def infected_red_cell(
    rng: Generator, red_px: float, stain: Stain, stage: str = "ring", look: RedLook = TYPICAL_LOOK
) -> Sprite:
    """A red cell with a parasite at one of `STAGES`."""
    return paint_infected(rng, red_px, stain, infection(rng, stage, look), look)


def infection(rng: Generator, stage: str, look: RedLook) -> Infection:
    vivax = rng.random() < _VIVAX_SHARE[stage]
    host = red_form(rng, "normal", look)
    if vivax:
        young = stage == "ring"
        diameter = rng.uniform(0.95, 1.3) if young else rng.triangular(0.95, 1.2, 1.65)
        lumps = rng.uniform(0.01, 0.05) if young else rng.triangular(0.01, 0.02, 0.15)
        outline: Points = CIRCLE * outlines.wobble(rng, lumps, lumps / 12)
        if rng.random() < (0.1 if young else 0.3):  # drawn out to points by the spreader
            outline = outline * outlines.bumps(rng.uniform(0, 7, rng.integers(1, 3)), 0.3, rng.uniform(0.15, 0.45))
        outline = outlines.stretched(outline, rng.triangular(1, 1.05, 1.4 if young else 1.9)) * direction(rng)
        host = RedForm(outline * diameter / 2, shade=rng.uniform(0.7, 1.05) if young else rng.uniform(0.3, 0.9))
    elif stage == "gametocyte":
        body: Points = CIRCLE.real * rng.uniform(0.65, 0.85) + 0.2j * CIRCLE.imag * (1 + 0.3 * CIRCLE.real**2)
        body = outlines.bent(body, rng.uniform(0.4, 1.3))
        host = RedForm((body - body.mean()) * direction(rng), shade=0.4)
    return Infection(stage, vivax, replace(host, pale_depth=host.pale_depth * rng.random()))


def paint_infected(rng: Generator, red_px: float, stain: Stain, infected: Infection, look: RedLook) -> Sprite:
    # In a very dark stain the host stays light enough to show what is in it.
    host = replace(infected.host, shade=min(infected.host.shade, rng.uniform(0.7, 1.2) / max(stain.red)))
    cell = paint_red(rng, red_px, stain, infected.host if infected.stage == "ring" else host, look)
    inside = parasite(rng, red_px, stain, infected.stage, cell.mask, vivax=infected.vivax, fills=infected.crescent)
    hemoglobin = 1 - rng.triangular(0, 0, 0.7) * blurred(inside.mask, 0.025 * red_px)  # the parasite has eaten it
    if infected.stage != "ring":
        hemoglobin *= 1 + rng.uniform(0, 0.2) * noise(rng, cell.mask.shape, 0.09 * red_px)
    return Sprite(cell.density * tinted(hemoglobin, (1, 1, 1)) + inside.density, cell.mask)


def parasite(
    rng: Generator,
    red_px: float,
    stain: Stain,
    stage: str,
    host: ArrayLike,
    *,
    vivax: bool | None = None,
    fills: bool = False,
) -> Sprite:
    """A parasite alone, to add to the density of the cell whose mask is `host`. The sprite has that mask's size.

    With `fills`, a gametocyte takes the host's whole shape.
    """
    pad = Pad(rng, red_px, (np.shape(host)[1], np.shape(host)[0]))
    cell = pad.enlarged(host)
    vivax = rng.random() < _VIVAX_SHARE[stage] if vivax is None else vivax
    diameter = 2 * float(np.sqrt(np.sum(host) / np.pi)) / red_px
    if stage == "ring":
        body = _rings(pad, stain, cell, vivax)
    else:
        body = cell if fills else _body(pad, cell, stage, diameter, vivax)
        _paint_grown(pad, stain, cell, body, stage, vivax)
    if vivax and rng.random() < (0.5 if stage == "ring" else 0.9):  # Schüffner's dots: often just a purple flush
        strength = rng.uniform(0.03, 0.16) if stage == "ring" else rng.uniform(0.08, 0.4)
        dots = pad.specks(rng.uniform(0.011, 0.018), 0.5) * rng.triangular(0.05, 0.2, 0.9)
        edge = (1 - pad.blur(cell, 0.04)) * rng.uniform(0, 1.5)
        flush = (0.7 + dots + edge + 0.18 * pad.noise(0.1)) * cell * (1 - 0.4 * body)
        if stage != "ring" and rng.random() < 0.35:  # a clear vacuole
            hole = pad.spots(cell, 2).mean() + blob(rng, rng.uniform(0.2, 0.55), aspect=rng.uniform(1, 3), lumps=0.12)
            flush *= 1 - 0.9 * pad.blur(pad.fill(hole), 0.035)
        pad.paint(strength * flush, blend(stain.chromatin, stain.nucleus, rng.uniform(0, 0.5)))
    elif not vivax and rng.random() < 0.2:  # Maurer's clefts
        pad.paint(pad.specks(0.028, 2) * cell * rng.uniform(0.15, 0.4), stain.chromatin)
    return pad.sprite(body)


def _rings(pad: Pad, stain: Stain, cell: Floats, vivax: bool) -> Floats:
    rng = pad.rng
    count = 1 if rng.random() < (0.93 if vivax else 0.75) else rng.integers(2, 4)
    deep = pad.blur(cell, 0.12)
    applique = not vivax and rng.random() < 0.2  # pressed against the membrane
    covered = np.zeros_like(cell)
    for center in pad.spots(
        cell * (deep < 0.75) if applique else cell * (deep > rng.uniform(0.8, 0.98) * deep.max()), count
    ):
        diameter = rng.uniform(0.28, 0.52) if vivax else rng.uniform(0.17, 0.34)
        loop = center + blob(rng, diameter, aspect=rng.uniform(1, 1.6), lumps=0.16 if vivax else 0.07)
        # The cytoplasm is thickest opposite the chromatin, and may be too faint to see.
        band = pad.stroke(loop[rng.integers(0, 16) : 96 - rng.integers(0, 24)], 0.04 if vivax else 0.025)
        band = np.maximum(0.7 * band, pad.stroke(loop[30:66], rng.uniform(0.03, 0.11 if vivax else 0.06)))
        band = pad.blur(band * np.maximum(1 + 0.35 * pad.noise(0.04), 0), 0.013) * cell
        pad.paint(
            band * rng.triangular(0.1, 0.45, 1.2), blend(stain.parasite_cytoplasm, stain.chromatin, rng.random() / 2)
        )
        beads = loop[[0, rng.integers(14, 40)]] if rng.random() < (0.08 if vivax else 0.3) else loop[:1]
        size = rng.uniform(0.1, 0.19) if vivax else rng.uniform(0.075, 0.16)
        chromatin = pad.fill(*(bead + blob(rng, size, aspect=rng.uniform(1, 1.6), lumps=0.07) for bead in beads))
        if rng.random() < 0.15:
            chromatin = np.maximum(chromatin, pad.stroke(loop[:22], size / 2))
        color = blend(stain.chromatin, stain.nucleus, rng.uniform(0, 0.6))
        pad.paint(pad.blur(chromatin, 0.014) * pad.blur(cell, 0.02) * rng.uniform(0.45, 1.15), color)
        covered = np.maximum(covered, np.maximum(pad.fill(loop), chromatin) * cell)
    if vivax and rng.random() < 0.5:
        _paint_pigment(pad, stain, cell * deep**4 * (0.2 + pad.blur(covered, 0.1)), rng.integers(2, 11), cell)
    return covered


def _body(pad: Pad, cell: Floats, stage: str, host_diameter: float, vivax: bool) -> Floats:
    rng = pad.rng
    amoeboid = stage == "trophozoite" and vivax
    low, high = {"trophozoite": (0.42, 0.85), "schizont": (0.6, 0.92), "gametocyte": (0.7, 0.95)}[stage]
    diameter = host_diameter * rng.uniform(low, high) * (1 if vivax else 0.8)
    center = pad.spots(pad.blur(cell, 0.3 * diameter) ** 12, 4).mean()
    lumps = rng.uniform(0.08, 0.3) if amoeboid else 0.06
    body = pad.fill(center + blob(rng, diameter, aspect=rng.uniform(1, 1.4), lumps=lumps))
    if amoeboid:
        for _ in range(rng.integers(0, 3)):
            strand = center + outlines.wander(rng, host_diameter * rng.uniform(0.6, 1.1), 0.5)
            body = np.maximum(body, pad.stroke(strand, rng.uniform(0.06, 0.14)))
        if rng.random() < 0.6:
            vacuole = blob(rng, diameter * rng.uniform(0.3, 0.65), aspect=rng.uniform(1, 1.8), lumps=0.12)
            body *= 1 - pad.fill(center + vacuole + scattered(rng, 1, diameter / 4))
    return pad.rounded(body, 0.035, ragged=0.25 if amoeboid else 0.12) * cell


def _paint_grown(pad: Pad, stain: Stain, cell: Floats, body: Floats, stage: str, vivax: bool) -> None:
    rng = pad.rng
    mottled = np.maximum(1 + rng.uniform(0.15, 0.4) * pad.noise(0.06) + 0.12 * pad.noise(0.02), 0.1)
    depth = rng.uniform(0.4, 1.2) * (1 if stage == "trophozoite" else 1.25)
    color = blend(stain.parasite_cytoplasm, stain.nucleus, rng.uniform(0, 0.35))
    pad.paint(pad.blur(body, rng.uniform(0.012, 0.05)) * mottled * cell * depth, color)

    core = body * pad.blur(body, 0.08) ** 2
    if stage == "schizont":
        count = rng.integers(4, 22)
        nuclei = pad.dots(pad.spots(core, count), rng.uniform(0.8, 1.2, count) * 0.36 / count**0.36, faintest=0.6)
    else:
        size = rng.uniform(0.15, 0.32) if stage == "trophozoite" else rng.uniform(0.25, 0.45)
        centers = pad.spots(core, 1 + (rng.random() < 0.2)) if vivax else pad.spots(core, 12).mean(keepdims=True)
        nuclei = pad.fill(*(center + blob(rng, size, aspect=rng.uniform(1, 1.8), lumps=0.14) for center in centers))
    nuclei = pad.blur(nuclei, rng.uniform(0.014, 0.035)) * cell * (1 + 0.2 * pad.noise(0.025))
    pad.paint(nuclei * rng.uniform(0.35, 0.95), blend(stain.chromatin, stain.nucleus, rng.uniform(0, 0.5)))

    if not vivax or (stage == "schizont" and rng.random() < 0.35):  # gathered into one heap
        heap = pad.dots(pad.spots(core, 6).mean(keepdims=True), rng.uniform(0.2, 0.45))
        _paint_pigment(pad, stain, heap * cell, rng.integers(5, 16), cell)
    elif rng.random() < 0.88:
        _paint_pigment(pad, stain, body + rng.uniform(0, 0.4) * cell, rng.integers(5, 34), cell)


def _paint_pigment(pad: Pad, stain: Stain, where: Floats, count: Count, cell: Floats) -> None:
    """Hemozoin, in grains and short rods."""
    rng = pad.rng
    starts = pad.spots(where, count)
    along = scattered(rng, count, rng.uniform(0.015, 0.055))
    sizes = rng.uniform(0.035, 0.075) * rng.lognormal(0, 0.25, count)
    grains = pad.dots(np.concatenate([starts - along, starts, starts + along]), np.tile(sizes, 3), faintest=0.45)
    pad.paint(pad.blur(grains, rng.uniform(0.008, 0.02)) * cell * rng.triangular(0.2, 0.9, 1.3), stain.pigment)
