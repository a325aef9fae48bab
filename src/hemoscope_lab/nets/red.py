"""Red-cell shape and infection, judged against the color of the same field's red cells."""

import torch
from torch import Tensor, nn

from hemoscope.core.labels import RED_LABELS
from hemoscope_lab.nets.blocks import Residual, conv, to_density


class RedNet(nn.Module):
    def __init__(self, body: nn.Module, width: int) -> None:
        super().__init__()
        self.body = body
        self.head = nn.Linear(width, len(RED_LABELS) + 1)

    def forward(self, image: Tensor, reference: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The shapes' logits, the parasite logit and the feature map. `reference` is the red cells' density."""
        density = to_density(image)
        thickness, departure = split_by_hue(density, reference)
        features = self.body(torch.cat([thickness, density, 5 * departure], 1))
        out = self.head(features.mean((2, 3))).float()
        return out[:, :-1], out[:, -1], features


def split_by_hue(density: Tensor, reference: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's thickness in red cells, and what departs from their hue: a parasite, a platelet or a deposit."""
    strength = reference.square().sum(1).sqrt().clamp(min=0.05)[:, None, None, None]
    hue = reference[:, :, None, None] / strength
    along = (density * hue).sum(1, keepdim=True)
    return along / strength, (density - along * hue) / (strength + 0.25)


def red_screen() -> RedNet:
    """Small enough to see every red cell."""
    body = nn.Sequential(conv(7, 16, 2), conv(16, 32, 2), conv(32, 32), conv(32, 64, 2), conv(64, 64), conv(64, 96, 2))
    return RedNet(body, 96)


def red_expert() -> RedNet:
    """For the cells that the screen suspects or cannot place."""
    body = nn.Sequential(
        conv(7, 32, 2), conv(32, 48, 2), Residual(48), conv(48, 96, 2), Residual(96), conv(96, 128, 2), Residual(128)
    )
    return RedNet(body, 128)
