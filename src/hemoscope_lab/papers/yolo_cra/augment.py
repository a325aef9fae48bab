"""Augmentation of a whole batch of fields at once, on its device."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from hemoscope_lab.papers.yolo_cra.detector_loss import NO_CELL

ZOOM = (0.4, 1.5)
MAX_CELLS = 100  # in one mosaic; bounds the memory that assignment takes
MIN_VISIBLE = 0.15  # a cell cut to less than this share of its box is no longer marked


def mosaic(images: Tensor, boxes: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each image with the next three of the batch on a 2×2 sheet."""
    side = images.shape[-1]
    tiles = [images.roll(step, 0) for step in range(4)]
    sheet = torch.cat([torch.cat(tiles[:2], 3), torch.cat(tiles[2:], 3)], 2)
    moved = [boxes.roll(step, 0).clone() for step in range(4)]
    for step, tile_boxes in enumerate(moved):
        tile_boxes[..., 0::2] += side * (step % 2)
        tile_boxes[..., 1::2] += side * (step // 2)
    return sheet, torch.cat(moved, 1), torch.cat([labels.roll(step, 0) for step in range(4)], 1)


def random_view(sheet: Tensor, boxes: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A view half as wide as the sheet: zoomed, shifted, flipped and turned by right angles, so boxes stay tight."""
    count, side, device = len(sheet), sheet.shape[-1] // 2, sheet.device
    zoom = torch.empty(count, 1, 1, device=device).uniform_(*map(math.log, ZOOM)).exp()
    flips = torch.randint(2, (count, 1, 2), device=device) * 2 - 1
    upright = torch.eye(2, device=device)
    turn = torch.where(torch.rand(count, 1, 1, device=device) < 0.5, upright, upright.flip(0)) * flips
    reach = 0.5 / zoom  # of the view, where the sheet runs from -1 to 1
    center = (torch.rand(count, 2, 1, device=device) * 2 - 1) * (1 - reach).abs()
    grid = functional.affine_grid(torch.cat([turn * reach, center], 2), [count, 3, side, side], align_corners=False)
    view = functional.grid_sample(sheet.float(), grid, align_corners=False) / 255

    corners = (boxes.reshape(count, -1, 2) / side - 1 - center.mT) @ turn / reach  # `turn` is orthogonal
    corners = (corners.reshape(count, -1, 2, 2) + 1) * side / 2
    low, high = corners.amin(2), corners.amax(2)
    seen_low, seen_high = low.clamp(0, side), high.clamp(0, side)
    visible = _area(seen_high - seen_low) > MIN_VISIBLE * _area(high - low)
    labels, order = torch.where(visible, labels, NO_CELL).topk(min(MAX_CELLS, labels.shape[1]), 1)
    return view, torch.cat([seen_low, seen_high], -1).gather(1, order[..., None].expand(-1, -1, 4)), labels


def color_jitter(images: Tensor) -> Tensor:
    def around_one(spread: float, channels: int = 1) -> Tensor:
        return torch.empty(len(images), channels, 1, 1, device=images.device).uniform_(1 - spread, 1 + spread)

    images = torch.lerp(images.mean(1, keepdim=True), images, around_one(0.5))  # saturation
    images = torch.lerp(images.mean((1, 2, 3), keepdim=True), images, around_one(0.3))  # contrast
    return (images * (around_one(0.3) * around_one(0.08, 3))).clamp(0, 1)  # brightness and tint


def _area(sizes: Tensor) -> Tensor:
    return sizes[..., 0] * sizes[..., 1]
