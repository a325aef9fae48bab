import random
from dataclasses import replace

import pytest
from exports import check_agreement, exports_of, fhir_results, hl7_results, pdf_pages, stored_by_a_lis, validate
from made_films import NORMAL_WHITE, cells_of, made_film, single_cells

from hemoscope.cbc.screen import screen_cbc
from hemoscope.core.errors import InputError
from hemoscope.release.codes import all_codes
from hemoscope.release.details import CaseDetails
from hemoscope.release.lab import Lab
from hemoscope.release.released import release
from hemoscope.screening.assess import assess
from hemoscope.screening.entries import Entries, ManualCount, OtherTest
from hemoscope.screening.limits import Limits
from hemoscope.screening.patient import Patient
from hemoscope.screening.signs import SIGNS

NEUTROPHILS, NEUTROPHIL_COUNT, LYMPHOCYTES, BLASTS, SICKLE = "26511-6", "26499-4", "26478-8", "26446-5", "801-1"
FOUR = {"lymphocyte": 3, "monocyte": 1}


def count(**values):
    return screen_cbc({"hb": 140, "wbc": 7, "plt": 250, "rbc": 4.5} | values, units={"wbc": "10^9/L"}).sample(None)


def released(*extra, white=NORMAL_WHITE, decisions=None, red=2000, **options):
    return release(assess(made_film(*extra, white=white, red=red), **options).decided(decisions or {}))


def sent(result):
    return {each.code.code: each for each in result.observations}


def said(result):
    return " ".join(each.text for each in result.statements)


def infected(number, **columns):
    return cells_of("red", {"normal": number}, infected=True, **({"parasite": 0.99} | columns))


def test_a_normal_film_has_no_flag_and_says_so():
    result = released(cbc=count())
    assert not any(each.flag for each in result.observations)
    assert said(result) == "No significant abnormality was seen in the cells examined."
    assert (sent(result)[NEUTROPHIL_COUNT].value, sent(result)[BLASTS].value) == (4.06, 0)


def test_a_differential_of_too_few_cells_is_withheld_unless_the_reviewer_releases_it():
    result = released(white=FOUR, cbc=count(neut=2.6))
    assert not any(each.unit in ("%", "10*9/L") for each in result.observations)
    assert sent(result)["differential"].value == "Withheld: only 4 white cells counted, and 100 are needed"
    assert "2.6 ×10⁹/L" in pdf_pages(exports_of(result)["pdf"])[0]
    chosen = released(white=FOUR, cbc=count(), entries=Entries(release_short_count=True))
    assert sent(chosen)[LYMPHOCYTES].value == 75
    assert "only 4 cells" in " ".join(chosen.conclusion)


def test_blasts_are_reported_though_the_differential_is_withheld():
    result = released(white={"blast": 12, "lymphocyte": 8})
    assert (sent(result)["blast_seen"].value, sent(result)["blast_seen"].flag) == ("12 of 20 white cells", "AA")
    assert result.statements[0].urgent and BLASTS not in sent(result)


def test_cells_that_errors_explain_are_unidentified_and_named_as_unconfirmed():
    doubted = cells_of("white", {"blast": 2, "myelocyte": 1}, doubtful=True, confidence=0.4)
    result = released(doubted, infected(1, doubtful=True, parasite=0.6), cells_of("red", {"schistocyte": 2}))
    assert not {BLASTS, "26498-6", "parasitemia", "800-3"} & sent(result).keys()
    assert sent(result)["unidentified_percent"].value == 2.9
    assert sent(result)["parasites"].value == "None confirmed in 2,003 red cells"
    assert said(result).endswith("not confirmed by a reviewer: 2 possible blasts and 1 possible parasite.")


def test_what_is_dismissed_leaves_every_export():
    extra = cells_of("white", {"blast": 20}), cells_of("red", {"sickle": 200}), infected(60)
    codes = dict.fromkeys(("blast", "sickle", "parasites"), "dismissed")
    assert {BLASTS, SICKLE, "parasitemia"} <= sent(released(*extra)).keys()
    result = released(*extra, decisions=codes)
    assert not {SICKLE, "parasitemia"} & sent(result).keys() and sent(result)[BLASTS].value == 0
    assert not result.suspects
    check_agreement(exports := exports_of(result))
    assert "sickle" not in pdf_pages(exports["pdf"])[0].lower()


