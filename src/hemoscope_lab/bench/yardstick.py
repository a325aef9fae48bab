"""Fields beside the two networks of the paper that the product replaces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mean, median

import numpy as np

from hemoscope import analyze_film
from hemoscope.models.model import Model
from hemoscope.models.slots import load_models
from hemoscope_lab.bench.rows import COMMAND, PYTHON, Row, work_in
from hemoscope_lab.bench.workload import Workload, timed

_CROPS_A_BATCH = 8


@dataclass(frozen=True)
class _Times:
    """Seconds for each field."""

    alone: float  # in a call of its own
    together: float  # in one call with the others
    detector: float
    both: float
    work: str


def field(load: Workload) -> Iterator[Row]:
    papers = load_models(load.inputs.yardstick())
    measure = partial(_beside, papers["detector"], papers["red_anomaly"], min(3, load.sizes.repeats))
    if labs := load.inputs.real_fields(load.sizes.real_fields):
        yield from _real(load, labs, {lab: measure(photos) for lab, photos in labs.items()})
    drawn = measure(load.inputs.fields(load.sizes.fields))
    yield Row("A drawn field, in a call of its own", PYTHON, 1000 * drawn.alone, "ms", work=drawn.work)


def _real(load: Workload, labs: dict[str, list[Path]], times: dict[str, _Times]) -> Iterator[Row]:
    alone, together, detector, both = (
        mean(getattr(each, name) for each in times.values()) for name in ("alone", "together", "detector", "both")
    )
    for lab, each in times.items():
        yield Row(f"A real `{lab}` field, in a film", PYTHON, 1000 * each.together, "ms", work=each.work)
    yield Row("YOLOv8n at 640 px, bare forward pass", PYTHON, 1000 * detector, "ms")
    yield Row("The same, and the autoencoder once for each cell", PYTHON, 1000 * both, "ms")
    for how, own in (("in a film", together), ("in a call of its own", alone)):
        yield Row(f"A real field {how}, mean of {len(labs)} labs", PYTHON, 1000 * own, "ms")
        yield Row("Its speed against YOLOv8n alone", PYTHON, detector / own, "×", ("at least", 2))
        yield Row("Its speed against both networks", PYTHON, both / own, "×", ("at least", 50))
    photos = [photo for some in labs.values() for photo in some]
    load.film("", *photos[:2])  # leaves the bytecode that an installed package has
    yield (row := load.film(f"{len(photos)} real photos, from start-up to the report", *photos))
    yield Row("Their speed against YOLOv8n alone", COMMAND, len(photos) * detector / row.value, "×", ("at least", 1.5))


def _beside(yolo: Model, autoencoder: Model, repeats: int, photos: Sequence[Path]) -> _Times:
    """They take turns, photo by photo, so that a change in the machine's speed falls on all alike."""
    frame, crops = _noise(yolo, 1), _noise(autoencoder, _CROPS_A_BATCH)
    first = analyze_film(photos)
    work_in(first.to_dict())
    usable = [photo for photo, found in zip(photos, first.film.fields, strict=True) if found.usable]
    cells = len(first.film.cells) / len(usable)
    analyze_film(usable[0]), yolo.run(image=frame), autoencoder.run(image=crops)

    alone, detector, singly, batched = [], [], [], []
    for photo in usable:
        alone.append(timed(partial(analyze_film, photo))[0])
        detector.append(timed(lambda: yolo.run(image=frame))[0])
        singly.append(timed(lambda: autoencoder.run(image=crops[:1]))[0])
        batched.append(timed(lambda: autoencoder.run(image=crops))[0] / _CROPS_A_BATCH)
    together = median(timed(partial(analyze_film, usable))[0] for _ in range(repeats)) / len(usable)
    both = median(detector) + cells * min(median(singly), median(batched))
    width, height = first.film.fields[0].size_px
    work = f"{len(usable)} fields of {width} × {height} px and {cells:.0f} cells"
    return _Times(mean(alone), together, median(detector), both, work)


def _noise(model: Model, count: int) -> np.ndarray:
    side = model.card.input["size_px"]
    return np.random.default_rng(0).random((count, 3, side, side), np.float32)
