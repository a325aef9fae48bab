"""Labelled cells, from the public data or drawn, and their crops."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hemoscope.core.arrays import Rgb
from hemoscope.film.mef import mef_filter
from hemoscope.film.view import Crops, View, squares_around
from hemoscope.images.sources import Source
from hemoscope_lab.datasets.catalog import CELL_SET_RED_PX, cell_images, marked_fields

CROP_RED_CELLS = 3  # a crop's side, in red cells
BCISC_RED_PX = 75
READING_THREADS = 4
_DRAWN_WHITE = ("segmented_neutrophil", "lymphocyte", "monocyte", "eosinophil", "basophil", "blast")
_DRAWN_RED_PX = 16


@dataclass(frozen=True, eq=False)
class Example:
    source: Source
    label: str
    red_px: float | None = CELL_SET_RED_PX  # None: the scale is unknown, and the whole image is the crop
    center: tuple[float, float] | None = None  # None: the middle

    def crop(self, size_px: int, red_cells: float = CROP_RED_CELLS) -> Rgb:
        """As the runtime cuts it, with bare glass for what lies outside the image."""
        picture = self.source.open()
        if self.red_px is None:
            return picture.read((size_px, size_px))
        center = self.center or np.divide(picture.size_px, 2)
        boxes = squares_around(np.array([center], np.float32), red_cells * self.red_px)
        x0, y0, x1, y1 = (round(edge) for edge in boxes[0].tolist())
        inside = (max(x0, 0), max(y0, 0), min(x1, picture.size_px[0]), min(y1, picture.size_px[1]))
        if inside == (x0, y0, x1, y1):
            return picture.read((size_px, size_px), inside)
        return View.of(picture, self.red_px, inside).crops(boxes, size_px, "raw")[0]


def read_crops(examples: Sequence[Example], size_px: int) -> Crops:
    with ThreadPoolExecutor(READING_THREADS) as pool:
        return np.stack(list(pool.map(lambda example: example.crop(size_px), examples)))


def filtered_crops(crops: Crops) -> Crops:
    with ThreadPoolExecutor(READING_THREADS) as pool:
        return np.stack(list(pool.map(mef_filter, crops)))


def public_examples(data: Path, source: str, split: str) -> list[Example]:
    if source == "bcisc":
        return [
            Example(Source(str(field.path), field.path), label, BCISC_RED_PX, (x, y))
            for field in marked_fields(data, source, split)
            for label, (x, y) in zip(field.labels, field.centers().tolist(), strict=True)
        ]
    red_px = None if source == "nih-malaria" else CELL_SET_RED_PX
    return [Example(Source(str(cell.path), cell.path), cell.label, red_px) for cell in cell_images(data, source, split)]


def drawn_examples(source: str, split: str, per_label: int) -> list[Example]:
    """Stand-ins for a public set, each set under its own stain. Names start with a patient, as the malaria set's do."""
    from hemoscope.drawing.malaria import infected_red_cell
    from hemoscope.drawing.optics import Optics, expose
    from hemoscope.drawing.red import red_cell
    from hemoscope.drawing.sprite import stamp
    from hemoscope.drawing.stain import Stain
    from hemoscope.drawing.white import white_cell

    stain = Stain.random(np.random.default_rng(zlib.crc32(source.encode())))
    rng = np.random.default_rng(zlib.crc32(f"{source}/{split}".encode()))

    def draw(label: str) -> Rgb:
        if label == "parasitized":
            sprite = infected_red_cell(rng, _DRAWN_RED_PX, stain, "ring")
        elif label == "uninfected":
            sprite = red_cell(rng, _DRAWN_RED_PX, stain)
        else:
            sprite = white_cell(rng, _DRAWN_RED_PX, stain, label)
        side = 4 * _DRAWN_RED_PX
        density = np.zeros((side, side, 3), np.float32)
        stamp(density, sprite.density, side // 2, side // 2)
        return expose(density, rng, _DRAWN_RED_PX, Optics())

    labels = ("parasitized", "uninfected") if source == "nih-malaria" else _DRAWN_WHITE
    return [
        Example(Source(f"drawn{number}_{label}", draw(label)), label, _DRAWN_RED_PX)
        for label in labels
        for number in range(per_label)
    ]


def at_most(examples: Sequence[Example], per_label: int | None) -> list[Example]:
    """The same random choice every time."""
    by_label: dict[str, list[Example]] = defaultdict(list)
    for row in np.random.default_rng(0).permutation(len(examples)):
        by_label[examples[row].label].append(examples[row])
    return [example for chosen in by_label.values() for example in chosen[:per_label]]
