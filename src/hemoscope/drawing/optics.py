"""The microscope and the camera: from optical density to a photo."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from hemoscope.core.arrays import Floats, Mask, Rgb
from hemoscope.drawing.pad import blurred, noise, tinted
from hemoscope.drawing.stain import Color

_LAMPS = ((1, 1, 1), (1, 0.98, 0.95), (1, 0.9, 0.78), (1, 0.92, 0.62), (0.82, 1, 0.92), (0.88, 0.93, 1), (1, 0.9, 0.96))


@dataclass(frozen=True)
class Optics:
    """The defaults are a clean, well-focused camera on a good microscope."""

    blur: float = 0.012  # sigma, in red-cell diameters
    tilt: float = 0.0  # more blur toward one side
    noise: float = 1.5  # in gray levels
    vignette: float = 0.04  # the light lost in the corners
    lamp: Color = (240, 235, 230)  # the background, in gray levels
    haze: float = 0.006  # the density of stained plasma and of smears on the glass
    flare: float = 0.015  # stray light, which lifts the darkest parts
    glare: float = 0.0  # the strength of a bright spot near the middle
    sharpen: float = 0.0  # as phones do, leaving halos
    fringe: float = 0.0  # how far red and blue are displaced, in red-cell diameters
    eyepiece: float = 0.0  # the diameter of a round field, as a share of the shorter side; 0 for none
    jpeg: int = 0  # the quality that it was compressed with; 0 for none

    @classmethod
    def random(cls, rng: Generator) -> Self:
        """Any usable microscope and camera."""

        def sometimes(chance: float, low: float, high: float) -> float:
            return rng.uniform(low, high) if rng.random() < chance else 0.0

        tint = (_LAMPS[rng.integers(len(_LAMPS))] * rng.lognormal(0, 0.025, 3)) ** rng.uniform(0, 1.1)
        lamp = tint / tint.max() * rng.triangular(115, 250, 262)
        return cls(
            blur=rng.triangular(0.005, 0.012, 0.055),
            tilt=sometimes(0.2, 0.02, 0.07),
            noise=rng.triangular(0.3, 1.2, 5),
            vignette=rng.triangular(0, 0.02, 0.4),
            lamp=(float(lamp[0]), float(lamp[1]), float(lamp[2])),
            haze=0.004 + sometimes(0.35, 0, 0.04),
            flare=rng.triangular(0, 0.01, 0.14),
            glare=sometimes(0.12, 0.1, 0.6),
            sharpen=sometimes(0.35, 0.2, 1.3),
            fringe=sometimes(0.3, 0.005, 0.025),
            eyepiece=sometimes(0.12, 0.85, 1.35),
            jpeg=round(sometimes(0.5, 50, 95)),
        )

    def view(self, size_px: tuple[int, int]) -> Mask:
        """The pixels that show the film."""
        width, height = size_px
        if not self.eyepiece:
            return np.ones((height, width), bool)
        y, x = np.ogrid[:height, :width]
        return np.asarray((x - width / 2) ** 2 + (y - height / 2) ** 2 < (self.eyepiece * min(size_px) / 2) ** 2)


def expose(density: Floats, rng: Generator, red_px: float, optics: Optics) -> Rgb:
    height, width = density.shape[:2]
    haze = optics.haze * (1 + 0.5 * noise(rng, density.shape, red_px, streak=2))
    light = _focused(np.exp(tinted(-haze, (0.8, 1.2, 0.7)) - density), rng, red_px, optics)
    light = (light * (1 - optics.flare) + optics.flare) * _illumination(rng, (width, height), optics)
    if optics.eyepiece:
        opening = blurred(optics.view((width, height)).astype(np.float32), red_px * rng.uniform(0.04, 0.25))
        light *= tinted(0.02 + 0.98 * opening, (1, 1, 1))
    light += (rng.random(light.shape, np.float32) - 0.5) * np.float32(optics.noise * 12**0.5)
    if optics.sharpen:
        light += np.float32(optics.sharpen) * (light - blurred(light, max(0.05 * red_px, 0.8)))
    image = np.clip(light + 0.5, 0, 255).astype(np.uint8)
    if optics.jpeg:
        packed = np.frombuffer(as_jpeg(image, optics.jpeg), np.uint8)
        image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR), np.uint8)[..., ::-1].copy()
    return image


def as_jpeg(image: Rgb, quality: int) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[
        1
    ].tobytes()


def _focused(light: Floats, rng: Generator, red_px: float, optics: Optics) -> Floats:
    light = blurred(light, optics.blur * red_px)
    if optics.tilt:
        far = np.clip(0.5 + 0.5 * noise(rng, light.shape, max(light.shape) / 4), 0, 1)
        light = light + tinted(far, (1, 1, 1)) * (blurred(light, optics.tilt * red_px) - light)
    if optics.fringe:
        x, y = rng.normal(0, optics.fringe * red_px, 2)
        for channel, sign in ((0, 1), (2, -1)):
            shift = np.array([[1, 0, sign * x], [0, 1, sign * y]])
            plane = np.ascontiguousarray(light[..., channel])
            light[..., channel] = cv2.warpAffine(plane, shift, light.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    return light


def _illumination(rng: Generator, size_px: tuple[int, int], optics: Optics) -> Floats:
    """The background's gray levels. They change slowly, so they are worked out on a coarse grid."""
    axis = np.linspace(-1, 1, 48)
    places = (axis * size_px[0] + 1j * axis[:, None] * size_px[1]) / np.hypot(*size_px)
    falloff = np.abs(places - complex(*rng.normal(0, 0.12, 2)))[..., None] ** 2 * rng.normal(1, 0.08, 3)
    spot = np.exp(-((np.abs(places - complex(*rng.normal(0, 0.15, 2))) / rng.uniform(0.1, 0.3)) ** 2))[..., None]
    levels = np.exp(-optics.vignette * falloff) * (1 + optics.glare * spot * rng.uniform(0.2, 1, 3)) * optics.lamp
    return np.asarray(cv2.resize(levels.astype(np.float32), size_px), np.float32)
