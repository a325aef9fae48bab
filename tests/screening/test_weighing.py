"""A film is judged by its cells' scores and stages, and a review of ordinary cells never raises the level."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_films import NORMAL_WHITE, cells_of, made_film

from hemoscope.core.findings import LEVELS
from hemoscope.core.labels import WHITE_LABELS
from hemoscope.screening.assess import assess
from hemoscope.screening.ordering import near_misses

RATES = {"infected": 1e-3, "infected>0.99": 5e-5, "grown_share": 0.1, "blast": 0.02, "blast>0.9": 0.001}


def level_of(code, film):
    return next((finding.level for finding in assess(film).findings if finding.code == code), "none")


def parasites(count, score, stage="ring", doubtful=True):
    return cells_of("red", {"normal": count}, parasite=score, infected=True, stage=stage, doubtful=doubtful)


def blasts(count, score):
    chances = np.where(np.equal(WHITE_LABELS, "blast"), score, 0)
    return cells_of("white", {"blast": count}, probabilities=chances, doubtful=True)


def test_the_same_count_weighs_more_with_higher_scores():
    assert level_of("parasites", made_film(parasites(4, 0.95), rates=RATES)) == "none"
    assert level_of("parasites", made_film(parasites(4, 0.9998), rates=RATES)) == "urgent"
    assert level_of("blast", made_film(blasts(3, 0.6), rates=RATES)) == "none"
    assert level_of("blast", made_film(blasts(3, 0.95), rates=RATES)) == "urgent"


def test_later_stages_weigh_more_than_rings():
    rates = RATES | {"infected>0.9": 1e-3}
    assert level_of("parasites", made_film(parasites(4, 0.95), rates=rates)) == "none"
    assert level_of("parasites", made_film(parasites(4, 0.95, "schizont"), rates=rates)) == "urgent"


def test_a_film_full_of_cleared_look_alikes_needs_more_parasites():
    def level(cleared, *found):
        look_alikes = cells_of("red", {"normal": cleared}, parasite=0.05, stage="ring")
        return level_of("parasites", made_film(look_alikes, *found, rates=RATES | {"cleared_suspects": 0.03}))

    assert [level(cleared, parasites(9, 0.95)) for cleared in (1, 60, 240)] == ["review", "review", "none"]
    assert level(1000, parasites(1, 0.9998, doubtful=False)) == "review"
    assert level(1000, parasites(12, 0.9998, doubtful=False)) == "urgent"


@pytest.mark.parametrize("red", [500, 50_000])
def test_one_plain_parasite_is_a_finding_however_many_cells_were_seen(red):
    assert level_of("parasites", made_film(parasites(1, 0.9998, doubtful=False), red=red, rates=RATES)) == "review"


def test_more_photos_of_the_same_parasitemia_add_certainty():
    films = [made_film(parasites(times, 0.995), red=1500 * times, rates=RATES) for times in (1, 2, 6)]
    assert [level_of("parasites", film) for film in films] == ["none", "review", "urgent"]


def test_a_lymphocytosis_explains_more_false_blasts():
    rates, lymphocytosis = {"blast": 0.005}, {"lymphocyte": 85, "monocyte": 5, "segmented_neutrophil": 10}
    assert level_of("blast", made_film(blasts(3, 0.6), white=NORMAL_WHITE, rates=rates)) == "review"
    assert level_of("blast", made_film(blasts(3, 0.6), white=lymphocytosis, rates=rates)) == "none"


@given(st.integers(0, 9), st.integers(0, 9), st.integers(0, 40), st.floats(0, 1))
def test_confirming_ordinary_cells_never_raises_the_level(blast_count, parasite_count, odd, share):
    unusual = cells_of("red", {"normal": odd * 5}, anomaly=5.0)
    film = made_film(blasts(blast_count, 0.6), parasites(parasite_count, 0.95), unusual, rates=RATES)
    ordinary = ~film.cells.has_label("blast") & ~film.cells.infected & (film.cells.anomaly < 3)
    confirmed = ordinary & (np.random.default_rng(0).random(len(ordinary)) < share)
    reviewed = replace(film, cells=film.cells.updated(confirmed, reviewed=True))
    for code in ("blast", "parasites", "unusual_cells"):
        assert LEVELS.index(level_of(code, reviewed)) >= LEVELS.index(level_of(code, film))


def test_the_best_suspects_below_the_threshold_are_picked():
    cells = cells_of("red", {"normal": 40}, parasite=np.linspace(0.2, 0.9, 40))
    assert np.flatnonzero(near_misses(cells, cells.counted)).tolist() == list(range(28, 40))
