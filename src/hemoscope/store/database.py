"""Opening the database, on SQLite or PostgreSQL, and its transactions."""

import errno
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from hemoscope.core.errors import InputError
from hemoscope.store import schema

Record = sa.Row[Any]
_WRITER_LOCK = 0x68656D6F  # any number that other programs on the server are unlikely to use
_POSTGRES_DISK_FULL = "53100"
_PARAMETERS_A_QUERY = 5000


class Database:
    def __init__(self, url: sa.URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        # Parameters are patient data, and would otherwise appear in the text of errors.
        self.engine = sa.create_engine(url, hide_parameters=True, pool_pre_ping=not self.is_sqlite, max_overflow=40)
        # SQLite's own waiting sleeps and retries; a lock hands over at once.
        self._writer: AbstractContextManager[Any] = threading.Lock() if self.is_sqlite else nullcontext()
        if self.is_sqlite:
            Path(url.database or "").touch(0o600)  # its journal files inherit this mode
            sa.event.listen(self.engine, "connect", _configure_sqlite)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A consistent snapshot."""
        with self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that is on disk when the block ends.

        One runs at a time in either database, since a change can reach a specimen's other cases, runs and alerts.
        """
        with self._writer, self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_WRITER_LOCK)))
            yield connection

    def migrate(self) -> None:
        with self.reading() as connection:
            known = sa.inspect(connection).has_table("alembic_version")
            if known and connection.scalar(sa.text("SELECT version_num FROM alembic_version")) == schema.REVISION:
                return
        from alembic import command, config, util  # slow to import, and seldom needed

        settings = config.Config()
        settings.set_main_option("script_location", "hemoscope.store:migrations")
        with self.writing() as connection:
            settings.attributes["connection"] = connection
            try:
                command.upgrade(settings, "head")
            except util.CommandError as error:
                raise InputError("the database was written by a newer hemoscope: upgrade this one") from error

    def erase_deleted(self) -> None:
        """Deleted rows linger in SQLite's write-ahead log until it is emptied."""
        if self.is_sqlite:
            with self._writer, self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()


def select_among(db: sa.Connection, query: Any, column: sa.ColumnElement[Any], values: Iterable[Any]) -> list[Record]:
    """The query's rows whose `column` has one of the values, however many those are."""
    wanted = list(set(values))
    chunks = (wanted[start : start + _PARAMETERS_A_QUERY] for start in range(0, len(wanted), _PARAMETERS_A_QUERY))
    return [row for chunk in chunks for row in db.execute(query.where(column.in_(chunk)))]


def insert_all(db: sa.Connection, table: sa.Table, rows: list[dict[str, Any]]) -> None:
    if rows:  # given none, SQLAlchemy would insert one row of defaults
        db.execute(table.insert(), rows)


def is_disk_full(error: BaseException) -> bool:
    cause = error.__cause__ if isinstance(error, InputError) else error  # as when the database cannot be opened
    cause = getattr(cause, "orig", cause)
    return (
        getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        or getattr(cause, "sqlite_errorname", None) in ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")
        or getattr(cause, "sqlstate", None) == _POSTGRES_DISK_FULL
    )


def sqlite_url(path: Path) -> sa.URL:
    return sa.URL.create("sqlite", database=str(path))


def open_database(home: Path) -> Database:
    """The database that HEMOSCOPE_DATABASE_URL names, or else the one in `home`, brought up to this release."""
    setting = os.environ.get("HEMOSCOPE_DATABASE_URL")
    try:
        url = sa.make_url(setting) if setting else sqlite_url(home / "hemoscope.sqlite")
    except (sa.exc.ArgumentError, ValueError) as error:
        raise InputError("HEMOSCOPE_DATABASE_URL: expected postgresql://USER:PASSWORD@HOST/DATABASE") from error
    if url.get_backend_name() in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    elif url.get_backend_name() != "sqlite":
        raise InputError("HEMOSCOPE_DATABASE_URL: only PostgreSQL and SQLite are supported")
    database = Database(url)
    try:
        database.migrate()
    except sa.exc.DBAPIError as error:
        database.close()
        cause = str(error.orig).splitlines()[0]
        raise InputError(f"{url.render_as_string()}: cannot open the database ({cause})") from error
    return database


def _configure_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # `reading` and `writing` begin the transactions
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
