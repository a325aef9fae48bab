"""One zip file with everything: the database as an SQLite file, the originals and the site profiles.

A backup restores into either kind of database and into any later release, so it is also the way to PostgreSQL.
"""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path, PurePosixPath

import sqlalchemy as sa

from hemoscope.core.errors import InputError
from hemoscope.store import schema
from hemoscope.store.database import Database, sqlite_url
from hemoscope.store.originals import create_private_file, make_private_folder
from hemoscope.store.store import Store

_DATABASE = "hemoscope.sqlite"
_SITES = "sites"


def back_up(store: Store, path: Path) -> int:
    """Write a backup, safely even while the server runs, and say how many cases it holds."""
    if path.exists():
        raise InputError(f"{path}: already exists, and a backup overwrites nothing")
    partial = path.with_name(f"{path.name}.{schema.new_id()}.partial")
    try:
        with tempfile.TemporaryDirectory(dir=store.originals.incoming) as scratch, create_private_file(partial) as file:
            snapshot = Path(scratch) / _DATABASE
            with closing(Database(sqlite_url(snapshot))) as copy:
                copy.migrate()
                with store.database.reading() as source, copy.writing() as target:
                    _copy_rows(source, target)
                    case_ids = target.scalars(sa.select(schema.cases.c.id)).all()
            with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:  # photos are compressed already
                archive.write(snapshot, _DATABASE, zipfile.ZIP_DEFLATED)
                for each in _files(store.home / _SITES, *map(store.originals.folder, case_ids)):
                    archive.write(each, each.relative_to(store.home).as_posix())
            file.flush()
            os.fsync(file.fileno())
        partial.rename(path)
    finally:
        partial.unlink(missing_ok=True)
    return len(case_ids)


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
                for each in list(_files(scratch / _SITES, scratch / store.originals.root.name)):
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
    return (path for folder in folders for path in sorted(folder.rglob("*")) if path.is_file())


def _copy_rows(source: sa.Connection, target: sa.Connection) -> None:
    for table in schema.metadata.sorted_tables:
        query = table.select()
        if table is schema.tokens:  # sessions and one-time links should not come back to life
            query = query.where(table.c.purpose == "api")
        for rows in source.execute(query.execution_options(yield_per=100)).mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in rows])
