"""What a patient's conditions, earlier films and earlier samples change in the screen."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hemoscope.cbc.explanations import CONDITIONS, EarlierFilm, explanations
from hemoscope.cbc.sample import Sample
from hemoscope.cbc.screen import rescreen, screen_cbc

UNITS = {"hb": "g/L", "wbc": "10*9/L", "plt": "10*9/L"}


def counted(day=2, **values):
    row = {"id": f"S{day}", "patient_id": "P", "collected": f"2027-01-{day:02}", "age": 30, "sex": "F"}
    return screen_cbc(row | {"hb": 135, "wbc": 7, "plt": 250, "mcv": 88} | values, units=UNITS).rows[0]


def judged(sample, conditions=(), films=(), earlier=()):
    return rescreen(replace(sample, explained=explanations(sample, conditions, films)), earlier=earlier)


def film(count, *labels):
    return EarlierFilm("S1", count, lambda wanted: bool(set(wanted) & set(labels)))


def test_known_sickle_cell_disease_stops_the_film_and_not_the_call():
    sample = counted(hb=62, rdw=24)
    known = judged(sample, ["sickle_cell"])
    assert (sample.action, known.action, known.level) == ("phone, film", "phone", "urgent")
    assert "has sickle-cell disease" in known.findings[0].text
    assert rescreen(Sample.from_dict(known.to_stored())) == known
    assert "film" in judged(counted(hb=75, rdw=24, plt=90), ["sickle_cell"]).action


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(30, 220), st.floats(0.3, 90), st.integers(3, 1400), st.booleans())
def test_nothing_explains_a_critical_value_away(hb, wbc, plt, clumps):
    def critical(sample):
        return [(f.code, f.level, f.evidence, f.action) for f in sample.findings if f.code.startswith("critical")]

    sample = counted(hb=hb, wbc=round(wbc, 1), plt=plt, flags="PLT Clumps?" * clumps)
    assert critical(judged(sample, CONDITIONS, [film(sample)])) == critical(sample)


def test_a_known_leukemia_explains_the_screen_s_call_until_blasts_or_low_platelets_appear():
    for change, level in (({}, "review"), ({"flags": "Blasts?"}, "urgent"), ({"plt": 60}, "urgent")):
        sample = counted(**{"hb": 95, "wbc": 45, "plt": 120} | change)
        known = judged(sample, ["cll"])
        assert (sample.level, known.level, known.action == "review") == ("urgent", level, level == "review")


def test_a_filmed_result_needs_no_second_film_until_it_changes():
    first = counted(1, mcv=70)
    assert first.action == "film" and judged(counted(mcv=69), films=[film(first)]).action is None
    first = counted(1, plt=95)
    assert "film" in judged(counted(plt=70), films=[film(first)]).action
    assert "film" in judged(counted(plt=90), ["low_platelets"], earlier=[counted(1, plt=200)]).action


@pytest.mark.parametrize(("wbc", "seen", "wanted"), [(7, "blast", False), (9, "blast", True), (7, "monocyte", True)])
def test_a_confirmed_flag_asks_for_a_film_only_if_the_wbc_has_risen(wbc, seen, wanted):
    sample = judged(counted(wbc=wbc, flags="Blasts?"), films=[film(counted(1, flags="Blasts?"), seen)])
    assert (sample.action == "film") == wanted


@pytest.mark.parametrize(
    ("born", "sex", "clash"),
    [
        ("1980-01-15", "M", None),
        ("1980", "", None),
        ("1980-01-16", "M", "birth date"),
        ("1980-01-15", "F", "sex"),
        ("1991-05-05", "F", "birth date and sex"),
    ],
)
def test_two_people_under_one_id_are_shown_and_not_compared(born, sex, clash):
    header = "Sample ID,Patient ID,Date,Date of birth,Sex,Hb (g/L),WBC,PLT\n"
    lines = ["A,P,2027-01-01,1980-01-15,M,150,7,250\n", f"B,P,2027-01-02,{born},{sex},125,7,250\n"]
    first, second = (screen_cbc((header + line).encode()).rows[0] for line in lines)
    for sample in (screen_cbc("".join([header, *lines]).encode()).rows[1], rescreen(second, earlier=[first])):
        found = {each.code: each.headline for each in rescreen(sample).findings}
        assert ("delta_hb" in found) == (clash is None)
        assert found.get("other_person") == (clash and f"Sample A has this patient id and another {clash}")


def test_a_doubt_about_the_tube_raises_a_normal_sample_and_voids_its_explanations():
    doubted = judged(counted(mcv=70).doubting("The order is for another patient"), ["thalassemia"])
    assert (doubted.level, doubted.action) == ("review", "rerun, film")
