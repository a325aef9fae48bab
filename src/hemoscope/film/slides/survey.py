"""A first look at a slide: whether it is a blood film, how large its red cells are, and how thickly they lie."""

from __future__ import annotations

import math
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hemoscope.core.arrays import Floats
from hemoscope.core.errors import Refusal
from hemoscope.core.film import Field
from hemoscope.film.pool import in_order
from hemoscope.film.slides.monolayer import part_of
from hemoscope.images.picture import Picture, PixelBox, size_within
from hemoscope.images.window import Window

if TYPE_CHECKING:
    from hemoscope.film.analyzer import Analyzer

_MAP_PX = 1024
_PROBE_PX = 1280
_PROBE_QUANTILES = (0.35, 0.45, 0.25, 0.55, 0.15, 0.05, 0.7, 0.85)  # of darkness, the likeliest monolayer first
_ENOUGH_PROBES = 3
_STAINED = 0.015  # darker than the brightest part by this share
_GREEN = 1  # the channel that red cells absorb most


@dataclass(frozen=True, eq=False)
class Survey:
    field: Field  # of the most typical probe: the scale and the stain
    red_px: float
    cover: Floats  # a small map: the share of the glass under red cells; above 1 where they are piled


@dataclass(frozen=True)
class _Probe:
    field: Field
    brightness: float  # its mean on the map
    glass: float
    cover: float
    separate: float  # the share of its red cells that are whole

    @property
    def is_telling(self) -> bool:
        return self.separate > 0.7 and self.cover > 0.1


def survey(slide: Picture, analyzer: Analyzer, workers: int | None) -> Survey | Refusal:
    """A few fields are analyzed like photos; their counts turn the map's darkness into cover."""
    brightness = slide.read(size_within(slide.size_px, _MAP_PX))[..., _GREEN].astype(np.float32)

    def probe(box: PixelBox) -> _Probe:
        window = Window(slide, box).loaded()
        field, cells = analyzer.field(window)
        red = cells.is_kind("red")
        cover = red.sum() * math.pi / 4 * (field.red_px or 0) ** 2 / math.prod(window.size_px)
        glass = np.quantile(window.read(size_within(window.size_px, _PROBE_PX // 4))[..., _GREEN], 0.9)
        mean = part_of(brightness, slide.size_px, box).mean()
        return _Probe(field, float(mean), float(glass), float(cover), cells.whole[red].sum() / max(1, red.sum()))

    probes = []
    with closing(in_order(probe, _probe_boxes(brightness, slide.size_px), workers)) as results:
        for each in results:
            probes.append(each)
            if sum(seen.is_telling for seen in probes) == _ENOUGH_PROBES:
                break
    usable = [probe for probe in probes if probe.field.usable and probe.cover > 0]
    refusals = [probe.field.refusal for probe in probes if probe.field.refusal]
    # A vessel in a tissue section can pass for a film. A film's thick end, though, says nothing against the rest.
    if not usable or sum(refusal.code == "not_blood" for refusal in refusals) > 2 * len(usable):
        return commonest(refusals)
    best = sorted(usable, key=lambda probe: -probe.separate * min(probe.cover, 0.2))[:_ENOUGH_PROBES]
    glass = max(1.0, float(np.median([probe.glass for probe in best])))
    darkness_of_full_cover = max(0.02, float(np.median([(1 - p.brightness / glass) / p.cover for p in best])))
    typical = sorted(best, key=lambda probe: probe.field.red_px or 0)[len(best) // 2].field
    cover = np.asarray((1 - brightness / glass) / darkness_of_full_cover, np.float32)
    return Survey(typical, typical.red_px or 0, cover)


def commonest(refusals: list[Refusal]) -> Refusal:
    """Bare glass is the reason only where nothing else was seen."""
    codes = Counter(refusal.code for refusal in refusals)
    nothing = Refusal("no_monolayer", "The slide has no part where red cells lie side by side. Spread a new film.")
    return max(refusals, key=lambda refusal: (refusal.code != "empty", codes[refusal.code]), default=nothing)


def _probe_boxes(brightness: Floats, slide_px: tuple[int, int]) -> list[PixelBox]:
    wide, high = (min(_PROBE_PX, side) for side in slide_px)
    lefts, tops = (
        np.linspace(0, side - probe, min(side // probe, 64)).astype(int).tolist()
        for side, probe in zip(slide_px, (wide, high), strict=True)
    )
    boxes = [(left, top, left + wide, top + high) for top in tops for left in lefts]
    means = np.array([part_of(brightness, slide_px, box).mean() for box in boxes])
    order = np.argsort(-means, kind="stable")
    stained = order[means[order] < (1 - _STAINED) * means.max()]
    ranked = stained if len(stained) else order
    return list(dict.fromkeys(boxes[ranked[int(quantile * len(ranked))]] for quantile in _PROBE_QUANTILES))
