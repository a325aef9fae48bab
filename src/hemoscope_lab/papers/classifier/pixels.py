"""Crops as bytes on the device, and the batched steps that turn them into a network's input."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn import functional


class ImageNetScaling(nn.Module):
    """From RGB between 0 and 1 to what pretrained backbones expect."""

    mean: Tensor
    std: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(IMAGENET_DEFAULT_MEAN).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(IMAGENET_DEFAULT_STD).view(3, 1, 1), persistent=False)

    def forward(self, image: Tensor) -> Tensor:
        return (image - self.mean) / self.std


def on_device(images: NDArray[np.uint8], device: torch.device) -> Tensor:
    """Bytes of shape (n, height, width, 3), which is how every function here takes its `images`."""
    return torch.from_numpy(np.ascontiguousarray(images)).to(device)


def as_input(images: Tensor) -> Tensor:
    return images.permute(0, 3, 1, 2).float() / 255


def as_bytes(batch: Tensor) -> Tensor:
    return (batch * 255).round().to(torch.uint8).permute(0, 2, 3, 1)


def shuffled_batches(count: int, batch: int, device: torch.device) -> Iterator[Tensor]:
    """Every row once, in full batches: the last wraps around, so that the GPU sees one shape only."""
    order = torch.randperm(count, device=device)
    yield from order[torch.arange(math.ceil(count / batch) * batch, device=device) % count].view(-1, batch)


def moved(batch: Tensor) -> Tensor:
    """Each image turned, mirrored, scaled by up to 15% and shifted by up to 5%."""
    turn, mirror, zoom, right, down = torch.rand(5, len(batch), device=batch.device) * 2 - 1
    scale = 1 + 0.15 * zoom
    cos, sin = scale * torch.cos(math.pi * turn), scale * torch.sin(math.pi * turn)
    flip = 1 - 2 * (mirror < 0).float()
    matrix = torch.stack([flip * cos, -sin, 0.1 * right, flip * sin, cos, 0.1 * down], dim=1).view(-1, 2, 3)
    grid = functional.affine_grid(matrix, list(batch.shape), align_corners=False)
    return functional.grid_sample(batch.contiguous(), grid, padding_mode="reflection", align_corners=False)


def relit(batch: Tensor) -> Tensor:
    """The mild changes of brightness, contrast and tint that are usual in training: no model of other stains."""
    draws = torch.rand(len(batch), 5, 1, 1, device=batch.device) * 2 - 1
    mean = batch.mean(dim=(1, 2, 3), keepdim=True)
    contrasted = mean + (batch - mean) * (1 + 0.2 * draws[:, :1])
    return (contrasted * (1 + 0.15 * draws[:, 1:2]) * (1 + 0.04 * draws[:, 2:])).clamp(0, 1)
