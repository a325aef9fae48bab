"""Matching detected boxes to marked ones, and COCO's mean average precision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_DETECTIONS = 1000  # COCO's 100 is fewer than the cells of one field


@dataclass(frozen=True, eq=False)
class Boxes:
    """The boxes of one image. Marked boxes need no score."""

    xyxy: NDArray[Any]  # (n, 4)
    label: NDArray[Any]  # (n,) positions in a list of class names
    score: NDArray[Any] | None = None

    @property
    def scores(self) -> NDArray[Any]:
        return np.ones(len(self.label)) if self.score is None else self.score

    def where(self, rows: NDArray[Any]) -> "Boxes":
        return Boxes(self.xyxy[rows], self.label[rows], self.scores[rows])


def overlaps(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """Intersection over union of each pair of boxes."""
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    shared = sides.clip(0).prod(axis=2)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(axis=1) for boxes in (first, second)]
    return np.asarray(shared / np.maximum(areas[0][:, None] + areas[1] - shared, 1e-9))


def match(found: Boxes, marked: Boxes, min_overlap: float = 0.5) -> NDArray[np.intp]:
    """For each found box the marked one that it takes, or -1. The surest choose first; labels play no part."""
    taken = np.full(len(found.label), -1, np.intp)
    overlap = overlaps(found.xyxy, marked.xyxy)
    for row in np.argsort(-found.scores, kind="stable"):
        if overlap[row].max(initial=0) >= min_overlap:
            taken[row] = overlap[row].argmax()
            overlap[:, taken[row]] = 0
    return taken


def precision_recall(*, hits: int, false: int, missed: int) -> dict[str, float]:
    return {
        "precision": hits / max(hits + false, 1),
        "recall": hits / max(hits + missed, 1),
        "f1": 2 * hits / max(2 * hits + false + missed, 1),
    }


def mean_average_precision(found: Sequence[Boxes], marked: Sequence[Boxes], names: Sequence[str]) -> dict[str, Any]:
    """mAP at an overlap of 0.5 and over 0.5 to 0.95, and AP50 for each class that is marked."""
    from faster_coco_eval import COCO, COCOeval_faster

    def as_coco(images: Sequence[Boxes]) -> Any:
        rows = [
            {"image_id": image, "category_id": label, "bbox": [x0, y0, x1 - x0, y1 - y0], "score": score}
            | {"area": (x1 - x0) * (y1 - y0), "iscrowd": 0}
            for image, boxes in enumerate(images)
            for (x0, y0, x1, y1), label, score in zip(
                boxes.xyxy.tolist(), boxes.label.tolist(), boxes.scores.tolist(), strict=True
            )
        ]
        return COCO(
            {
                "images": [{"id": image} for image in range(len(images))],
                "categories": [{"id": label, "name": name} for label, name in enumerate(names)],
                "annotations": [row | {"id": number} for number, row in enumerate(rows, start=1)],
            }
        )

    evaluation = COCOeval_faster(as_coco(marked), as_coco(found), "bbox", print_function=lambda *_: None)
    evaluation.params.maxDets = [1, 10, MAX_DETECTIONS]
    evaluation.evaluate()
    evaluation.accumulate()
    by_overlap = evaluation.eval["precision"][:, :, :, 0, -1].mean(axis=1)  # (overlaps, classes); -1: none marked
    present = by_overlap[0] >= 0
    return {
        "map50": float(by_overlap[0, present].mean()),
        "map50_95": float(by_overlap[:, present].mean()),
        "ap50": {name: float(by_overlap[0, label]) for label, name in enumerate(names) if present[label]},
    }
