"""The backbone with the paper's added layers, and the whole of ReRNet for the `white` slot."""

from typing import Any

from torch import Tensor, nn

from hemoscope_lab.papers.classifier.pixels import ImageNetScaling
from hemoscope_lab.papers.rernet.heads import Ensemble, voted_scores

IMAGENET_CLASSES = 1000
FEATURES = 128


class TransferredNet(nn.Module):
    """A backbone with its FC1000, then FC128, ReLU, batch norm and one output for each class."""

    def __init__(self, backbone: nn.Module, classes: int) -> None:
        super().__init__()
        self.scaling, self.backbone = ImageNetScaling(), backbone
        self.fc128 = nn.Linear(IMAGENET_CLASSES, FEATURES)
        self.norm = nn.BatchNorm1d(FEATURES)
        self.output = nn.Linear(FEATURES, classes)

    def features(self, image: Tensor) -> Tensor:
        return self.fc128(self.backbone(self.scaling(image)))

    def classify(self, features: Tensor) -> Tensor:
        return self.output(self.norm(features.relu()))

    def forward(self, image: Tensor) -> Tensor:
        return self.classify(self.features(image))


class ReRNet(nn.Module):
    """Logits from the vote, and Grad-CAM before its ReLU. The backbone must end in average pooling and one layer.

    A vote has no gradient, so the maps are those of the fine-tuned network's own output layer.
    """

    def __init__(self, network: TransferredNet, heads: Ensemble, temperature: float = 1.0) -> None:
        super().__init__()
        self.network, self.heads, self.temperature = network, heads, temperature

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        network: Any = self.network
        grid = network.backbone.forward_features(network.scaling(image))
        features = network.fc128(network.backbone.forward_head(grid))
        norm_gain = network.norm.weight / (network.norm.running_var + network.norm.eps).sqrt()
        by_features = network.output.weight * norm_gain * (features > 0)[:, None, :]
        by_channels = by_features @ network.fc128.weight @ network.backbone.get_classifier().weight
        height, width = grid.shape[2:]
        maps = (by_channels @ grid.flatten(2)).unflatten(2, (height, width)) / (height * width)
        return voted_scores(self.heads(features)) / self.temperature, maps
