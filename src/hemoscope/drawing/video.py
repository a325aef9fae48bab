"""A video composed from one large picture, as a camera would see it while someone moves the stage."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from hemoscope.core.arrays import Floats, Rgb

Place = tuple[float, float]  # the picture's pixel at the frame's top left
_CODECS = {".webm": "VP80", ".avi": "MJPG", ".mjpeg": "MJPG"}  # the rest are MPEG-4


@dataclass(frozen=True)
class Filming:
    """The defaults are an ordinary hand and camera. Lengths are in shares of the frame's width."""

    size_px: tuple[int, int] = (960, 720)
    fps: float = 30
    stop_s: float = 0.6  # 0 for a stage that moves evenly and never stops
    move_s: float = 0.4
    shutter: float = 0.5  # the share of a frame's time that is exposed, and so smeared
    refocusing: float = 0.3  # the share of stops that begin out of focus
    defocus: float = 0.007  # their blur's sigma
    tremor: float = 0.001
    flicker: float = 0.02  # of the light
    dust: int = 4  # specks on the camera, which stay put
    noise: float = 1.5  # in gray levels


def meander(film_px: tuple[int, int], frame_px: tuple[int, int], overlap: float = 0.2) -> list[Place]:
    """Stops that cover a picture row by row, there and back, overlapping by at least this share.

    >>> meander((180, 150), (100, 100))
    [(0.0, 0.0), (80.0, 0.0), (80.0, 50.0), (0.0, 50.0)]
    """
    xs, ys = (
        np.linspace(0, film - frame, int(np.ceil((film - frame) / (frame * (1 - overlap)))) + 1).tolist()
        for film, frame in zip(film_px, frame_px, strict=True)
    )
    return [(x, y) for row, y in enumerate(ys) for x in xs[:: -1 if row % 2 else 1]]


def filmed(film: Rgb, stops: Sequence[Place], filming: Filming, seed: int = 0) -> Iterator[Rgb]:
    rng = np.random.default_rng(seed)
    width, height = filming.size_px
    dust = _dust(rng, filming)
    grain = rng.normal(0, filming.noise, (height + 16, width + 16, 3)).astype(np.float32)
    for place, step, defocus in _moments(rng, stops, filming):
        x, y = place + rng.normal(0, filming.tremor * width, 2)
        frame = _smeared(film, (x, y), step * filming.shutter, filming.size_px)
        if defocus:
            frame = cv2.GaussianBlur(frame, (0, 0), defocus * width)
        left, top = rng.integers(16, size=2)
        light = frame * (dust * np.float32(rng.normal(1, filming.flicker))) + grain[top:, left:][:height, :width]
        yield np.clip(light, 0, 255).astype(np.uint8)


def write_video(path: Path, frames: Iterable[Rgb], fps: float) -> Path:
    """The suffix chooses the container."""
    rest = iter(frames)
    first = next(rest)
    codec = cv2.VideoWriter.fourcc(*_CODECS.get(path.suffix.lower(), "mp4v"))
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, codec, fps, first.shape[1::-1])
    if not writer.isOpened():
        raise OSError(f"{path}: cannot be written")
    for frame in chain([first], rest):
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    writer.release()
    return path


def _moments(rng: Generator, stops: Sequence[Place], filming: Filming) -> Iterator[tuple[Floats, Floats, float]]:
    """For each frame its place, how far the stage moves in its time, and its defocus."""
    places = np.array(stops, np.float32)
    resting, moving = round(filming.stop_s * filming.fps), max(1, round(filming.move_s * filming.fps))
    share = np.linspace(0, 1, moving + 1)
    share = (1 - np.cos(np.pi * share)) / 2 if resting else share
    for here, there in zip(places, [*places[1:], None], strict=True):
        defocus = filming.defocus * (rng.random() < filming.refocusing)
        for frame in range(resting):
            yield here, np.zeros(2, np.float32), defocus * max(0, 1 - frame / (0.6 * resting))
        for frame in range(moving if there is not None else 0):
            yield here + share[frame] * (there - here), (share[frame + 1] - share[frame]) * (there - here), 0
    yield places[-1], np.zeros(2, np.float32), 0


def _smeared(film: Rgb, place: Place, smear: Floats, size_px: tuple[int, int]) -> np.ndarray:
    shift = np.array([[1, 0, -place[0]], [0, 1, -place[1]]]).round()  # whole pixels, so that nothing else blurs
    frame = cv2.warpAffine(film, shift, size_px, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    x, y = (round(length / 2) for length in smear.tolist())
    streak = np.zeros((2 * abs(y) + 1, 2 * abs(x) + 1), np.float32)
    cv2.line(streak, (abs(x) - x, abs(y) - y), (abs(x) + x, abs(y) + y), (1,))
    return cv2.filter2D(frame, -1, streak / streak.sum()) if x or y else frame


def _dust(rng: Generator, filming: Filming) -> Floats:
    """The share of the light that reaches each pixel."""
    width, height = filming.size_px
    passed = np.ones((height, width), np.float32)
    for x, y in (rng.random((filming.dust, 2)) * filming.size_px).astype(int).tolist():
        cv2.circle(passed, (x, y), round(width * rng.uniform(0.003, 0.009)), (rng.uniform(0.3, 0.6),), -1)
    return np.asarray(np.dstack([cv2.GaussianBlur(passed, (0, 0), width / 600)] * 3), np.float32)
