"""A drawn stretch of film to move over, for trying the live count without a microscope."""

import numpy as np

from hemoscope.core.arrays import Rgb
from hemoscope.drawing.field import draw_field
from hemoscope.drawing.optics import Optics

# One blast shows how a suspect is announced. More would be urgent, and would page whoever the lab has set up.
_WHITE_CELLS = {"segmented_neutrophil": 72, "lymphocyte": 35, "monocyte": 8, "eosinophil": 4, "blast": 1}
_COLUMNS, _ROWS = 4, 3
_BLAST_IN = 1  # the second field, so that it comes soon


def practice_film() -> Rgb:
    """3840 × 2160 pixels with red cells of 44."""
    count = _COLUMNS * _ROWS
    usual = [label for label, number in _WHITE_CELLS.items() for _ in range(number) if label != "blast"]
    white = np.random.default_rng(0).permutation(usual).tolist()
    fields = [
        draw_field(
            number,
            size_px=(960, 720),
            red_px=44,
            crowding=0.36,
            white=white[number::count] + ["blast"] * (_WHITE_CELLS["blast"] * (number == _BLAST_IN)),
            contained=True,
            optics=Optics(vignette=0, haze=0),
        ).image
        for number in range(count)
    ]
    return np.vstack([np.hstack(fields[start : start + _COLUMNS]) for start in range(0, count, _COLUMNS)])
