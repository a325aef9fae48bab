import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_films import NORMAL_WHITE, cells_of, made_film, single_cells
from scipy.stats import betabinom

from hemoscope.cbc.sample import Sample
from hemoscope.core.cells import Cells
from hemoscope.core.errors import InputError, Refusal
from hemoscope.core.film import Field, Film
from hemoscope.core.labels import LABELS_OF_KIND
from hemoscope.screening.assess import assess
from hemoscope.screening.false_rates import chance_of_at_least
from hemoscope.screening.patient import Patient
from hemoscope.screening.share import Share


def levels(result):
    return {finding.code: finding.level for finding in result.findings}


def infected(count, score=0.99, **columns):
    return cells_of("red", {"normal": count}, infected=True, parasite=score, doubtful=score < 0.9, **columns)


def test_a_normal_film_is_quiet():
    result = assess(made_film())
    assert (result.level, result.findings) == ("none", ())
    assert result.platelets.per_1000 == 55


def test_intervals_are_exact_and_rare_cells_never_read_as_zero():
    assert Share(20, 100).to_dict()["interval"] == [12.7, 29.2]
    assert Share(40, 200).to_dict()["interval"] == [14.7, 26.2]
    assert Share(1, 300).to_dict()["percent"] == 0.3
    assert Share(1, 200_000).text.startswith("0.0005%")


def test_erythroblasts_smudges_and_repeats_stay_out_of_the_total():
    apart = cells_of("white", {"erythroblast": 12, "smudge": 25})
    result = assess(made_film(apart, cells_of("white", {"blast": 30}, repeat=True)))
    differential = result.to_dict()["differential"]
    assert differential["total"] == 100
    assert differential["erythroblasts"] == {"count": 12, "per_100": 12.0}
    assert levels(result) == {"erythroblast": "review", "smudge": "review"}


@pytest.mark.parametrize(
    ("count", "columns", "level"),
    [
        (1, {}, "review"),
        (1, {"doubtful": True}, "none"),
        (6, {"doubtful": True}, "review"),
        (15, {}, "urgent"),
        (1, {"reviewed": True}, "urgent"),
    ],
)
def test_blasts_are_judged_against_the_false_rate(count, columns, level):
    film = made_film(cells_of("white", {"blast": count}, **columns))
    result = assess(film)
    assert result.level == level
    (finding,) = (found for found in (*result.findings, *result.notes) if found.code == "blast")
    assert film.cells.where(np.array(finding.cells)).label_names() == ["blast"] * count


@pytest.mark.parametrize(
    ("count", "words"), [(17, "includes 10% and 20%"), (25, "above 10% and includes 20%"), (90, "lies above 20%.")]
)
def test_the_blast_lines_are_named(count, words):
    assert words in assess(made_film(cells_of("white", {"blast": count}))).findings[0].text


def test_a_fifth_blasts_is_urgent_however_poor_the_classifier():
    assert assess(made_film(cells_of("white", {"blast": 20}), rates={"blast": 0.2})).level == "urgent"


def test_prominent_promyelocytes_lead_but_a_left_shift_is_not_urgent():
    first = assess(made_film(cells_of("white", {"blast": 40, "promyelocyte": 30}))).findings[0]
    assert (first.code, first.level) == ("promyelocyte", "urgent")
    shifted = cells_of("white", {"promyelocyte": 10, "myelocyte": 30, "metamyelocyte": 20})
    assert assess(made_film(shifted)).level == "review"


def test_a_malaria_film_leads_with_parasites_and_a_sickle_film_with_sickle_cells():
    noise = [cells_of("white", {"blast": 1, "eosinophil": 30}), cells_of("red", {"target": 500})]
    assert assess(made_film(*noise, infected(120))).findings[0].code == "parasites"
    assert assess(made_film(*noise, cells_of("red", {"sickle": 150, "schistocyte": 200}))).findings[0].code == "sickle"


@pytest.mark.parametrize(
    ("cells", "level"),
    [
        (infected(8, 0.6), "none"),
        (infected(2), "review"),
        (infected(8), "urgent"),
        (infected(70, 0.6), "urgent"),
        (infected(1, reviewed=True), "urgent"),
    ],
)
def test_parasites_are_judged_against_the_false_rate(cells, level):
    assert assess(made_film(cells, rates={"infected": 0.003})).level == level


def test_parasitemia_needs_500_red_cells():
    red = assess(made_film(infected(30), red=200)).to_dict()["red_cells"]
    assert (red["infected"], red["parasitemia"]) == (30, None)


@pytest.mark.parametrize(
    ("label", "count", "grade"),
    [
        ("schistocyte", 6, 1),
        ("schistocyte", 15, 2),
        ("sickle", 21, 3),
        ("target", 49, 0),
        ("target", 200, 2),
        ("microcyte", 201, 3),
    ],
)
def test_grades(label, count, grade):
    result = assess(made_film(cells_of("red", {label: count}), red=1000 - count, rates={label: 0.001}))
    assert result.red_cells.shapes[label].grade == grade
    assert (label in levels(result)) == (grade >= 2)


def test_only_whole_cells_beyond_the_false_rate_are_graded():
    assert assess(made_film(cells_of("red", {"sickle": 200}, whole=False))).level == "none"
    result = assess(made_film(cells_of("red", {"ovalocyte": 130}), rates={"ovalocyte": 0.04}))
    assert result.level == "none"
    assert result.red_cells.shapes["ovalocyte"].within_error


