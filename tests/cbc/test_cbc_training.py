import numpy as np
import pytest

from hemoscope.cbc.counts import Counts, Patients
from hemoscope.cbc.screen import screen_cbc
from hemoscope.core.errors import InputError
from hemoscope_lab.training.cbc import fit, write_model


def drawn(rng, **medians):
    values = {key: median * rng.lognormal(0, 0.1, 200) for key, median in medians.items()}
    return Counts(values, Patients.unknown(200))


def test_a_fitted_model_replaces_the_shipped_one(tmp_path):
    rng, shared = np.random.default_rng(0), {"hb": 140, "wbc": 7, "mcv": 90, "neut_pct": 60, "lym_pct": 30}
    write_model(fit({"tcga": drawn(rng, plt=110, **shared), "nhanes": drawn(rng, plt=260, **shared)}), tmp_path)
    counts = {"hb": [140, 140], "wbc": [7, 7], "plt": [110, 260]}
    assert [row.screen for row in screen_cbc(counts).rows] == ["normal", "normal"]
    assert [row.screen for row in screen_cbc(counts, models=tmp_path).rows] == ["leukemia", "normal"]

    (tmp_path / "model.json").write_text("{}")
    with pytest.raises(InputError, match="hash"):
        screen_cbc(counts, models=tmp_path)
