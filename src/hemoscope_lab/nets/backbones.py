"""timm networks with their pretrained weights, downloaded or from a local folder."""

import os
from pathlib import Path
from typing import Any

import timm
from torch import nn

from hemoscope.core.errors import InputError

WEIGHTS_VARIABLE = "HEMOSCOPE_LAB_WEIGHTS"  # a folder of NAME.safetensors; when set, nothing is downloaded


def create_backbone(name: str, *, pretrained: bool = True, **options: Any) -> tuple[nn.Module, bool]:
    """`timm.create_model(name, **options)`, and whether it starts from pretrained weights."""
    folder = os.environ.get(WEIGHTS_VARIABLE)
    if pretrained and folder:
        path = Path(folder) / f"{name}.safetensors"
        if path.exists():
            return timm.create_model(name, pretrained=True, pretrained_cfg_overlay={"file": str(path)}, **options), True
    elif pretrained:
        try:
            return timm.create_model(name, pretrained=True, **options), True
        except OSError as error:
            print(f"{name}: no pretrained weights ({type(error).__name__})")
    return timm.create_model(name, pretrained=False, **options), False


def pretrained_backbone(name: str, **options: Any) -> nn.Module:
    """For the shipped models, which random weights would spoil without any sign of it."""
    network, is_pretrained = create_backbone(name, **options)
    if not is_pretrained:
        raise InputError(
            f"{name}: its pretrained weights could not be had. Connect to huggingface.co,"
            f" or set {WEIGHTS_VARIABLE} to a folder that holds {name}.safetensors"
        )
    return network
