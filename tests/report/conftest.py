import numpy as np
import pytest

from hemoscope.core.cells import Cells
from hemoscope.core.errors import Refusal
from hemoscope.core.film import Field, Film
from hemoscope.drawing.field import draw_field
from hemoscope.images.array import ArrayPicture
from hemoscope.report.pictures import collect_pictures
from hemoscope.screening.assess import assess
from hemoscope.screening.patient import Patient

WHITE = ("segmented_neutrophil", "blast", "lymphocyte", "blast", "segmented_neutrophil", "monocyte")


@pytest.fixture(scope="session")
def drawn():
    return [
        draw_field(seed, size_px=(900, 700), red_px=32, white=WHITE, shapes={"target": 0.15}, infected=0.05)
        for seed in range(4)
    ]


@pytest.fixture(scope="session")
def result(drawn):
    """An urgent film of known cells, with awkward file names and one photo that was refused."""
    names = ("=1+1.jpg", "<script>alert(1)</script>.jpg", "[red]Łódź\x1b[2J.jpg", "d.jpg")
    fields = [Field(name, size_px=(900, 700), red_px=32.0, um_per_px=0.23) for name in names]
    fields.append(Field("<b>blurred.jpg", Refusal("blurred", "It is out of focus. Refocus and take it again.")))
    cells = Cells.joined([each.cells.updated(slice(None), field=index) for index, each in enumerate(drawn)])
    cells = cells.updated(np.flatnonzero(cells.has_label("blast"))[-1:], doubtful=True, confidence=0.41)
    return assess(Film(tuple(fields), cells, {"white": "white_v1 0123456789ab"}), patient=Patient(54, "female"))


@pytest.fixture(scope="session")
def pictures(result, drawn):
    return collect_pictures(result, lambda index: ArrayPicture(drawn[index % len(drawn)].image))
