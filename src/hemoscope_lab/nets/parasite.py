"""The network that decides whether a suspect cell holds a malaria parasite, and names its stage."""

import torch
from torch import Tensor, nn

from hemoscope.core.labels import STAGES
from hemoscope_lab.nets.blocks import to_density, to_light
from hemoscope_lab.nets.red import split_by_hue
from hemoscope_lab.nets.transformer import Trunk, quiet_head

SIZE_PX, _BLOCKS = 98, 8
_PINK = (0.14, 0.34, 0.24)  # the density in which every lab's red cells are shown


class ParasiteNet(nn.Module):
    def __init__(self, backbone: str) -> None:
        super().__init__()
        self.trunk = Trunk(backbone, SIZE_PX, _BLOCKS)
        self.head = quiet_head(2 * self.trunk.width, 1 + len(STAGES))

    def forward(self, image: Tensor, reference: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The stages' logits, the parasite logit and an embedding. `reference` is the red cells' density."""
        whole, patches = self.trunk(in_one_stain(image, reference))
        # A ring fills only a patch or two, which a mean would drown.
        out = self.head(torch.cat([whole, patches.amax(1)], 1)).float()
        return out[:, 1:], out[:, 0], whole.float()


def in_one_stain(image: Tensor, reference: Tensor) -> Tensor:
    """The image with its red cells in a fixed pink, and what departs from their color added back."""
    thickness, departure = split_by_hue(to_density(image), reference)
    pink = torch.tensor(_PINK, device=image.device)[:, None, None]
    return to_light(thickness * pink + departure).clamp(max=1.5)