def test_accepting_a_finding_or_judging_its_cells_confirms_them():
    blasts = cells_of("white", {"blast": 20})
    assert said(released(blasts)).startswith("Cells that look like blasts: 16.7% of white cells.")
    for result in (
        released(blasts, decisions={"blast": "accepted"}),
        released(blasts.updated(slice(None), reviewed=True)),
    ):
        assert said(result) == "Blasts: 16.7% of white cells. Acute leukemia has to be excluded."


def test_lymphocytes_include_reactive_and_abnormal_ones():
    white = {"segmented_neutrophil": 25, "lymphocyte": 10, "reactive_lymphocyte": 40, "abnormal_lymphocyte": 25}
    result = released(white=white, cbc=count(wbc=12))
    assert [(sent(result)[code].value, sent(result)[code].flag) for code in (LYMPHOCYTES, "26474-7")] == [
        (75, "H"),
        (9, "H"),
    ]
    assert b"|30412-1^Abnormal lymphocytes^LN^abnormal_lymphocyte_count^" in exports_of(result)["hl7"]


@pytest.mark.parametrize(("wbc", "flag"), [(0.7, "LL"), (2, "L"), (7, None), (20, "H")])
def test_absolute_counts_are_flagged(wbc, flag):
    assert sent(released(cbc=count(wbc=wbc)))[NEUTROPHIL_COUNT].flag == flag


def test_the_flags_follow_the_age_and_the_labs_limits(tmp_path):
    white = {"segmented_neutrophil": 30, "lymphocyte": 62, "monocyte": 8}
    flags = [sent(released(white=white, cbc=count(wbc=10), patient=Patient(age)))["26474-7"].flag for age in (1.5, 40)]
    assert flags == [None, "H"]
    (path := tmp_path / "limits.toml").write_text(
        "[cbc]\ncritical_neut_low = 1.5\n[film.count_reference]\nmonocyte = [0, 0.1]"
    )
    own = sent(released(cbc=count(wbc=2), limits=Limits.read(path)))
    assert (own[NEUTROPHIL_COUNT].flag, own["26484-6"].flag) == ("LL", "H")


def test_a_leukemia_is_one_picture_in_plain_words():
    white = {"blast": 110, "lymphocyte": 60, "segmented_neutrophil": 20, "monocyte": 10}
    result = released(white=white, cbc=count(wbc=158, hb=62, plt=18, lym=120, neut=16))
    (page,) = pdf_pages(exports_of(result)["pdf"])
    for word in ("neutropenia", "CLL", "chronic", "viral", "odds", "σ", "classifier", "interval", "ISLH", "Check the"):
        assert word not in page
    assert (sent(result)[NEUTROPHILS].flag, sent(result)[NEUTROPHIL_COUNT].value) == (None, 15.8)
    assert "Critical on the analyzer: hemoglobin 62 g/L, WBC 158 ×10⁹/L and platelets 18 ×10⁹/L." in page


def test_a_wbc_that_is_only_a_limit_gives_no_absolute_counts():
    result = released(cbc=replace(count(wbc=90), marks={"wbc": "above"}))
    assert NEUTROPHIL_COUNT not in sent(result) and "WBC >90 ×10⁹/L" in said(result)


def test_the_lab_chooses_its_units():
    details = CaseDetails(lab=Lab(hemoglobin_unit="g/dL", count_unit="10^3/uL"))
    result = release(assess(made_film(), cbc=count(hb=62)), details)
    (page,) = pdf_pages(exports_of(result)["pdf"])
    assert "hemoglobin 6.2 g/dL" in page and "g/L" not in page and "10⁹" not in page
    assert sent(result)[NEUTROPHIL_COUNT].unit == "10*3/uL"


def test_a_manual_count_stands_alone_or_adds_to_the_photos():
    by_hand = {"segmented_neutrophil": 66, "blast": 30, "erythroblast": 5}
    added = released(white=FOUR, entries=Entries(ManualCount(by_hand)))
    assert [sent(added)[code].value for code in ("white_cells_counted", BLASTS, "19048-8")] == [100, 30, 5]
    assert (added.result.level, added.suspects) == ("urgent", ())
    assert "blast" not in added.result.decided({"blast": "dismissed"}).dismissed
    alone = released(white={"eosinophil": 50}, entries=Entries(ManualCount(NORMAL_WHITE, alone=True)))
    assert (sent(alone)[NEUTROPHILS].value, alone.result.level) == (58, "none")


