import json

import numpy as np
import pytest
from made_films import cells_of, made_film

from hemoscope.cbc.sample import Sample
from hemoscope.cbc.screen import screen_cbc
from hemoscope.core.evidence import Evidence
from hemoscope.screening.assess import assess

COUNT = {"age": 40, "sex": "M", "hb": 145, "wbc": 7, "plt": 260}


def found(result, code):
    return next(finding for finding in result.findings if finding.code == code)


def count(**changes):
    return screen_cbc(COUNT | changes).sample()


def as_stored(evidence):
    return Evidence.from_dict(json.loads(json.dumps(evidence.to_dict())))


def test_a_decision_covers_fewer_of_its_cells_and_no_other():
    def parasites(rows):
        infected = np.isin(np.arange(10), rows)
        return found(assess(made_film(cells_of("red", {"normal": 10}, infected=infected, reviewed=True))), "parasites")

    seen = as_stored(parasites([0, 1, 2]).evidence)
    assert {label for _, label in seen.cells} == {"infected"}
    assert [parasites(rows).evidence.within(seen) for rows in ([0, 1, 2], [1], [7])] == [True, True, False]


def test_a_cell_under_another_label_is_new_evidence():
    one, other = (
        found(assess(made_film(cells_of("white", {label: 1}, reviewed=True))), "immature_granulocytes")
        for label in ("metamyelocyte", "myelocyte")
    )
    assert one.cells == other.cells
    assert not other.evidence.within(one.evidence)


def test_losing_platelets_is_new_evidence_of_too_few():
    seen, fewer = (found(assess(made_film(platelets=number)), "low_platelets").evidence for number in (8, 1))
    assert fewer.cells <= seen.cells
    assert not fewer.within(seen)


def test_lasting_ids_replace_rows():
    assert Evidence(frozenset({(1, "blast")})).renumbered(np.array([4, -2])).to_dict()["cells"] == {"blast": [-2]}


def test_a_counts_finding_rests_on_its_own_value():
    seen = as_stored(found(count(plt=18), "critical_plt_low").evidence)
    assert seen == Evidence.of_values({"plt": 18})
    assert found(count(plt=18, hb=150), "critical_plt_low").evidence.within(seen)
    assert not found(count(plt=3), "critical_plt_low").evidence.within(seen)


def test_a_derived_value_rests_on_what_it_came_from():
    seen, worse = (found(count(**{"neut%": percent, "lym%": 90}), "critical_neut_low").evidence for percent in (6, 3))
    assert not worse.within(seen)


def test_a_count_that_raises_a_films_finding_joins_its_evidence():
    film = made_film(cells_of("red", {"schistocyte": 80}), platelets=60)
    alone, joined = (found(assess(film, cbc=cbc), "schistocyte") for cbc in (None, count(plt=110)))
    assert joined.evidence == alone.evidence | Evidence.of_values({"plt": 110})


def test_a_counts_finding_has_its_parts():
    finding = found(count(hb=60), "critical_hb_low")
    assert finding.to_dict() == {
        "code": "critical_hb_low",
        "level": "urgent",
        "text": "Critical: Hemoglobin 60 g/L, below 70. Phone the clinician and make a film (ISLH rule 9).",
        "headline": "Critical: Hemoglobin 60 g/L, below 70",
        "advice": "Phone the clinician and make a film.",
        "detail": "",
        "action": "phone",
    }


def test_a_stored_sample_is_the_same_sample():
    sample = count(hb=60, plt=12, wbc="++++")
    assert Sample.from_dict(json.loads(json.dumps(sample.to_stored()))).findings == sample.findings


@pytest.mark.parametrize(
    ("text", "action", "on_a_film"),
    [
        (
            "Critical: WBC 60 ×10⁹/L, above 50. Phone the clinician and make a film (ISLH rule 5); consider CML.",
            "phone",
            "Critical: WBC 60 ×10⁹/L, above 50. Phone the clinician (ISLH rule 5); consider CML.",
        ),
        ("It fits (score 0.9): make a film now. Look twice.", "film", "It fits (score 0.9). Look twice."),
        ("It is masked: make a film and count by hand.", "film", "It is masked: count by hand."),
        ("Mild anemia: hemoglobin 11.5 g/L.", "look", "Mild anemia: hemoglobin 11.5 g/L."),
    ],
)
def test_a_finding_that_schema_1_stored_as_text_gets_its_parts(text, action, on_a_film):
    sample = Sample.from_dict({"values": {"hb": 140}, "findings": [{"code": "a", "level": "review", "text": text}]})
    (finding,) = sample.findings
    assert (finding.text, finding.action, finding.evidence) == (text, action, Evidence.of_values({"hb": 140}))
    assert found(assess(made_film(), cbc=sample), "cbc_a").text == f"CBC: {on_a_film}"
