"""Simulated films of 100 white cells, read by a classifier whose errors cluster by slide."""

from collections import Counter

import numpy as np
import pytest
from made_films import cells_of, single_cells

from hemoscope.screening.assess import assess

FILMS = 600
NORMAL_MIX = {
    "segmented_neutrophil": 0.58,
    "lymphocyte": 0.31,
    "monocyte": 0.075,
    "eosinophil": 0.03,
    "basophil": 0.005,
}


def simulated_levels(blasts, false_blasts):
    """90% of blasts are caught, 80% of them confidently; one false call in ten is confident."""
    rng = np.random.default_rng(blasts)
    errors = {
        "blast": false_blasts,
        "promyelocyte": 0.002,
        "myelocyte": 0.005,
        "erythroblast": 0.003,
        "unidentified": 0.02,
    }
    levels = Counter()
    for _ in range(FILMS):
        wrong = {label: rate * rng.gamma(1.5, 1 / 1.5) for label, rate in errors.items()}
        mix = {label: share * (1 - sum(wrong.values())) for label, share in NORMAL_MIX.items()} | wrong
        caught = rng.binomial(blasts, 0.9)
        counts = dict(zip(mix, rng.multinomial(100 - caught, list(mix.values())), strict=True))
        others = cells_of("white", counts)
        others = others.updated(others.has_label(*errors) & (rng.random(len(others)) > 0.1), doubtful=True)
        others = others.updated(rng.random(len(others)) < 0.03 * rng.gamma(1.5, 1 / 1.5), anomaly=4.0)
        true = cells_of("white", {"blast": caught}, doubtful=rng.random(caught) > 0.8)
        levels[assess(single_cells(others.joined([others, true]), errors | {"white_anomaly": 0.03})).level] += 1 / FILMS
    return levels


@pytest.mark.parametrize("false_blasts", [0.005, 0.01])
def test_alarms_per_film(false_blasts):
    normal, early, acute = (simulated_levels(blasts, false_blasts) for blasts in (0, 5, 20))
    assert normal["urgent"] <= 0.01
    assert normal["review"] <= 0.20
    assert early["review"] + early["urgent"] >= 0.95
    assert acute["urgent"] >= 0.99
