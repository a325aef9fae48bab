"""Task-aligned assignment, and the detector's three losses: cross-entropy, CIoU and distribution focal loss.

Every shape is fixed by the batch, so no step waits for the GPU.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from hemoscope_lab.papers.yolo_cra.detector import BINS, Prediction

NO_CELL = -1  # the label of a padding row
BOX_GAIN, CLASS_GAIN, FOCAL_GAIN = 7.5, 0.5, 1.5
SCORE_POWER, OVERLAP_POWER, ANCHORS_PER_CELL = 0.5, 6.0, 10
TINY = 1e-7


class Targets(NamedTuple):
    boxes: Tensor  # (n, a, 4): the marked box that each anchor answers for
    scores: Tensor  # (n, a, classes): zero for background


def iou(first: Tensor, second: Tensor) -> Tensor:
    """Intersection over union of boxes x0, y0, x1, y1, broadcast against each other."""
    (ax0, ay0, ax1, ay1), (bx0, by0, bx1, by1) = first.unbind(-1), second.unbind(-1)
    shared = (ax1.minimum(bx1) - ax0.maximum(bx0)).clamp(min=0) * (ay1.minimum(by1) - ay0.maximum(by0)).clamp(min=0)
    return shared / ((ax1 - ax0) * (ay1 - ay0) + (bx1 - bx0) * (by1 - by0) + TINY - shared)


def complete_iou(first: Tensor, second: Tensor) -> Tensor:
    """IoU, less penalties for the distance between the centers and for unlike proportions (Zheng et al. 2020)."""
    overlap = iou(first, second)
    hull = first[..., 2:].maximum(second[..., 2:]) - first[..., :2].minimum(second[..., :2])
    apart = (first[..., :2] + first[..., 2:] - second[..., :2] - second[..., 2:]) / 2
    sizes = [box[..., 2:] - box[..., :2] for box in (first, second)]
    slants = [torch.atan2(size[..., 0], size[..., 1] + 1e-4) for size in sizes]
    unlike = 4 / math.pi**2 * (slants[0] - slants[1]).square()
    weight = (unlike / (1 - overlap + unlike).clamp(min=TINY)).detach()
    return overlap - apart.square().sum(-1) / (hull.square().sum(-1) + TINY) - weight * unlike


def distribution_focal_loss(logits: Tensor, distance: Tensor) -> Tensor:
    """Cross-entropy with the two bins around `distance`, each weighted by its nearness (Li et al. 2020)."""
    bins = torch.arange(BINS, device=logits.device)
    nearness = (1 - (bins - distance.clamp(0, BINS - 1)[..., None]).abs()).clamp(min=0)
    return -(nearness * logits.log_softmax(-1)).sum(-1)


@torch.no_grad()
def assign(scores: Tensor, boxes: Tensor, anchors: Tensor, marked: Tensor, labels: Tensor) -> Targets:
    """Gives each marked cell the anchors inside it that both score and place it best (Feng et al. 2021).

    `marked` is (n, cells, 4) and `labels` (n, cells). An anchor that two cells want goes to the one it overlaps more.
    """
    x, y = anchors.unbind(-1)
    x0, y0, x1, y1 = marked[:, :, None].unbind(-1)
    inside = (x > x0) & (x < x1) & (y > y0) & (y < y1) & (labels != NO_CELL)[..., None]  # (n, cells, a)
    labels = labels.clamp(min=0)
    overlap = iou(marked[:, :, None], boxes[:, None])
    own_score = (scores**SCORE_POWER).transpose(1, 2).gather(1, labels[..., None].expand_as(overlap))
    alignment = own_score * overlap**OVERLAP_POWER

    best = torch.where(inside, alignment, -1).topk(min(ANCHORS_PER_CELL, len(anchors)), -1).indices
    wanted = torch.zeros_like(inside).scatter_(-1, best, True) & inside
    owner = torch.where(wanted, overlap, -1).argmax(1)  # (n, a)
    owned = wanted & (owner[:, None] == torch.arange(labels.shape[1], device=labels.device)[:, None])

    alignment, overlap = alignment * owned, overlap * owned
    # A cell's best-aligned anchor should score the best overlap that any of its anchors reaches.
    rescale = overlap.amax(-1, keepdim=True) / alignment.amax(-1, keepdim=True).clamp(min=1e-30)
    quality = (alignment * rescale).amax(1)
    is_class = labels.gather(1, owner)[..., None] == torch.arange(scores.shape[-1], device=labels.device)
    return Targets(marked.gather(1, owner[..., None].expand(-1, -1, 4)), is_class * quality[..., None])


def detection_loss(prediction: Prediction, marked: Tensor, labels: Tensor) -> Tensor:
    boxes, anchors = prediction.boxes(), prediction.anchors
    targets = assign(prediction.logits.sigmoid(), boxes, anchors, marked, labels)
    distances = torch.cat([anchors - targets.boxes[..., :2], targets.boxes[..., 2:] - anchors], -1) / prediction.strides
    placing = BOX_GAIN * (1 - complete_iou(boxes, targets.boxes))
    placing = placing + FOCAL_GAIN * distribution_focal_loss(prediction.sides, distances).mean(-1)
    naming = functional.binary_cross_entropy_with_logits(prediction.logits, targets.scores, reduction="sum")
    weights = targets.scores.sum(-1)
    return (CLASS_GAIN * naming + (weights * placing).sum()) / weights.sum().clamp(min=1)
