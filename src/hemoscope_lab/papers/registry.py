"""The papers by name, and what each one's `paper.py` provides."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, cast

from hemoscope.core.errors import InputError

if TYPE_CHECKING:
    from hemoscope_lab.papers.run import Run

NAMES = ("yolo-cra", "wbc-analyzer", "cbc-screen", "survey", "rernet")


class Paper(Protocol):
    TITLE: str
    BUDGETS: Mapping[str, Any]  # smoke, default and paper: each a frozen dataclass of plain values

    def measure(self, run: "Run[Any]") -> None:
        """Train and score, stage by stage. This is the part that is worth a GPU."""

    def finish(self, run: "Run[Any]") -> None:
        """Export models, draw plots, time on this CPU and score the shipped models, from what `measure` kept."""

    def section(self, stages: dict[str, Any]) -> str:
        """The paper's tables as Markdown, from whichever stages have results."""


def load_paper(name: str) -> Paper:
    if name not in NAMES:
        raise InputError(f"{name}: no such paper; choose from {', '.join(NAMES)}")
    return cast(Paper, import_module(f"hemoscope_lab.papers.{name.replace('-', '_')}.paper"))
