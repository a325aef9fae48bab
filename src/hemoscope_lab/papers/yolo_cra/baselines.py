"""The one-class methods that the paper compares with, each giving one score for a cell."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hemoscope_lab.nets.backbones import create_backbone

BACKBONE = "resnet18.a1_in1k"
CORESET_SHARE, PROJECTED, REWEIGHT_NEIGHBORS = 0.01, 128, 9
SPADE_NEIGHBORS = 50


class Features(nn.Module):
    """A frozen ImageNet network's patch features (for PatchCore) and whole-image features (for SPADE)."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, *, pretrained: bool) -> None:
        super().__init__()
        self.network, self.pretrained = create_backbone(
            BACKBONE, pretrained=pretrained, features_only=True, out_indices=(2, 3, 4)
        )
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406])[:, None, None])
        self.register_buffer("deviation", torch.tensor([0.229, 0.224, 0.225])[:, None, None])
        self.eval()

    def patches(self, image: Tensor) -> Tensor:
        """(n, patches, channels): the two middle stages, averaged over 3×3 neighborhoods."""
        fine, coarse = (functional.avg_pool2d(level, 3, 1, 1) for level in self._levels(image)[:2])
        coarse = functional.interpolate(coarse, fine.shape[2:], mode="bilinear")
        return torch.cat([fine, coarse], 1).flatten(2).mT

    def whole(self, image: Tensor) -> Tensor:
        return self._levels(image)[-1].mean((2, 3))

    def _levels(self, image: Tensor) -> list[Tensor]:
        return self.network((image - self.mean) / self.deviation)


def greedy_coreset(points: Tensor, count: int) -> Tensor:
    """The rows of `count` points, each the farthest from those before it; distances are in a random projection."""
    if points.shape[1] > PROJECTED:
        points = points @ torch.randn(points.shape[1], PROJECTED, device=points.device)
    norms = points.square().sum(1)
    nearest = torch.full_like(norms, torch.inf)
    chosen = [torch.zeros(1, dtype=torch.long, device=points.device)]
    for _ in range(count - 1):
        newest = points.index_select(0, chosen[-1])[0]
        nearest = nearest.minimum(torch.addmv(norms + newest.dot(newest), points, newest, alpha=-2))
        chosen.append(nearest.argmax(0, keepdim=True))
    return torch.cat(chosen)


def patchcore_memory(patches: Tensor) -> Tensor:
    points = patches.flatten(0, 1)
    return points[greedy_coreset(points, max(REWEIGHT_NEIGHBORS, round(CORESET_SHARE * len(points))))]


def patchcore_score(patches: Tensor, memory: Tensor) -> Tensor:
    """The worst patch's distance from the memory, raised where its match is itself a rare one (Roth et al. 2022)."""
    distances, matches = torch.cdist(patches.flatten(0, 1), memory).min(1)
    worst_distance, worst = distances.view(len(patches), -1).max(1)
    cells = torch.arange(len(patches), device=patches.device)
    match = memory[matches.view(len(patches), -1)[cells, worst]]
    around = torch.cdist(match, memory).topk(min(REWEIGHT_NEIGHBORS, len(memory)), largest=False).indices
    to_around = (memory[around] - patches[cells, worst][:, None]).norm(dim=-1)
    return (1 - to_around.softmax(1)[:, 0]) * worst_distance


def spade_score(features: Tensor, normal: Tensor) -> Tensor:
    """The mean squared distance to the nearest normal cells: SPADE's image score (Cohen and Hoshen 2020)."""
    nearest = torch.cdist(features, normal).topk(min(SPADE_NEIGHBORS, len(normal)), largest=False).values
    return nearest.square().mean(1)


class DeepSvdd(nn.Module):
    """The squared distance from a fixed center (Ruff et al. 2018). Without biases it cannot map all cells there."""

    center: Tensor

    def __init__(self, outputs: int = 64) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, width in ((3, 32), (32, 64), (64, 128)):
            layers += [nn.Conv2d(inputs, width, 5, 2, 2, bias=False), nn.BatchNorm2d(width, affine=False)]
            layers += [nn.LeakyReLU(0.1)]
        head = [nn.AdaptiveAvgPool2d(4), nn.Flatten(), nn.Linear(128 * 16, outputs, bias=False)]
        self.embed = nn.Sequential(*layers, *head)
        self.register_buffer("center", torch.zeros(outputs))

    def fix_center(self, embeddings: Tensor) -> None:
        """The mean of the untrained network, kept off zero, which zero weights would reach."""
        mean = embeddings.mean(0)
        self.center.copy_(mean.abs().clamp(min=0.1).copysign(mean))

    def forward(self, image: Tensor) -> Tensor:
        return (self.embed(image).float() - self.center).square().sum(1)
