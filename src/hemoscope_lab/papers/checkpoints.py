"""Training that resumes where it stopped, and weights kept without pickles."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import nn

from hemoscope.core.drafts import replacing

SAVE_EVERY_S = 60.0


def resumable_epochs(path: Path, count: int, **parts: Any) -> Iterator[int]:
    """The epochs still to do. `parts` have a state_dict, or are lists (a history), and are restored and saved."""
    first = 0
    if path.exists():
        saved = torch.load(path, map_location="cpu", weights_only=True)
        first = saved["epochs_done"]
        for name, part in parts.items():
            if isinstance(part, list):
                part[:] = saved["parts"][name]
            else:
                part.load_state_dict(saved["parts"][name])
    saved_at = time.monotonic()
    for epoch in range(first, count):
        yield epoch
        if time.monotonic() - saved_at >= SAVE_EVERY_S:
            states = {name: part if isinstance(part, list) else part.state_dict() for name, part in parts.items()}
            with replacing(path) as draft:
                torch.save({"epochs_done": epoch + 1, "parts": states}, draft)
            saved_at = time.monotonic()


def save_weights(model: nn.Module, path: Path) -> None:
    """Kernels and matrices in half precision; vectors stay whole, as a variance can pass its range."""
    weights = {
        name: (value.half() if value.is_floating_point() and value.ndim > 1 else value).cpu().contiguous()
        for name, value in model.state_dict().items()
    }
    save_file(weights, path)


def load_weights(model: nn.Module, path: Path) -> None:
    model.load_state_dict(load_file(path))
