"""Tells from a patch of a photo how wide its red cells are, or that it shows no thin film."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hemoscope_lab.nets.blocks import Residual, by_own_contrast, conv, to_density


class ScaleNet(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            conv(3, 16, 2), conv(16, 32, 2), conv(32, 48, 2), conv(48, 48), conv(48, 96, 2), Residual(96),
            conv(96, 128, 2), conv(128, 128),
        )  # fmt: skip
        self.attention = nn.Conv2d(128, 1, 1)
        self.head = nn.Sequential(nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, classes))

    def forward(self, image: Tensor) -> Tensor:
        glass = functional.avg_pool2d(image, 4).amax((2, 3), keepdim=True).clamp(min=0.03)
        features = self.body(by_own_contrast(to_density(image / glass)))
        # Attention lets the few cells of a sparse field outvote its bare glass.
        weights = torch.softmax(self.attention(features).flatten(2), 2)
        return self.head((features.flatten(2) * weights).sum(2)).float()
