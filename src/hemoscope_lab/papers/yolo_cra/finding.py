"""Training the detector, and using it: on whole fields, and to put a box around a cell that has only a point."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torchvision.ops import batched_nms

from hemoscope.images.picture import Picture, PixelBox
from hemoscope_lab.datasets.catalog import MarkedField
from hemoscope_lab.metrics.detection import Boxes
from hemoscope_lab.papers.yolo_cra import augment, pixels
from hemoscope_lab.papers.yolo_cra.cohorts import WHITE, Spot, marked_boxes
from hemoscope_lab.papers.yolo_cra.detector import STRIDES, DetectorSlot, Yolo
from hemoscope_lab.papers.yolo_cra.detector_loss import NO_CELL, detection_loss
from hemoscope_lab.papers.yolo_cra.fitting import Schedule, fit, in_chunks, mean_over_batches, training_pass
from hemoscope_lab.papers.yolo_cra.settings import CONFIDENCE

LOWEST_SCORE, MOST_CANDIDATES, MOST_DETECTIONS, SAME_CELL_IOU = 0.005, 1000, 100, 0.6
RED_WINDOW_PX = 148  # around a point in chula-rbc12: as many red cells wide as a single-cell image
WINDOW_SHARE = 0.75  # of the detector's side, which shows a window's cells at the size of those in txl-pbc
NEAR = 0.12  # of a window's side: how far a box's center may lie from the cell's point
USUAL_SIDE = {"white": 0.55, "red": 0.32}  # of a window's side: the box of a cell that the detector misses


class FieldSet:
    """Marked fields on the device, with each one's boxes padded to the same count."""

    def __init__(self, fields: Sequence[MarkedField], side: int, device: torch.device) -> None:
        self.images, zoom = pixels.fitted([field.path for field in fields], side, device)
        most = max(len(field.labels) for field in fields)
        boxes, labels = np.zeros((len(fields), most, 4), np.float32), np.full((len(fields), most), NO_CELL)
        for row, marked in enumerate(map(marked_boxes, fields)):
            boxes[row, : len(marked.label)], labels[row, : len(marked.label)] = marked.xyxy * zoom[row], marked.label
        self.boxes, self.labels = torch.from_numpy(boxes).to(device), torch.from_numpy(labels).to(device)

    def __len__(self) -> int:
        return len(self.images)

    def batch(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.images[rows], self.boxes[rows], self.labels[rows]


def train_detector(
    yolo: Yolo, training: FieldSet, validation: FieldSet, schedule: Schedule, checkpoint: Path
) -> dict[str, Any]:
    def augmented_loss(rows: Tensor) -> Tensor:
        images, boxes, labels = augment.random_view(*augment.mosaic(*training.batch(rows)))
        return detection_loss(training_pass(yolo, augment.color_jitter(images)), boxes, labels)

    def plain_loss(rows: Tensor) -> Tensor:
        images, boxes, labels = validation.batch(rows)
        return detection_loss(training_pass(yolo, images), boxes, labels)

    def validation_loss() -> Tensor:
        return mean_over_batches(plain_loss, validation.images, schedule.batch)

    return fit(yolo, augmented_loss, validation_loss, examples=len(training), schedule=schedule, checkpoint=checkpoint)


def detect(yolo: Yolo, fields: pixels.Fitted) -> list[Boxes]:
    """Each field's boxes in its own pixels, down to scores low enough for a precision-recall curve."""
    detections = []
    for rows, zoom in zip(_boxes_and_scores(yolo, fields.images).cpu(), fields.zoom, strict=True):
        scores, labels = rows[:, 4:].max(1)
        best = scores.topk(min(MOST_CANDIDATES, len(scores))).indices
        best = best[scores[best] >= LOWEST_SCORE]
        best = best[batched_nms(rows[best, :4], scores[best], labels[best], SAME_CELL_IOU)[:MOST_DETECTIONS]]
        detections.append(Boxes(rows[best, :4].numpy() / zoom, labels[best].numpy(), scores[best].numpy()))
    return detections


def locate(yolo: Yolo, spots: Sequence[Spot], detector_px: int, device: torch.device) -> tuple[NDArray[Any], float]:
    """A box for each spot, all of one kind, and the share of them that the detector found."""
    side = STRIDES[-1] * round(WINDOW_SHARE * detector_px / STRIDES[-1])
    corners, points = np.zeros((2, len(spots), 2), np.float32)

    def window(row: int, picture: Picture) -> PixelBox:
        point, size = spots[row].point, np.array(picture.size_px)
        if point is None:
            points[row] = size / 2
            return (0, 0, *picture.size_px)
        corners[row] = np.clip(np.round(point) - RED_WINDOW_PX // 2, 0, np.maximum(size - RED_WINDOW_PX, 0))
        points[row] = point - corners[row]
        return pixels.whole_pixels([*corners[row].tolist(), *(corners[row] + RED_WINDOW_PX).tolist()], picture.size_px)

    images, zoom = pixels.fitted([spot.path for spot in spots], side, device, window)
    rows, kind = _boxes_and_scores(yolo, images), spots[0].kind
    aims = torch.from_numpy(points * zoom[:, None]).to(device)
    is_near = ((rows[..., :2] + rows[..., 2:4]) / 2 - aims[:, None]).norm(dim=-1) < NEAR * side
    scores, best = (rows[..., 4 + kind] * is_near).max(1)
    found = scores >= CONFIDENCE
    half = USUAL_SIDE["white" if kind == WHITE else "red"] * side / 2
    surest = rows[torch.arange(len(rows), device=device), best, :4]
    boxes = torch.where(found[:, None], surest, torch.cat([aims - half, aims + half], 1)).cpu().numpy()
    return boxes / zoom[:, None] + np.tile(corners, 2), float(found.float().mean())


def _boxes_and_scores(yolo: Yolo, images: Tensor) -> Tensor:
    slot = DetectorSlot(yolo).eval()
    return in_chunks(lambda chunk: torch.cat(slot(chunk), -1), images)
