"""Parasites, and what mimics them, laid on real red cells of other labs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from hemoscope.core.arrays import Floats, floats
from hemoscope.core.labels import STAGES
from hemoscope.drawing.dirt import artifact
from hemoscope.drawing.malaria import parasite
from hemoscope.drawing.outlines import blob
from hemoscope.drawing.pad import Pad
from hemoscope.drawing.platelets import platelet
from hemoscope.drawing.sprite import stamp
from hemoscope.drawing.stain import Stain, blend
from hemoscope.film.light import density, from_density
from hemoscope_lab.datasets.catalog import CELL_SET_RED_PX, cell_images
from hemoscope_lab.datasets.composed import RealCells
from hemoscope_lab.datasets.cutouts import Cutout, lifted
from hemoscope_lab.datasets.nih import on_glass, parasite_of, read_cut_out
from hemoscope_lab.datasets.parallel import made_in_parallel, thinned
from hemoscope_lab.datasets.red_examples import RED_PX, SIDE_PX, RedExample
from hemoscope_lab.datasets.surveys import CUT_OUT_SETS

_MIDDLE = SIDE_PX / 2
_ADDITIONS = {
    "real parasite": 0.13,
    "drawn parasite": 0.32,
    "platelet": 0.25,
    "dirt": 0.08,
    "speck": 0.1,
    "nothing": 0.12,
}


def infection_examples(data: Path, hosts: Sequence[RedExample], size: float, seed: int) -> list[RedExample]:
    images = thinned([image for name in CUT_OUT_SETS for image in cell_images(data, name, "train")], size)
    cut = made_in_parallel(lambda image: read_cut_out(image.path, RED_PX, SIDE_PX), images)
    whole = [
        RedExample(*on_glass(*layers), "unmarked", image.label == "parasitized", image.source)
        for layers, image in zip(cut, images, strict=True)
    ]
    found = (parasite_of(*layers) for layers, example in zip(cut, whole, strict=True) if example.infected)
    parasites = [body for body in found if body is not None]
    platelets = RealCells.sampled(data, size).platelets
    hosts = [host for host in hosts if host.shape not in ("sickle", "schistocyte", "unmarked")]

    def made(index: int) -> RedExample:
        rng = np.random.default_rng([seed, index, 5])
        example = _composed(hosts[rng.integers(len(hosts))], parasites, platelets, rng)
        others = [hosts[row] for row in rng.integers(len(hosts), size=rng.choice([0, 0, 0, 1, 2, 3]))]
        return _crowded(example, others, rng) if others else example

    return whole + made_in_parallel(made, range(max(32, round(60_000 * size))))


def _composed(
    host: RedExample, parasites: Sequence[Floats], platelets: Sequence[Cutout], rng: np.random.Generator
) -> RedExample:
    stain, canvas, reference = Stain.random(rng), density(host.image), host.reference
    addition = str(rng.choice(list(_ADDITIONS), p=list(_ADDITIONS.values())))
    stage = str(rng.choice(STAGES, p=(0.35, 0.43, 0.12, 0.1)))
    swollen = stage != "ring" and rng.random() < (0.75 if addition == "drawn parasite" else 0.15)
    if swollen:
        turn = cv2.getRotationMatrix2D((_MIDDLE, _MIDDLE), 0, rng.uniform(1.05, 1.4))
        canvas = np.asarray(cv2.warpAffine(canvas, turn, (SIDE_PX, SIDE_PX)), np.float32)
    thickness = canvas @ reference / (reference @ reference)
    mask = _middle_cell(thickness, 0.75 if swollen else 0.56)
    if rng.random() < 0.7:  # the red cells take another lab's color; the parasite keeps its own
        color = floats(stain.red) * rng.uniform(0.6, 1.0)
        canvas, reference = canvas + thickness[..., None] * (color - reference), color
    if swollen:
        canvas = canvas * (1 - mask * rng.uniform(0, 0.6))[..., None]
    elif "parasite" not in addition and rng.random() < 0.35:  # a young or shrunken cell, darker and of another hue
        canvas = canvas * (1 + mask[..., None] * floats(rng.uniform(0, 1) + rng.normal(0, 0.12, 3)))

    if addition == "real parasite" and parasites:
        body = np.rot90(parasites[int(rng.integers(len(parasites)))], int(rng.integers(4)))
        drawn_in = cv2.getRotationMatrix2D((_MIDDLE, _MIDDLE), 0, rng.uniform(0.7, 1.0))
        body = floats(cv2.warpAffine(np.ascontiguousarray(body), drawn_in, (SIDE_PX, SIDE_PX)))
        gain = rng.uniform(0.7, 1.3)
        canvas += (body + body[..., 1:2] * (rng.uniform(0, 0.5), 0, rng.uniform(0, 0.2))) * gain
    elif "parasite" in addition:
        canvas += parasite(rng, RED_PX, stain, stage, mask, vivax=swollen or None).density
    elif addition != "nothing":
        _lay_mimic(canvas, addition, stain, platelets, rng)
    if swollen and rng.random() < 0.5:
        canvas = _squeezed(floats(canvas), rng)
    return RedExample(from_density(floats(canvas)), floats(reference), "plain", "parasite" in addition, "composed")


def _squeezed(canvas: Floats, rng: np.random.Generator) -> Floats:
    """A swollen cell is soft, and takes the shape that the spreader and its neighbors leave it."""
    pushes = cv2.resize(floats(rng.normal(0, 0.075 * RED_PX, (4, 4, 2))), (SIDE_PX,) * 2, interpolation=cv2.INTER_CUBIC)
    y, x = np.indices((SIDE_PX, SIDE_PX), np.float32)
    pushes -= pushes[SIDE_PX // 2, SIDE_PX // 2]
    return floats(cv2.remap(canvas, x + pushes[..., 0], y + pushes[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT))


def _crowded(example: RedExample, others: Sequence[RedExample], rng: np.random.Generator) -> RedExample:
    """The cell with others lying over its rim."""
    canvas = density(example.image)
    for other in others:
        thickness = density(other.image) @ other.reference / (other.reference @ other.reference)
        body = (thickness * _middle_cell(thickness, 0.56))[..., None] * example.reference * rng.uniform(0.7, 1.4)
        place = (1 + 1j) * _MIDDLE + rng.uniform(0.7, 1.05) * RED_PX * np.exp(2j * np.pi * rng.random())
        stamp(canvas, floats(body), place.real, place.imag)
    return replace(example, image=from_density(canvas))


def _lay_mimic(canvas: Floats, what: str, stain: Stain, platelets: Sequence[Cutout], rng: np.random.Generator) -> None:
    x, y = _MIDDLE + rng.normal(0, rng.choice([0.12, 0.3]) * RED_PX, 2)
    if what == "dirt":
        stamp(canvas, artifact(rng, RED_PX, stain).density, x, y)
        return
    if what == "speck":  # a grain of stain or a Howell-Jolly body: chromatin's color, with no ring to it
        pad = Pad(rng, RED_PX, (RED_PX, RED_PX))
        grain = pad.fill(blob(rng, rng.triangular(0.04, 0.06, 0.16), aspect=rng.uniform(1, 2), lumps=0.1))
        pad.paint(pad.blur(grain, 0.014) * rng.uniform(0.25, 1), blend(stain.chromatin, stain.nucleus, rng.random()))
        stamp(canvas, pad.sprite(grain).density, x, y)
        return
    if platelets and rng.random() < 0.6:
        body, mask = lifted(
            platelets[int(rng.integers(len(platelets)))], rng.triangular(0.18, 0.3, 0.9) * RED_PX / CELL_SET_RED_PX, rng
        )
        body = body * mask[..., None] * rng.uniform(0.6, 1.6)
    else:
        sprite = platelet(rng, RED_PX * rng.uniform(0.5, 1.1), stain)
        body, mask = sprite.density * rng.uniform(0.9, 1.8), sprite.mask
    halo = np.zeros((SIDE_PX, SIDE_PX), np.float32)  # a platelet presses the hemoglobin aside
    stamp(halo, mask, x, y)
    halo = floats(cv2.GaussianBlur(cv2.dilate(halo, np.ones((3, 3), np.uint8)), (0, 0), rng.uniform(0.8, 2)))
    canvas *= (1 - halo * rng.uniform(0, 0.9))[..., None]
    stamp(canvas, floats(body), x, y)


def _middle_cell(thickness: Floats, reach: float) -> Floats:
    y, x = np.ogrid[:SIDE_PX, :SIDE_PX]
    radius = np.hypot(x - _MIDDLE, y - _MIDDLE) / RED_PX
    points = cv2.findNonZero(((thickness > 0.55) & (radius < reach) | (radius < 0.3)).astype(np.uint8))
    mask = cv2.fillConvexPoly(np.zeros((SIDE_PX, SIDE_PX), np.uint8), cv2.convexHull(points), (1,))
    mask = mask * ((thickness > 0.45) | (radius < 0.7 * reach))
    return np.asarray(cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.7), np.float32)
