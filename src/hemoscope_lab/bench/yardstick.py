"""One field, beside the two networks of the paper that the product replaces."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean, median

import numpy as np

from hemoscope import analyze_film
from hemoscope.models.model import Model
from hemoscope.models.slots import load_models
from hemoscope_lab.bench.rows import PYTHON, Row, work_in
from hemoscope_lab.bench.workload import Workload, timed

_CROPS_A_BATCH = 8


def field(load: Workload) -> Iterator[Row]:
    papers = load_models(load.inputs.yardstick())
    networks = papers["detector"], papers["red_anomaly"]
    yield from _beside(load, *networks, "A 1.2-megapixel field", load.inputs.fields(load.sizes.fields))
    if real := load.inputs.real_fields(load.sizes.real_fields):
        yield from _beside(load, *networks, "A real `bcisc` field", real[: load.sizes.fields], targets=False)


def _beside(
    load: Workload, yolo: Model, autoencoder: Model, name: str, photos: list[Path], targets: bool = True
) -> Iterator[Row]:
    """The three take turns, photo by photo, so that a change in the machine's speed falls on all alike."""
    frame, crops = _noise(yolo, 1), _noise(autoencoder, _CROPS_A_BATCH)
    first = analyze_film(photos)
    work_in(first.to_dict())
    usable = [photo for photo, found in zip(photos, first.film.fields, strict=True) if found.usable]
    cells = len(first.film.cells) / len(usable)
    yolo.run(image=frame), autoencoder.run(image=crops)

    ours, detector, singly, batched = [], [], [], []
    for photo in usable:
        ours.append(median(timed(partial(analyze_film, photo))[0] for _ in range(min(3, load.sizes.repeats))))
        detector.append(median(timed(lambda: yolo.run(image=frame))[0] for _ in range(min(3, load.sizes.repeats))))
        singly.append(timed(lambda: autoencoder.run(image=crops[:1]))[0])
        batched.append(timed(lambda: autoencoder.run(image=crops))[0] / _CROPS_A_BATCH)
    own, bare = mean(ours), mean(detector)
    both = bare + cells * min(median(singly), median(batched))

    yield Row(f"{name}, file to result", PYTHON, 1000 * own, "ms", work=f"{len(usable)} fields of {cells:.0f} cells")
    yield Row("YOLOv8n at 640 px, bare forward pass", PYTHON, 1000 * bare, "ms")
    yield Row("The same, and the autoencoder once for each cell", PYTHON, 1000 * both, "ms")
    yield Row("Speed against YOLOv8n alone", PYTHON, bare / own, "×", ("at least", 1) if targets else None)
    yield Row("Speed against both networks", PYTHON, both / own, "×", ("at least", 25) if targets else None)


def _noise(model: Model, count: int) -> np.ndarray:
    side = model.card.input["size_px"]
    return np.random.default_rng(0).random((count, 3, side, side), np.float32)
