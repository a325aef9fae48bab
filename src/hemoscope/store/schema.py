"""The tables. A change here needs a migration; keys are random or composite, so rows copy between databases as is."""

import secrets
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

REVISION = "0001"  # the newest migration


class UtcTime(sa.TypeDecorator[datetime]):
    """SQLite forgets time zones, so UTC goes in and comes out."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    return secrets.token_hex(12)


def _required(name: str, kind: Any, default: Any = None) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, default=default)


def _id() -> sa.Column[str]:
    return sa.Column("id", sa.Text, primary_key=True, default=new_id)


def _part_of(name: str, parent: str, **options: Any) -> sa.Column[str]:
    return sa.Column(name, sa.Text, sa.ForeignKey(parent, ondelete="CASCADE"), **options)


def _numbered_in_case() -> list[sa.Column[Any]]:
    return [
        _part_of("case_id", "cases.id", primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    ]


metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)

users = sa.Table(
    "users",
    metadata,
    _id(),
    _required("name", sa.Text),
    sa.Column("folded_name", sa.Text, nullable=False, unique=True),
    sa.Column("password_hash", sa.Text),
    _required("admin", sa.Boolean, False),
    _required("disabled", sa.Boolean, False),
    _required("created_at", UtcTime, now),
)

# API tokens, browser sessions and one-time links. Only their hashes are kept.
tokens = sa.Table(
    "tokens",
    metadata,
    _id(),
    _part_of("user_id", "users.id"),  # null in the link that creates the first administrator
    _required("purpose", sa.Text),
    sa.Column("sha256", sa.Text, nullable=False, unique=True),
    _required("created_at", UtcTime, now),
    sa.Column("expires_at", UtcTime),
)

cases = sa.Table(
    "cases",
    metadata,
    _id(),
    _required("created_at", UtcTime, now),
    sa.Column("request_key", sa.Text, unique=True),  # lets a client repeat an upload without doubling the case
    _required("details", sa.JSON),
    sa.Column("cbc", sa.JSON(none_as_null=True)),
    _required("revision", sa.Integer, 0),  # rises with every change, the analysis's included
    _required("edited_revision", sa.Integer, 0),  # the last one that a reviewer could overwrite
    sa.Column("signed_revision", sa.Integer),
    _required("version", sa.Integer, 0),  # how often it has been signed
    _required("photos", sa.Integer, 0),
    _required("analyzed", sa.Integer, 0),  # photos are analyzed in order, so this many are in the film
    sa.Column("waiting_since", UtcTime, index=True),  # set while photos await analysis: this is the job queue
    _required("attempts", sa.Integer, 0),  # starts since the analysis last made progress
    # What the worklist shows, kept up to date so that it never opens a case.
    _required("summary", sa.JSON, dict),
    _required("rank", sa.Integer, 0),
    _required("search", sa.Text, ""),
    sa.Index("ix_cases_worklist", "rank", "created_at", "id", "search"),
)

photos = sa.Table(
    "photos",
    metadata,
    *_numbered_in_case(),
    _required("name", sa.Text),  # as uploaded
    _required("path", sa.Text),  # under the case's folder
    _required("sha256", sa.Text),
)

films = sa.Table(
    "films",
    metadata,
    _part_of("case_id", "cases.id", primary_key=True),
    _required("content", sa.LargeBinary),  # the models' output, never edited: see film_format.py
)

thumbnails = sa.Table("thumbnails", metadata, *_numbered_in_case(), _required("jpeg", sa.LargeBinary))

corrections = sa.Table(
    "corrections",
    metadata,
    *_numbered_in_case(),
    _required("user_name", sa.Text),
    _required("change", sa.JSON),
    _required("undone", sa.Boolean, False),
)

versions = sa.Table(
    "versions",
    metadata,
    *_numbered_in_case(),
    _required("signed_by", sa.Text),
    _required("signed_at", UtcTime),
    _required("level", sa.Text),
    _required("comment", sa.Text),
    _required("reason", sa.Text),  # why an amendment was needed
)

# Each signed version's exports, compressed, so that they stay the same bytes in every later release.
documents = sa.Table(
    "documents",
    metadata,
    *_numbered_in_case(),
    sa.Column("format", sa.Text, primary_key=True),
    _required("content", sa.LargeBinary),
)

# Triggers refuse any update, and any deletion but that of a deleted case's entries.
trail = sa.Table(
    "trail",
    metadata,
    _id(),
    sa.Column("case_id", sa.Text, index=True),
    _required("at", UtcTime, now),
    _required("user_name", sa.Text),
    _required("action", sa.Text),
    _required("text", sa.Text),
    _required("data", sa.JSON, dict),
)

cbc_lists = sa.Table(
    "cbc_lists",
    metadata,
    _id(),
    _required("created_at", UtcTime, now),
    _required("name", sa.Text),
    _required("original", sa.LargeBinary),
    _required("summary", sa.JSON),
)

cbc_samples = sa.Table(
    "cbc_samples",
    metadata,
    _part_of("list_id", "cbc_lists.id", primary_key=True),
    sa.Column("row", sa.Integer, primary_key=True, autoincrement=False),
    _required("rank", sa.Integer),
    _required("search", sa.Text),
    _required("sample", sa.JSON),
)

# An alert is about a case, or about one sample of a CBC list.
alerts = sa.Table(
    "alerts",
    metadata,
    _id(),
    _part_of("case_id", "cases.id", index=True),
    _part_of("list_id", "cbc_lists.id", index=True),
    sa.Column("row", sa.Integer),
    _required("title", sa.Text),
    _required("text", sa.Text),
    _required("codes", sa.JSON, list),  # of the urgent findings that it covers
    _required("created_at", UtcTime, now),
    _required("firm_at", UtcTime, now),  # until then it is not sent, and undoing its cause withdraws it
    sa.Column("acknowledged_by", sa.Text),
    sa.Column("acknowledged_at", UtcTime, index=True),
)

# The outbox. A row is written with its alert, in one transaction.
deliveries = sa.Table(
    "deliveries",
    metadata,
    _part_of("alert_id", "alerts.id", primary_key=True),
    sa.Column("recipient", sa.Text, primary_key=True),  # an e-mail address, or "webhook"
    _required("attempts", sa.Integer, 0),
    sa.Column("due_at", UtcTime, index=True),  # null once sent or given up
    sa.Column("sent_at", UtcTime),
    sa.Column("error", sa.Text),
)
