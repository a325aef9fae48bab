from collections import Counter

import pytest

from hemoscope.cbc.screen import screen_cbc
from hemoscope.core.cells import Cells
from hemoscope.drawing.sample import WHITE_CELLS, sample_fields, write_sample


def test_the_sample_has_enough_white_cells_and_its_cbc_agrees(tmp_path):
    photos, cbc = write_sample(tmp_path / "new")
    cells = Cells.joined([field.cells for field in sample_fields()])
    assert all(photo.read_bytes().startswith(b"\xff\xd8") for photo in photos)
    assert Counter(cells.where(cells.is_kind("white")).label_names()) == WHITE_CELLS
    assert sum(WHITE_CELLS.values()) - WHITE_CELLS["erythroblast"] >= 100

    values = screen_cbc(cbc).sample().values
    per_liter = 1000 * values["rbc"] / cells.is_kind("red").sum()
    assert cells.is_kind("white").sum() * per_liter == pytest.approx(values["wbc"], rel=0.1)
    assert cells.is_kind("platelet").sum() * per_liter == pytest.approx(values["plt"], rel=0.1)
