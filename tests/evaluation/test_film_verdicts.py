"""The parts that turn `val` cells into a card's numbers, and photos into films."""

from dataclasses import replace

import numpy as np
import pytest
from made_films import cells_of, made_film
from scipy.special import expit, softmax

from hemoscope.core.cells import Cells
from hemoscope.core.labels import WHITE_LABELS
from hemoscope_lab.evaluation.films import Photos
from hemoscope_lab.evaluation.offsets import fitted_calibration
from hemoscope_lab.evaluation.score_tails import Tail


def test_a_tail_foretells_rates_that_its_cells_are_too_few_to_show():
    tails = [Tail.of(expit(np.random.default_rng(seed).exponential(1, 5000) - 4), 5000) for seed in range(40)]
    assert np.median([tail.score_at(np.exp(-10)) for tail in tails]) == pytest.approx(expit(6), abs=0.002)


def test_offsets_undo_an_unseen_labs_lean_toward_blasts():
    truth = np.repeat(["lymphocyte", "blast"], 200)
    logits = 4.0 * np.equal.outer(truth, WHITE_LABELS) + np.random.default_rng(0).normal(size=(400, len(WHITE_LABELS)))
    leaning = softmax(logits + 3 * np.equal(WHITE_LABELS, "blast"), axis=1)
    fitted = fitted_calibration({"bcisc": (truth, Cells.of(400, probabilities=leaning))})
    assert fitted["blast"] - fitted["lymphocyte"] < -2
    assert fitted["temperature"] >= 1


def test_a_drawn_film_uses_every_photo_before_it_repeats_one():
    film = made_film()
    cells = cells_of("red", {"normal": 6}, field=[0, 1, 1, 2, 2, 2])
    photos = Photos("lab", replace(film, fields=film.fields * 3, cells=cells), (), np.arange(3))
    drawn = photos.draw(6, np.random.default_rng(0))
    assert len(drawn.fields) == 6
    assert sorted(np.bincount(drawn.cells.field)) == [1, 1, 2, 2, 3, 3]