def test_a_manual_count_does_not_hide_the_blasts_in_the_photos():
    result = released(cells_of("white", {"blast": 2}, reviewed=True), entries=Entries(ManualCount(NORMAL_WHITE, True)))
    assert (result.result.level, sent(result)["blast_seen"].value) == ("urgent", "Seen outside the count")


def test_grades_the_checklist_and_the_platelet_estimate_are_the_reviewers():
    entries = Entries(grades={"sickle": 1, "schistocyte": 2}, signs={"rouleaux": 2, "auer_rods": 0}, platelets="low")
    result = released(cells_of("red", {"sickle": 200}), entries=entries)
    values = {code: sent(result)[code].value for code in (SICKLE, "800-3", "7797-4", "11281-3", "9317-9")}
    assert list(values.values()) == ["1+", "2+", "2+", "Not seen", "Low"] and "platelets" not in sent(result)
    assert result.statements[0].text.startswith("Schistocytes 2+. With low platelets")
    assert released(entries=Entries(signs={"auer_rods": 1})).result.level == "urgent"


def test_a_malaria_result_counts_gametocytes_apart():
    parasites = infected(40, stage="ring"), infected(4, stage="gametocyte")
    entries = Entries(species=("falciparum",), rapid_test=OtherTest("positive", "HRP2"))
    result = released(*parasites, white=FOUR, red=1956, cbc=count(rbc=4), order="malaria", entries=entries)
    values = {code: each.value for code, each in sent(result).items()}
    assert (values["parasitemia"], values["parasite_density"]) == (2, 80_000)
    assert (values["32206-5"], values["rapid_test"]) == ("Plasmodium falciparum", "Positive: HRP2")
    assert values["gametocytes"].startswith("4 in 2,000") and "differential" not in values
    only = released(*parasites, entries=Entries(stages=("gametocyte",)))
    assert "parasitemia" not in sent(only) and "gametocytes only" in said(only)


@pytest.mark.parametrize("order", ["malaria", "morphology"])
def test_a_narrower_order_asks_for_no_white_cells_and_still_reports_blasts(order):
    assert released(white=FOUR, order=order).result.level == "none"
    assert "blast_seen" in sent(released(white={"blast": 9}, order=order))


def test_a_positive_thick_film_is_urgent_beside_an_empty_thin_one():
    result = released(order="malaria", entries=Entries(thick_film=OtherTest("positive")))
    assert (result.result.level, said(result)) == ("urgent", "The thick film is positive for malaria.")


def test_single_cells_give_only_white_cells():
    result = release(assess(single_cells(cells_of("white", {"blast": 3}))))
    assert [each.key for each in result.sections] == ["white"]
    validate(exports_of(result))


@pytest.mark.parametrize("wrong", [{"grades": {"blast": 2}}, {"signs": {"dohle": 1}}, {"stages": ("egg",)}])
def test_an_unknown_entry_is_refused(wrong):
    with pytest.raises(InputError, match="has no '"):
        Entries(**wrong)


def test_a_wbc_whose_unit_is_in_doubt_gives_no_absolute_counts():
    result = released(cbc=screen_cbc({"hb": 140, "wbc": 400, "plt": 250}).sample(None))
    assert NEUTROPHIL_COUNT not in sent(result) and not result.result.cbc.absolute
    assert "Absolute counts are withheld: the WBC or its unit is in doubt." in " ".join(result.conclusion)
    assert "--" not in pdf_pages(exports_of(result)["pdf"])[0]


def test_nothing_is_worked_out_from_a_count_that_may_be_another_patients():
    result = released(infected(40), cbc=count().doubting("The case gives this patient another sex"))
    assert not {NEUTROPHIL_COUNT, "parasite_density"} & sent(result).keys()
    assert "may be another patient's" in said(result)


def test_a_limit_keeps_its_sign_in_every_finding():
    result = released(cells_of("red", {"schistocyte": 150}), cbc=count(wbc=">440", plt="<10"))
    text = " ".join([*(each.text for each in result.result.findings), *result.conclusion])
    assert ">440" in text and "platelets of <10" in text
    assert " 440" not in text and " 10 " not in text


