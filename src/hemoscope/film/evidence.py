"""What a cell's label and anomaly score rest on, as heat maps made on demand from the original picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from hemoscope.core.arrays import Floats, Rgb
from hemoscope.core.cells import Cells
from hemoscope.core.film import Field
from hemoscope.core.labels import WHITE_LABELS
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.anomaly import score_anomaly
from hemoscope.film.reading import TYPICAL_RED_DENSITY
from hemoscope.film.red import run_red
from hemoscope.film.view import View, crop_side, squares_around
from hemoscope.film.white import map_index
from hemoscope.images.picture import Picture
from hemoscope.models.tensors import as_batch

_SHOWN_PX = 128
_COLD_OPACITY, _OPACITY_PER_HEAT = 0.15, 0.45
_USUAL_RED_PX = 48.0  # for a field without a scale


@dataclass(frozen=True, eq=False)
class HeatMaps:
    crop: Rgb  # under even white light
    gradcam: Floats | None  # from 0 to 1, of the crop's size; white cells only
    anomaly: Floats | None


def cell_evidence(analyzer: Analyzer, picture: Picture, field: Field, cells: Cells) -> list[HeatMaps]:
    return [_evidence(analyzer, picture, field, cells.where(np.array([row]))) for row in range(len(cells))]


def overlay(crop: Rgb, heat: Floats) -> Rgb:
    """The heat map over the crop, which still shows where the map is cold."""
    colors = cv2.applyColorMap((heat * 255).astype(np.uint8), cv2.COLORMAP_TURBO)[..., ::-1]
    opacity = (_COLD_OPACITY + _OPACITY_PER_HEAT * heat)[..., None]
    return np.asarray(crop * (1 - opacity) + colors * opacity, np.uint8)


def _evidence(analyzer: Analyzer, picture: Picture, field: Field, cell: Cells) -> HeatMaps:
    kind, center, red_px = cell.kind_names()[0], cell.centers(), field.red_px or _USUAL_RED_PX
    view = View.around(picture, center[0], red_px)
    model = analyzer.models["white" if kind == "white" else "red"]
    square = squares_around(center, crop_side(model.card, red_px))
    shown = view.crops(square, _SHOWN_PX)[0]
    if kind == "platelet":
        return HeatMaps(shown, None, None)
    crops, gradcam, anomaly = view.crops_for(model.card, center, red_px), None, None
    if kind == "red":
        outputs = run_red(model, crops, np.array(field.red_density or TYPICAL_RED_DENSITY, np.float32))
    else:
        outputs = model.alone.run(image=as_batch(crops))
    if "maps" in outputs:
        label = cell.label_names()[0]
        label = label if label in model.card.labels else WHITE_LABELS[int(cell.probabilities[0].argmax())]
        gradcam = _spread(outputs["maps"][0, map_index(model, label)], square[0], square[0])
    scorer = analyzer.models.get(f"{kind}_anomaly")
    if scorer and (scores := score_anomaly(scorer, model, outputs.get("features"), view, cell.box)):
        anomaly = _spread(scores["map"][0], (cell.box if "size_px" in scorer.card.input else square)[0], square[0])
    return HeatMaps(shown, gradcam, anomaly)


def _spread(coarse: Floats, covers: Floats, shown: Floats) -> Floats:
    """A map of the box `covers`, enlarged onto the crop of the box `shown`, with its peak at 1."""
    fine = cv2.resize(np.maximum(coarse, 0), (_SHOWN_PX, _SHOWN_PX), interpolation=cv2.INTER_CUBIC)
    zoom = (covers[2:] - covers[:2]) / (shown[2:] - shown[:2])
    shift = (covers[:2] - shown[:2]) / (shown[2:] - shown[:2]) * _SHOWN_PX
    placed = cv2.warpAffine(fine, np.column_stack([np.diag(zoom), shift]), (_SHOWN_PX, _SHOWN_PX))
    return np.asarray(np.clip(placed / max(float(placed.max()), 1e-9), 0, 1), np.float32)
