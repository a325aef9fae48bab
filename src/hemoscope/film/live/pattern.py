"""A frame's coarse pattern, by which it is found in other frames."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from hemoscope.core.arrays import Floats, Mask, Rgb
from hemoscope.film.light import lit_outline
from hemoscope.images.picture import Picture, size_within

_PATTERN_PX = 128
_SHADING_PX = 2.5  # of the pattern; anything broader is the lamp's
_BLANK_BELOW = 0.004  # the pattern's contrast, in optical density
_MOST_CONTRAST = 1.5  # standard deviations, so that one black speck cannot outweigh the cells
_EYEPIECE_RIM = np.ones((7, 7), np.uint8)
_EDGE = np.ones((9, 9), np.uint8)
_PEAK_SIGMAS = 4.5
_LEAST_OVERLAP, _LEAST_LIKENESS = 0.1, 0.65
_LEAST_STRIP, _LEAST_STRIP_LIKENESS = 0.03, 0.75


@dataclass(frozen=True, eq=False)
class Pattern:
    """A frame's detail, without its shading. A shift is x + iy, in shares of the frame's width and height."""

    detail: Floats  # of unit length, or zero where nothing shows
    lit: Mask
    inner: Mask  # far enough from the edge for a cell to show whole
    spectrum: Floats

    @classmethod
    def of(cls, picture: Picture) -> Self:
        small = picture.read(size_within(picture.size_px, _PATTERN_PX))
        lit = _lit_part(small)
        weight = lit.astype(np.float32)
        light = np.log(small[..., 1].astype(np.float32) + 8) * weight
        shading = cv2.GaussianBlur(light, (0, 0), _SHADING_PX) / (cv2.GaussianBlur(weight, (0, 0), _SHADING_PX) + 1e-6)
        detail = (light - shading) * weight
        contrast = float(np.sqrt((detail**2).sum() / lit.sum()))
        detail = np.clip(detail, -_MOST_CONTRAST * contrast, _MOST_CONTRAST * contrast)
        detail *= 0 if contrast < _BLANK_BELOW else 1 / np.sqrt((detail**2).sum())
        inner = cv2.erode(lit.view(np.uint8), _EDGE, borderValue=(0,)) > 0
        return cls(detail, lit, inner, np.asarray(cv2.dft(detail), np.float32))

    def shift_from(self, earlier: "Pattern") -> complex | None:
        """How far the picture has moved since `earlier`; None if they show nothing in common."""
        if earlier.detail.shape != self.detail.shape:
            return None
        product = cv2.mulSpectrums(self.spectrum, earlier.spectrum, 0, conjB=True)
        likeness = cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
        _, peak, _, (x, y) = cv2.minMaxLoc(likeness)
        if peak == 0:
            return None if self.detail.any() or earlier.detail.any() else 0j
        if peak < min(_LEAST_LIKENESS, _PEAK_SIGMAS * cv2.norm(likeness) / likeness.size**0.5):
            return None
        height, width = likeness.shape
        # The transform wraps around, so a peak stands for four shifts. Their overlaps tell which is true.
        best, dx, dy = max((self._likeness(earlier, u, v), u, v) for u in (x, x - width) for v in (y, y - height))
        if best < _LEAST_LIKENESS:
            return None
        return complex((dx + _vertex(likeness[y], x)) / width, (dy + _vertex(likeness[:, x], y)) / height)

    def shift_along_a_strip(self, earlier: "Pattern") -> complex | None:
        """The same, ten times as slow, for frames that may share no more than a strip."""
        if earlier.detail.shape != self.detail.shape:
            return None
        ours, theirs = _correlation(self.detail**2, earlier.lit), _correlation(self.lit, earlier.detail**2)
        likeness = _correlation(self.detail, earlier.detail) / np.sqrt(np.maximum(ours * theirs, 1e-8))
        _, peak, _, (x, y) = cv2.minMaxLoc(likeness, (np.minimum(ours, theirs) > _LEAST_STRIP).view(np.uint8))
        if peak < _LEAST_STRIP_LIKENESS:
            return None
        height, width = self.lit.shape
        across, down = (x + _vertex(likeness[y], x)) / width, (y + _vertex(likeness[:, x], y)) / height
        return complex((across + 1) % 2 - 1, (down + 1) % 2 - 1)

    def shown_by(self, earlier: "Pattern", shift: complex) -> Mask:
        """The part of this frame that `earlier` shows well inside its edge."""
        shown = np.zeros_like(self.lit)
        here, there = self._overlap(round(shift.real * shown.shape[1]), round(shift.imag * shown.shape[0]))
        shown[here] = earlier.inner[there]
        return shown

    def _overlap(self, dx: int, dy: int) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
        height, width = self.lit.shape

        def part(x: int, y: int) -> tuple[slice, slice]:
            return slice(max(y, 0), height + min(y, 0)), slice(max(x, 0), width + min(x, 0))

        return part(dx, dy), part(-dx, -dy)

    def _likeness(self, earlier: "Pattern", dx: int, dy: int) -> float:
        here, there = self._overlap(dx, dy)
        both = self.lit[here] & earlier.lit[there]
        if np.count_nonzero(both) < _LEAST_OVERLAP * np.count_nonzero(self.lit):
            return 0
        ours, theirs = self.detail[here] * both, earlier.detail[there] * both
        return float((ours * theirs).sum() / np.sqrt((ours**2).sum() * (theirs**2).sum() + 1e-12))


def _lit_part(small: Rgb) -> Mask:
    """Clear of the eyepiece's edge, which stays put while the film moves."""
    lit = np.zeros(small.shape[:2], np.uint8)
    if (outline := lit_outline(small)) is not None:
        cv2.fillConvexPoly(lit, (outline * lit.shape[::-1]).round().astype(np.int32), (1,))
        lit = np.asarray(cv2.erode(lit, _EYEPIECE_RIM), np.uint8)
    return lit > 0 if lit.any() else np.ones(lit.shape, bool)


def _vertex(values: NDArray[np.generic], peak: int) -> float:
    """How far beside `peak` the parabola through it and its neighbors has its top."""
    before, top, after = values.take([peak - 1, peak, peak + 1], mode="wrap").tolist()
    return float(np.clip((after - before) / (2 * (2 * top - before - after) + 1e-12), -0.5, 0.5))


def _correlation(ours: NDArray[np.generic], theirs: NDArray[np.generic]) -> Floats:
    """For every shift, without wrapping around. Negative shifts count from the end."""
    height, width = ours.shape
    spectra = [cv2.dft(np.pad(each.astype(np.float32), ((0, height), (0, width)))) for each in (ours, theirs)]
    product = cv2.mulSpectrums(spectra[0], spectra[1], 0, conjB=True)
    return np.asarray(cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE), np.float32)
