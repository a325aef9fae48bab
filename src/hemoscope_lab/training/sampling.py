"""Drawing batches from examples that sit on the device."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

Group = TypeVar("Group", bound=Hashable)


def column(examples: Sequence[Any], name: str, device: torch.device) -> Tensor:
    return torch.from_numpy(np.stack([getattr(example, name) for example in examples])).to(device)


def group_weights(
    groups: Sequence[Group], share: Callable[[Group, int], float], device: torch.device, emphasis: Tensor | None = None
) -> Tensor:
    """Each example's chance of being drawn. A group of n examples gets `share(group, n)`, split by `emphasis`."""
    counts = Counter(groups)
    places = {group: place for place, group in enumerate(counts)}
    member_of = torch.tensor([places[group] for group in groups], device=device)
    shares = torch.tensor([float(share(group, count)) for group, count in counts.items()], device=device)
    emphasis = torch.ones(len(groups), device=device) if emphasis is None else emphasis
    return emphasis * (shares / member_of.bincount(emphasis))[member_of]


def draw(weights: Tensor, count: int) -> Tensor:
    running = weights.double().cumsum(0)
    picks = torch.rand(count, device=weights.device, dtype=running.dtype) * running[-1]
    return torch.searchsorted(running, picks).clamp(max=len(weights) - 1)
