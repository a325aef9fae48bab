"""Backbones by name, with what they cost."""

import os
import time

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode
from torchvision.models import alexnet

from hemoscope_lab.nets.backbones import WEIGHTS_VARIABLE, create_backbone

PLAIN_NET_MAX_RATE = 1e-4  # AlexNet and VGG have no batch norm to steady them at a higher learning rate


def create_network(name: str, classes: int, *, pretrained: bool) -> tuple[nn.Module, bool]:
    """A timm model, or torchvision's AlexNet, which timm lacks; and whether it starts from pretrained weights."""
    torch.manual_seed(0)
    if name != "alexnet":
        return create_backbone(name, pretrained=pretrained, num_classes=classes)
    pretrained = pretrained and not os.environ.get(WEIGHTS_VARIABLE)
    try:
        network = alexnet(weights="IMAGENET1K_V1" if pretrained else None)
    except OSError:
        network, pretrained = alexnet(), False
    if classes != network.classifier[-1].out_features:
        network.classifier[-1] = nn.Linear(network.classifier[-1].in_features, classes)
    return network, pretrained


def stable_rate(network: nn.Module, learning_rate: float) -> float:
    has_norm = any(isinstance(layer, nn.BatchNorm2d) for layer in network.modules())
    return learning_rate if has_norm else min(learning_rate, PLAIN_NET_MAX_RATE)


@torch.no_grad()
def network_cost(network: nn.Module, size_px: int, repeats: int = 3) -> dict[str, float]:
    """Weights, multiply-adds and CPU time for one cell on one thread."""
    image, threads = torch.rand(1, 3, size_px, size_px), torch.get_num_threads()
    network.eval().requires_grad_(False)
    with FlopCounterMode(display=False) as counter:
        network(image)
    torch.set_num_threads(1)
    started = time.process_time()
    for _ in range(repeats):
        network(image)
    seconds = (time.process_time() - started) / repeats
    torch.set_num_threads(threads)
    return {
        "weights": sum(weight.numel() for weight in network.parameters()),
        "multiply_adds": counter.get_total_flops() / 2,
        "cpu_ms": 1000 * seconds,
    }
