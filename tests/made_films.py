"""Films with known cells and no pixels."""

import numpy as np

from hemoscope.core.cells import Cells
from hemoscope.core.film import SINGLE_WHITE_CELLS, Field, Film
from hemoscope.core.labels import LABELS_OF_KIND

NORMAL_WHITE = {"segmented_neutrophil": 58, "lymphocyte": 31, "monocyte": 8, "eosinophil": 3}


def cells_of(kind, counts, **columns):
    labels = [label for label, count in counts.items() for _ in range(count)]
    assert set(labels) <= set(LABELS_OF_KIND[kind])
    if not labels:
        return Cells.of()
    defaults = {"confidence": 0.95, "box": (10, 10, 50, 50), "size": 1.0, "anomaly": 0.0}
    if kind == "red":
        defaults["parasite"] = 0.01
    return Cells.of(len(labels), kind=kind, label=np.array(labels), **(defaults | columns))


def made_film(*extra, white=NORMAL_WHITE, red=2000, platelets=110, rates=None, field=None):
    """A normal film, with the `extra` cells added."""
    cells = [cells_of("white", white), cells_of("red", {"normal": red}), cells_of("platelet", {"platelet": platelets})]
    field = field or Field("a.jpg", size_px=(640, 480), red_px=40.0, um_per_px=0.1875)
    return Film((field,), Cells.joined([*cells, *extra]), {"white": "test 0123"}, rates or {})


def single_cells(cells, rates=None):
    fields = tuple(Field(f"{number}.png", size_px=(64, 64)) for number in range(len(cells)))
    return Film(
        fields, cells.updated(slice(None), field=np.arange(len(cells))), {}, rates or {}, scope=SINGLE_WHITE_CELLS
    )
