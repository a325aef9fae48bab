import io
import stat
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import sqlalchemy as sa
from store.known_cells import BLANK, BLASTS, IDS, analyzed_case, drain, known_cells, photo, uploads

from hemoscope.cbc.sample import Sample
from hemoscope.store import deletion, intake, jobs, pictures, schema, signing, trail, worklist
from hemoscope.store.details import Details
from hemoscope.store.errors import Conflict, Forbidden, NotFound
from hemoscope.store.originals import Upload
from hemoscope.store.receipts import Request
from hemoscope.web import analysis


def listed(store, **search):
    with store.database.reading() as db:
        return [line["specimen_id"] for line in worklist.page(db, **search)["cases"]]


def test_photos_add_up_and_a_repeat_counts_once(store, user):
    case = analyzed_case(store, user, photo(0))
    assert (case.status, case.result.differential.total) == ("done", 3)
    intake.add_photos(store, case.id, user, uploads(photo(1), photo(0), BLANK, b"junk"))
    assert store.case(case.id).status == "running"
    drain(store)
    case = store.case(case.id)
    assert (case.status, case.result.differential.total) == ("done", 6)
    assert [field.refusal and field.refusal.code for field in case.result.film.fields[2:]] == [
        None,
        "empty",
        "unreadable",
    ]
    assert case.result.film.models


def test_a_case_of_unreadable_files_fails_alone(store, user):
    assert analyzed_case(store, user, b"junk", b"").status == "failed"
    assert analyzed_case(store, user, photo()).status == "done"


def test_originals_are_private_and_unchanged_whatever_their_names(store, user):
    names = ["image.jpg", "image.jpg", "../../up.jpg", "a\0b.jpg", "é" * 300 + ".jpg", "", "film/1.jpg", "film"]
    files = [Upload(name, io.BytesIO(photo() + bytes([n]))) for n, name in enumerate(names)]
    case_id = intake.create_case(
        store, user, Details(), [*files, Upload("film/notes.txt", io.BytesIO(b"stray"))]
    ).case_id
    assert store.case(case_id).record.photos == len(names)
    for number in range(len(names)):
        path = pictures.photo_path(store, pictures.photo_record(store, case_id, number))
        assert path.resolve().is_relative_to(store.originals.folder(case_id))
        assert path.read_bytes() == photo() + bytes([number])
    assert not [path for path in store.home.rglob("*") if stat.S_IMODE(path.stat().st_mode) & 0o077]


def test_a_repeated_request_makes_one_case(store, user):
    user = replace(user, request=Request("key", ""))
    with ThreadPoolExecutor(4) as pool:
        photo()
        ids = set(pool.map(lambda _: intake.create_case(store, user, Details(), uploads(photo())).case_id, range(4)))
    assert len(ids) == len(listed(store)) == len(list(store.originals.root.rglob("*.jpg"))) == 1
    with pytest.raises(Conflict, match="other photos"):
        intake.create_case(store, user, Details(), uploads(photo(1)))


def test_work_done_twice_counts_once(store, user):
    case_id = intake.create_case(store, user, Details(), uploads(photo())).case_id
    abandoned = jobs.next_turn(store)
    drain(store)
    film = store.case(case_id).result.film
    jobs.finish_turn(store, abandoned, [jobs.Analyzed(film, {})])
    assert store.case(case_id).record.analyzed == 1


def test_a_file_that_keeps_crashing_the_server_is_given_up_alone(store, user):
    case_id = intake.create_case(store, user, Details(), uploads(photo(0), photo(1))).case_id
    for _ in range(analysis.MAX_FAILED_STARTS):
        jobs.next_turn(store)
    drain(store)
    assert [field.usable for field in store.case(case_id).result.film.fields] == [False, True]


def test_a_long_upload_does_not_hold_up_a_short_one(store, user, monkeypatch):
    monkeypatch.setattr(analysis, "_TURN_S", 0)
    long = intake.create_case(store, user, Details(), uploads(*[photo()] * 4)).case_id
    short = intake.create_case(store, user, Details(), uploads(photo())).case_id
    for _ in range(2):
        analysis.analyze_next(store, known_cells())
    assert (store.case(long).status, store.case(short).status) == ("running", "done")


def test_a_cbc_of_another_specimen_is_refused_whichever_comes_first(store, user):
    cbc = intake.Cbc([Sample(id="s-1", values={"hb": 140}, level="none")])
    with pytest.raises(Conflict, match="specimen s-1"):
        intake.create_case(store, user, Details(specimen_id="S-2"), uploads(photo()), cbc)
    assert not listed(store) and not list(store.originals.root.iterdir())
    case = store.case(intake.create_case(store, user, Details(), [], cbc).case_id)
    with pytest.raises(Conflict):
        intake.set_details(store, case.id, user, case.record.revision, {"specimen_id": "S-2"})
    assert intake.set_details(store, case.id, user, case.record.revision, IDS).cbc.values == {"hb": 140}


def test_the_specimen_id_chooses_among_several_samples(store, user):
    cbc = intake.Cbc([Sample(row=1, id="A"), Sample(row=2, id="B")])
    assert store.case(intake.create_case(store, user, Details(specimen_id="B"), [], cbc).case_id).cbc.row == 2
    with pytest.raises(Conflict, match="2 samples"):
        intake.create_case(store, user, Details(), [], cbc)


def test_the_worklist_goes_by_urgency_then_age_and_searches_text_as_text(store, user):
    analyzed_case(store, user, photo(), specimen_id="old")
    analyzed_case(store, user, photo(), specimen_id="100%_ÉÖ", clinician="Ward 4")
    analyzed_case(store, user, photo(2, BLASTS), specimen_id="urgent")
    assert listed(store) == ["urgent", "old", "100%_ÉÖ"]
    assert listed(store, offset=1, limit=1) == ["old"]
    assert listed(store, query="%") == listed(store, query="éö WARD") == ["100%_ÉÖ"]
    assert listed(store, view="signed") == []


def test_deleting_erases_the_case_and_keeps_only_who_did_it(store, user):
    case = analyzed_case(store, user, photo(2, BLASTS), specimen_id="ERASE-ME", patient_id="P")
    signing.sign(store, case.id, user, case.record.revision)
    with pytest.raises(Forbidden):
        deletion.delete_case(store, case.id, user)
    deletion.delete_case(store, case.id, replace(user, admin=True))
    with pytest.raises(NotFound):
        store.case(case.id)
    with store.database.reading() as db:
        assert [table.name for table in schema.metadata.sorted_tables if db.execute(table.select()).first()] == [
            "trail"
        ]
        assert [entry["text"] for entry in trail.entries(db, None)] == [f"Deleted case {case.id}"]
    files = [path for path in store.home.rglob("*") if path.is_file()]
    assert not [path for path in files if path.suffix == ".jpg" or b"erase-me" in path.read_bytes().lower()]


@pytest.mark.parametrize("statement", [schema.trail.update().values(text="x"), schema.trail.delete()])
def test_the_database_itself_keeps_the_trail_append_only(store, user, statement):
    intake.create_case(store, user, Details(**IDS))
    with pytest.raises(sa.exc.DBAPIError, match="append-only"), store.database.writing() as db:
        db.execute(statement)
