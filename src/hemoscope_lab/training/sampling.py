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


def group_weights(groups: Sequence[Group], share: Callable[[Group, int], float], device: torch.device) -> Tensor:
    """Each example's chance of being drawn, where a group of n examples gets `share(group, n)` in all."""
    each = {group: share(group, count) / count for group, count in Counter(groups).items()}
    return torch.tensor([each[group] for group in groups], device=device)


def draw(weights: Tensor, count: int) -> Tensor:
    running = weights.double().cumsum(0)
    picks = torch.rand(count, device=weights.device, dtype=running.dtype) * running[-1]
    return torch.searchsorted(running, picks).clamp(max=len(weights) - 1)
