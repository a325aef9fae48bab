import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hemoscope.cbc.sample import Sample
from hemoscope.cbc.screen import screen_cbc
from hemoscope.core.errors import InputError

HEALTHY = {"age": 40, "sex": "F", "hb": 135, "wbc": 7, "plt": 250, "mcv": 90, "neut%": 60, "lym%": 30}
LEUKEMIC = HEALTHY | {"hb": 82, "wbc": 48, "plt": 35, "neut%": 8, "lym%": 15}


def one(base=HEALTHY, **changes):
    return screen_cbc({key: value for key, value in (base | changes).items() if value is not None}).sample()


def codes(sample):
    return {finding.code: finding for finding in sample.findings}


def score(sample):
    return sample.probabilities["leukemia"] + sample.probabilities["combination"]


def test_the_four_classes():
    samples = [one(), one(hb=100), one(LEUKEMIC, hb=130), one(LEUKEMIC)]
    assert [(sample.screen, sample.level) for sample in samples] == [
        ("normal", "none"),
        ("anemia", "review"),
        ("leukemia", "urgent"),
        ("combination", "urgent"),
    ]
    assert samples[0].findings == ()
    assert all(samples[3].contributions[key] > 1 for key in ("hb", "wbc", "plt"))


@pytest.mark.parametrize(
    ("patient", "limit"),
    [
        ({"age": 1}, 105),
        ({"age": 4.9}, 110),
        ({"age": 5}, 115),
        ({"age": 14, "sex": "M"}, 120),
        ({"age": 15, "sex": "M"}, 130),
        ({}, 120),
        ({"pregnant": "yes"}, 110),
        ({"trimester": 2}, 105),
    ],
)
def test_who_limits(patient, limit):
    assert [one(**patient, hb=hb).screen for hb in (limit - 0.5, limit)] == ["anemia", "normal"]


@pytest.mark.parametrize(
    ("age", "hb", "word"),
    [(40, 110, "Mild"), (40, 109.5, "Moderate"), (40, 79, "Severe"), (3, 100, "Mild"), (3, 70, "Moderate")],
)
def test_severity(age, hb, word):
    assert codes(one(age=age, hb=hb))["anemia"].text.startswith(word)


def test_unknown_sex_is_said_only_where_it_matters():
    assert one(sex=None, hb=125).screen == "normal"
    assert "Sex is unknown" in codes(one(sex=None, hb=125))["age_or_sex_unknown"].text
    assert "age_or_sex_unknown" not in codes(one(sex=None, age=None, hb=95)) | codes(one(sex=None, age=None))


def test_iron_or_thalassemia():
    assert "thalassemia_hint" in codes(one(hb=115, mcv=62, rbc=5.9, rdw=14))
    iron = one(hb=72, mcv=68, rbc=3.6, rdw=19, plt=420)
    assert (iron.screen, "iron_deficiency_hint" in codes(iron)) == ("anemia", True)


@pytest.mark.parametrize(
    ("changes", "code", "level"),
    [
        ({"hb": 69}, "critical_hb_low", "urgent"),
        ({"plt": 1100}, "critical_plt_high", "urgent"),
        ({"neut%": 5}, "critical_neut_low", "urgent"),
        ({"blasts%": 30}, "blasts_reported", "urgent"),
        ({"wbc": 14, "neut%": 35, "lym%": 60}, "lym_high", "review"),
        ({"wbc": 3.8}, "wbc_low", "review"),
        ({"mchc": 380}, "mchc_high", "review"),
        ({"neut%": "----"}, "differential_incomplete", "review"),
        ({"age": "3 days", "hb": 205}, "newborn", "review"),
        ({"plt": 700}, "plt_high", "review"),
        ({"wbc": 12}, "wbc_high", "none"),
    ],
)
def test_rules_run_beside_the_screen(changes, code, level):
    result = screen_cbc(HEALTHY | changes)
    assert (codes(result.sample())[code].level, result.sample().level) == (level, level)
    assert result.summary["result"][0] != "normal"


