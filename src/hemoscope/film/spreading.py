"""Red-cell shapes that the making of the film explains, told by the other cells of the field."""

import numpy as np

from hemoscope.core.arrays import Floats, Mask
from hemoscope.core.cells import Cells, Override
from hemoscope.film.detection import box_sides
from hemoscope.film.light import density
from hemoscope.film.view import WORKING_RED_PX, View

_FEWEST_TO_COMPARE = 10  # whole red cells
# Even in spherocytosis, a third of the cells keep a pale center.
_PALE_BY, _FEWEST_PALE = 0.15, 0.15  # against the cell's rim; as a share of the cells
_CENTER, _RIM = (0, 0.15), (0.25, 0.375)  # radii, in red-cell widths
_CRENATED_FIELD = 0.15  # the share of burr cells
_SMALLEST_CRENATED, _LONGEST_CRENATED = 0.72, 1.3  # in red-cell widths; length over width


def without_artifacts(view: View, reds: Cells) -> Cells:
    """Near the feathered edge all cells lose their pale center. Where a film dried slowly, they crenate."""
    whole = reds.whole
    if np.count_nonzero(whole) < _FEWEST_TO_COMPARE:
        return reds
    spherocytes = reds.has_label("spherocyte")
    if spherocytes.any() and np.mean(_pallor(view, reds.centers()[whole]) > _PALE_BY) < _FEWEST_PALE:
        reds = _renamed(reds, spherocytes, "normal", "no_pale_centers")
    if reds.has_label("burr")[whole].mean() > _CRENATED_FIELD:
        sides = box_sides(reds.box)
        rounded = (reds.size > _SMALLEST_CRENATED) & (sides.max(axis=1) < _LONGEST_CRENATED * sides.min(axis=1))
        reds = _renamed(reds, reds.has_label("schistocyte") & rounded, "burr", "among_crenated")
    return reds


def _pallor(view: View, centers: Floats) -> Floats:
    """How much paler than its rim each cell's center is, from 0 to 1."""
    green = density(view.small_crops(centers, WORKING_RED_PX, 1.0)[..., 1].reshape(len(centers), -1))
    radius = np.hypot(*(np.indices((WORKING_RED_PX,) * 2) + 0.5) / WORKING_RED_PX - 0.5).ravel()
    center, rim = (green[:, (radius >= low) & (radius < high)].mean(axis=1) for low, high in (_CENTER, _RIM))
    return np.asarray(1 - center / np.maximum(rim, 1e-3), np.float32)


def _renamed(reds: Cells, rows: Mask, label: str, reason: Override) -> Cells:
    return reds.overridden(rows, reason, reds.label).updated(rows, label=label, doubtful=True)
