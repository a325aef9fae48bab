"""One zip file with everything: the database as an SQLite file, the originals and the site profiles.

A backup restores into either kind of database and into any later release, so it is also the way to PostgreSQL.
"""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path, PurePosixPath

import sqlalchemy as sa

from hemoscope.core.errors import InputError
from hemoscope.store import deletion, schema, trail
from hemoscope.store.database import Database, sqlite_url
from hemoscope.store.originals import create_private_file, make_private_folder
from hemoscope.store.store import Store

_DATABASE = "hemoscope.sqlite"
_SITES = "sites"
_CASE_IDS = sa.select(schema.cases.c.id)


def back_up(store: Store, path: Path) -> int:
    """Write a backup, safely even while the server runs, and say how many cases it holds."""
    if path.exists():
        raise InputError(f"{path}: already exists, and a backup overwrites nothing")
    partial = path.with_name(f"{path.name}.{schema.new_id()}.partial")
    try:
        with tempfile.TemporaryDirectory(dir=store.originals.incoming) as scratch, create_private_file(partial) as file:
            snapshot = Path(scratch) / _DATABASE
            with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:  # photos are compressed already
                with closing(Database(sqlite_url(snapshot))) as copy:
                    count = _save_cases(store, copy, archive)
                archive.write(snapshot, _DATABASE, zipfile.ZIP_DEFLATED)
            file.flush()
            os.fsync(file.fileno())
        partial.rename(path)
    finally:
        partial.unlink(missing_ok=True)
    return count


def _save_cases(store: Store, copy: Database, archive: zipfile.ZipFile) -> int:
    """Rows into `copy` and files into `archive`. A case that is deleted meanwhile is left out, as if it went first."""
    copy.migrate()
    with store.database.reading() as source, copy.writing() as target:
        _copy_rows(source, target)
        case_ids = set(target.scalars(_CASE_IDS))
    for each in _files(store.home / _SITES, *map(store.originals.folder, sorted(case_ids))):
        with suppress(FileNotFoundError):
            archive.write(each, each.relative_to(store.home).as_posix())
    with store.database.writing() as db:  # waits for a deletion that is under way
        deleted = case_ids.difference(db.scalars(_CASE_IDS))
    with copy.writing() as target:
        for case_id in deleted:
            deletion.erase_case(target, case_id, trail.COMMAND_LINE)
    return len(case_ids - deleted)


def restore(store: Store, path: Path) -> int:
    """Fill an empty store from a backup, and say how many cases it held."""
    with store.database.reading() as db:
        if any(
            db.scalar(sa.select(sa.exists(table.select()))) for table in (schema.cases, schema.cbc_lists, schema.users)
        ):
            raise InputError(f"{store.home}: has cases or users; restore into an empty HEMOSCOPE_HOME and database")
    with tempfile.TemporaryDirectory(dir=store.originals.incoming) as folder:
        scratch = Path(folder)
        try:
            _unpack(path, scratch)
            with closing(Database(sqlite_url(scratch / _DATABASE))) as copy:
                copy.migrate()
                # Files first: if this stops midway the database is still empty, and restoring can be repeated.
                with copy.reading() as source:
                    folders: list[Path] = [
                        store.originals.folder(each).relative_to(store.home) for each in source.scalars(_CASE_IDS)
                    ]
                for each in list(_files(*(scratch / folder for folder in [Path(_SITES), *folders]))):
                    place = store.home / each.relative_to(scratch)
                    make_private_folder(place.parent)
                    each.replace(place)
                with copy.reading() as source, store.database.writing() as target:
                    _copy_rows(source, target)
                    return target.scalar(sa.select(sa.func.count()).select_from(schema.cases)) or 0
        except (zipfile.BadZipFile, KeyError) as error:
            raise InputError(f"{path}: not a whole hemoscope backup ({error})") from error


def _unpack(path: Path, folder: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        archive.getinfo(_DATABASE)
        for member in archive.infolist():
            place = folder / PurePosixPath(member.filename)
            if not place.resolve().is_relative_to(folder.resolve()):
                raise zipfile.BadZipFile("a file in it points outside")
            if not member.is_dir():
                with archive.open(member) as source, create_private_file(place) as target:
                    shutil.copyfileobj(source, target)


def _files(*folders: Path) -> Iterator[Path]:
    """Unlike `rglob`, `os.walk` passes over a folder that vanishes under it."""
    return (Path(parent, name) for folder in folders for parent, _, names in os.walk(folder) for name in sorted(names))


def _copy_rows(source: sa.Connection, target: sa.Connection) -> None:
    for table in schema.metadata.sorted_tables:
        query = table.select()
        if table is schema.receipts:  # retries do not outlast a restore
            continue
        if table is schema.tokens:  # sessions and one-time links should not come back to life
            query = query.where(table.c.purpose == "api")
        for rows in source.execute(query.execution_options(yield_per=100)).mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in rows])
