"""What people and cameras write over a photo."""

import cv2
import numpy as np
from numpy.random import Generator

from hemoscope.core.arrays import Rgb
from hemoscope.drawing.outlines import direction

MARKS = ("scale_bar", "text", "arrow", "frame", "pointer")
_INKS = ((0, 0, 0), (0, 0, 0), (30, 30, 30), (255, 255, 255), (220, 20, 20), (250, 230, 30), (20, 40, 200), (0, 170, 0))
_CAPTIONS = ("100x oil", "x1000", "Fig. 2", "A", "B", "MGG", "12/03 14:08", "Slide 0086", "Giemsa 60x")


def marked(image: Rgb, rng: Generator, red_px: float, kind: str | None = None) -> Rgb:
    """A copy with one of `MARKS`, or any of them, on it."""
    image = image.copy()
    height, width = image.shape[:2]
    kind = kind or str(rng.choice(MARKS))
    ink = _INKS[rng.integers(len(_INKS))]
    line = max(1, round(red_px * rng.uniform(0.03, 0.1)))
    at = complex(rng.uniform(0.05, 0.85) * width, rng.uniform(0.1, 0.95) * height)
    length = red_px * rng.uniform(0.8, 2.8)

    def write(text: str, where: complex, size: float) -> None:
        cv2.putText(image, text, _pixel(where), cv2.FONT_HERSHEY_SIMPLEX, size * red_px / 30, ink, line, cv2.LINE_AA)

    if kind == "scale_bar":
        if rng.random() < 0.4:
            plate = _pixel(at - red_px * (0.2 + 0.8j)), _pixel(at + length + red_px * (0.6 + 0.2j))
            cv2.rectangle(image, *plate, (0, 0, 0) if min(ink) > 200 else (255, 255, 255), -1)
        tick = 0.15j * red_px * rng.integers(2)
        corners = [_pixel(point) for point in (at - tick, at, at + length, at + length - tick)]
        cv2.polylines(image, [np.array(corners)], False, ink, line)
        write(f"{rng.choice([5, 10, 20])} um", at - 0.25j * red_px, rng.uniform(0.25, 0.5))
    elif kind == "text":
        write(str(rng.choice(_CAPTIONS)), at, rng.uniform(0.4, 1.3))
    elif kind == "arrow":
        cv2.arrowedLine(image, _pixel(at + length * direction(rng)), _pixel(at), ink, 2 * line, cv2.LINE_AA, 0, 0.35)
    elif kind == "frame":
        cv2.rectangle(image, _pixel(at), _pixel(at + length + 1j * red_px * rng.uniform(1.2, 2.8)), ink, line)
    else:  # the needle in a teaching eyepiece
        tip, away = complex(width, height) / 2 + length * direction(rng), direction(rng)
        base, half = tip + away * max(width, height), 1j * away * red_px * rng.uniform(0.3, 0.9)
        needle = [_pixel(point) for point in (tip, base + half, base - half)]
        cv2.fillConvexPoly(image, np.array(needle), (18, 16, 16), cv2.LINE_AA)
    return image


def _pixel(point: complex) -> tuple[int, int]:
    return round(point.real), round(point.imag)
