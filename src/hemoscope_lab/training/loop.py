"""The training loop that every recipe shares: a budget of steps, a cosine schedule and checkpoints."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol, TypeVar

import torch
from torch import Tensor, nn

from hemoscope.core.drafts import replacing
from hemoscope_lab.nets.precision import reduced_precision
from hemoscope_lab.training.optimizers import Optimizers

LICENCE = "Apache-2.0; docs/models.md credits the training data"
_CHECKPOINT_EVERY_S = 60


class Labelled(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def source(self) -> str: ...


Example = TypeVar("Example", bound=Labelled)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@dataclass(frozen=True)
class Job:
    data: Path
    out: Path  # each model gets a folder here
    steps: int | None = None  # in place of each recipe's own budget
    seconds: float | None = None  # a cap on each network's training, after its data is prepared
    size: float = 1.0  # scales the number of composed examples; below 1 it also thins the real ones
    seed: int = 0
    leave_out: tuple[str, ...] = ()  # labels or sources kept out of training, to measure on what was never seen
    device: torch.device = field(default_factory=best_device)

    @property
    def models(self) -> Path | None:
        """The models that this job builds on: those already in `out`, and the shipped ones in the other slots."""
        return self.out if any(self.out.glob("*/card.json")) else None

    def kept(self, examples: Iterable[Example]) -> list[Example]:
        """Those not left out. Filter real examples before making others from them."""
        return [example for example in examples if not {example.label, example.source} & set(self.leave_out)]

    def autocast(self) -> torch.autocast:
        return reduced_precision(self.device)

    def provenance(self, name: str, sources: Iterable[str], steps: int) -> dict[str, Any]:
        hardware = torch.cuda.get_device_name() if self.device.type == "cuda" else "CPU"
        left_out = "".join(f" --leave-out {name}" for name in self.leave_out)
        return {
            "data": sorted(set(sources)),
            "command": f"hemoscope-lab train {name} --steps {steps} --size {self.size:g} --seed {self.seed}{left_out}",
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
    budget: int,
    *,
    muon: bool = False,
) -> int:
    """Minimize `loss_at(progress)` for `budget` steps, and return the steps taken.

    `rates` gives each parameter's peak learning rate by its name. An interrupted run resumes from its checkpoint.
    Where the job's seconds would run out first, the schedule is hurried so that it still ends at a low rate.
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
    started, saved_at, shown = time.monotonic() - spent, spent, 0
    losses: list[float] = []
    while (progress := max(steps / (job.steps or budget), spent / (job.seconds or math.inf))) < 1:
        torch.manual_seed(job.seed * 1_000_000 + steps)
        share = min(1.0, (steps + 1) / 60, 0.02 + progress / 0.05) * (0.505 + 0.495 * math.cos(math.pi * progress))
        loss = loss_at(progress)
        net.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(net.parameters(), 5.0)
        optimizer.step(share)
        steps, spent = steps + 1, time.monotonic() - started
        losses.append(loss.item())
        if progress * 20 >= shown:
            print(f"{name}: {progress:.0%}, step {steps}, {spent:.0f} s, loss {fmean(losses):.3f}", flush=True)
            shown, losses = shown + 1, []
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
