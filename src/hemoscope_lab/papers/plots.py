"""Plots in one style, drawn without a display."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure


@contextmanager
def plot(path: Path, rows: int = 1, columns: int = 1, panel_inches: tuple[float, float] = (4.2, 3.2)) -> Iterator[Any]:
    """Axes as `subplots` gives them, saved to `path` on leaving."""
    figure = Figure(figsize=(panel_inches[0] * columns, panel_inches[1] * rows), layout="constrained")
    yield figure.subplots(rows, columns)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)
