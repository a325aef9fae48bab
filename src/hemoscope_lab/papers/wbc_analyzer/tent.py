"""Test-time entropy minimization (TENT, Wang et al. 2021) on batch norm's scale and shift."""

from copy import deepcopy
from typing import TypeVar

import torch
from torch import Tensor, nn

from hemoscope_lab.nets.precision import reduced_precision
from hemoscope_lab.papers.classifier.pixels import as_input, shuffled_batches
from hemoscope_lab.papers.classifier.trainer import refit_statistics

Network = TypeVar("Network", bound=nn.Module)


def entropy(logits: Tensor) -> Tensor:
    """Shannon's entropy of each row's softmax, in nats."""
    return -(logits.softmax(dim=1) * logits.log_softmax(dim=1)).sum(dim=1)


def tent(model: Network, images: Tensor, *, passes: int, batch: int, learning_rate: float = 1e-3) -> Network:
    """A copy adapted to unlabelled images. With no passes it takes only their batch-norm statistics.

    The statistics are fixed afterward, so that a cell's result does not depend on the cells that share its batch.
    """
    adapted, device = deepcopy(model).eval().requires_grad_(False), images.device
    norms = [layer for layer in adapted.modules() if isinstance(layer, nn.BatchNorm2d)]
    tuned = [weight.requires_grad_(True) for layer in norms for weight in (layer.weight, layer.bias)]
    optimizer = torch.optim.Adam(tuned, lr=learning_rate)
    for layer in norms:
        layer.train()
    torch.manual_seed(0)
    for _ in range(passes):
        for rows in shuffled_batches(len(images), batch, device):
            with reduced_precision(device):
                logits = adapted(as_input(images[rows]))
            entropy(logits.float()).mean().backward()
            optimizer.step()
            optimizer.zero_grad(set_to_none=True)
    refit_statistics(adapted, images, batch)
    return adapted


class KeepingBlasts(nn.Module):
    """The adapted model's outputs, except for a cell that the original model calls a blast.

    TENT takes the folder's mix of cells for the training mix, so on its own it can normalize disease away.
    """

    def __init__(self, *, original: nn.Module, adapted: nn.Module, blast: int) -> None:
        super().__init__()
        self.original, self.adapted, self.blast = original, adapted, blast

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        (logits, maps), (new_logits, new_maps) = self.original(image), self.adapted(image)
        keep = logits.argmax(dim=1, keepdim=True) == self.blast
        return torch.where(keep, logits, new_logits), torch.where(keep[:, :, None, None], maps, new_maps)