def test_a_fifth_blasts_is_a_call_and_neutrophils_are_none():
    assert [one(**{"blasts%": blasts}).screen for blasts in (5, 20)] == ["normal", "leukemia"]
    calls = [one(hb=105, wbc=28, plt=250, **{"neut%": neut, "lym%": 94 - neut}).screen for neut in (88, 25)]
    assert calls == ["anemia", "combination"]


def test_low_platelets_name_malaria_and_dengue():
    assert "Malaria, dengue" in codes(one(hb=85, wbc=3, plt=30))["leukemia"].text
    assert "malaria, dengue" in codes(one(plt=90))["plt_low"].text


@pytest.mark.parametrize(
    "dropped", [("mcv",), ("neut%", "lym%"), ("hb",), ("wbc",), ("plt",), ("age", "sex", "mcv", "lym%")]
)
def test_missing_columns_do_not_move_the_call(dropped):
    gone = dict.fromkeys(dropped)
    assert score(one(**gone)) < 0.2
    assert score(one(LEUKEMIC, **gone)) > 0.95


def test_what_was_not_assessed_is_not_an_all_clear():
    assert (one(wbc=None, plt=None).level, one(hb=None).level) == ("insufficient", "insufficient")
    assert one(hb=50, wbc=None, plt=None).screen == "anemia"


panels = st.fixed_dictionaries(
    {"hb": st.floats(40, 180), "wbc": st.floats(2, 200), "plt": st.floats(10, 600), "neut%": st.floats(5, 60)}
)


@given(panels, st.floats(0.3, 1))
def test_the_differentials_sum_does_not_move_the_score(panel, scale):
    whole = HEALTHY | panel | {"mono%": 70 - panel["neut%"]}
    short = whole | {key: whole[key] * scale for key in ("neut%", "lym%", "mono%")}
    assert score(one(short)) == pytest.approx(score(one(whole)), abs=1e-4)
    assert score(one(whole, **{"mono%": 0, "blast%": 10})) == score(one(whole))


@given(panels)
def test_rounding_barely_moves_the_score(panel):
    rounded = {key: round(value, 1 if key == "wbc" else 0) for key, value in panel.items()}
    assert score(one(**rounded)) == pytest.approx(score(one(**panel)), abs=0.04)


@given(panels)
def test_a_sample_survives_json(panel):
    sample = one(**panel)
    assert Sample.from_dict(json.loads(json.dumps(sample.to_stored()))) == sample
    assert sum(sample.probabilities.values()) == pytest.approx(1, abs=1e-5)


def test_a_labs_own_limits(tmp_path):
    limits = tmp_path / "limits.toml"
    limits.write_text("[cbc]\ncritical_plt_low = 50\n")
    assert "critical_plt_low" in codes(screen_cbc(HEALTHY | {"plt": 45}, limits=limits).sample())
    limits.write_text("[cbc]\ncritical_platelets = 50\n")
    with pytest.raises(InputError, match="no limit called 'critical_platelets'"):
        screen_cbc(HEALTHY, limits=limits)


def test_naming_one_sample():
    result = screen_cbc({"id": ["A", "2", "A"], "hb": [10, 11, 12]})
    assert (result.sample("2").row, result.sample("row:3").row) == (2, 3)
    for name, words in ((None, "holds 3 samples"), ("A", "row:1 or row:3"), ("1", "no sample is called")):
        with pytest.raises(InputError, match=words):
            result.sample(name)


def test_every_public_table_as_it_is(data):
    called = {}
    for path in [*(data / "cbc").glob("*.csv*"), *(data / "cbc").glob("*.xlsx")]:
        screens = screen_cbc(path).summary["screen"]
        assert screens.count() > 0.6 * len(screens)
        called[path.name.split(".")[0]] = screens.is_in(["leukemia", "combination"]).mean()
    assert called["nhanes"] < 0.005
    assert called["turkey_kilicarslan"] < 0.02
    assert min(called["aipal"], called["beataml_diagnosis"], called["tcga_laml"]) > 0.9
