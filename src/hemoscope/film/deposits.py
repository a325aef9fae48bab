"""Stain deposit, measured where no parasite can be: on the bare glass between the cells."""

import cv2
import numpy as np

from hemoscope.core.arrays import Floats
from hemoscope.core.cells import Cells
from hemoscope.film.light import density
from hemoscope.film.view import WORKING_RED_PX, View

_SPECK = np.ones((5, 5), np.uint8)  # in working pixels: anything wider is a platelet or a cell
# A speck's least density: as a share of a red cell's, as a multiple of the glass's grain, and as such.
_FAINTEST, _ABOVE_NOISE, _FLOOR = 0.3, 6, 0.1
_CELL_AREA = np.pi * (WORKING_RED_PX / 2) ** 2
_LEAST_GLASS = 10  # in red cells' areas, so that one speck in a small gap says little


def specks_per_cell(view: View, cells: Cells, reference: Floats) -> float:
    """How many specks lie on as much bare glass as one red cell covers."""
    optical = density(view.image)
    green = np.ascontiguousarray(optical[..., 1])
    broad = cv2.morphologyEx(green, cv2.MORPH_OPEN, _SPECK)
    glass = np.asarray(cv2.dilate(broad, _SPECK) < reference[1] / 2, np.uint8)
    for x0, y0, x1, y1 in view.to_working(cells.box.reshape(-1, 2)).reshape(-1, 4).astype(int).tolist():
        glass[max(y0 - 1, 0) : y1 + 2, max(x0 - 1, 0) : x1 + 2] = 0
    if view.lit is not None:
        glass &= view.lit
    rise, bare = green - broad, glass > 0
    noise = float(np.median(rise[bare])) if bare.any() else 0.0
    peaks = (green == cv2.dilate(green, _SPECK)) & (rise > max(_FAINTEST * reference[1], _ABOVE_NOISE * noise, _FLOOR))
    peaks &= green > optical[..., 2]  # violet, as stain is and dust is not
    return float(np.count_nonzero(peaks & bare) / max(np.count_nonzero(glass) / _CELL_AREA, _LEAST_GLASS))
