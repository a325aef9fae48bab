"""One measuring run: the data, the models and the split, with each set analyzed once through the public API."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hemoscope.api import Analysis, analyze_film, classify_cells
from hemoscope.core.arrays import Rows
from hemoscope.core.cells import Cells
from hemoscope_lab.datasets.catalog import MarkedField, cell_images, marked_fields

Figure = dict[str, Any]  # value, and where they apply interval and n


@dataclass(frozen=True)
class Row:
    """One line of the accuracy table."""

    section: str
    source: str
    measure: str
    figure: Figure
    target: str = ""


@dataclass(frozen=True)
class Trial:
    data: Path
    models: Path | None = None
    split: str = "test"
    site: str | None = None
    _done: dict[tuple[str, str], Any] = field(default_factory=dict, init=False, repr=False)

    def has(self, source: str) -> bool:
        return (self.data / "cells" / source / self.split).is_dir() or (self.data / "fields" / source).is_dir()

    def film(self, images: Any) -> Analysis:
        return analyze_film(images, models=self.models, site=self.site)

    def fields(self, source: str) -> tuple[list[MarkedField], Analysis]:
        if ("fields", source) not in self._done:
            marked = marked_fields(self.data, source, self.split)
            self._done["fields", source] = marked, self.film([each.path for each in marked])
        return self._done["fields", source]

    def marked_cells(self, source: str, kind: str) -> tuple[np.ndarray, Cells, np.ndarray]:
        """Each mark's label, the cell of this kind found there, and whether there is one."""
        marked, analysis = self.fields(source)
        cells = analysis.film.cells
        rows = np.concatenate([rows_at_marks(each, cells, index, kind) for index, each in enumerate(marked)])
        padded = Cells.joined([cells, Cells.of(1)])
        return np.array([label for each in marked for label in each.labels]), padded.where(rows), rows >= 0

    def white_cells(self, source: str) -> tuple[np.ndarray, Cells, np.ndarray]:
        """As `marked_cells`, for a set of fields or of single-cell images."""
        if not (self.data / "cells" / source).is_dir():
            return self.marked_cells(source, "white")
        if ("cells", source) not in self._done:
            images = cell_images(self.data, source, self.split)
            cells, found = self.single_cells([image.path for image in images])
            self._done["cells", source] = np.array([image.label for image in images]), cells, found
        return self._done["cells", source]

    def single_cells(self, images: Sequence[Any]) -> tuple[Cells, np.ndarray]:
        cells = classify_cells(images, models=self.models, site=self.site).film.cells
        rows = np.full(len(images), -1)
        rows[cells.field] = np.arange(len(cells))
        return Cells.joined([cells, Cells.of(1)]).where(rows), rows >= 0


def rows_at_marks(marked: MarkedField, cells: Cells, index: int, kind: Any) -> Rows:
    """For each mark the nearest cell whose box holds its center or whose center it holds, or -1."""
    rows = np.flatnonzero((cells.field == index) & cells.is_kind(kind))
    if not len(rows):
        return np.full(len(marked.labels), -1)
    marks, boxes, centers = marked.centers()[:, None], cells.box[rows], cells.centers()[rows]
    holds = ((boxes[:, :2] <= marks) & (marks <= boxes[:, 2:])).all(axis=2)
    held = ((marked.boxes[:, None, :2] <= centers) & (centers <= marked.boxes[:, None, 2:])).all(axis=2)
    distance = np.where(holds | held, np.linalg.norm(marks - centers, axis=2), np.inf)
    return np.where(np.isfinite(distance.min(axis=1)), rows[distance.argmin(axis=1)], -1)


def flagged(cells: Cells) -> np.ndarray:
    """Whether each scored cell lies over three deviations from normal; a cell with no score says nothing."""
    return np.asarray(cells.anomaly[~np.isnan(cells.anomaly)] > 3)


def as_types(labels: Sequence[str] | np.ndarray) -> np.ndarray:
    """Band and segmented neutrophils as one type."""
    return np.array(["neutrophil" if label.endswith("neutrophil") else label for label in labels])


def resampled(values: np.ndarray, statistic: Any, draws: int = 500) -> Figure:
    """A statistic of per-image rows, with a bootstrap interval over the images."""
    rng = np.random.default_rng(0)
    again = [statistic(values[rng.integers(len(values), size=len(values))]) for _ in range(draws)]
    return {"value": float(statistic(values)), "interval": np.percentile(again, (2.5, 97.5)).tolist(), "n": len(values)}
