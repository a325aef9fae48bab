"""What users store must open whole in every later release."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st
from store.known_cells import IDS, analyzed_case, photo

from hemoscope.cli.main import run
from hemoscope.core.cells import Cells
from hemoscope.core.errors import InputError, Refusal
from hemoscope.core.film import Field, Film
from hemoscope.core.labels import LABELS, WHITE_LABELS
from hemoscope.store import (
    backup,
    cbc_lists,
    deletion,
    film_format,
    pictures,
    reports,
    schema,
    signing,
    trail,
    worklist,
)
from hemoscope.store.catch_up import catch_up
from hemoscope.store.store import Store

FIXTURES = Path(__file__).parent / "backups"


def test_the_migrations_build_exactly_the_schema(store):
    with store.database.reading() as db:
        context = MigrationContext.configure(db)
        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, schema.metadata) == []
    assert (FIXTURES / f"{schema.REVISION}.zip").exists(), "add a backup made with each new schema"


def test_a_newer_database_is_refused_untouched(store):
    with store.database.writing() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match="newer"):
        Store()


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("*.zip")), ids=lambda path: path.stem)
def test_a_backup_of_each_schema_opens_whole(store, fixture):
    """Never remake a fixture. Each has one drawn case: corrected in every way, signed, and then changed again."""
    assert backup.restore(store, fixture) == 1
    catch_up(store)
    with store.database.reading() as db:
        case = store.case(worklist.case_named(db, "S-1"))
        assert [entry["action"] for entry in trail.entries(db, case.id)][:2] == ["relabel", "sign"]
        assert cbc_lists.list_page(db, cbc_lists.search_lists(db)["lists"][0]["id"])["samples"][0]["values"]["hb"] == 55
    counts = {label: share.count for label, share in case.result.differential.classes.items() if share.count}
    assert counts == {"segmented_neutrophil": 1, "blast": 1, "plasma_cell": 1}
    assert (case.stage, case.verdicts.k, case.cbc.values["hb"], case.details.age_years) == ("amending", 4, 55, 40)
    assert [field.usable for field in case.result.film.fields] == [True, False, False]
    assert json.loads(reports.export(store, case, "fhir", 1))["status"] == "final"
    assert reports.export(store, case, "pdf").startswith(b"%PDF-")
    assert pictures.open_photo(store, case.id, 0).size_px == case.result.film.fields[0].size_px
    assert store.accounts.sign_in("reviewer", "fixture password")


def test_backup_restore_and_export_from_the_command_line(store, user, tmp_path, monkeypatch, capsys):
    case = analyzed_case(store, user, photo(), **IDS)
    case = signing.sign(store, case.id, user, case.record.revision)
    assert run(["token", "script"]) == 0
    (token,) = capsys.readouterr().out.splitlines()
    saved = tmp_path / "backup.zip"
    assert [run([command, str(saved)]) for command in ("backup", "backup", "restore")] == [0, 2, 2]

    monkeypatch.setenv("HEMOSCOPE_HOME", str(tmp_path / "new home"))
    monkeypatch.delenv("HEMOSCOPE_DATABASE_URL", raising=False)
    (tmp_path / "cut.zip").write_bytes(saved.read_bytes()[:-200])
    assert [run(["restore", str(path)]) for path in (tmp_path / "cut.zip", saved)] == [2, 0]
    assert run(["export", "s-1", "--out", str(tmp_path / "report.pdf")]) == 0
    assert (tmp_path / "report.pdf").read_bytes() == reports.export(store, case, "pdf")
    with Store() as restored:
        assert restored.case(case.id).result.to_dict() == case.result.to_dict()
        assert pictures.photo_path(restored, pictures.photo_record(restored, case.id, 0)).read_bytes() == photo()
        assert restored.accounts.holder(token, "api").name == "script"


def test_a_backup_cannot_write_outside_the_home_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "odd.zip", "w") as archive:
        archive.writestr("hemoscope.sqlite", "")
        archive.writestr("../../../outside", "")
    with Store(tmp_path / "home") as store, pytest.raises(InputError, match="outside"):
        backup.restore(store, tmp_path / "odd.zip")
    assert not (tmp_path / "outside").exists()


@given(st.lists(st.sampled_from(LABELS), max_size=8), st.permutations(LABELS), st.permutations(WHITE_LABELS))
def test_a_stored_film_keeps_its_labels_when_a_release_reorders_them(labels, new_order, new_columns):
    chances = np.random.default_rng(0).random((len(labels), len(WHITE_LABELS)), np.float32)
    cells = Cells.of(len(labels), label=[LABELS.index(label) for label in labels], probabilities=chances)
    fields = (Field("a.svs", None, (9, 8), np.float32(4), regions=((0, 0, 4, 4),)), Field("b", Refusal("empty", "No.")))
    content = film_format.film_to_bytes(Film(fields, cells, {"white": "v1"}, {"blast": 0.01}))
    with pytest.MonkeyPatch.context() as release:
        release.setitem(film_format.CODED, "label", tuple(new_order))
        release.setattr(film_format, "WHITE_LABELS", tuple(new_columns))
        film = film_format.film_from_bytes(content)
    assert [new_order[code] for code in film.cells.label] == labels
    assert np.array_equal(
        film.cells.probabilities[:, new_columns.index("blast")], chances[:, WHITE_LABELS.index("blast")]
    )
    assert (film.fields, film.models, film.false_rates) == (fields, {"white": "v1"}, {"blast": 0.01})


def test_a_backup_taken_during_a_deletion_has_every_file_of_every_case(store, user, tmp_path, monkeypatch):
    first, second = sorted(analyzed_case(store, user, photo(0), photo(1)).id for _ in range(2))
    write = zipfile.ZipFile.write

    def write_then_delete(archive, path, *arguments):
        write(archive, path, *arguments)
        if first in str(path):
            deletion.delete_case(store, first, user)

    with monkeypatch.context() as meanwhile:
        meanwhile.setattr(zipfile.ZipFile, "write", write_then_delete)
        assert backup.back_up(store, tmp_path / "backup.zip") == 1
    monkeypatch.delenv("HEMOSCOPE_DATABASE_URL", raising=False)
    with Store(tmp_path / "new home") as restored:
        assert backup.restore(restored, tmp_path / "backup.zip") == 1
        assert [pictures.open_photo(restored, second, number) for number in range(2)]
        assert not restored.originals.folder(first).exists()
