"""Finding cells: boxes against the publishers', and one field's count under other cameras."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from hemoscope.core.cells import Cells
from hemoscope.core.labels import KINDS
from hemoscope_lab.datasets.catalog import marked_fields, read_rgb
from hemoscope_lab.datasets.surveys import KIND_OF_MARK
from hemoscope_lab.evaluation.trial import Row, Trial, resampled
from hemoscope_lab.metrics.classification import proportion
from hemoscope_lab.metrics.detection import Boxes, match, mean_average_precision

SECTION = "Finding cells"
_DIM_YELLOW_LAMP = (0.6, 0.52, 0.3)


def measure(trial: Trial) -> Iterator[Row]:
    if trial.has("txl-pbc"):
        marked, analysis = trial.fields("txl-pbc")
        found = [_boxes(analysis.film.cells, index) for index in range(len(marked))]
        kinds = [[KINDS.index(KIND_OF_MARK[name.lower()]) for name in each.labels] for each in marked]
        truth = [Boxes(each.boxes, np.array(kind)) for each, kind in zip(marked, kinds, strict=True)]
        figure = resampled(
            np.arange(len(marked)),
            lambda rows: mean_average_precision([found[i] for i in rows], [truth[i] for i in rows], KINDS)["map50"],
            draws=40,
        )
        yield Row(SECTION, "txl-pbc", "mAP50 of the cells reported", figure, "97%")
    if trial.has("bbbc041"):
        counts = red_counts(trial)
        f1 = resampled(counts, lambda rows: 2 * rows[:, 0].sum() / rows[:, 1:].sum())
        yield Row(SECTION, "bbbc041", "red cells, F1 at IoU 0.5", f1, "97%")
        error = resampled(counts, lambda rows: np.median(np.abs(rows[:, 1] / rows[:, 2] - 1)))
        yield Row(SECTION, "bbbc041", "median error of a field's red-cell count", error, "at most 3%")
    if trial.has("bcisc"):
        yield Row(SECTION, "bcisc", "marked white cells found", proportion(trial.white_cells("bcisc")[2]), "98%")
        measure = "count within 5% at 0.4 to 3 times the size, in five formats, under a dim yellow lamp"
        yield Row(SECTION, "bcisc", measure, proportion(np.abs(_count_changes(trial)) <= 0.05), "all")


def red_counts(trial: Trial) -> np.ndarray:
    """For each field of bbbc041: red cells matched, found and marked."""
    marked, analysis = trial.fields("bbbc041")
    reds = analysis.film.cells.where(analysis.film.cells.is_kind("red"))
    counts = []
    for index, each in enumerate(marked):
        found, boxes = _boxes(reds, index), each.boxes[np.not_equal(each.labels, "leukocyte")]
        hits = (match(found, Boxes(boxes, np.zeros(len(boxes), int))) >= 0).sum()
        counts.append((hits, len(found.label), len(boxes)))
    return np.array(counts)


def _boxes(cells: Cells, field: int) -> Boxes:
    own = cells.where(cells.field == field)
    return Boxes(own.box, own.kind.astype(int), own.detection)


def _count_changes(trial: Trial) -> np.ndarray:
    changes = []
    with tempfile.TemporaryDirectory() as folder:
        for marked in marked_fields(trial.data, "bcisc", trial.split)[::14]:
            photo = read_rgb(marked.path)
            variants = {
                f"{zoom}.png": cv2.resize(
                    photo, None, None, zoom, zoom, cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
                )
                for zoom in (1, 0.4, 0.6, 1.7, 3)
            }
            variants |= {f"saved.{suffix}": photo for suffix in ("jpg", "tif", "bmp", "webp")}
            variants["lamp.jpg"] = (photo * _DIM_YELLOW_LAMP).astype(np.uint8)
            for name, pixels in variants.items():
                Image.fromarray(pixels).save(Path(folder, name), compress_level=1)
            cells = trial.film([Path(folder, name) for name in variants]).film.cells
            counts = np.bincount(cells.field[~cells.is_kind("platelet")], minlength=len(variants))
            changes += (counts[1:] / max(counts[0], 1) - 1).tolist()
    return np.array(changes)
