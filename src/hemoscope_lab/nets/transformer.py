"""The first blocks of a pretrained vision transformer, which carries over between labs better than a small net."""

import re
from typing import Any

import torch
from torch import Tensor, nn

from hemoscope_lab.nets.backbones import pretrained_backbone

DINOV2 = "vit_small_patch14_dinov2.lvd142m"
_FROZEN_BLOCKS = 2  # they cost a sixth of a step and have little to learn


def standardized(image: Tensor) -> Tensor:
    return (image - 0.6) / 0.25


class Trunk(nn.Module):
    kept: Tensor

    def __init__(self, backbone: str, size_px: int, blocks: int, *, round_view: bool = False) -> None:
        """`round_view` leaves out the patches in the corners, which show only a cell's neighbors."""
        super().__init__()
        body: Any = pretrained_backbone(backbone, num_classes=0, img_size=size_px)
        body.blocks = body.blocks[:blocks]
        for block in body.blocks:
            block.attn.fused_attn = False  # on so few tokens, the fused kernel is the slower one
        body.requires_grad_(False)
        for part in (body.blocks[_FROZEN_BLOCKS:], body.norm):
            part.requires_grad_(True)
        self.body: Any = body
        self.width: int = body.embed_dim
        side = body.patch_embed.grid_size[0]
        axis = torch.arange(side) - (side - 1) / 2
        reach, order = torch.hypot(axis, axis[:, None]).flatten().sort(stable=True)
        kept = order[reach < side / 2] if round_view else order
        self.register_buffer("kept", torch.cat([torch.zeros(1, dtype=torch.long), 1 + kept]), persistent=False)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """The class token, and the patches' tokens from the middle outward."""
        tokens = self.body._pos_embed(self.body.patch_embed(standardized(image))).index_select(1, self.kept)
        tokens = self.body.norm(self.body.blocks(tokens))
        return tokens[:, 0], tokens[:, 1:]

    def rate(self, name: str) -> float:
        """A parameter's peak learning rate: early blocks keep more of what pretraining taught them."""
        if block := re.search(r"blocks\.(\d+)", name):
            return 1e-4 * 0.87 ** (len(self.body.blocks) - 1 - int(block[1]))
        return 1e-4 if "body" in name else 1e-3


def quiet_head(inputs: int, outputs: int) -> nn.Linear:
    """It starts at zero, so that the first steps do not shake the pretrained layers."""
    head = nn.Linear(inputs, outputs)
    nn.init.zeros_(head.weight)
    return head
