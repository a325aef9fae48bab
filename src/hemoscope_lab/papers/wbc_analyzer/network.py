"""DenseNet121 with WBCAttention and MedSwish, and its Grad-CAM in closed form."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from hemoscope_lab.nets.backbones import create_backbone
from hemoscope_lab.papers.classifier.pixels import ImageNetScaling

BACKBONE = "densenet121.ra_in1k"
DENSENET121_LAYERS = (6, 12, 24, 16)


class MedSwish(nn.Module):
    """x · sigmoid(beta · x + alpha). Both are learned; beta starts sharp, near the ReLU of the pretrained weights."""

    def __init__(self, *, beta: float = 4.0, alpha: float = 0.0) -> None:
        super().__init__()
        self.beta = nn.Parameter(torch.tensor(beta))
        self.alpha = nn.Parameter(torch.tensor(alpha))

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.sigmoid(self.beta * x + self.alpha)


class WbcAttention(nn.Module):
    """A gate on the channels from their mean and peak, then a gate on the positions from theirs."""

    def __init__(self, channels: int, reduction: int = 16) -> None:
        super().__init__()
        narrow = max(channels // reduction, 1)
        self.squeeze, self.expand = nn.Linear(channels, narrow, bias=False), nn.Linear(narrow, channels, bias=False)
        self.spatial = nn.Conv2d(2, 1, 7, padding=3, bias=False)
        # Even gates at first: the next batch norm undoes their scale, so the pretrained features pass unharmed.
        nn.init.zeros_(self.expand.weight)
        nn.init.zeros_(self.spatial.weight)

    def forward(self, x: Tensor) -> Tensor:
        pooled = torch.stack([x.mean(dim=(2, 3)), x.amax(dim=(2, 3))])
        channel_gate = torch.sigmoid(self.expand(functional.relu(self.squeeze(pooled))).sum(dim=0))
        x = x * channel_gate[:, :, None, None]
        return x * torch.sigmoid(self.spatial(torch.stack([x.mean(dim=1), x.amax(dim=1)], dim=1)))


class WbcNet(nn.Module):
    """Attention follows each transition. MedSwish replaces the ReLU that closes each of the four dense blocks."""

    def __init__(
        self,
        classes: int,
        *,
        attention: bool = True,
        med_swish: bool = True,
        pretrained: bool = False,
        layers: tuple[int, ...] = DENSENET121_LAYERS,
    ) -> None:
        super().__init__()
        torch.manual_seed(0)
        densenet: Any
        densenet, self.pretrained = create_backbone(
            BACKBONE, pretrained=pretrained, num_classes=classes, block_config=layers
        )
        steps: list[nn.Module] = [ImageNetScaling()]
        for name, step in densenet.features.named_children():
            is_transition = name.startswith("transition")
            if med_swish and (is_transition or name == "norm5"):
                (step.norm if is_transition else step).act = MedSwish()
            steps.append(step)
            if attention and is_transition:
                steps.append(WbcAttention(step.conv.out_channels))
        self.features = nn.Sequential(*steps)
        self.classifier: nn.Linear = densenet.classifier

    def forward(self, image: Tensor) -> Tensor:
        return self.classifier(self.features(image).mean(dim=(2, 3)))


class ExplainedWbcNet(nn.Module):
    """The `white` slot's outputs: calibrated logits, and each label's Grad-CAM before its ReLU."""

    def __init__(self, network: WbcNet, temperature: float = 1.0) -> None:
        super().__init__()
        self.network, self.temperature = network, temperature

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        features = self.network.features(image)
        # Behind average pooling and one linear layer, a logit's gradient is that layer's row at every position.
        rows = self.network.classifier.weight / (features.shape[2] * features.shape[3])
        maps = functional.conv2d(features, rows[:, :, None, None])
        return self.network.classifier(features.mean(dim=(2, 3))) / self.temperature, maps / self.temperature
