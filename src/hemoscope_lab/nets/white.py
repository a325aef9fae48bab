"""The white-cell classifier and its expert. Neither has a layer that depends on the batch."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hemoscope_lab.nets.backbones import pretrained_backbone
from hemoscope_lab.nets.transformer import Trunk, quiet_head, standardized

FEATURES = 192
_MIDDLE_PATCHES = 21  # about those of a cell of usual size


class WhiteNet(nn.Module):
    """The first three stages of a ConvNeXt, whose map is still fine enough to explain a label."""

    def __init__(self, backbone: str, classes: int) -> None:
        super().__init__()
        full = pretrained_backbone(backbone, num_classes=0, drop_path_rate=0.1)
        stem, stages = full.get_submodule("stem"), list(full.get_submodule("stages").children())
        self.body = nn.Sequential(stem, *stages[:3])
        width = self.body(torch.zeros(1, 3, 32, 32)).shape[1]
        self.neck = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, FEATURES), nn.ReLU())
        self.head = nn.Linear(FEATURES, classes)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Logits, each label's Grad-CAM before its ReLU, the feature map, and an embedding for site profiles.

        The head is linear on the map's mean, so a logit's gradient is its own weights: no backward pass is needed.
        Logits count against their mean, since what raises them all is evidence for none.
        """
        early = self.body[:-1](standardized(image))
        late = self.body[-1](early)
        features = self.neck(late.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        weights = self.head.weight - self.head.weight.mean(0)
        pooled = features.mean((2, 3))
        logits = functional.linear(pooled, weights, self.head.bias)
        # Earlier layers keep the color and texture that the last ones have learned to ignore across labs.
        middles = [_middle(early), _middle(late), pooled]
        embedding = torch.cat([functional.normalize(part.float()) for part in middles], 1)
        return logits.float(), functional.conv2d(features, weights[:, :, None, None]), features, embedding


def _middle(features: Tensor) -> Tensor:
    margin = int(features.shape[-1]) // 4
    return features[..., margin:-margin, margin:-margin].mean((2, 3))


class WhiteExpert(nn.Module):
    """Most of a vision transformer: sturdier across labs than `WhiteNet`, and too slow to see every cell."""

    SIZE_PX, BLOCKS = 126, 10

    def __init__(self, backbone: str, classes: int) -> None:
        super().__init__()
        self.trunk = Trunk(backbone, self.SIZE_PX, self.BLOCKS, round_view=True)
        self.head = quiet_head(2 * self.trunk.width, classes)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Logits, and an embedding for site profiles."""
        margin = (int(image.shape[-1]) - self.SIZE_PX) // 2
        whole, patches = self.trunk(image[..., margin : margin + self.SIZE_PX, margin : margin + self.SIZE_PX])
        embedding = torch.cat([whole, patches[:, :_MIDDLE_PATCHES].mean(1)], 1)
        return self.head(embedding).float(), embedding.float()
