"""The one trainer behind every image classifier of the papers.

Only its training steps use bfloat16, whose rounding moves a fine-tuned ResNet50's features by half their spread.
Statistics and heads fitted to those would not suit the exported model.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from hemoscope_lab.nets.precision import reduced_precision
from hemoscope_lab.papers.checkpoints import resumable_epochs
from hemoscope_lab.papers.classifier.pixels import as_input, moved, relit, shuffled_batches
from hemoscope_lab.papers.classifier.stages import OutOfTime

WARM_UP_SHARE = 0.1
STATISTICS_BATCHES = 8
GPU_INFERENCE_BATCH = 256
CPU_INFERENCE_BATCH = 32


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """AdamW on cross-entropy, with a linear warm-up and a cosine decay."""

    epochs: int
    batch: int
    learning_rate: float
    augment: bool = True
    seed: int = 0


def place(model: nn.Module, device: torch.device) -> None:
    model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def rate_share(step: int, steps: int) -> float:
    """The share of the full learning rate at a step."""
    return min((step + 1) / max(WARM_UP_SHARE * steps, 1), 1) * (1 + math.cos(math.pi * step / steps)) / 2


def train_classifier(
    model: nn.Module, images: Tensor, targets: Tensor, recipe: Recipe, checkpoint: Path, deadline: float = math.inf
) -> dict[str, Any]:
    """Trains in place on the device of `images`, resuming from `checkpoint`. Gives each epoch's loss, and the cost."""
    device, started = images.device, time.monotonic()
    place(model, device)
    model.train()
    targets = targets.to(device)
    tuned = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(tuned, lr=recipe.learning_rate, weight_decay=0.01, fused=True)
    steps = math.ceil(len(images) / recipe.batch)
    losses: list[float] = []
    for epoch in resumable_epochs(checkpoint, recipe.epochs, model=model, optimizer=optimizer, losses=losses):
        torch.manual_seed(1000 * recipe.seed + epoch)
        total = torch.zeros((), device=device)
        for step, rows in enumerate(shuffled_batches(len(images), recipe.batch, device), epoch * steps):
            if time.monotonic() > deadline:
                raise OutOfTime
            optimizer.param_groups[0]["lr"] = recipe.learning_rate * rate_share(step, recipe.epochs * steps)
            batch = as_input(images[rows])
            if recipe.augment:
                batch = relit(moved(batch))
            with reduced_precision(device):
                logits = model(batch.contiguous(memory_format=torch.channels_last))
            loss = functional.cross_entropy(logits.float(), targets[rows])
            optimizer.zero_grad(set_to_none=True)
            loss.backward()
            optimizer.step()
            total += loss.detach()
        losses.append(total.item() / steps)
    model.zero_grad(set_to_none=True)
    refit_statistics(model, images, recipe.batch, STATISTICS_BATCHES)  # after few steps, running means lag far behind
    checkpoint.unlink(missing_ok=True)
    return {"losses": losses, "images": len(images), "seconds": time.monotonic() - started}


@torch.no_grad()
def refit_statistics(model: nn.Module, images: Tensor, batch: int, most_batches: int | None = None) -> None:
    """Sets batch norm's statistics to their plain mean over batches of `images`, and leaves the model evaluating."""
    model.eval()
    norms = {layer: layer.momentum for layer in model.modules() if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d)}
    for seen, rows in enumerate(islice(shuffled_batches(len(images), batch, images.device), most_batches)):
        for layer in norms:
            layer.train().momentum = 1 / (seen + 1)
        model(as_input(images[rows]))
    for layer, momentum in norms.items():
        layer.eval().momentum = momentum


@torch.no_grad()
def infer(forward: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    """`forward` over all the images, on their device. Its model must be in evaluation mode."""
    device, count = images.device, len(images)
    rows = torch.arange(count, device=device).split(CPU_INFERENCE_BATCH)
    if device.type == "cuda":  # each new batch size costs a GPU more than a few wasted rows do
        padded = math.ceil(count / GPU_INFERENCE_BATCH) * GPU_INFERENCE_BATCH
        rows = (torch.arange(padded, device=device) % count).split(GPU_INFERENCE_BATCH)
    return torch.cat([forward(as_input(images[part])) for part in rows])[:count]