def test_a_critical_neutrophil_count_is_an_urgent_finding():
    entries = Entries(ManualCount({"segmented_neutrophil": 15, "lymphocyte": 85}, alone=True))
    result = released(cbc=count(wbc=3), entries=entries)
    assert (sent(result)[NEUTROPHIL_COUNT].flag, result.result.findings[0].code) == ("LL", "neutropenia")
    assert result.result.level == "urgent" and said(result).startswith("Severe neutropenia: 0.45")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cbc": {"wbc": 0.9}, "white": {"lymphocyte": 60}}, "severe neutropenia"),
        ({"cbc": {"wbc": 3, "neut_pct": 10}}, "Neutrophils 0.3"),
        ({"cbc": {"wbc": "+++"}, "white": {"blast": 100}}, "WBC above the analyzer's range"),
        ({"entries": Entries(thick_film=OtherTest("positive"))}, "thick film is positive"),
    ],
)
def test_the_report_says_what_is_urgent(options, words):
    result = released(infected(1), **options | {"cbc": count(**options.get("cbc", {}))})
    assert any(words in each.text for each in result.statements if each.urgent)


def test_a_narrower_order_does_not_call_an_abnormal_film_normal():
    result = released(white={"lymphocyte": 90, "segmented_neutrophil": 10}, order="morphology")
    assert said(result).endswith("A differential is advised.")


def any_result(chance):
    def some(names, most):
        return {name: chance.randint(0, most) for name in names if chance.random() < 0.3}

    def maybe(value):
        return value if chance.random() < 0.3 else None

    white = some(("blast", "promyelocyte", "myelocyte", "erythroblast", "smudge", "abnormal_lymphocyte"), 30)
    film = made_film(
        cells_of("red", some(("sickle", "target", "schistocyte"), 150)),
        *([infected(chance.randint(1, 40), stage=chance.choice(("ring", "gametocyte")))] * chance.randint(0, 1)),
        white=white | chance.choice((NORMAL_WHITE, FOUR, {})),
        red=chance.choice((0, 150, 900, 900)),
    )
    entries = Entries(
        manual_count=maybe(ManualCount(some(("blast", "smudge"), 20) | {"lymphocyte": 90}, chance.random() < 0.5)),
        release_short_count=chance.random() < 0.3,
        grades=some(("sickle", "schistocyte"), 3),
        signs=some(SIGNS, 3),
        platelets=maybe(chance.choice(("low", "adequate", "high"))),
        species=maybe(("vivax", "undetermined")) or (),
        parasitemia_pct=maybe(0.25),
        thick_film=maybe(OtherTest("positive", "2 | 3 ^")),
    )
    cbc = chance.choice((None, count(wbc=chance.choice((0.6, 7, 90)), plt=chance.choice((12, 250)))))
    result = assess(film, cbc=cbc, order=chance.choice(("full", "full", "malaria", "morphology")), entries=entries)
    return result.decided({each.code: chance.choice(("open", "accepted", "dismissed")) for each in result.findings})


def test_a_report_has_an_urgent_sentence_exactly_when_its_level_is_urgent():
    chance = random.Random(0)
    for _ in range(150):
        result = release(any_result(chance))
        assert any(each.urgent for each in result.statements) == (result.result.level == "urgent"), result.result


@pytest.mark.parametrize("seed", range(12))
def test_any_two_versions_are_valid_agree_and_leave_a_lis_with_the_second(seed):
    chance, details = random.Random(seed), CaseDetails("S-1", "P-1", signed_by="tech", report_id="r1")
    first = release(any_result(chance), details)
    before = tuple(each.code for each in first.observations)
    second = release(any_result(chance), replace(details, version=2, amendment="Recounted.", sent_before=before))
    one, two = exports_of(first), exports_of(second)
    validate(two)
    for exports in (one, two):
        check_agreement(exports)
        assert len(pdf_pages(exports["pdf"])) == 1
    for format, read in (("hl7", hl7_results), ("fhir", fhir_results)):
        held = stored_by_a_lis(read(one[format]), read(two[format]))
        assert held == {each.code.code: (each.value, each.unit or None, each.flag) for each in second.observations}
    assert set(before) <= set(all_codes())
