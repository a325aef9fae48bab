"""What the measuring phase leaves in kept/ for the finishing phase: weights, detections and each cell's scores."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hemoscope.core.errors import InputError
from hemoscope_lab.metrics.detection import Boxes
from hemoscope_lab.papers.run import Run

Arrays = dict[str, NDArray[Any]]


def weights_file(run: Run[Any], name: str) -> Path:
    return run.path("kept", f"{name}.safetensors")


def save(run: Run[Any], name: str, arrays: Mapping[str, Any]) -> None:
    np.savez_compressed(run.path("kept", f"{name}.npz"), allow_pickle=False, **arrays)


def load(run: Run[Any], name: str) -> Arrays:
    path = run.path("kept", f"{name}.npz")
    if not path.exists():
        raise InputError(f"{path}: missing, though {run.results_file.name} lists the stage that writes it")
    with np.load(path) as arrays:
        return dict(arrays)


def save_boxes(run: Run[Any], name: str, fields: Sequence[Boxes]) -> None:
    rows = [np.column_stack([boxes.xyxy, boxes.label, boxes.scores]).astype(np.float32) for boxes in fields]
    save(run, name, {"rows": np.concatenate(rows), "counts": [len(field) for field in rows]})


def load_boxes(run: Run[Any], name: str) -> list[Boxes]:
    arrays = load(run, name)
    fields = np.split(arrays["rows"], np.cumsum(arrays["counts"])[:-1])
    return [Boxes(rows[:, :4], rows[:, 4].astype(int), rows[:, 5]) for rows in fields]
