"""The fields and cell crops of one run, cut when first asked for and then held on the device."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from hemoscope_lab.datasets.catalog import MarkedField
from hemoscope_lab.papers.run import Run
from hemoscope_lab.papers.yolo_cra import cohorts, kept, pixels
from hemoscope_lab.papers.yolo_cra.settings import CONFIDENCE, Settings


class Material:
    """The cohorts are `txl_SPLIT` as marked, `txl_found` as detected, and those that `cohorts` lists."""

    def __init__(self, run: Run[Settings]) -> None:
        self.run, self.settings = run, run.settings
        self.data = _drawn_data(run) if run.smoke else run.data
        self._crops: dict[str, Tensor] = {}

    def fields(self, split: str) -> list[MarkedField]:
        return cohorts.txl_fields(self.data, split, self.settings.fields)

    def spots(self, cohort: str) -> list[cohorts.Spot]:
        count = self.settings.normal_cells if cohort == "chula_train" else self.settings.cohort_cells
        return cohorts.spots(self.data, cohort, count)

    def cells(self, cohort: str) -> list[tuple[pixels.Region, int]]:
        """Each cell's place and kind."""
        if not cohort.startswith("txl_"):
            boxes = kept.load(self.run, f"boxes-{cohort}")["boxes"].tolist()
            return [(pixels.Region(s.path, box), s.kind) for s, box in zip(self.spots(cohort), boxes, strict=True)]
        if cohort == "txl_found":
            fields = self.fields("test")
            marks = [found.where(found.scores >= CONFIDENCE) for found in kept.load_boxes(self.run, "found")]
        else:
            fields = self.fields(cohort.removeprefix("txl_"))
            marks = [cohorts.marked_boxes(field) for field in fields]
        cells = [
            (pixels.Region(field.path, box), kind)
            for field, marked in zip(fields, marks, strict=True)
            for box, kind in zip(marked.xyxy.tolist(), marked.label.tolist(), strict=True)
        ]
        limits = {"txl_train": self.settings.normal_cells, "txl_val": self.settings.calibration_cells}
        return cohorts.sample(cells, limits.get(cohort, len(cells)))

    def kinds(self, cohort: str) -> NDArray[np.int8]:
        return np.array([kind for _, kind in self.cells(cohort)], np.int8)

    def few_crops(self, cohort: str, count: int) -> Tensor:
        regions = [region for region, _ in cohorts.sample(self.cells(cohort), count)]
        return pixels.crops(regions, self.settings.crop_px, self.run.device)

    def crops(self, cohort: str) -> Tensor:
        if cohort not in self._crops:
            regions = [region for region, _ in self.cells(cohort)]
            self._crops[cohort] = pixels.crops(regions, self.settings.crop_px, self.run.device)
        return self._crops[cohort]


def _drawn_data(run: Run[Settings]) -> Path:
    from hemoscope_lab.papers.yolo_cra.drawn import draw_data

    folder = run.out / "drawn"
    run.stage("drawn", lambda: draw_data(folder, run.settings.fields))
    return folder
