"""A morning's samples get a lab's actions, in a lab's order."""

import json
from dataclasses import replace

import pytest
from made_films import cells_of, made_film

from hemoscope.cbc.sample import Sample
from hemoscope.cbc.screen import rescreen, screen_cbc
from hemoscope.report.worklist import worklist_html
from hemoscope.screening.assess import assess

DAY = b"""Sample,Patient ID,Ward,Age,Sex,Collected,Hb (g/L),WBC,PLT,RBC,HCT,MCV,MCHC,NEUT%,LYMPH%,Flags
WELL,P1,OPD,34,F,2026-01-02 07:10,132,6.1,250,4.5,39.8,88.4,332,55,35,
FEVER,P2,ER,24,M,2026-01-02 07:12,86,3.2,38,3.0,26,86.7,331,62,26,
LEUKEMIA,P3,Med,54,F,2026-01-02 07:22,74,64,28,2.4,22.5,93.8,329,12,38,
FLAGGED,P4,OPD,45,M,2026-01-02 07:25,138,7.9,190,4.6,41.4,90,333,45,42,Blasts?
CLUMP,P5,OPD,40,F,2026-01-02 07:26,131,6.5,18,4.5,39.6,88,331,58,33,PLT Clumps?
AFTER,P6,Surg,60,M,2026-01-02 07:30,102,8,300,4,31.6,79,323,60,30,
BEFORE,P6,Surg,60,M,2026-01-01 07:00,150,8,420,5,45,90,333,60,30,
NEWBORN,P7,NICU,2 days,M,2026-01-02 07:32,85,12,45,2.4,25.5,106,333,60,28,
COLD,P8,OPD,70,F,2026-01-02 07:35,120,6,220,1.6,18.5,115.8,649,58,33,
PALE,P9,ER,30,F,2026-01-02 07:40,24,7,300,1.3,8,61.5,300,60,30,
QC-1,,,,,2026-01-02 06:30,59,2.4,52,2.3,17.5,76,337,40,35,
"""


@pytest.fixture(scope="module")
def day():
    return screen_cbc(DAY)


def stored(sample):
    return Sample.from_dict(json.loads(json.dumps(sample.to_stored())))


def test_critical_values_lead_by_how_far_out_they_are(day):
    order = [sample.id for sample in day.samples(day.most_urgent_first)]
    assert order[:5] == ["PALE", "NEWBORN", "CLUMP", "LEUKEMIA", "FEVER"]
    assert order[-2:] == ["WELL", "BEFORE"]


@pytest.mark.parametrize(
    ("name", "level", "action", "advice", "headline"),
    [
        ("PALE", "urgent", "phone, film", "Phone the clinician", "Hb 24"),
        ("NEWBORN", "urgent", "phone, film", "Phone the clinician", "Hb 85; platelets 45"),
        ("CLUMP", "urgent", "film, phone", "look for clumps; phone if there are none", "Platelets 18"),
        ("LEUKEMIA", "urgent", "phone, film", "make a film now: look for blasts", "WBC 64"),
        ("FEVER", "urgent", "film", "Make a film now: look for blasts and parasites", "platelets 38"),
        ("FLAGGED", "review", "film", "look for blasts", "Blasts?"),
        ("AFTER", "review", "rerun", "bleeding, or the wrong tube", "Hb 150 to 102 since BEFORE"),
        ("COLD", "review", "rerun, film", "Warm the tube", "Cold agglutinins?"),
    ],
)
def test_each_gets_its_action(day, name, level, action, advice, headline):
    sample = day.sample(name)
    assert (sample.level, sample.action) == (level, action)
    assert advice in sample.advice
    assert headline in sample.headline


def test_only_one_is_called_possible_leukemia(day):
    assert [sample.id for sample in day.rows if "possible leukemia" in sample.result] == ["LEUKEMIA"]
    assert day.sample("FEVER").screen == "combination"


def test_false_values_give_no_hints(day):
    said = " ".join(finding.text for name in ("AFTER", "COLD") for finding in day.sample(name).findings)
    assert not any(word in said for word in ("ferritin", "B12", "Critical"))


def test_a_stored_sample_is_screened_again_as_it_was(day):
    odd = screen_cbc(b"Hb,WBC,PLT,NEUT#,Age\n13,++++,250 *,<0.5,9 x\n----,7,>999,many,1 hr\n")
    for sample in [*day.rows, *odd.rows]:
        assert rescreen(stored(sample)) == sample


def test_age_sex_and_history_reach_a_stored_sample(day):
    sample = screen_cbc({"hb": 125, "wbc": 7, "plt": "250 *"}).sample()
    again = rescreen(stored(sample), age_years=45, sex="male")
    assert (sample.screen, again.screen) == ("normal", "anemia")
    assert (again.flags, again.problems) == (sample.flags, sample.problems)
    alone = replace(day.sample("AFTER"), earlier=None)
    assert "bleeding" not in (rescreen(alone).advice or "")
    assert "bleeding" in rescreen(alone, earlier=[day.sample("BEFORE")]).advice


def test_a_sample_of_schema_1_keeps_its_over_range():
    text = "WBC is above the analyzer's range: treat it as critical, dilute and rerun, and make a film."
    old = {
        "values": {"hb": 125},
        "level": "urgent",
        "findings": [{"code": "wbc_over_range", "level": "urgent", "text": text}],
    }
    assert rescreen(Sample.from_dict(old), sex="male").level == "urgent"


def test_the_worklist_has_a_line_a_tube_and_prints_the_films(day):
    page = worklist_html(day)
    assert (page.count('<th scope="row"'), page.count('<tr class="film">')) == (10, 7)
    assert all(words in page for words in ("Films to make: 7", "NICU", "07:32", "QC-1 is a quality control"))


@pytest.mark.parametrize(
    ("code", "cells"),
    [
        ("sickle", cells_of("red", {"sickle": 300})),
        ("parasites", cells_of("red", {"normal": 120}, infected=True, parasite=0.99)),
    ],
)
def test_another_cause_without_blasts_leads_the_report(day, code, cells):
    result = assess(made_film(cells), cbc=day.sample("FEVER"))
    assert (result.findings[0].code, result.level) == (code, "urgent")
    assert "cbc_leukemia" not in {finding.code for finding in result.findings}


def test_a_film_without_a_cause_leaves_the_call(day):
    assert assess(made_film(), cbc=day.sample("FEVER")).findings[0].code == "cbc_leukemia"


def test_the_palest_ghanaian_children_come_first(data):
    result = screen_cbc(data / "cbc" / "ghana_fever.csv")
    first = [sample.values["hb"] for sample in result.samples(result.most_urgent_first[:15])]
    assert first == sorted(result.reading.counts["hb"])[:15]
