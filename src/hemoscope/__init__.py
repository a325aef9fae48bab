"""Screening reports from blood-film photos and blood counts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hemoscope.api import Analysis, analyze_film, classify_cells
    from hemoscope.cbc.screen import screen_cbc
    from hemoscope.core.errors import InputError
    from hemoscope.release.details import CaseDetails
    from hemoscope.release.lab import Lab
    from hemoscope.screening.limits import Limits

__all__ = ["Analysis", "CaseDetails", "InputError", "Lab", "Limits", "analyze_film", "classify_cells", "screen_cbc"]

# Each name loads on first use, so that importing the package costs nothing.
_MODULES = {
    "Analysis": "api",
    "CaseDetails": "release.details",
    "InputError": "core.errors",
    "Lab": "release.lab",
    "Limits": "screening.limits",
    "analyze_film": "api",
    "classify_cells": "api",
    "screen_cbc": "cbc.screen",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("hemoscope")
    if name not in _MODULES:
        raise AttributeError(f"module 'hemoscope' has no attribute '{name}'")
    return getattr(import_module(f"hemoscope.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
