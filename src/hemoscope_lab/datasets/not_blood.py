"""Images that a film analysis must refuse: everyday photos, patterns, text and tissue."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import skimage.data

from hemoscope.core.arrays import Floats, Rgb
from hemoscope.film.light import from_density
from hemoscope_lab.datasets.catalog import read_rgb

# The public-domain and CC0 samples that come with scikit-image.
_PHOTOS = (
    "astronaut.png", "brick.png", "camera.png", "chelsea.png", "coffee.png", "coins.png", "color.png", "grass.png",
    "gravel.png", "hubble_deep_field.jpg", "ihc.png", "moon.png", "page.png", "retina.jpg", "rocket.jpg", "text.png",
)  # fmt: skip


def not_blood(rng: np.random.Generator, side: int) -> Rgb:
    makers = (_photo, _photo, _photo, _shapes, _shapes, _texture, _tissue, _tissue, _page)
    return np.ascontiguousarray(makers[rng.integers(len(makers))](rng, side))


@cache
def _photos() -> list[Rgb]:
    paths = [Path(skimage.data.data_dir) / name for name in _PHOTOS]
    return [read_rgb(path) for path in paths if path.exists()]


def _photo(rng: np.random.Generator, side: int) -> Rgb:
    photo = _photos()[rng.integers(len(_photos()))]
    size = int(min(photo.shape[:2]) * rng.uniform(0.15, 1))
    y, x = (rng.integers(extent - size + 1) for extent in photo.shape[:2])
    crop = cv2.resize(photo[y : y + size, x : x + size], (side, side), interpolation=cv2.INTER_AREA)
    return np.asarray(crop[..., rng.permutation(3)] if rng.random() < 0.4 else crop, np.uint8)


def _noise(rng: np.random.Generator, side: int, grain: float, stretch: float = 1.0) -> Floats:
    coarse = rng.standard_normal((max(2, int(side / grain)), max(2, int(side / grain / stretch))))
    return np.asarray(cv2.resize(coarse.astype(np.float32), (side, side), interpolation=cv2.INTER_CUBIC), np.float32)


def _shapes(rng: np.random.Generator, side: int) -> Rgb:
    image = np.full((side, side, 3), rng.integers(0, 256, 3) if rng.random() < 0.6 else 250, np.uint8)
    size, form = np.exp(rng.uniform(1.2, 4)), rng.integers(5)
    if form == 4:
        y, x = np.mgrid[:side, :side] // int(size)
        return np.where(((x + y * rng.integers(2)) % 2)[..., None], image, rng.integers(0, 256, 3)).astype(np.uint8)
    for _ in range(int(np.clip(rng.uniform(0.1, 2) * (side / size) ** 2, 4, 500))):
        color, (x, y) = rng.integers(0, 256, 3).tolist(), rng.integers(0, side, 2).tolist()
        corners = rng.normal((x, y), size, (3, 2)).astype(np.int32)
        if form == 0:
            cv2.circle(image, (x, y), int(size * rng.uniform(0.2, 1.2)), color, -1, cv2.LINE_AA)
        elif form == 1:
            cv2.rectangle(image, (x, y), corners[0].tolist(), color, int(rng.choice([-1, -1, 1, 2])))
        elif form == 2:
            cv2.fillConvexPoly(image, corners, color, cv2.LINE_AA)
        else:
            cv2.polylines(image, [corners], False, color, int(rng.integers(1, 4)), cv2.LINE_AA)
    return image


def _texture(rng: np.random.Generator, side: int) -> Rgb:
    grain, stretch = np.exp(rng.uniform(-0.3, 2.5)), np.exp(rng.uniform(0, 2) * rng.integers(2))
    layers = np.dstack([_noise(rng, side, max(1, grain * rng.choice([1, 1, 3])), stretch) for _ in range(3)])
    mixed = layers @ (rng.normal(0, 1, (3, 3)) * rng.integers(2) + rng.normal(0, 1, (3, 1))) * rng.uniform(12, 45)
    return np.asarray(np.clip(rng.uniform(70, 210, 3) + mixed, 0, 255), np.uint8)


def _tissue(rng: np.random.Generator, side: int) -> Rgb:
    """A section in hematoxylin and eosin: a fibrous sheet with gaps, strewn with small nuclei."""
    grain = np.exp(rng.uniform(0.2, 2.2))
    straight = _noise(rng, side, grain, rng.uniform(1, 6))
    y, x = np.mgrid[:side, :side].astype(np.float32)
    fibers = cv2.remap(
        straight, x + 9 * _noise(rng, side, 30), y + 9 * _noise(rng, side, 30), 1, None, cv2.BORDER_REFLECT
    )
    gaps = _noise(rng, side, rng.uniform(25, 90)) + rng.uniform(0.1, 0.8) * fibers + 0.3 * _noise(rng, side, 3 * grain)
    sheet = np.clip((gaps + rng.uniform(-0.3, 2)) * 4, 0, 1)
    eosin = (1 + rng.uniform(0.1, 0.45) * fibers + 0.2 * _noise(rng, side, 20)).clip(0)
    crowding = _noise(rng, side, rng.uniform(15, 60)) * rng.uniform(0, 0.9) - rng.uniform(0.6, 2.0)
    nuclei = np.clip((_noise(rng, side, grain * rng.uniform(0.8, 1.6)) + crowding) * 3, 0, 1)
    stains = np.array([[0.2, 0.7, 0.35], [0.7, 0.8, 0.35]]) * rng.uniform(0.5, 1.5, (2, 3)) * rng.uniform(0.5, 1.3)
    return from_density((np.dstack([eosin, nuclei]) @ stains * sheet[..., None]).astype(np.float32))


def _page(rng: np.random.Generator, side: int) -> Rgb:
    image = np.full((side, side, 3), rng.integers(200, 256, 3), np.uint8)
    height, ink = int(np.exp(rng.uniform(1.6, 3.6))), rng.integers(0, 140, 3).tolist()
    for y in range(height, side, int(height * rng.uniform(1.2, 2.5))):
        words = "".join(rng.choice(list("abcdeghkmnopsuOQ0689.     "), int(rng.integers(5, 80))))
        cv2.putText(image, words, (int(rng.integers(side // 4)), y), int(rng.integers(4)), height / 28, ink, 1)
    return image
