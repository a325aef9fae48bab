"""The white-cell classifier's examples: their form, and the real ones."""

import csv
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from hemoscope.core.arrays import Floats, Mask, floats
from hemoscope.core.labels import NEUTROPHILS
from hemoscope.drawing.stain import Stain
from hemoscope.film.view import View, squares_around
from hemoscope.film.white import CLASSES, NOT_WHITE
from hemoscope.images.photo import open_photo
from hemoscope_lab.datasets.catalog import CELL_SET_RED_PX, training_cells
from hemoscope_lab.datasets.cutouts import Cutout, cut_out, disc, is_clean, read_balanced
from hemoscope_lab.datasets.parallel import made_in_parallel, thinned

SIDE_PX = 176
RESHAPED, TWO_LOBED, CLUSTERED = "reshaped", "two-lobed", "clustered"  # the sources of cells made from real ones
_ALSO_MEANS = {"neutrophil": NEUTROPHILS}
_RED_PX_OF_SET = {"bio-net": 58, "iml": 59, "chula-rbc12": 40}
_MODEL_LABELS = Path(__file__).with_name("field_white_labels.csv")


@dataclass(frozen=True, eq=False)
class WhiteExample:
    planes: np.ndarray  # (SIDE_PX, SIDE_PX, 5) bytes: the balanced image, the cell's mask and the nucleus's
    label: str
    source: str
    red_density: Floats
    nucleus_density: Floats
    alone: bool = False  # on bare glass, so it always needs surroundings
    outlined: bool = False  # its mask follows the cell, and is no mere circle around it

    @property
    def allowed(self) -> Mask:
        return np.isin(CLASSES, _ALSO_MEANS.get(self.label, self.label))


def real_white(data: Path, split: str, size: float) -> list[WhiteExample]:
    images = [image for image in training_cells(data, (), split) if image.label in (*CLASSES, *_ALSO_MEANS)]
    labelled = made_in_parallel(
        lambda image: outlined_example(cut_out(_squared(read_balanced(image.path))), image.label, image.source),
        thinned(images, size),
    )
    return labelled + (model_labelled_white(data, size) if split == "train" else [])


def model_labelled_white(data: Path, size: float) -> list[WhiteExample]:
    """What the detector boxed as white cells in training fields that name no types: more stains, and real smudges."""
    with _MODEL_LABELS.open(newline="", encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table) if (data / "fields" / row["set"]).is_dir()]

    def example(row: dict[str, str]) -> WhiteExample:
        picture = open_photo(data / "fields" / row["set"] / "images" / row["image"])
        center = floats([float(row["x"]), float(row["y"])])
        crop = crops_at(View.around(picture, center, _RED_PX_OF_SET[row["set"]]), center[None])[0]
        return outlined_example(cut_out(crop), row["label"], row["set"])

    return made_in_parallel(example, thinned(rows, 4 * size))


def crops_at(view: View, centers: Floats) -> np.ndarray:
    return view.crops(squares_around(centers, SIDE_PX / CELL_SET_RED_PX * view.red_px), SIDE_PX)


def _squared(image: np.ndarray) -> np.ndarray:
    y, x = (max(0, -((side - SIDE_PX) // 2)) for side in image.shape[:2])
    padded = cv2.copyMakeBorder(image, y, y, x, x, cv2.BORDER_REFLECT)
    y, x = ((side - SIDE_PX) // 2 for side in padded.shape[:2])
    return np.ascontiguousarray(padded[y : y + SIDE_PX, x : x + SIDE_PX])


def outlined_example(cutout: Cutout, label: str, source: str) -> WhiteExample:
    cell = cv2.dilate(cutout.cell, disc(2))
    outlined = is_clean(cutout) and label not in ("red_cell", "debris", "smudge")
    if not outlined:
        cell = cv2.circle(cell * 0, (SIDE_PX // 2,) * 2, 64 if label != "lymphocyte" else 54, (1,), -1)
    elif "neutrophil" in label:  # pale cytoplasm can escape the outline
        cell = cv2.circle(cell, (SIDE_PX // 2,) * 2, 42, (1,), -1)
    soft = [cv2.GaussianBlur(mask * np.uint8(255), (0, 0), 1.5) for mask in (cell, cutout.nucleus)]
    example = WhiteExample(np.dstack([cutout.image, *soft]), label, source, cutout.red_density, cutout.nucleus_density)
    return (
        replace(example, nucleus_density=floats(Stain().nucleus))
        if label in NOT_WHITE
        else replace(example, outlined=outlined)
    )
