"""The one training loop of the detector, the autoencoders and Deep SVDD."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from hemoscope_lab.nets.precision import reduced_precision
from hemoscope_lab.papers.checkpoints import resumable_epochs

WARM_UP, FINAL_RATE = 0.05, 0.01
CHUNK = {"cpu": 16}  # images at once outside training; other devices take 128

Network = TypeVar("Network", bound=nn.Module)


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch: int
    rate: float
    weight_decay: float = 0.0
    patience: int = 50  # epochs without a better validation loss
    seconds: float = math.inf  # the rate decays by the clock when that runs out before the steps
    max_steps: float = math.inf


def as_input(images: Tensor) -> Tensor:
    """Bytes or floats from 0 to 1, as the floats that convolutions take fastest."""
    floats = images.float() / 255 if images.dtype == torch.uint8 else images
    return floats.contiguous(memory_format=torch.channels_last)


def training_pass(model: nn.Module, images: Tensor) -> Any:
    """The forward pass alone is in bfloat16; the networks return float32 for the losses."""
    with reduced_precision(images.device):
        return model(as_input(images))


@torch.no_grad()
def in_chunks(function: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    return torch.cat([function(as_input(chunk)) for chunk in images.split(CHUNK.get(images.device.type, 128))])


def mean_over_batches(batch_loss: Callable[[Tensor], Tensor], examples: Tensor, batch: int) -> Tensor:
    """Over whole batches only, as a loss that uses the batch's statistics depends on its size."""
    batch = min(batch, len(examples))
    rows = torch.arange(len(examples) // batch * batch, device=examples.device).view(-1, batch)
    return torch.stack([batch_loss(batch_rows) for batch_rows in rows]).mean()


def placed(model: Network, device: torch.device) -> Network:
    return model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def rate_factor(progress: float) -> float:
    """A linear warm-up, then a cosine decay."""
    decay = FINAL_RATE + (1 - FINAL_RATE) * (1 + math.cos(math.pi * min(progress, 1))) / 2
    return min(1, (progress + 1e-3) / WARM_UP) * decay


def fit(
    model: nn.Module,
    batch_loss: Callable[[Tensor], Tensor],
    validation_loss: Callable[[], Tensor],
    *,
    examples: int,
    schedule: Schedule,
    checkpoint: Path,
) -> dict[str, Any]:
    """Trains on `batch_loss(rows)` with AdamW, and leaves `model` at its best epoch, in evaluation mode."""
    parameters = list(model.parameters())
    device, batch = parameters[0].device, min(schedule.batch, examples)
    groups = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, schedule.rate, betas=(0.9, 0.99))
    best = copy.deepcopy(model)
    history: list[dict[str, float]] = []
    steps_per_epoch = examples // batch
    all_steps = min(schedule.epochs * steps_per_epoch, schedule.max_steps)
    clock = _Clock(schedule.seconds)
    parts = {"model": model, "best": best, "optimizer": optimizer, "history": history}
    for epoch in resumable_epochs(checkpoint, schedule.epochs, **parts):
        model.train()
        step, losses = epoch * steps_per_epoch, []
        for rows in torch.randperm(examples, device=device)[: steps_per_epoch * batch].view(-1, batch):
            for group in optimizer.param_groups:
                group["lr"] = schedule.rate * rate_factor(max(step / all_steps, clock.used()))
            loss = batch_loss(rows)
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(parameters, 10.0)
            optimizer.step()
            losses.append(loss.detach())
            step += 1
            clock.start()
            if done := step >= all_steps or clock.used() >= 1:
                break
        model.eval()
        with torch.no_grad():
            validation = float(validation_loss().nan_to_num(1e30))
        history.append({"steps": step, "training": float(torch.stack(losses).mean()), "validation": validation})
        since_best = len(history) - 1 - min(range(len(history)), key=lambda at: history[at]["validation"])
        if since_best == 0:
            best.load_state_dict(model.state_dict())
        if done or since_best >= schedule.patience:
            break
    model.load_state_dict(best.state_dict())
    model.eval()
    steps = history[-1]["steps"]
    return {"examples": examples, "steps": steps, "epochs": steps / steps_per_epoch, "history": history}


class _Clock:
    """The share of the time used. It counts from the end of the first step, which on a GPU loads the kernels."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.asked = seconds, time.monotonic()
        self.started: float | None = None

    def start(self) -> None:
        if self.started is None:
            self.started = time.monotonic()
            self.seconds = max(self.seconds - (self.started - self.asked), self.seconds / 2, 1e-3)

    def used(self) -> float:
        return 0.0 if self.started is None else (time.monotonic() - self.started) / self.seconds
