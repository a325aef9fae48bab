"""The training loop that every recipe shares: a time budget, a cosine schedule and checkpoints."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from hemoscope.core.drafts import replacing
from hemoscope_lab.nets.precision import reduced_precision
from hemoscope_lab.training.optimizers import Optimizers

LICENCE = "Apache-2.0; docs/models.md credits the training data"
_CHECKPOINT_EVERY_S = 60


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@dataclass(frozen=True)
class Job:
    data: Path
    out: Path  # each model gets a folder here
    seconds: float  # of training, after the data is prepared
    size: float = 1.0  # scales the number of composed examples; below 1 it also thins the real ones
    seed: int = 0
    leave_out: tuple[str, ...] = ()  # labels or sources kept out of training, to measure on what was never seen
    device: torch.device = field(default_factory=best_device)

    @property
    def models(self) -> Path | None:
        """The models that this job builds on: those already in `out`, and the shipped ones in the other slots."""
        return self.out if any(self.out.glob("*/card.json")) else None

    def batch(self, on_gpu: int) -> int:
        return on_gpu if self.device.type == "cuda" else max(8, on_gpu // 12)

    def autocast(self) -> torch.autocast:
        return reduced_precision(self.device)

    def provenance(self, name: str, sources: Iterable[str], steps: int) -> dict[str, Any]:
        hardware = torch.cuda.get_device_name() if self.device.type == "cuda" else "CPU"
        return {
            "data": sorted(set(sources)),
            "command": f"hemoscope-lab train {name} --seconds {self.seconds:g} --size {self.size:g}",
            "left_out": list(self.leave_out),
            "seed": self.seed,
            "steps": steps,
            "hardware": hardware,
        }


def fit(
    job: Job,
    name: str,
    net: nn.Module,
    loss_at: Callable[[float], Tensor],
    rates: Callable[[str], float],
    *,
    muon: bool = False,
) -> int:
    """Minimize `loss_at(progress)` until the job's time is spent, and return the steps taken.

    `rates` gives each parameter's peak learning rate by its name. An interrupted run resumes from its checkpoint.
    """
    net.to(job.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimizer = Optimizers(net, rates, muon=muon)
    checkpoint = job.out / f"{name}.checkpoint"
    job.out.mkdir(parents=True, exist_ok=True)
    spent, steps = 0.0, 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=job.device, weights_only=True)
        net.load_state_dict(saved["net"])
        optimizer.load_state_dict(saved["optimizer"])
        spent, steps = saved["spent"], saved["steps"]
    torch.manual_seed(job.seed + steps)
    started, saved_at, shown = time.monotonic() - spent, spent, 0
    while (progress := spent / job.seconds) < 1:
        share = min(1.0, (steps + 1) / 60, 0.02 + progress / 0.05) * (0.505 + 0.495 * math.cos(math.pi * progress))
        loss = loss_at(progress)
        net.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(net.parameters(), 5.0)
        optimizer.step(share)
        steps, spent = steps + 1, time.monotonic() - started
        if progress * 8 >= shown:
            print(f"{name}: {progress:.0%}, step {steps}, loss {loss.item():.3f}", flush=True)
            shown += 1
        if spent - saved_at > _CHECKPOINT_EVERY_S:
            state = {"net": net.state_dict(), "optimizer": optimizer.state_dict(), "spent": spent, "steps": steps}
            with replacing(checkpoint) as draft:
                torch.save(state, draft)
            saved_at = spent
    checkpoint.unlink(missing_ok=True)
    net.eval()
    return steps


def any_of_loss(logits: Tensor, allowed: Tensor, smoothing: float = 0.03) -> Tensor:
    """Cross-entropy for each row whose label is known only to be one of `allowed`, which may also be weights."""
    log_p = torch.log_softmax(logits, 1)
    return -(1 - smoothing) * (log_p + allowed.float().clamp(min=1e-30).log()).logsumexp(1) - smoothing * log_p.mean(1)


def distilled_loss(student: Tensor, teacher: Tensor, temperature: float = 2.0) -> Tensor:
    soft = torch.softmax(teacher.detach() / temperature, 1)
    return nn.functional.kl_div(torch.log_softmax(student / temperature, 1), soft, reduction="batchmean") * temperature
