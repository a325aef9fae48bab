"""timm networks with their pretrained weights, downloaded or from a local folder."""

import os
from pathlib import Path
from typing import Any

import timm
from torch import nn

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
            print(f"{name}: no pretrained weights ({type(error).__name__}); starting from random ones")
    return timm.create_model(name, pretrained=False, **options), False
