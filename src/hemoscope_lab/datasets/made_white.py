"""The whole set of white-cell examples: real cells, cells made from them, drawn cells, and what is no white cell."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from hemoscope.core.arrays import Floats, floats
from hemoscope.core.labels import LEUKEMIC, STAGES, WHITE_LABELS
from hemoscope.drawing.dirt import artifact
from hemoscope.drawing.malaria import infected_red_cell
from hemoscope.drawing.platelets import platelet
from hemoscope.drawing.red import red_cell
from hemoscope.drawing.red_forms import RedLook
from hemoscope.drawing.sprite import Sprite, stamp
from hemoscope.drawing.stain import Stain
from hemoscope.drawing.varied import draw_varied_field
from hemoscope.drawing.white import white_cell
from hemoscope.film.light import balanced, estimate_background, from_density
from hemoscope_lab.datasets.catalog import CELL_SET_RED_PX
from hemoscope_lab.datasets.clusters import clustered
from hemoscope_lab.datasets.composed import view_of_drawn
from hemoscope_lab.datasets.cutouts import Cutout, cut_out
from hemoscope_lab.datasets.not_blood import not_blood
from hemoscope_lab.datasets.parallel import made_in_parallel
from hemoscope_lab.datasets.reshaping import condensed, reshaped, two_lobed
from hemoscope_lab.datasets.smudges import smudged
from hemoscope_lab.datasets.surveys import CROWDED_SETS, Survey, surveys
from hemoscope_lab.datasets.white_examples import (
    CLUSTERED,
    RESHAPED,
    SIDE_PX,
    TWO_LOBED,
    WhiteExample,
    crops_at,
    outlined_example,
    real_white,
)


def white_examples(
    data: Path, models: Path | None, size: float, seed: int, leave_out: Sequence[str] = ()
) -> tuple[list[WhiteExample], np.ndarray]:
    """The training examples, and surroundings with no white cell to lay them in."""

    def kept(examples: list[WhiteExample]) -> list[WhiteExample]:
        return [example for example in examples if not {example.label, example.source} & set(leave_out)]

    real = kept(real_white(data, "train", size))  # first, so that nothing is made from what is left out
    nucleated = [example for example in real if example.label in WHITE_LABELS and example.planes[..., 4].sum() > 5e4]
    count = max(16, round(2000 * size))
    seeds = range(seed * 100_000, seed * 100_000 + count)
    made = made_in_parallel(lambda seed: _smudge(nucleated, np.random.default_rng(seed)), seeds)
    made += reshaped_white(real, seeds)
    made += _two_lobed_white(real, seeds[: count // 3]) + _clustered_white(real, seeds)
    made += drawn_white(range(seeds.start, seeds.start + 2 * count))
    fields = [each for each in surveys(data, models, size, only_marked=True, leave_out=leave_out) if not each.complete]
    around = [crop for crops in made_in_parallel(_surroundings, fields) for crop in crops]
    made += [outlined_example(cut_out(crop), "red_cell", "fields") for crop in around[::4]]
    around += made_in_parallel(drawn_surroundings, seeds[: count // 2])
    return real + kept(made), np.stack(around)


def reshaped_white(real: list[WhiteExample], seeds: range) -> list[WhiteExample]:
    """Large lymphocytes, and some blasts, made from the cells that have one round nucleus."""
    donors = [each for each in real if each.label in ("lymphocyte", "blast") and _has_one_round_nucleus(each)]
    donors += [each for each in donors if each.label == "blast" and each.source not in CROWDED_SETS] * 2
    return made_in_parallel(lambda seed: _reshaped(donors, np.random.default_rng(seed)), seeds if donors else ())


def drawn_white(seeds: range) -> list[WhiteExample]:
    return made_in_parallel(_drawn, seeds)


def _two_lobed_white(real: list[WhiteExample], seeds: range) -> list[WhiteExample]:
    donors = [each for each in real if each.label in LEUKEMIC and each.outlined and _has_one_round_nucleus(each)]
    donors = [each for each in donors if _cutout_of(each).nucleus.sum() > 1.6 * CELL_SET_RED_PX**2]  # or it is a band

    def made(seed: int) -> WhiteExample:
        rng = np.random.default_rng([seed, 6])
        whole = donors[rng.integers(len(donors))]
        return _with_image(whole, two_lobed(_cutout_of(whole), rng), whole.label, TWO_LOBED)

    return made_in_parallel(made, seeds if donors else ())


def _clustered_white(real: list[WhiteExample], seeds: range) -> list[WhiteExample]:
    """Cells pressed by others from their own lab. Every type gets them, so that lying in a cluster tells nothing."""
    groups: dict[tuple[str, str], list[WhiteExample]] = {}
    for each in real:
        if each.outlined and each.label in WHITE_LABELS:
            groups.setdefault((each.source, each.label), []).append(each)
    kinds = [kind for kind in groups for _ in range(3 if kind[1] in LEUKEMIC else len(groups[kind]) > 50)]

    def made(seed: int) -> WhiteExample:
        rng = np.random.default_rng([seed, 7])
        kind = kinds[rng.integers(len(kinds))]
        same_lab = [other for other in groups if other[0] == kind[0]]
        wanted = [kind] + [kind if rng.random() < 0.6 else same_lab[rng.integers(len(same_lab))] for _ in range(4)]
        middle, *others = (groups[each][rng.integers(len(groups[each]))] for each in wanted[: rng.integers(2, 6)])
        return replace(middle, planes=clustered(middle.planes, [each.planes for each in others], rng), source=CLUSTERED)

    return made_in_parallel(made, seeds if kinds else ())


def _with_image(whole: WhiteExample, image: np.ndarray, label: str, source: str) -> WhiteExample:
    planes = np.dstack([image, whole.planes[..., 3], cut_out(image).nucleus * np.uint8(255)])
    return replace(whole, planes=planes, label=label, source=source)


def _alone(sprite: Sprite, label: str, source: str, red: Floats, nucleus: Floats) -> WhiteExample:
    canvas = np.zeros((SIDE_PX, SIDE_PX, 4), np.float32)
    stamp(canvas, np.dstack([sprite.density, sprite.mask]), SIDE_PX / 2, SIDE_PX / 2)
    mask = (canvas[..., 3].clip(0, 1) * 255).astype(np.uint8)
    planes = np.dstack([from_density(canvas[..., :3]), mask, mask * 0])
    return WhiteExample(planes, label, source, floats(red), floats(nucleus), alone=True)


def _smudge(real: list[WhiteExample], rng: np.random.Generator) -> WhiteExample:
    whole = real[rng.integers(len(real))]
    for _ in range(2):  # most smudges were lymphocytes
        whole = whole if whole.label == "lymphocyte" else real[rng.integers(len(real))]
    crushed = Sprite(*smudged(_cutout_of(whole), rng))
    return _alone(crushed, "smudge", "composed", whole.red_density, whole.nucleus_density)


def _reshaped(real: list[WhiteExample], rng: np.random.Generator) -> WhiteExample:
    whole = real[rng.integers(len(real))]
    if whole.source not in CROWDED_SETS and whole.label == "blast" and rng.random() < 0.6:
        return _with_image(whole, condensed(_cutout_of(whole), rng), "lymphocyte", RESHAPED)
    as_blast = whole.label == "blast" and rng.random() < 0.4  # so that being reshaped tells nothing
    sprite = Sprite(*reshaped(_cutout_of(whole), rng, as_blast=as_blast))
    return _alone(sprite, "blast" if as_blast else "lymphocyte", RESHAPED, whole.red_density, whole.nucleus_density)


def _cutout_of(example: WhiteExample) -> Cutout:
    cell, nucleus = ((example.planes[..., plane] > 127).astype(np.uint8) for plane in (3, 4))
    image = np.ascontiguousarray(example.planes[..., :3])
    return Cutout(image, cell, nucleus, example.nucleus_density, example.red_density)


def _has_one_round_nucleus(example: WhiteExample) -> bool:
    nucleus = _cutout_of(example).nucleus
    _, _, wide, high = cv2.boundingRect(nucleus)
    return bool(nucleus.sum() > max(200, 0.66 * wide * high) and max(wide, high) < 2.3 * CELL_SET_RED_PX)


def _drawn(seed: int) -> WhiteExample:
    rng = np.random.default_rng([seed, 3])
    stain = Stain.random(rng) if rng.random() < 0.8 else Stain()
    label = str(rng.choice([*WHITE_LABELS, *["red_cell"] * 6, "platelet", *["platelet_clump"] * 2, *["debris"] * 4]))
    if label == "red_cell" and rng.random() < 0.45:
        sprite = _dark_heap(rng, stain)
    elif label == "red_cell":
        sprite = infected_red_cell(rng, CELL_SET_RED_PX, stain, str(rng.choice(STAGES[1:])), RedLook.random(rng))
    elif label.startswith("platelet"):
        sprite = platelet(rng, CELL_SET_RED_PX, stain, "giant_platelet" if label == "platelet" else label)
    elif label == "debris" and rng.random() < 0.25:
        image = not_blood(rng, SIDE_PX)
        image = balanced(image, estimate_background(image, CELL_SET_RED_PX))
        planes = np.dstack([image, np.full_like(image[..., 0], 255), image[..., 0] * 0])
        return WhiteExample(planes, label, "drawn", floats(stain.red), floats(stain.nucleus))
    elif label == "debris":
        sprite = artifact(rng, CELL_SET_RED_PX, stain)
        sprite = Sprite(sprite.density * (rng.random() > 0.08), sprite.mask * 0)  # now and then, nothing at all
    else:
        sprite = white_cell(rng, CELL_SET_RED_PX, stain, label)
    return _alone(sprite, label, "drawn", floats(stain.red), floats(stain.nucleus))


def _dark_heap(rng: np.random.Generator, stain: Stain) -> Sprite:
    """Red cells, often crenated, lying on one another: as dark as a nucleus, and at times as lobed."""
    canvas, look = np.zeros((SIDE_PX, SIDE_PX, 4), np.float32), RedLook.random(rng)
    count, shape = int(rng.integers(1, 6)), str(rng.choice(["burr", "burr", "spherocyte", "normal"]))
    for x, y in SIDE_PX / 2 + rng.normal(0, 0.16 * CELL_SET_RED_PX * (count - 1) ** 0.6, (count, 2)):
        cell = red_cell(rng, CELL_SET_RED_PX * rng.uniform(0.8, 1.25), stain, shape, look)
        stamp(canvas, np.dstack([cell.density, cell.mask]), x, y, merge=0.7)
    depth = rng.uniform(1.0, 2.6) if max(stain.red) < 0.9 else 1.3
    return Sprite(canvas[..., :3] * depth, canvas[..., 3].clip(0, 1))


def _surroundings(survey: Survey) -> list[np.ndarray]:
    """Crops around red cells that have no white cell near them."""
    centers, reds = survey.cells.centers(), survey.cells.is_kind("red")
    to_white = np.linalg.norm(centers[:, None] - centers[survey.cells.is_kind("white")], axis=2)
    clear = np.flatnonzero(reds & (to_white.min(axis=1, initial=np.inf) > 3 * survey.red_px))
    return list(crops_at(survey.view(), centers[np.random.default_rng(len(clear)).permutation(clear)[:2]]))


def drawn_surroundings(seed: int) -> np.ndarray:
    drawn = draw_varied_field(seed, size_px=(SIDE_PX + 60,) * 2, red_px=CELL_SET_RED_PX, white=(), cut_white=())
    return crops_at(view_of_drawn(drawn.image, CELL_SET_RED_PX), np.full((1, 2), SIDE_PX / 2 + 30, np.float32))[0]
