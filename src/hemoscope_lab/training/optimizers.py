"""The recipes' optimizers: AdamW, with Muon for the hidden kernels of a network that learns from nothing."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

_FEWEST_CHANNELS = 16  # a first layer, or a head with one output, is no hidden kernel
_DECAY = 0.05


class Optimizers:
    def __init__(self, net: nn.Module, rates: Callable[[str], float], *, muon: bool) -> None:
        """`rates` gives each parameter's peak learning rate by its name. The kernels must be channels-last."""
        plain: dict[tuple[float, float], list[Tensor]] = {}
        self._kernels: dict[Tensor, Tensor] = {}  # Muon takes matrices, so each kernel has one that shares its memory
        matrices: dict[tuple[float, float], list[Tensor]] = {}
        for name, parameter in net.named_parameters():
            key = rates(name), _DECAY if parameter.ndim > 1 else 0.0
            if muon and parameter.ndim == 4 and min(parameter.shape[:2]) >= _FEWEST_CHANNELS:
                self._kernels[parameter] = _as_matrix(parameter.detach())
                matrices.setdefault(key, []).append(self._kernels[parameter])
            else:
                plain.setdefault(key, []).append(parameter)
        self._all: list[torch.optim.Optimizer] = [torch.optim.AdamW(_groups(plain), betas=(0.9, 0.98), fused=True)]
        if matrices:
            self._all.append(torch.optim.Muon(_groups(matrices), adjust_lr_fn="match_rms_adamw"))

    def step(self, share: float) -> None:
        """One step at this share of the peak rates."""
        for kernel, matrix in self._kernels.items():
            matrix.grad = None if kernel.grad is None else _as_matrix(kernel.grad)
        for optimizer in self._all:
            for group in optimizer.param_groups:
                group["lr"] = group["peak"] * share
            optimizer.step()

    def state_dict(self) -> list[dict[str, Any]]:
        return [optimizer.state_dict() for optimizer in self._all]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for optimizer, state in zip(self._all, states, strict=True):
            optimizer.load_state_dict(state)


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


def _groups(grouped: dict[tuple[float, float], list[Tensor]]) -> list[dict[str, Any]]:
    return [{"params": group, "peak": peak, "weight_decay": decay} for (peak, decay), group in grouped.items()]
