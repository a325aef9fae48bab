import numpy as np
import pytest
from film.point_films import as_film, lattice, photograph, scattered
from hypothesis import given
from hypothesis import strategies as st

from hemoscope.core.cells import Cells
from hemoscope.core.film import Field
from hemoscope.film.repeats import mark_repeats

SMEAR = scattered(np.random.default_rng(0))


def each_counted_once(marked, ids):
    """Nothing twice; and no white cell, nor any cell of the first photo, lost."""
    counted = ids[~marked.repeat]
    return len(counted) == len(set(counted)) and set(counted) >= set(ids[marked.is_kind("white") | (marked.field == 0)])


def assert_each_counted_once(photos):
    fields, cells, ids = as_film(photos)
    assert len(ids) > len(set(ids))
    marked = mark_repeats(fields, cells)
    assert each_counted_once(marked, ids)
    return marked, ids


@given(st.integers(0, 999), st.integers(0, 359), st.integers(20, 200), st.booleans())
def test_a_copy_at_any_angle_and_size_is_found(seed, turn, red_px, mirror):
    rng = np.random.default_rng(seed)
    assert_each_counted_once([photograph(rng, SMEAR), photograph(rng, SMEAR, turn=turn, red_px=red_px, mirror=mirror)])


@pytest.mark.parametrize(("overlap", "least_found"), [(0.5, 20), (0.25, 19), (0.1, 17)])
def test_overlapping_neighbors(overlap, least_found):
    found = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        smear = scattered(rng)
        middles = (16 + 22j, 16 + 22j + 30 * (1 - overlap))
        fields, cells, ids = as_film([photograph(rng, smear, middle, size=(30, 22)) for middle in middles])
        found += each_counted_once(mark_repeats(fields, cells), ids)
    assert found >= least_found


def test_a_cut_cell_yields_to_its_whole_sighting():
    rng = np.random.default_rng(1)
    photos = [photograph(rng, SMEAR, middle, missed=0, jitter=0.01) for middle in (30 + 22j, 36 + 25j)]
    marked, ids = assert_each_counted_once(photos)
    sides = marked.box[:, 2:] - marked.box[:, :2]
    yielding = (sides.min(axis=1) < 0.8 * sides.max(axis=1)) & np.isin(ids, ids[marked.whole])
    assert (yielding & (marked.field == 0)).any()
    assert marked.repeat[yielding].all()
    assert set(ids[~marked.repeat]) == set(ids)


def test_a_raster_and_many_copies_in_any_order():
    rng = np.random.default_rng(2)
    middles = [complex(x, y) for x in (12, 24, 36, 48) for y in (10, 19, 28)] + [12 + 10j] * 12
    photos = [photograph(rng, SMEAR, middle, missed=0.02) for middle in rng.permutation(middles)]
    fields, cells, ids = as_film(photos)
    counted = ids[~mark_repeats(fields, cells).repeat]
    assert len(set(counted)) >= 0.97 * len(set(ids))
    assert len(counted) <= 1.01 * len(set(counted))  # photos that share only a corner show too few cells to match


def test_a_copy_adds_only_white_cells_and_parasites_that_the_first_missed():
    rng = np.random.default_rng(5)
    fields, cells, ids = as_film([photograph(rng, SMEAR, missed=0.2), photograph(rng, SMEAR, missed=0, jitter=0.02)])
    new = np.flatnonzero(~np.isin(ids, ids[cells.field == 0]) & cells.is_kind("red"))
    marked = mark_repeats(fields, cells.updated(new[:1], infected=True).updated(new[1:2], kind="white"))
    assert marked.repeat[new].tolist() == [False, False] + [True] * (len(new) - 2)


def test_a_copy_of_a_close_up():
    rng = np.random.default_rng(3)
    assert_each_counted_once([photograph(rng, SMEAR, size=(7, 5), red_px=px, jitter=0.02) for px in (100, 60)])


@pytest.mark.parametrize("size", [(19, 14), (7, 5)])
@pytest.mark.parametrize("texture", [0.1, 0.42, 1.0, "lattice 0", "lattice 0.03", "lattice 0.1"])
def test_different_fields_never_match(texture, size):
    rng = np.random.default_rng(4)
    smears = [
        lattice(rng, float(texture[8:]), 24, 22) if isinstance(texture, str) else scattered(rng, 24, 18, texture)
        for _ in range(30)
    ]
    fields, cells, _ = as_film([photograph(rng, smear, 12 + 9j, size=size, jitter=0.02) for smear in smears])
    assert not mark_repeats(fields, cells).repeat.any()


def test_the_same_file_twice_however_few_its_cells():
    fields = [Field("a", size_px=(99, 99)), Field("empty"), Field("a", size_px=(99, 99))]
    cells = Cells.of(2, field=[0, 2], box=[10, 10, 40, 40], kind="white")
    assert mark_repeats(fields, cells).repeat.tolist() == [False, True]
    assert len(mark_repeats(fields, Cells.of())) == 0
