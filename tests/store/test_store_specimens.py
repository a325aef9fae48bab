"""One specimen, one case, one alert; and never two patients on one."""

import io
from dataclasses import replace
from datetime import timedelta

import pytest
from store.known_cells import BLASTS, IDS, acknowledge, cbc, drain, open_alerts, photo, upload_list, uploads

from hemoscope.store import cbc_lists, deletion, intake, schema, specimens, worklist
from hemoscope.store.details import Details
from hemoscope.store.errors import Conflict
from hemoscope.store.originals import Upload


def new_case(store, user, counts=None, **details):
    return store.case(intake.create_case(store, user, Details(**details), (), counts).case_id)


def samples(store, list_id):
    with store.database.reading() as db:
        return cbc_lists.list_page(db, list_id)["samples"]


def lines(store, **search):
    with store.database.reading() as db:
        return worklist.page(db, **search)["cases"]


def stored(store, table):
    with store.database.reading() as db:
        return db.execute(table.select()).all()


def test_a_list_that_comes_again_or_has_grown_alerts_only_for_what_is_new(store, user):
    first = upload_list(store, "S-1,P-1,55", ",,40")
    acknowledge(store, next(each for each in open_alerts(store) if each["title"] == "S-1"), user)
    assert upload_list(store, "S-1,P-1,55", ",,40") == first
    grown = upload_list(store, "S-1,P-1,55", ",,40", "S-3,P-3,50")
    assert sorted(each["title"] for each in open_alerts(store)) == ["Row 2", "S-3"]
    assert (len(stored(store, schema.runs)), len(stored(store, schema.deliveries))) == (3, 2)

    deletion.delete_list(store, first, replace(user, admin=True))
    assert [each["list_id"] for each in open_alerts(store)] == [grown, grown]


def test_a_rerun_joins_its_specimens_alert_and_a_better_one_does_not_end_it(store):
    upload_list(store, "S-1,P-1,55")
    upload_list(store, "S-1,P-1,31", "S-1,P-1,140")
    (alert,) = open_alerts(store)
    assert "55" in alert["text"] and "31" in alert["text"]


@pytest.mark.parametrize(("header", "ids"), [("Sample ID,Patient ID", "17,P-{}"), ("Sample ID", "17")])
def test_an_id_that_the_analyzer_reuses_is_another_specimen(store, user, monkeypatch, header, ids):
    upload_list(store, f"{ids.format(1)},55", header=header)
    acknowledge(store, *open_alerts(store), user)
    if header == "Sample ID":
        monkeypatch.setattr(specimens, "now", lambda: schema.now() + timedelta(days=1))
    second = upload_list(store, f"{ids.format(2)},55.5", header=header)
    assert (len(open_alerts(store)), len(stored(store, schema.specimens))) == (1, 2)
    assert any("also patient P-1" in each for each in samples(store, second)[0]["problems"]) == ("Patient" in header)


def test_a_film_from_a_list_keeps_what_the_list_knew_and_alerts_only_for_the_film(store, user):
    day = upload_list(store, "S-1,P-1,2026-12-30 08:15,55", header="Sample ID,Patient ID,Collected", email="w@x.org")
    acknowledge(store, *open_alerts(store), user)
    case = store.case(cbc_lists.film_case(store, user, day, 1))
    assert case.details == Details(**IDS, collected_at="2026-12-30T08:15", clinician_email="w@x.org")
    assert open_alerts(store) == [] and samples(store, day)[0]["case"]["id"] == case.id
    assert cbc_lists.film_case(store, user, upload_list(store, "s-1,P-1,55"), 1) == case.id

    intake.add_photos(store, case.id, user, uploads(photo(2, BLASTS)))
    drain(store)
    assert "critical_hb_low" not in open_alerts(store)[0]["codes"]
    deletion.delete_case(store, case.id, user)
    assert open_alerts(store) == [] and samples(store, day)[0]["acknowledged_by"] == user.name
    assert "blast" not in str(stored(store, schema.alerts))


