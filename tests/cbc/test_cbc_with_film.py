import json

import pytest
from made_films import NORMAL_WHITE, cells_of, made_film

from hemoscope.cbc.screen import screen_cbc
from hemoscope.report.cbc_section import cbc_tables
from hemoscope.screening.assess import assess
from hemoscope.screening.patient import Patient

COUNT = {"age": 40, "sex": "M", "hb": 145, "rbc": 4.8, "wbc": 7, "plt": 260, "neut%": 58, "lym%": 31}


def joined(film=None, patient=None, **changes):
    return assess(film or made_film(), cbc=screen_cbc(COUNT | changes).sample(), patient=patient)


def levels(result):
    return {finding.code: finding.level for finding in result.findings}


def test_a_normal_pair_stays_quiet():
    result = joined()
    assert (result.level, result.patient) == ("none", Patient(40, "male"))
    document = json.loads(json.dumps(result.to_dict(cells=False)))["cbc"]
    assert document["absolute"]["lymphocyte"] == pytest.approx(0.31 * 7)
    assert document["platelet_estimate"]["value"] == pytest.approx(110 / 2000 * 4800)
    assert ("Platelets, 10⁹/L", "260", "264 (216–320)") in cbc_tables(result)[0].rows


def test_erythroblasts_are_taken_out_of_the_wbc_once():
    film = made_film(white=NORMAL_WHITE | {"erythroblast": 25})
    assert joined(film, wbc=10).cbc.corrected_wbc == 8
    assert joined(film, wbc=10, **{"nrbc%": 25}).cbc.corrected_wbc == 10


def test_the_count_can_set_the_level():
    result = joined(hb=60)
    assert levels(result)["cbc_critical_hb_low"] == "urgent"
    assert "make a film" not in result.findings[0].text


def test_schistocytes_are_urgent_with_low_platelets():
    film = made_film(cells_of("red", {"schistocyte": 80}), platelets=60)
    assert [levels(joined(film, plt=plt))["schistocyte"] for plt in (200, 110)] == ["review", "urgent"]


def test_clumps_cast_doubt_on_a_low_count():
    film = made_film(cells_of("platelet", {"platelet_clump": 15}))
    assert "pseudothrombocytopenia" in levels(joined(film, plt=60))


@pytest.mark.parametrize(
    "changes", [{"plt": 15}, {"neut%": 8, "lym%": 88}, {"patient": Patient(sex="female")}, {"patient": Patient(8)}]
)
def test_two_patients_are_told_apart(changes):
    assert "cbc_mismatch" in levels(joined(**changes))


def test_a_high_wbc_cannot_go_with_empty_fields():
    assert "cbc_mismatch" in levels(joined(made_film(white={"lymphocyte": 1}), wbc=150))


def test_blasts_that_the_analyzer_took_for_lymphocytes_are_no_mismatch():
    film = made_film(white={"blast": 80, "lymphocyte": 12, "segmented_neutrophil": 8})
    assert "cbc_mismatch" not in levels(joined(film, **{"neut%": 8, "lym%": 88}))


def test_another_patients_id_is_a_warning():
    sample = screen_cbc(COUNT | {"Patient ID": "P1"}).sample()
    assert [assess(made_film(), cbc=sample.checked_against(name)).level for name in ("p1", "P2")] == ["none", "review"]
