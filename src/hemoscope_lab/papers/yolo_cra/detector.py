"""YOLOv8n, written from its published description: C2f backbone, PAN-FPN neck, decoupled anchor-free head."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

STRIDES = (8, 16, 32)
BINS = 16  # each side's distance from its anchor is a distribution over 0..15 strides


class Prediction(NamedTuple):
    """One row for each of the `a` places of the three grids."""

    logits: Tensor  # (n, a, classes)
    sides: Tensor  # (n, a, 4, BINS): logits of the distances left, up, right and down
    anchors: Tensor  # (a, 2): x, y in pixels
    strides: Tensor  # (a, 1)

    def boxes(self) -> Tensor:
        bins = torch.arange(BINS, device=self.sides.device, dtype=self.sides.dtype)
        distances = (self.sides.softmax(-1) * bins).sum(-1) * self.strides
        return torch.cat([self.anchors - distances[..., :2], self.anchors + distances[..., 2:]], -1)


def unit(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, eps=1e-3), nn.SiLU())


class C2f(nn.Module):
    """Splits the channels, chains bottlenecks on one half, and merges every intermediate result."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1, *, shortcut: bool = False) -> None:
        super().__init__()
        half = outputs // 2
        self.split = unit(inputs, outputs)
        self.chain = nn.ModuleList(nn.Sequential(unit(half, half, 3), unit(half, half, 3)) for _ in range(depth))
        self.merge = unit((2 + depth) * half, outputs)
        self.shortcut = shortcut

    def forward(self, features: Tensor) -> Tensor:
        parts = list(self.split(features).chunk(2, 1))
        for bottleneck in self.chain:
            change = bottleneck(parts[-1])
            parts.append(parts[-1] + change if self.shortcut else change)
        return self.merge(torch.cat(parts, 1))


class PyramidPooling(nn.Module):
    """SPPF: three 5×5 max pools in a row see what pools of 5, 9 and 13 would."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.narrow = unit(channels, channels // 2)
        self.merge = unit(2 * channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        parts = [self.narrow(features)]
        for _ in range(3):
            parts.append(functional.max_pool2d(parts[-1], 5, 1, 2))
        return self.merge(torch.cat(parts, 1))


def _stage(inputs: int, outputs: int, depth: int) -> nn.Sequential:
    return nn.Sequential(unit(inputs, outputs, 3, 2), C2f(outputs, outputs, depth, shortcut=True))


def _branch(inputs: int, width: int, outputs: int, bias: float) -> nn.Sequential:
    last = nn.Conv2d(width, outputs, 1)
    nn.init.constant_(last.get_parameter("bias"), bias)
    return nn.Sequential(unit(inputs, width, 3), unit(width, width, 3), last)


def _joined_with_coarser(fine: Tensor, coarse: Tensor) -> Tensor:
    return torch.cat([functional.interpolate(coarse, scale_factor=2.0).to(fine.dtype), fine], 1)


class Yolo(nn.Module):
    """Takes RGB from 0 to 1, with sides that are multiples of 32."""

    def __init__(self, classes: int = 3) -> None:
        super().__init__()
        self.to_8 = nn.Sequential(unit(3, 16, 3, 2), _stage(16, 32, 1), _stage(32, 64, 2))
        self.to_16 = _stage(64, 128, 2)
        self.to_32 = nn.Sequential(_stage(128, 256, 1), PyramidPooling(256))
        self.top_down_16, self.top_down_8 = C2f(384, 128), C2f(192, 64)
        self.shrink_8, self.bottom_up_16 = unit(64, 64, 3, 2), C2f(192, 128)
        self.shrink_16, self.bottom_up_32 = unit(128, 128, 3, 2), C2f(384, 256)
        widths, rare = (64, 128, 256), -math.log(500)  # few places hold a cell, so scores start low
        self.side_heads = nn.ModuleList(_branch(width, 64, 4 * BINS, 0) for width in widths)
        self.class_heads = nn.ModuleList(_branch(width, max(64, min(classes, 100)), classes, rare) for width in widths)

    def forward(self, image: Tensor) -> Prediction:
        at_8 = self.to_8(image)
        at_16 = self.to_16(at_8)
        at_32 = self.to_32(at_16)
        at_16 = self.top_down_16(_joined_with_coarser(at_16, at_32))
        at_8 = self.top_down_8(_joined_with_coarser(at_8, at_16))
        at_16 = self.bottom_up_16(torch.cat([self.shrink_8(at_8), at_16], 1))
        at_32 = self.bottom_up_32(torch.cat([self.shrink_16(at_16), at_32], 1))
        levels = (at_8, at_16, at_32)

        def rows(heads: nn.ModuleList) -> Tensor:
            outputs = [head(level).flatten(2) for head, level in zip(heads, levels, strict=True)]
            return torch.cat(outputs, 2).transpose(1, 2).float()

        return Prediction(rows(self.class_heads), rows(self.side_heads).unflatten(2, (4, BINS)), *_anchors(levels))


def _anchors(levels: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
    anchors, strides = [], []
    for level, stride in zip(levels, STRIDES, strict=True):
        ys, xs = (torch.arange(side, device=level.device, dtype=torch.float32) + 0.5 for side in level.shape[2:])
        anchors.append(torch.stack(torch.meshgrid(xs, ys, indexing="xy"), -1).flatten(0, 1) * stride)
        strides.append(torch.full_like(anchors[-1][:, :1], stride))
    return torch.cat(anchors), torch.cat(strides)


class DetectorSlot(nn.Module):
    """The `boxes` and `scores` of the runtime's detector slot."""

    def __init__(self, yolo: Yolo) -> None:
        super().__init__()
        self.yolo = yolo

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        prediction = self.yolo(image)
        return prediction.boxes(), prediction.logits.sigmoid()
