"""Each formula against an independent value, and the whole reproduction on a user's table."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

from hemoscope.cbc.sample import SCREENS
from hemoscope.cbc.screen import screen_cbc
from hemoscope.core.errors import InputError
from hemoscope_lab.papers.cbc_screen import paper
from hemoscope_lab.papers.cbc_screen.cohort import FINGERPRINT, Cohort, drawn_cohort
from hemoscope_lab.papers.cbc_screen.preparation import Imputer, without_sparse
from hemoscope_lab.papers.cbc_screen.protocols import class_rates
from hemoscope_lab.papers.cbc_screen.selection import point_biserial
from hemoscope_lab.papers.cbc_screen.synthesis import Generator, anderson_darling, best_marginal
from hemoscope_lab.papers.run import Run


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_em_reaches_andersons_closed_form(rng):
    x, y = rng.multivariate_normal([1, 5], [[1, 0.8], [0.8, 2]], 300).T
    seen = x < 1.5
    slope, intercept = np.polyfit(x[seen], y[seen], 1)
    residual = np.var(y[seen] - slope * x[seen])
    imputer = Imputer.fit(np.column_stack([x, np.where(seen, y, np.nan)]), tolerance=1e-9)
    assert imputer.mean[1] == pytest.approx(intercept + slope * x.mean(), abs=1e-4)
    assert imputer.covariance[1] == pytest.approx([slope * x.var(), residual + slope**2 * x.var()], abs=1e-4)


def test_only_nearly_empty_rows_and_columns_go():
    table = np.ones((20, 20))
    table[0, 1:], table[1:, 3], table[5:, 4] = np.nan, np.nan, np.nan
    assert without_sparse(Cohort(table, np.zeros(20, int))).table.shape == (19, 19)


def test_point_biserial_is_scipys(rng):
    group, values = rng.random(80) < 0.3, rng.normal(size=(80, 1))
    assert point_biserial(values, group)[0] == pytest.approx(stats.pointbiserialr(group, values[:, 0])[0])


def test_anderson_darling_is_scipys(rng):
    values = rng.gamma(3, 2, 60)
    known = {"a": 3, "loc": 0, "scale": 2}
    expected = stats.goodness_of_fit(stats.gamma, values, known_params=known, statistic="ad", n_mc_samples=1).statistic
    assert anderson_darling(values, stats.gamma(**known)) == pytest.approx(expected)


@pytest.mark.parametrize(("family", "truth"), [("lognormal", stats.lognorm(1.0)), ("burr", stats.burr12(6, 0.3))])
def test_the_true_family_wins(rng, family, truth):
    fit = best_marginal(truth.rvs(3000, random_state=rng))
    assert (fit.family, fit.accepted) == (family, True)
    assert not best_marginal(np.r_[rng.normal(5, 0.2, 200), rng.normal(50, 1, 200)]).accepted


def test_only_the_copula_keeps_correlations(rng):
    table = np.exp(rng.multivariate_normal([2, 5], [[0.04, 0.032], [0.032, 0.04]], 500))
    generator = Generator.fit(Cohort(table, np.zeros(500, int), ("wbc", "plt")))
    for copula, expected in ((False, 0), (True, 6 / np.pi * np.arcsin(0.4))):
        assert stats.spearmanr(generator.draw(4000, 0, copula=copula).table)[0] == pytest.approx(expected, abs=0.05)


def test_rates_give_the_papers_own_table():
    rates = class_rates(np.array([[42, 0, 12, 0], [1, 85, 14, 36], [2, 0, 16, 0], [0, 0, 3, 59]]))
    assert rates["precision"] == pytest.approx([0.933, 1, 0.355, 0.621], abs=1e-3)
    assert rates["miss_rate"] == pytest.approx([0.222, 0.375, 0.111, 0.048], abs=1e-3)
    assert rates["specificity"][0] == pytest.approx(213 / 216)


def own_run(folder, dropped=()):
    cohort = drawn_cohort(48, 3).columns(FINGERPRINT)
    frame = pl.DataFrame(cohort.table, schema=FINGERPRINT, nan_to_null=True)
    frame.with_columns(Diagnosis=pl.Series(SCREENS).gather(cohort.labels)).drop(dropped).write_csv(folder / "own.csv")
    return Run.start("cbc-screen", "smoke", paper.BUDGETS["smoke"], folder / "run", data=folder, own=folder / "own.csv")


def test_an_own_table_gives_figures_and_a_model_that_loads(tmp_path):
    run = own_run(tmp_path)
    paper.measure(run)
    paper.finish(run)
    stages = json.loads(run.results_file.read_bytes())["stages"]
    assert np.sum(stages["hybrid, sealed"]["RF"]["confusion"]) == 48
    assert np.sum(stages["hybrid, as published"]["RF"]["confusion"]) == 48 + 4 * 15
    assert stages["product"]["export_agrees"]["value"] > 0.95
    assert "Outside sources" in paper.section(stages)
    assert "Stratified" in paper.section({})
    sample = screen_cbc({"hb": 80, "wbc": 40, "plt": 40}, models=run.out / "models").sample()
    assert sample.model.startswith("cbc_screen")
    assert "typical ones stood in" in " ".join(sample.caveats)


@pytest.mark.parametrize(("dropped", "words"), [("Diagnosis", "four labels"), ("baso", "missing: baso")])
def test_an_own_table_that_lacks_something_says_what(tmp_path, dropped, words):
    with pytest.raises(InputError, match=words):
        paper.measure(own_run(tmp_path, dropped))
