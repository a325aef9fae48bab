"""The white-cell classifier and its teacher. Neither has a layer that depends on the batch."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hemoscope_lab.nets.backbones import create_backbone

FEATURES = 192


def _standardized(image: Tensor) -> Tensor:
    return (image - 0.6) / 0.25


class WhiteNet(nn.Module):
    """The first three stages of a ConvNeXt, whose map is still fine enough to explain a label."""

    def __init__(self, backbone: str, classes: int, pretrained: bool = True) -> None:
        super().__init__()
        full, _ = create_backbone(backbone, pretrained=pretrained, num_classes=0, drop_path_rate=0.1)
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
        early = self.body[:-1](_standardized(image))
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


class Teacher(nn.Module):
    """A vision transformer: sturdier across labs than the shipped net, and too slow and large to ship."""

    SIZE_PX = 126

    def __init__(self, backbone: str, classes: int, pretrained: bool = True) -> None:
        super().__init__()
        self.body, _ = create_backbone(
            backbone, pretrained=pretrained, num_classes=0, img_size=self.SIZE_PX, drop_path_rate=0.1
        )
        self.head = nn.LazyLinear(classes)
        self(torch.zeros(1, 3, 128, 128))

    def forward(self, image: Tensor) -> Tensor:
        margin = (image.shape[-1] - self.SIZE_PX) // 2
        inner = image[..., margin : margin + self.SIZE_PX, margin : margin + self.SIZE_PX]
        return self.head(self.body(_standardized(inner))).float()
