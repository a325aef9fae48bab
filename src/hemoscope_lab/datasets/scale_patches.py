"""The scale model's examples: patches of real and drawn films at every magnification, and of what is no thin film."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from hemoscope.core.arrays import Rgb
from hemoscope.drawing.optics import Optics
from hemoscope.drawing.stain import Stain
from hemoscope.drawing.unusable import draw_empty_field, draw_thick_film
from hemoscope.drawing.varied import draw_varied_field
from hemoscope.film.light import balanced, estimate_background, from_density
from hemoscope.film.scale import PATCH_PX, PATCH_RED_PX
from hemoscope_lab.datasets.catalog import (
    CELL_SET_RED_PX,
    read_rgb,
    training_cells,
)
from hemoscope_lab.datasets.cutouts import cut_out, is_clean, read_balanced
from hemoscope_lab.datasets.not_blood import not_blood
from hemoscope_lab.datasets.parallel import made_in_parallel, thinned
from hemoscope_lab.datasets.surveys import Survey, surveys


@dataclass(frozen=True, eq=False)
class Patch:
    image: Rgb  # under nearly white light, so that it can be restained
    red_px: float  # NaN where it shows no thin film
    scene: str
    source: str


def scale_patches(data: Path, models: Path | None, size: float, seed: int, leave_out: Collection[str]) -> list[Patch]:
    singles = thinned(training_cells(data, leave_out), size / 2)
    seeds = range(seed * 100_000, seed * 100_000 + max(8, round(900 * size)))
    groups = [
        *made_in_parallel(_of_survey, surveys(data, models, size, only_marked=True, leave_out=leave_out)),
        *made_in_parallel(lambda image: _of_single_cell(image.path, image.source), singles),
        *made_in_parallel(_of_drawn_field, seeds),
        *made_in_parallel(_of_no_thin_film, seeds),
    ]
    return [patch for group in groups for patch in group]


def _evenly_lit(image: Rgb, red_px: float) -> Rgb:
    glass = np.median(estimate_background(image, red_px), axis=(0, 1))
    return balanced(image, np.full((1, 1, 3), glass / 0.9, np.float32).clip(1, 255).astype(np.uint8))


def _square(image: Rgb, x: float, y: float, side: float) -> Rgb:
    """The image is mirrored outward where the square is larger than it."""
    if side > 2 * PATCH_PX:
        zoom = 2 * PATCH_PX / side
        image = np.asarray(cv2.resize(image, None, None, zoom, zoom, cv2.INTER_AREA), np.uint8)
        x, y, side = x * zoom, y * zoom, 2 * PATCH_PX
    step = side / (2 * PATCH_PX)
    to_image = np.array([[step, 0, x - side / 2], [0, step, y - side / 2]])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    large = cv2.warpAffine(image, to_image, (2 * PATCH_PX,) * 2, flags=flags, borderMode=cv2.BORDER_REFLECT)
    return np.asarray(cv2.resize(large, (PATCH_PX,) * 2, interpolation=cv2.INTER_AREA), np.uint8)


def _around_cells(
    image: Rgb,
    red_px: float,
    centers: np.ndarray,
    count: int,
    source: str,
    rng: np.random.Generator,
    least: float = 2.2,
) -> list[Patch]:
    patches = []
    for _ in range(count if len(centers) else 0):
        wanted = float(np.exp(rng.uniform(np.log(least), np.log(1.5 * PATCH_RED_PX[-1]))))
        side = PATCH_PX * red_px / wanted
        x, y = centers[rng.integers(len(centers))] + rng.uniform(-0.3, 0.3, 2) * side
        patches.append(Patch(_square(image, x, y, side), wanted, "thin_film", source))
    return patches


def _of_survey(survey: Survey) -> list[Patch]:
    rng = np.random.default_rng(len(survey.cells))
    image = _evenly_lit(read_rgb(survey.marked.path), survey.red_px)
    count, least = (3, 9.0) if survey.complete else (14, 3.5)
    return _around_cells(image, survey.red_px, survey.cells.centers(), count, survey.marked.source, rng, least)


def _of_single_cell(path: Path, source: str) -> list[Patch]:
    cutout = cut_out(read_balanced(path))
    rng = np.random.default_rng(int(cutout.image.sum()))
    image, middle = cutout.image, cutout.image.shape[0] / 2
    if is_clean(cutout) and path.parent.name != "platelet" and rng.random() < 0.3:  # a stain that leaves no red cells
        keep = cv2.GaussianBlur(cutout.cell.astype(np.float32), (0, 0), 2).clip(rng.uniform(0, 0.25), 1)
        image = (255 - (255 - image) * keep[..., None]).astype(np.uint8)
    side = rng.uniform(1.6, 3.8) * CELL_SET_RED_PX
    square = _square(image, rng.normal(middle, 4), rng.normal(middle, 4), side)
    return [Patch((square * 0.92).astype(np.uint8), PATCH_PX * CELL_SET_RED_PX / side, "thin_film", f"single {source}")]


def _of_drawn_field(seed: int) -> list[Patch]:
    rng = np.random.default_rng([seed, 6])
    red_px = int(rng.choice([20, 20, 32, 48]))
    drawn = draw_varied_field(seed, size_px=(400, 400), red_px=red_px)
    image = _evenly_lit(drawn.image, red_px)
    centers = drawn.cells.centers()[~drawn.cells.is_kind("platelet")]
    return _around_cells(image, red_px, centers, 14, "drawn", rng, 2.2 if red_px == 20 else 8)


def _of_no_thin_film(seed: int) -> list[Patch]:
    rng = np.random.default_rng([seed, 7])
    stain, optics = Stain.random(rng), Optics.random(rng)
    thick = _evenly_lit(draw_thick_film(seed, size_px=(360, 360), red_px=24, stain=stain, optics=optics), 24)
    empty = draw_empty_field(seed, size_px=(256, 256), red_px=24, dirt=int(rng.integers(5)), stain=stain, optics=optics)
    blank = from_density(np.full((8, 8, 3), 0.1, np.float32))
    scenes = [(thick, "thick_film", 150, 650)] * 4 + [(_evenly_lit(empty, 24), "empty", 60, 256)] * 2
    scenes += [(blank, "empty", 8, 8)] + [(not_blood(rng, 160), "not_blood", 70, 160) for _ in range(12)]
    return [
        Patch(_square(image, len(image) / 2, len(image) / 2, rng.uniform(least, most)), np.nan, scene, scene)
        for image, scene, least, most in scenes
    ]
