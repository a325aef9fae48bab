"""Pieces that the shipped networks share."""

import torch
from torch import Tensor, nn

from hemoscope.film.light import DENSITY_FLOOR


def to_density(image: Tensor) -> Tensor:
    return -torch.log((image + DENSITY_FLOOR) / (1 + DENSITY_FLOOR))


def to_light(density: Tensor) -> Tensor:
    return torch.exp(-density) * (1 + DENSITY_FLOOR) - DENSITY_FLOOR


def by_own_contrast(density: Tensor) -> Tensor:
    """Density in units of the image's typical object, which does not depend on how much of it is bare glass."""
    stained = torch.relu(density.mean(1, keepdim=True) - 0.03)
    typical = (stained * stained).mean((2, 3), keepdim=True) / (stained.mean((2, 3), keepdim=True) + 1e-4)
    return density / (typical + 0.05)


def conv(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    """Its batch norm is folded into the weights on export, so no result depends on the batch."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(conv(width, width), conv(width, width)[:2])

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(features + self.branch(features))
