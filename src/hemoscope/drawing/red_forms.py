"""The shapes of red cells, before they are painted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from hemoscope.drawing import outlines
from hemoscope.drawing.outlines import ANGLES, CIRCLE, Points, blob, direction, stretched, wobble


@dataclass(frozen=True)
class RedLook:
    """What the red cells of one film share, because of how it was spread, dried and lit."""

    pallor: float = 0.41  # the pale center's share of the diameter
    pallor_depth: float = 0.82  # 0 in a thin part of the film, where all cells are flat
    softness: float = 0.075  # of the pale center's edge
    lumps: float = 0.018
    size_spread: float = 0.055
    shade_spread: float = 0.07
    crenation: float = 0.0  # the share of cells with a finely wavy edge
    dragged: float = 0.0  # the share of normal cells that the spreader pulled into a lemon shape
    water: float = 0.0  # the share of cells with refractile drying marks
    rim: float = 0.1  # a dark edge inside a bright halo
    molding: float = 0.7  # the share of cells that flatten against their neighbors rather than overlap
    merge: float = 0.4  # how much lighter an overlap is than its two cells together

    @classmethod
    def random(cls, rng: Generator) -> Self:
        return cls(
            pallor=rng.uniform(0.3, 0.52),
            pallor_depth=rng.triangular(0.35, 0.9, 1.1) if rng.random() < 0.8 else rng.uniform(0, 0.3),
            softness=rng.uniform(0.035, 0.12),
            lumps=rng.triangular(0.008, 0.015, 0.045),
            size_spread=rng.uniform(0.04, 0.085),
            shade_spread=rng.triangular(0.03, 0.06, 0.22),
            crenation=rng.random() if rng.random() < 0.25 else 0.02,
            dragged=rng.uniform(0.05, 0.5) if rng.random() < 0.1 else 0,
            water=rng.uniform(0, 0.7) if rng.random() < 0.12 else 0.004,
            rim=rng.uniform(0, 0.25) if rng.random() < 0.8 else rng.uniform(0.3, 1),
            molding=rng.random(),
            merge=rng.uniform(0.1, 0.9),
        )


@dataclass(frozen=True, eq=False)
class RedForm:
    outline: Points
    pale: Points | None = None  # the outline of the pale center
    pale_depth: float = 0
    island: Points | None = None  # hemoglobin within the pale center
    shade: float = 1
    sharpness: float = 1  # of the pale center's edge, relative to the film's
    spiny: bool = False  # spikes also point at the viewer

    @property
    def diameter(self) -> float:
        """That of a disc of the same area."""
        return 2 * (outlines.area(self.outline) / np.pi) ** 0.5

    def moved(self, move: Callable[[Points], Points]) -> Self:
        pale, island = (None if part is None else move(part) for part in (self.pale, self.island))
        return replace(self, outline=move(self.outline), pale=pale, island=island)


def red_form(rng: Generator, label: str, look: RedLook) -> RedForm:
    form = _FORMS[label](rng, look)
    if label != "burr" and rng.random() < look.crenation:
        form = replace(form, outline=form.outline * outlines.spikes(rng, rng.integers(11, 24), rng.uniform(0.02, 0.06)))
    turn, middle = direction(rng), form.outline.mean()
    return form.moved(lambda points: (points - middle) * turn)


def _disc(rng: Generator, look: RedLook, diameter: float, aspect: float | None = None) -> RedForm:
    aspect = aspect or min(1 + abs(rng.normal(0, 0.06 + 1.5 * look.lumps)), 1.25)
    outline = stretched(CIRCLE * wobble(rng, look.lumps, look.lumps / 6), aspect) * diameter / 2
    width = min(look.pallor * rng.lognormal(0, 0.15), 0.56) * diameter
    center = blob(rng, width, aspect=rng.triangular(1, 1.05, 1.5), lumps=0.03 + 2.5 * look.lumps)
    pale = stretched(center, aspect**1.2) + complex(*rng.normal(0, 0.012 + look.lumps, 2))
    return RedForm(outline, pale, min(look.pallor_depth * rng.triangular(0.45, 1.05, 1.25), 0.97))


def _normal(rng: Generator, look: RedLook) -> RedForm:
    diameter = min(max(rng.normal(1, look.size_spread), 0.86), 1.15)
    if rng.random() >= look.dragged:
        return _disc(rng, look, diameter)
    form = _disc(rng, look, diameter, rng.uniform(1.1, 1.4))
    points = outlines.bumps(np.array([0, np.pi]), 0.3, rng.uniform(0, 0.2, 2))
    return replace(form, outline=form.outline * points, pale_depth=0.3 * form.pale_depth)


def _macrocyte(rng: Generator, look: RedLook) -> RedForm:
    form = _disc(rng, look, rng.uniform(1.23, 1.5))
    return replace(form, pale_depth=form.pale_depth * rng.uniform(0.1, 0.9), shade=1.05)


def _microcyte(rng: Generator, look: RedLook) -> RedForm:
    form = _disc(rng, look, rng.uniform(0.62, 0.8))
    return replace(form, pale_depth=rng.uniform(0.5, 0.9), shade=0.92, sharpness=1.4)


def _hypochromic(rng: Generator, look: RedLook) -> RedForm:
    form = _disc(rng, look, rng.uniform(0.88, 1.12))
    pale = form.outline * wobble(rng, 0.035) * rng.uniform(0.6, 0.78) + complex(*rng.normal(0, 0.015, 2))
    return RedForm(form.outline, pale, rng.uniform(0.75, 0.97), shade=rng.uniform(0.72, 1), sharpness=1.4)


def _spherocyte(rng: Generator, look: RedLook) -> RedForm:
    outline = blob(rng, rng.uniform(0.7, 0.9), aspect=rng.uniform(1, 1.07), lumps=0.008, roughness=look.lumps / 4)
    return RedForm(outline, shade=rng.uniform(1.2, 1.55))


def _target(rng: Generator, look: RedLook) -> RedForm:
    diameter = rng.uniform(0.95, 1.2)
    outline = _disc(rng, look, diameter).outline
    island = blob(rng, diameter * rng.uniform(0.24, 0.38), aspect=rng.uniform(1, 1.35), lumps=0.05)
    if rng.random() < 0.2:  # joined to the rim by a bridge
        island = island * outlines.bumps(rng.uniform(0, 7, 1), 0.35, 1.2)
    pale = outline * wobble(rng, 0.025) * rng.uniform(0.62, 0.75)
    island = island + complex(*rng.normal(0, 0.022, 2))
    return RedForm(outline, pale, rng.uniform(0.55, 0.95), island, rng.uniform(0.85, 1.05), look.softness / 0.04)


def _stomatocyte(rng: Generator, look: RedLook) -> RedForm:
    slit = (CIRCLE.real * rng.uniform(0.22, 0.33) + 1j * CIRCLE.imag * rng.uniform(0.06, 0.13)) * wobble(rng, 0.06)
    pale = outlines.bent(slit, rng.uniform(0, 2.2)) + complex(*rng.normal(0, 0.02, 2))
    return RedForm(_normal(rng, look).outline, pale, rng.uniform(0.7, 1), shade=1.08, sharpness=look.softness / 0.035)


def _ovalocyte(rng: Generator, look: RedLook) -> RedForm:
    egg = rng.uniform(0, 0.25)
    form = _disc(rng, look, rng.uniform(0.9, 1.12), rng.uniform(1.38, 1.85))
    return form.moved(lambda points: points.real + 1j * points.imag * (1 + egg * points.real))


def _elliptocyte(rng: Generator, look: RedLook) -> RedForm:
    form = _disc(rng, look, rng.uniform(0.82, 1), rng.triangular(2, 2.2, 3.8))
    # Parallel sides and blunt ends, unlike a sickle cell's.
    rod = form.outline.real + 1j * form.outline.imag * (1 + rng.uniform(0.1, 0.45) * CIRCLE.real**2)
    curvature = abs(rng.normal(0, 0.15))
    form = replace(form, outline=rod, pale_depth=form.pale_depth * rng.uniform(0.2, 1))
    return form.moved(lambda points: outlines.bent(points, curvature))


def _teardrop(rng: Generator, look: RedLook) -> RedForm:
    form = _disc(rng, look, rng.uniform(0.75, 0.98), rng.uniform(1, 1.35))
    away = np.minimum(ANGLES, 2 * np.pi - ANGLES)
    tail = rng.uniform(0.25, 0.7) * np.exp(-((away / rng.uniform(0.28, 0.6)) ** rng.uniform(1.3, 2.2)))
    drawn_out = form.outline + tail * (1 + 1j * rng.normal(0, 0.3) * tail)
    return replace(form, outline=outlines.smoothed(drawn_out))


def _burr(rng: Generator, look: RedLook) -> RedForm:
    form = _disc(rng, look, rng.uniform(0.82, 1.04))
    outline = form.outline * outlines.spikes(rng, rng.integers(8, 21), rng.uniform(0.11, 0.27))
    return replace(form, outline=outline, pale_depth=form.pale_depth * rng.random(), shade=1.12, spiny=True)


def _schistocyte(rng: Generator, look: RedLook) -> RedForm:
    style = rng.random()
    outline = blob(rng, rng.uniform(0.82, 1.05), aspect=rng.uniform(1, 1.3))
    if style < 0.3:  # a helmet
        radius = rng.uniform(0.45, 1.4)
        outline = outlines.bitten(outline + 0.1, -radius - rng.uniform(0.02, 0.1), radius)
    elif style < 0.45:  # horns on either side of a burst blister
        radius = rng.uniform(0.22, 0.36)
        outline = outlines.bitten(outline + 0.05, -radius - rng.uniform(0.02, 0.1), radius)
    else:  # a triangle or a shard, with hollow sides
        sides = 3 if style < 0.8 else rng.integers(4, 6)
        for side in range(sides):
            radius = rng.uniform(0.35, 1.6)
            toward = np.exp(2j * np.pi * (side + rng.normal(0, 0.11)) / sides)
            outline = outlines.bitten(outline, toward * (radius + rng.uniform(0.14, 0.3)), radius)
        outline = stretched(outline, rng.uniform(1, 1.7))
    outline = outlines.smoothed(outline * wobble(rng, 0.03, rng.uniform(0, 0.04)))
    pale = (outline - outline.mean()) * 0.35 + outline.mean()
    return RedForm(outline, pale, rng.uniform(0.2, 0.6) * (rng.random() < 0.3), shade=rng.uniform(0.9, 1.25))


def _sickle(rng: Generator, look: RedLook) -> RedForm:
    style = rng.random()
    if style < 0.45:  # a crescent
        length, width, curvature = rng.uniform(1.45, 2.1), rng.uniform(0.3, 0.48), rng.uniform(0.6, 1.5)
    elif style < 0.75:  # a boat
        length, width, curvature = rng.uniform(1.4, 1.85), rng.uniform(0.42, 0.58), rng.uniform(0.1, 0.6)
    else:  # a sliver
        length, width, curvature = rng.uniform(1.6, 2.3), rng.uniform(0.26, 0.4), rng.uniform(0, 0.5)
    across = np.sign(CIRCLE.imag) * np.abs(CIRCLE.imag) ** rng.uniform(1.4, 2.4) * wobble(rng, 0.08, 2 * look.lumps)
    lens = CIRCLE.real * length / 2 + 0.5j * width * across * (1 + rng.normal(0, 0.18) * CIRCLE.real)
    form = RedForm(lens, lens * 0.4, rng.uniform(0.2, 0.5) * (rng.random() < 0.2), shade=rng.uniform(1, 1.4))
    return form.moved(lambda points: outlines.bent(points, curvature))


_FORMS: dict[str, Callable[[Generator, RedLook], RedForm]] = {
    "normal": _normal,
    "macrocyte": _macrocyte,
    "microcyte": _microcyte,
    "hypochromic": _hypochromic,
    "spherocyte": _spherocyte,
    "target": _target,
    "stomatocyte": _stomatocyte,
    "ovalocyte": _ovalocyte,
    "elliptocyte": _elliptocyte,
    "teardrop": _teardrop,
    "burr": _burr,
    "schistocyte": _schistocyte,
    "sickle": _sickle,
}
