"""The one trainer behind every image classifier of the papers."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from hemoscope_lab.papers.checkpoints import resumable_epochs
from hemoscope_lab.papers.classifier.pixels import as_input, moved, relit, shuffled_batches
from hemoscope_lab.papers.classifier.stages import OutOfTime

WARM_UP_SHARE = 0.1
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


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 on a GPU only: most CPUs emulate it, very slowly."""
    return torch.autocast("cuda" if device.type == "cuda" else "cpu", torch.bfloat16, enabled=device.type == "cuda")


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
    optimizer = torch.optim.AdamW(tuned, lr=recipe.learning_rate, weight_decay=0.01)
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
            with mixed_precision(device):
                logits = model(batch.contiguous(memory_format=torch.channels_last))
            loss = functional.cross_entropy(logits.float(), targets[rows])
            optimizer.zero_grad(set_to_none=True)
            loss.backward()
            optimizer.step()
            total += loss.detach()
        losses.append(total.item() / steps)
    model.zero_grad(set_to_none=True)
    model.eval()
    checkpoint.unlink(missing_ok=True)
    return {"losses": losses, "images": len(images), "seconds": time.monotonic() - started}


@torch.no_grad()
def infer(forward: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    """`forward` over all the images, as float32 on their device. Its model must be in evaluation mode."""
    device, count = images.device, len(images)
    rows = torch.arange(count, device=device).split(CPU_INFERENCE_BATCH)
    if device.type == "cuda":  # each new batch size costs a GPU more than a few wasted rows do
        padded = math.ceil(count / GPU_INFERENCE_BATCH) * GPU_INFERENCE_BATCH
        rows = (torch.arange(padded, device=device) % count).split(GPU_INFERENCE_BATCH)
    with mixed_precision(device):
        return torch.cat([forward(as_input(images[part])).float() for part in rows])[:count]
