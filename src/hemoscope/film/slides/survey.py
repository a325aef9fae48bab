"""A first look at a slide: whether it is a blood film, how large its red cells are, and how thickly they lie."""

from __future__ import annotations

import math
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from hemoscope.core.arrays import Floats
from hemoscope.core.errors import Refusal
from hemoscope.core.film import Field
from hemoscope.film.pool import in_order
from hemoscope.film.red import lying_free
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
_FILL_PX, _DARKER_THAN_GLASS = 5, 0.03  # a fill is flat over this many pixels of the map
_GREEN = 1  # the channel that red cells absorb most
_TELLING_SEPARATE, _TELLING_COVER = 0.7, 0.1
_AMPLE_COVER = 0.2  # more cells make a probe no better
_GLASS_QUANTILE = 0.9
_LEAST_DARKNESS = 0.02  # of a full cover of red cells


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
        return self.separate > _TELLING_SEPARATE and self.cover > _TELLING_COVER


def survey(slide: Picture, analyzer: Analyzer, workers: int | None) -> Survey | Refusal:
    """A few fields are analyzed like photos; their counts turn the map's darkness into cover."""
    brightness = _without_fill(slide.read(size_within(slide.size_px, _MAP_PX))[..., _GREEN])

    def probe(box: PixelBox) -> _Probe:
        window = Window(slide, box).loaded()
        field, cells = analyzer.field(window, of_slide=True)
        red = cells.is_kind("red")
        # A probe at the edge of the scanned area stands for the part of it that was scanned.
        x0, y0, x1, y1 = (round(edge) for edge in field.photo_box or (0, 0, *window.size_px))
        cover = red.sum() * math.pi / 4 * (field.red_px or 0) ** 2 / ((x1 - x0) * (y1 - y0))
        small = window.read(size_within((x1 - x0, y1 - y0), _PROBE_PX // 4), (x0, y0, x1, y1))
        glass = np.quantile(small[..., _GREEN], _GLASS_QUANTILE)
        mean = part_of(brightness, slide.size_px, (box[0] + x0, box[1] + y0, box[0] + x1, box[1] + y1)).mean()
        free = lying_free(cells, field.red_px or 0) if field.no_color else cells.whole  # it grades none
        separate = free[red].sum() / max(1, red.sum())
        return _Probe(field, float(mean), float(glass), float(cover), separate)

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
    best = sorted(usable, key=lambda probe: -probe.separate * min(probe.cover, _AMPLE_COVER))[:_ENOUGH_PROBES]
    glass = max(1.0, float(np.median([probe.glass for probe in best])))
    darkness = [(1 - probe.brightness / glass) / probe.cover for probe in best]
    darkness_of_full_cover = max(_LEAST_DARKNESS, float(np.median(darkness)))
    typical = sorted(best, key=lambda probe: probe.field.red_px or 0)[len(best) // 2].field
    cover = np.asarray((1 - brightness / glass) / darkness_of_full_cover, np.float32)
    return Survey(typical, typical.red_px or 0, cover)


def _without_fill(green: NDArray[np.uint8]) -> Floats:
    """Scanners fill what they did not scan with one color, often black. Here it is white, as if it were bare."""
    around = np.ones((_FILL_PX, _FILL_PX), np.uint8)
    flat = cv2.morphologyEx(green, cv2.MORPH_GRADIENT, around) <= 1
    if flat.all():
        return green.astype(np.float32)
    fill = flat & (green < (1 - _DARKER_THAN_GLASS) * np.percentile(green[~flat], 95))
    widened = cv2.dilate(fill.astype(np.uint8), np.ones((_FILL_PX + 2, _FILL_PX + 2), np.uint8))
    return np.where(widened, 255, green).astype(np.float32)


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
