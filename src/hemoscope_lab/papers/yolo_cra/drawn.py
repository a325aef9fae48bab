"""A small drawn data folder, laid out like the public one, for the smoke budget."""

import csv
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from hemoscope.core.arrays import Rgb
from hemoscope.drawing.field import draw_field
from hemoscope_lab.datasets.catalog import CELL_SET_RED_PX
from hemoscope_lab.papers.yolo_cra.cohorts import OUTSIDE, TXL_LABELS

SPLITS = ("train", "val", "test")
SINGLE_CELL_PX = 176


def draw_data(folder: Path, fields: int) -> dict[str, int]:
    seeds = count()
    boxes: list[list[Any]] = [["image", "x0", "y0", "x1", "y1", "label", "split"]]
    points: list[list[Any]] = [["image", "x", "y", "label", "split"]]
    for split in SPLITS:
        for number in range(fields):
            name, drawn = f"{split}-{number}.png", draw_field(next(seeds), size_px=(320, 288), red_px=48, platelets=2)
            _save(drawn.image, folder / "fields/txl-pbc/images" / name)
            marks = zip(drawn.cells.box.tolist(), drawn.cells.kind, strict=True)
            boxes += [[name, *box, TXL_LABELS[kind], split] for box, kind in marks]
        drawn = draw_field(next(seeds), size_px=(400, 300), red_px=40, white=(), shapes={"teardrop": 0.4})
        _save(drawn.image, folder / "fields/chula-rbc12/images" / f"{split}.png")
        for label, chula_label in (("normal", "Normal cell"), ("teardrop", "Teardrop")):
            centers = drawn.cells.where(drawn.cells.has_label(label)).centers()
            points += [[f"{split}.png", *center, chula_label, split] for center in centers.tolist()]
    for source, rows in (("txl-pbc", boxes), ("chula-rbc12", points)):
        with (folder / "fields" / source / "cells.csv").open("w", newline="", encoding="utf-8") as table:
            csv.writer(table).writerows(rows)
    for source, split, labels in OUTSIDE.values():
        for number in range(0 if source == "chula-rbc12" else fields):
            _save(_single_cell(next(seeds), labels[0]), folder / "cells" / source / split / labels[0] / f"{number}.png")
    return {"images": next(seeds)}


def _single_cell(seed: int, label: str) -> Rgb:
    drawn = draw_field(seed, size_px=(288, 288), red_px=CELL_SET_RED_PX, white=(label,))
    center = drawn.cells.where(drawn.cells.is_kind("white")).centers()[0].tolist()
    return np.asarray(cv2.getRectSubPix(drawn.image, (SINGLE_CELL_PX, SINGLE_CELL_PX), center), np.uint8)


def _save(image: Rgb, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path, compress_level=1)