def test_a_list_finds_the_case_that_came_first_and_gives_it_the_count(store, user):
    case = new_case(store, user, **IDS)
    day = upload_list(store, "S-1,P-1,55")
    assert lines(store)[0]["alerted"] and cbc_lists.film_case(store, user, day, 1) == case.id
    assert store.case(case.id).cbc.values["hb"] == 55 and len(open_alerts(store)) == 1


def test_a_patient_id_is_not_taken_for_the_specimens(store, user):
    case = store.case(cbc_lists.film_case(store, user, upload_list(store, "P-1,55", header="Patient ID"), 1))
    assert case.ids == {"specimen_id": "", "patient_id": "P-1"}
    intake.set_details(store, case.id, user, case.record.revision, {"specimen_id": "S-1"})
    assert [each["title"] for each in open_alerts(store)] == ["S-1"]


def test_replacing_a_listed_count_ends_its_alert_and_merely_removing_it_does_not(store, user):
    day = upload_list(store, "S-1,P-1,31")
    case = store.case(cbc_lists.film_case(store, user, day, 1))
    intake.set_cbc(store, case.id, user, case.record.revision, None)
    assert len(open_alerts(store)) == 1
    case = store.case(cbc_lists.film_case(store, user, day, 1))
    intake.set_cbc(store, case.id, user, case.record.revision, cbc(store))
    assert open_alerts(store) == [] and samples(store, day)[0]["replaced"]


def test_a_second_case_is_a_duplicate_and_another_patient_is_refused(store, user):
    first, second = new_case(store, user, **IDS), new_case(store, user, specimen_id="s-1")
    assert {each["id"]: each["duplicate_of"] for each in lines(store)} == {first.id: None, second.id: first.id}
    with pytest.raises(Conflict, match="already patient P-1's") as refusal:
        new_case(store, user, specimen_id="S-1", patient_id="P-2")
    assert refusal.value.facts == {"case_id": first.id}
    with pytest.raises(Conflict, match="already patient P-1's"):
        intake.set_details(store, second.id, user, second.record.revision, {"patient_id": "P-2"})

    intake.set_details(store, second.id, user, second.record.revision, {"specimen_id": "S-2"})
    intake.set_details(store, first.id, user, first.record.revision, {"patient_id": "P-7"})  # a typing error
    new_case(store, user, specimen_id="S-1", patient_id="P-2", collected_at="2020-01-01T08:00")
    assert not any(each["duplicate_of"] for each in lines(store))
    assert sorted(each.label for each in stored(store, schema.patients)) == ["P-2", "P-7"]


def test_equal_counts_without_ids_are_two_patients(store, user):
    for _ in range(2):
        new_case(store, user, cbc(store, hb=31))
    assert len(open_alerts(store)) == 2 and not any(each["duplicate_of"] for each in lines(store))


def test_a_case_keeps_no_other_patients_counts(store, user):
    day = b"Sample ID,Hb (g/L)\nS-1,140\nSTRANGER,131\n"
    files = [Upload("film/1.jpg", io.BytesIO(photo())), Upload("film/day.csv", io.BytesIO(day))]
    received = intake.create_case(store, user, Details(**IDS), files, intake.Cbc(store.screen_cbc(day).rows))
    assert received.ignored == ["film/day.csv"] and len(stored(store, schema.runs)) == 1
    assert not [each for each in store.home.rglob("*") if each.is_file() and b"STRANGER" in each.read_bytes()]


def test_search_puts_an_exact_id_first_finds_samples_and_matches_nothing_hidden(store, user):
    new_case(store, user, cbc(store, hb=31), specimen_id="S-12")
    exact = new_case(store, user, specimen_id="S-1")
    assert [each["specimen_id"] for each in lines(store, query="s-1")] == ["S-1", "S-12"]
    assert lines(store, query=exact.id[:8]) == []
    upload_list(store, "S-100,P-5,140", "S-1,P-6,140", "X,P-7,140")
    with store.database.reading() as db:
        found = cbc_lists.find_samples(db, "S-1")
    assert [(each["id"], each["case_id"]) for each in found] == [("S-1", exact.id), ("S-100", None)]
