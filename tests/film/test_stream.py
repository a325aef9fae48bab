import threading
import time

import numpy as np
import pytest
from PIL import Image

from hemoscope.core.cells import Cells
from hemoscope.core.errors import InputError
from hemoscope.core.film import SINGLE_WHITE_CELLS, WHOLE_FIELDS, Field, Film
from hemoscope.film.pool import PixelBudget, in_order
from hemoscope.film.stream import read_film, read_single_cells
from hemoscope.images.sources import find_sources


class OneCellAnalyzer:
    def field(self, picture):
        return Field(picture.name, size_px=picture.size_px), Cells.of(1, box=[0, 0, *picture.size_px], kind="white")

    single_cell = field

    def film(self, fields, cells, scope=WHOLE_FIELDS):
        return Film(tuple(fields), cells, {}, scope=scope)


@pytest.mark.parametrize("workers", [1, 3])
def test_a_broken_file_is_listed_and_stops_nothing(tmp_path, workers):
    for name, width in (("1.png", 10), ("3.png", 30), ("4.png", 10)):
        Image.new("RGB", (width, 8)).save(tmp_path / name)
    (tmp_path / "2.jpg").touch()
    steps = []
    film = read_film(find_sources(tmp_path), OneCellAnalyzer(), lambda *step: steps.append(step), workers=workers)
    assert [field.usable for field in film.fields] == [True, False, True, True]
    assert film.fields[1].refusal.code == "unreadable"
    assert "empty" in film.fields[1].refusal.detail
    assert film.cells.field.tolist() == [0, 2, 3]
    assert film.cells.repeat.tolist() == [False, False, True]
    assert steps[-4:] == [(1, 4), (2, 4), (3, 4), (4, 4)]


def test_nothing_readable_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"a\.jpg.*No such file.*none of the 2"):
        read_film(find_sources([tmp_path / "a.jpg", tmp_path / "b.jpg"]), OneCellAnalyzer())


def test_single_cells_are_never_repeats():
    film = read_single_cells(find_sources([np.zeros((9, 9, 3))] * 2), OneCellAnalyzer())
    assert film.scope == SINGLE_WHITE_CELLS
    assert film.cells.repeat.tolist() == [False, False]


def test_the_pool_keeps_order_and_runs_only_a_little_ahead():
    begun = []

    def work(item):
        begun.append(item)
        time.sleep(0.002 * (item % 3))
        return item

    results = in_order(work, range(1000), workers=2)
    assert [next(results) for _ in range(10)] == list(range(10))
    results.close()
    assert len(begun) <= 14


def test_large_photos_take_turns():
    budget, lock, held, totals = PixelBudget(100), threading.Lock(), [], []

    def work(pixels):
        with budget.reservation() as reserve:
            reserve(pixels)
            with lock:
                held.append(pixels)
                totals.append(sum(held))
            time.sleep(0.002)
            with lock:
                held.remove(pixels)

    list(in_order(work, [60, 60, 500, 30, 30, 60] * 3, workers=4))
    assert all(total <= 100 or total == 500 for total in totals)
