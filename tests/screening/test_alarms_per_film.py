"""Simulated films of 100 white cells, read by a classifier whose errors cluster by slide."""

from collections import Counter

import numpy as np
from made_films import cells_of, single_cells

from hemoscope.core.cells import Cells
from hemoscope.core.labels import LEUKEMIC, WHITE_LABELS
from hemoscope.models.card import find_cards
from hemoscope.screening.assess import assess

FILMS = 600
NORMAL_MIX = {
    "segmented_neutrophil": 0.58,
    "lymphocyte": 0.31,
    "monocyte": 0.075,
    "eosinophil": 0.03,
    "basophil": 0.005,
}
CARD = find_cards()["white"][0]
FALSE_LABELS = ("blast", "promyelocyte", "myelocyte", "metamyelocyte", "erythroblast")


def false_scores(label, count, rng):
    """Leukemic scores that pass each of the card's rungs as often as it says."""
    rungs = {float(key.split(">")[1]): rate for key, rate in CARD.false_rates.items() if key.startswith(f"{label}>")}
    ladder = sorted(({0.4: CARD.false_rates[label], 1.0: 0.0} | rungs).items(), reverse=True)
    return np.interp(rng.random(count) * CARD.false_rates[label], *np.transpose(ladder)[::-1])


def leukemic(label, scores):
    chances = np.outer(scores, np.equal(WHITE_LABELS, label))
    doubtful = scores < CARD.thresholds["sure_blast"]
    return cells_of("white", {label: len(scores)}, probabilities=chances, doubtful=doubtful)


def simulated_levels(blasts):
    """With the shipped card's false rates. 90% of blasts are caught, with scores from 0.5 to 1."""
    rng, levels = np.random.default_rng(blasts), Counter()
    for _ in range(FILMS):
        wrong = {label: CARD.false_rates[label] * rng.gamma(1.5, 1 / 1.5) for label in FALSE_LABELS}
        mix = {label: share * (1 - sum(wrong.values())) for label, share in NORMAL_MIX.items()} | wrong
        caught = rng.binomial(blasts, 0.9)
        counts = dict(zip(mix, rng.multinomial(100 - caught, list(mix.values())), strict=True))
        false = [leukemic(label, false_scores(label, counts.pop(label), rng)) for label in LEUKEMIC]
        cells = Cells.joined([cells_of("white", counts), *false, leukemic("blast", rng.uniform(0.5, 1, caught))])
        levels[assess(single_cells(cells, CARD.false_rates)).level] += 1 / FILMS
    return levels


def test_alarms_per_film():
    normal, early, acute = (simulated_levels(blasts) for blasts in (0, 5, 20))
    assert normal["urgent"] <= 0.01
    assert normal["review"] <= 0.40  # what the card's false blasts allow; the aim is 10%
    assert early["review"] + early["urgent"] >= 0.95
    assert acute["urgent"] >= 0.99


def test_doubtful_blasts_count_for_less_only_in_a_lymphocytosis():
    def level(rest, score):
        cells = Cells.joined([cells_of("white", {rest: 19}), leukemic("blast", np.full(3, score))])
        return assess(single_cells(cells, {"blast": 0.03})).level

    assert level("lymphocyte", 0.55) == "review"
    assert level("lymphocyte", 0.99) == level("segmented_neutrophil", 0.55) == "urgent"


def test_smudge_cells_suggest_cll_only_among_many_lymphocytes():
    def text(**white):
        findings = assess(single_cells(cells_of("white", {"smudge": 30, **white}), {})).findings
        return next(each.text for each in findings if each.code == "smudge")

    assert "lymphocytic leukemia" in text(lymphocyte=80, segmented_neutrophil=20)
    assert "leukemia" not in text(lymphocyte=30, segmented_neutrophil=70) + text(lymphocyte=5)