@pytest.mark.parametrize(("plain", "doubtful", "grade"), [(6, 24, 0), (12, 18, 2), (12, 60, 3)])
def test_doubtful_shapes_make_no_grade_by_themselves(plain, doubtful, grade):
    sickles = cells_of("red", {"sickle": plain}), cells_of("red", {"sickle": doubtful}, doubtful=True)
    assert assess(made_film(*sickles, rates={"sickle": 0.001})).red_cells.shapes["sickle"].grade == grade


@pytest.mark.parametrize(("photos", "grade"), [(1, 0), (20, 2)])
def test_a_shape_in_one_damaged_photo_makes_no_grade(photos, grade):
    film = made_film(cells_of("red", {"sickle": 30}, field=np.arange(30) % photos), red=0, rates={"sickle": 0.001})
    ordinary = cells_of("red", {"normal": 2000}, field=np.arange(2000) % 20)
    film = replace(film, fields=film.fields * 20, cells=Cells.joined([film.cells, ordinary]))
    assert assess(film).red_cells.shapes["sickle"].grade == grade


def test_one_or_two_smudge_cells_are_not_many():
    def codes(smudges):
        film = made_film(white={"smudge": smudges, "lymphocyte": 3}, rates={"smudge": 0.002})
        return {finding.code for finding in assess(film).findings}

    assert "smudge" in codes(3) - codes(2) - codes(1)


def test_a_crowded_film_is_not_graded_and_not_called_normal():
    result = assess(made_film(cells_of("red", {"normal": 3000}, whole=False), red=100))
    assert (result.red_cells.graded, result.level) == (100, "insufficient")


def test_schistocytes_are_urgent_with_few_platelets_unless_clumps_void_the_count():
    fragments = cells_of("red", {"schistocyte": 80})
    assert levels(assess(made_film(fragments))) == {"schistocyte": "review"}
    assert levels(assess(made_film(fragments, platelets=4))) == {"schistocyte": "urgent", "low_platelets": "review"}
    clumped = assess(made_film(fragments, cells_of("platelet", {"platelet_clump": 3}), platelets=4))
    assert (clumped.level, clumped.platelets.per_1000) == ("review", None)


def test_reference_ranges_follow_age():
    film = made_film(white={"segmented_neutrophil": 27, "lymphocyte": 65, "monocyte": 8})
    adult = assess(film)
    assert "lymphocyte" in levels(adult)
    assert "no age was given" in adult.differential.age_band
    assert assess(film, patient=Patient(age_years=1.5)).level == "none"


def test_k_decides_what_is_flagged_and_flagged_cells_stay_counted():
    film = made_film(cells_of("white", {"segmented_neutrophil": 45}, anomaly=4.0))
    assert levels(assess(film)) == {"unusual_cells": "review"}
    assert assess(film).differential.total == 145
    assert not assess(film, k=5).flagged.any()
    with pytest.raises(InputError):
        assess(film, k=float("nan"))


def test_sizes_are_in_micrometers_only_at_a_known_scale():
    assert assess(made_film()).red_cells.sizes.unit == "median"
    sizes = assess(made_film(field=Field("a.jpg", red_px=40, um_per_px=0.15, scale_assumed=False))).red_cells.sizes
    assert (sizes.unit, sizes.median, sum(sizes.counts)) == ("um", 6.0, 2000)


def test_an_mcv_says_where_the_films_own_sizes_lie():
    notes = {note.code: note.text for note in assess(made_film(), cbc=Sample(values={"mcv": 68.0})).notes}
    assert "68 fL" in notes["scale_assumed"]


def test_too_few_cells_are_insufficient_even_with_the_finding_dismissed():
    for film in (made_film(white={"segmented_neutrophil": 7, "lymphocyte": 3}), made_film(red=300, platelets=15)):
        assert assess(film).with_findings([]).level == "insufficient"
    nothing = assess(Film((Field("a.jpg", Refusal("blurred", "Refocus.")),), Cells.of(), {}))
    assert nothing.level == "insufficient"
    assert (
        nothing.to_dict()["fields"][0] | {"usable": False, "reason": "Refocus.", "cells": []}
        == nothing.to_dict()["fields"][0]
    )


@pytest.mark.parametrize("label", LABELS_OF_KIND["white"])
def test_a_single_cell(label):
    result = assess(single_cells(cells_of("white", {label: 1}), {label: 0.0}))
    is_normal = label in (*NORMAL_WHITE, "band_neutrophil", "basophil")
    assert result.level == ("insufficient" if is_normal else "review")
    assert result.to_dict()["cells"][0]["label"] == label


@given(st.integers(1, 3000), st.floats(0, 1), st.floats(0.0002, 0.9), st.floats(0.2, 2))
def test_the_tail_is_the_beta_binomial(total, share, rate, spread):
    count, alpha = round(share * total), spread**-2
    expected = betabinom.sf(count - 1, total, alpha, alpha * (1 - rate) / rate)
    assert chance_of_at_least(count, total, rate, spread) == pytest.approx(expected, abs=1e-7)


@given(
    st.fixed_dictionaries(
        {kind: st.dictionaries(st.sampled_from(labels), st.integers(0, 60)) for kind, labels in LABELS_OF_KIND.items()}
    ),
    st.booleans(),
)
def test_any_film_gives_a_consistent_document(counts, reviewed):
    extra = [cells_of(kind, labels, reviewed=reviewed, anomaly=np.nan) for kind, labels in counts.items()]
    result = assess(made_film(*extra, white={}, red=0, platelets=0))
    document = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    classes = document["differential"]["classes"].values()
    assert sum(share["count"] for share in classes) == document["differential"]["total"]
    assert all(share["interval"][0] <= share["percent"] <= share["interval"][1] for share in classes)
    assert len(levels(result)) == len(result.findings)
    assert len(document["fields"][0]["cells"]) == len(result.film.cells)
