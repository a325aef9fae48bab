"""A lab's schema 1, upgraded where it lies.

The released code made the fixture: one list uploaded twice, a case started from it, a case with the day's file, and
three cases with one specimen id. Each case is known by its `clinician`.
"""

import zipfile
import zlib
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from store.known_cells import BLASTS, acknowledge, cell_ids, correct, counts, drain, open_alerts, photo, uploads

from hemoscope.core.home import home_folder
from hemoscope.store import amendments, cbc_lists, deletion, intake, reports, review, schema, worklist
from hemoscope.store.accounts import User
from hemoscope.store.catch_up import catch_up
from hemoscope.store.database import Database, open_database, sqlite_url
from hemoscope.store.outbox import Channels
from hemoscope.store.store import Store

A = User("1", "a", admin=True)


@pytest.fixture
def before(database_url, tmp_path, monkeypatch):
    """Puts the fixture into the test's home and database, still as schema 1, and gives its rows by table."""
    with zipfile.ZipFile(Path(__file__).parent / "backups" / "busy" / "0001.zip") as archive:
        archive.extractall(home_folder(), [name for name in archive.namelist() if name.startswith("cases/")])
        saved = Database(sqlite_url(Path(archive.extract("hemoscope.sqlite", tmp_path))))
    tables, upgrade = sa.MetaData(), command.upgrade
    with closing(saved), saved.reading() as db:
        tables.reflect(db, only=lambda name, _: name != "alembic_version")
        rows = {table: db.execute(table.select()).mappings().all() for table in tables.sorted_tables}
    with monkeypatch.context() as released:
        released.setattr(command, "upgrade", lambda settings, _: upgrade(settings, "0001"))
        database = open_database(home_folder())
    with closing(database), database.writing() as db:
        for table, found in rows.items():
            for row in found:
                db.execute(table.insert().values(dict(row)))
    return {table.name: found for table, found in rows.items()}


@pytest.fixture
def upgraded(before):
    with Store(channels=Channels(webhook=True, mail=True)) as store:
        catch_up(store)
        yield store


def lines(store):
    with store.database.reading() as db:
        return {each["clinician"]: each for each in worklist.page(db, view="all")["cases"]}


def rows_in(store, table):
    with store.database.reading() as db:
        return db.execute(schema.metadata.tables[table].select()).all()


def test_nothing_is_lost_and_signed_exports_keep_their_bytes(before, upgraded):
    for table in before.keys() - {"cbc_samples"}:
        assert len(rows_in(upgraded, table)) == len(before[table]), table
    assert len(rows_in(upgraded, "list_rows")) == len(before["cbc_samples"])
    assert sorted(each.label for each in rows_in(upgraded, "patients")) == ["P-1", "P-2", "P-3", "P-9"]
    assert (len(rows_in(upgraded, "specimens")), len(rows_in(upgraded, "runs"))) == (5, 3)
    for document in before["documents"]:
        case = upgraded.case(document["case_id"])
        assert reports.export(upgraded, case, document["format"]) == zlib.decompress(document["content"])
    assert not [each for each in upgraded.originals.root.rglob("*") if each.is_file() and each.suffix != ".jpg"]


def test_cases_that_share_an_id_stay_apart_and_a_list_shows_its_films(upgraded):
    found = lines(upgraded)
    duplicates = {name: each["duplicate_of"] for name, each in found.items() if each["duplicate_of"]}
    assert duplicates == {"second": found["first"]["id"]}
    other = upgraded.case(found["another patient"]["id"])
    assert intake.set_details(upgraded, other.id, A, other.record.revision, {"sex": "male"}).details.sex == "male"
    with upgraded.database.reading() as db:
        for heading in cbc_lists.search_lists(db)["lists"]:
            samples = cbc_lists.list_page(db, heading["id"])["samples"]
            assert [(each["acknowledged_by"], each["case"] and each["case"]["id"]) for each in samples] == [
                ("a", found["from the list"]["id"]),
                (None, found["with the file"]["id"]),
                (None, None),
            ]


def test_old_decisions_cover_what_they_did_and_no_more(upgraded):
    cases = {name: upgraded.case(each["id"]) for name, each in lines(upgraded).items()}
    acknowledge(upgraded, open_alerts(upgraded)[0], A)  # L-2 had three
    for name in ("from the list", "another patient"):
        intake.set_details(upgraded, cases[name].id, A, cases[name].record.revision, {"sex": "male"})
    assert open_alerts(upgraded) == []

    first = cases["first"]
    assert first.stage == "signed" and first.result.level != "urgent"
    intake.add_photos(upgraded, first.id, A, uploads(photo(3, BLASTS)))
    drain(upgraded)
    first = amendments.start(upgraded, first.id, A, first.record.revision)
    assert first.result.level == "urgent" and len(open_alerts(upgraded)) == 1
    assert counts(amendments.cancel(upgraded, first.id, A, first.record.revision)) == {"blast": 6}

    second = review.undo(upgraded, cases["second"].id, A, cases["second"].record.revision)
    assert counts(second) == {"segmented_neutrophil": 2, "monocyte": 1}  # which a colleague had confirmed
    repeat = cell_ids(second, "segmented_neutrophil")[-1:]
    assert counts(correct(upgraded, second, A, action="reject", cells=repeat))["segmented_neutrophil"] == 1


def test_all_of_it_can_be_erased(upgraded):
    for heading in rows_in(upgraded, "cbc_lists"):
        deletion.delete_list(upgraded, heading.id, A)
    assert [each["title"] for each in open_alerts(upgraded)] == ["L-2"]  # its case has the same count
    for line in lines(upgraded).values():
        deletion.delete_case(upgraded, line["id"], A)
    assert [name for name in schema.metadata.tables if rows_in(upgraded, name)] == ["trail"]
