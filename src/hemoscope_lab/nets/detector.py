"""A center-point detector for fields at one fixed scale."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hemoscope.core.labels import KINDS
from hemoscope.film.view import WORKING_RED_PX
from hemoscope_lab.nets.blocks import Residual, by_own_contrast, conv, to_density

STRIDE = 4


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(conv(3, 16, 2), conv(16, 32, 2), conv(32, 32))
        self.middle = nn.Sequential(conv(32, 64, 2), Residual(64))
        self.coarse = nn.Sequential(conv(64, 64, 2), Residual(64), conv(64, 64, kernel=1))
        self.merge_middle = conv(64, 32)
        self.merge_fine = conv(32, 32)
        self.head = nn.Conv2d(32, len(KINDS) + 4, 1)
        assert self.head.bias is not None
        nn.init.normal_(self.head.weight, std=0.01)
        self.head.bias.data = torch.tensor([-3.0] * len(KINDS) + [0.0] * 4)

    def maps(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Each kind's center logits, and at each point the offset to the center and the log size, in red cells."""
        fine = self.fine(by_own_contrast(to_density(image)))
        middle = self.middle(fine)
        middle = self.merge_middle(middle + functional.interpolate(self.coarse(middle), scale_factor=2.0))
        out = self.head(self.merge_fine(fine + functional.interpolate(middle, scale_factor=2.0))).float()
        return out[:, : len(KINDS)], out[:, len(KINDS) :]

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        logits, shape = self.maps(image)
        peaks = torch.sigmoid(logits) * (logits >= functional.max_pool2d(logits, 3, 1, 1))
        centers = grid_points(logits) + shape[:, :2] * WORKING_RED_PX / 2
        half = torch.exp(shape[:, 2:].clamp(-3, 2)) * WORKING_RED_PX / 2
        boxes = torch.cat([centers - half, centers + half], 1)
        return boxes.flatten(2).transpose(1, 2), peaks.flatten(2).transpose(1, 2)


def grid_points(like: Tensor) -> Tensor:
    """The x and y, in input pixels, of each point of an output map: (1, 2, h, w)."""
    ones = torch.ones_like(like[:1, :1])
    return (torch.cat([ones.cumsum(3), ones.cumsum(2)], 1) - 0.5) * STRIDE
