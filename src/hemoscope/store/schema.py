"""The tables. A change here needs a migration; keys are random or composite, so rows copy between databases as is."""

import secrets
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

REVISION = "0002"  # the newest migration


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


def _refers_to(table: str, name: str, **options: Any) -> sa.Column[str]:
    return sa.Column(name, sa.Text, sa.ForeignKey(f"{table}.id"), index=True, **options)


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
    _required("name", sa.Text, ""),
)

# The requests that came with an Idempotency-Key. Each is written in the transaction that carries it out.
receipts = sa.Table(
    "receipts",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    _required("digest", sa.Text),
    _required("made", sa.Text),  # the id of what it made, if anything
    sa.Column("at", UtcTime, nullable=False, default=now, index=True),
)

settings = sa.Table("settings", metadata, sa.Column("name", sa.Text, primary_key=True), _required("value", sa.JSON))

patients = sa.Table(
    "patients",
    metadata,
    _id(),
    _required("label", sa.Text),  # the lab's id
    sa.Column("folded_label", sa.Text, nullable=False, unique=True),
)

# One tube of blood. Labs reuse their ids, and some tubes have none, so the label is no key.
specimens = sa.Table(
    "specimens",
    metadata,
    _id(),
    _required("created_at", UtcTime, now),
    _required("label", sa.Text),
    sa.Column("folded_label", sa.Text, nullable=False, index=True),
    sa.Column("patient", sa.Text, sa.ForeignKey("patients.id")),
    sa.Column("collected_at", UtcTime),
    sa.Index("ix_specimens_patient", "patient", "collected_at"),
)

# One pass of a specimen through an analyzer.
runs = sa.Table(
    "runs",
    metadata,
    _id(),
    _refers_to("specimens", "specimen", nullable=False),
    sa.Column("created_at", UtcTime, nullable=False, default=now, index=True),
    sa.Column("done_by", sa.Text),  # who saw to its film or rerun away from the workbench
    sa.Column("fingerprint", sa.Text, index=True),  # the same when this run arrives again
    _required("sample", sa.JSON),  # `Sample.to_stored`
    _required("replaced", sa.Boolean, False),  # a reviewer chose another run, so this one raises no alert
    # From `sample`, for sorting and searching.
    _required("level", sa.Text),
    _required("priority", sa.Float),
    sa.Column("action", sa.Text),
    _required("needs_film", sa.Boolean),
    _required("search", sa.Text),
)

_BEHIND = sa.text("urgent IS NULL")
cases = sa.Table(
    "cases",
    metadata,
    _id(),
    _required("created_at", UtcTime, now),
    sa.Column("request_key", sa.Text, unique=True),  # lets a client repeat an upload without doubling the case
    _required("details", sa.JSON),
    _refers_to("specimens", "specimen"),  # a later case of the same specimen is a duplicate
    _refers_to("runs", "run"),
    sa.Column("cbc", sa.JSON(none_as_null=True)),  # that run as it was read, and as screened for this patient
    _required("revision", sa.Integer, 0),  # rises with every change, the analysis's included
    _required("edited_revision", sa.Integer, 0),  # the last one that a reviewer made
    _required("edited_by", sa.Text, ""),
    _required("changed", sa.JSON, dict),  # when each detail and finding last changed: see conflicts.py
    _required("stage", sa.Text, "open"),
    sa.Column("as_signed", sa.JSON(none_as_null=True)),  # what cancelling an amendment returns to
    sa.Column("referral", sa.JSON(none_as_null=True)),  # the first signature, while a second is awaited
    _required("late_photos", sa.Integer, 0),  # arrived after signing, and nobody has decided on them
    _required("version", sa.Integer, 0),  # how often it has been signed
    _required("photos", sa.Integer, 0),
    _required("analyzed", sa.Integer, 0),  # photos are analyzed in order, so this many are in the film
    sa.Column("waiting_since", UtcTime, index=True),  # set while photos await analysis: this is the job queue
    _required("attempts", sa.Integer, 0),  # starts since the analysis last made progress
    sa.Column("failed_check", sa.JSON(none_as_null=True)),  # the photos read after a daily check failed, and why it did
    # What alerts and the worklist need, kept up to date so that they never open a case.
    sa.Column("urgent", sa.JSON(none_as_null=True)),  # the `Grounds` of its urgent findings; null until catch_up.py
    _required("summary", sa.JSON, dict),
    _required("rank", sa.Integer, 0),
    _required("own_rank", sa.Integer, 0),  # its rank while its specimen has no open alert
    _required("search", sa.Text, ""),
    sa.Index("ix_cases_worklist", "rank", "created_at", "id", "search"),
    sa.Index("ix_cases_stage", "stage", "created_at", "id", "search"),
    sa.Index("ix_cases_behind", "id", sqlite_where=_BEHIND, postgresql_where=_BEHIND),
)

photos = sa.Table(
    "photos",
    metadata,
    *_numbered_in_case(),
    _required("name", sa.Text),  # as uploaded
    _required("path", sa.Text),  # under the case's folder
    _required("sha256", sa.Text),
    sa.Column("part", sa.Integer),  # which photo of a file that holds several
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
    _required("redoable", sa.Boolean, False),
    _required("revision", sa.Integer),  # the case's, when this was last made, undone or redone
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

# Where the signer of a case's latest version agreed with the models. Any row can be worked out again: see agreement.py.
agreements = sa.Table(
    "agreements",
    metadata,
    *_numbered_in_case(),
    _required("models", sa.Text),  # empty for a case without a film
    _required("cells", sa.JSON),
    _required("findings", sa.JSON),
)

daily_checks = sa.Table(
    "daily_checks",
    metadata,
    _id(),
    sa.Column("at", UtcTime, nullable=False, default=now, index=True),
    _required("user_name", sa.Text),
    _required("stain_lot", sa.Text),
    _required("comment", sa.Text),
    _required("starts_baseline", sa.Boolean),
    _required("measured", sa.JSON),
    _required("verdict", sa.JSON),
    _required("passed", sa.Boolean),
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
    _required("clinician_email", sa.Text, ""),
    sa.Column("sha256", sa.Text, index=True),  # of `original`
)

# A list is only how runs arrived: two lists can hold the same run.
list_rows = sa.Table(
    "list_rows",
    metadata,
    _part_of("list_id", "cbc_lists.id", primary_key=True),
    sa.Column("row", sa.Integer, primary_key=True, autoincrement=False),
    _refers_to("runs", "run", nullable=False),
)

# A specimen has at most one open alert. `case_id`, `list_id` and `row` say where to look at it.
alerts = sa.Table(
    "alerts",
    metadata,
    _id(),
    _refers_to("specimens", "specimen"),
    _part_of("case_id", "cases.id", index=True),
    _part_of("list_id", "cbc_lists.id", index=True),
    sa.Column("row", sa.Integer),
    _required("title", sa.Text),
    _required("text", sa.Text),
    _required("grounds", sa.JSON),  # of the urgent findings that it shows
    _required("edition", sa.Integer, 0),  # rises when it gains evidence
    _required("priority", sa.Float, 0),
    _required("told", sa.JSON, list),  # the recipients who need no further message
    _required("created_at", UtcTime, now),
    _required("firm_at", UtcTime, now),  # until then it is not sent
    sa.Column("acknowledged_by", sa.Text),
    sa.Column("acknowledged_at", UtcTime, index=True),
    sa.Column("withdrawn_at", UtcTime),  # its cause went away first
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
    sa.Column("error", sa.Text, index=True),
    sa.Column("handled_by", sa.Text),  # who dealt with its failure
    _refers_to("cbc_lists", "list_id"),  # set where it stands for all the alerts of that list
)

# The call log. An entry outlasts its specimen, without the ids and the result.
calls = sa.Table(
    "calls",
    metadata,
    _id(),
    sa.Column("alert", sa.Text, nullable=False, index=True),
    sa.Column("specimen", sa.Text, nullable=False, index=True),
    *(_required(name, sa.Text) for name in ("specimen_id", "patient_id", "result", "called_by", "told")),
    sa.Column("read_back", sa.Boolean),
    _required("alert_at", UtcTime),
    sa.Column("called_at", UtcTime, nullable=False, index=True),
    _required("recorded_at", UtcTime, now),
    sa.Column("taken_back_by", sa.Text),
)

conditions = sa.Table(
    "conditions",
    metadata,
    _part_of("patient", "patients.id", primary_key=True),
    sa.Column("code", sa.Text, primary_key=True),  # a key of `CONDITIONS`
    _required("noted_by", sa.Text),
    _required("noted_at", UtcTime, now),
)

inbox = sa.Table(
    "inbox",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),  # in the order of arrival
    _required("received_at", UtcTime, now),
    *(_required(name, sa.Text) for name in ("link", "sender", "state")),
    sa.Column("fingerprint", sa.Text, nullable=False, unique=True),
    _required("note", sa.Text),  # what it held, or why it cannot be read
    _required("repeats", sa.Integer, 0),
    _refers_to("cbc_lists", "list_id"),
    sa.Column("content", sa.LargeBinary),  # null once erased
    sa.Index("ix_inbox_state", "state", "number"),
    sa.Index("ix_inbox_link", "link", "number"),
)

# Each group of results in an HL7 or ASTM message, so that a later correction finds what it corrects.
inbox_parts = sa.Table(
    "inbox_parts",
    metadata,
    sa.Column("message", sa.Integer, sa.ForeignKey("inbox.number"), primary_key=True),
    sa.Column("place", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("tube", sa.Text, nullable=False, index=True),
    sa.Column("run", sa.Text, index=True),  # that it completed, if any
    _required("name", sa.Text),  # the patient's, by the analyzer's account
    _required("stat", sa.Boolean),
)

lis_orders = sa.Table(
    "lis_orders",
    metadata,
    _id(),
    _required("received_at", UtcTime, now),
    _required("message", sa.Integer),
    sa.Column("tube", sa.Text, nullable=False, index=True),  # folded, as is the next
    sa.Column("patient", sa.Text, nullable=False, index=True),
    _required("order_id", sa.Text),
    _required("content", sa.JSON),  # a `LisOrder`
)

lis_messages = sa.Table(
    "lis_messages",
    metadata,
    *_numbered_in_case(),  # the signed version
    sa.Column("turn", sa.Integer, nullable=False, unique=True),
    _required("tube", sa.Text),
    sa.Column("state", sa.Text, nullable=False, default="waiting", index=True),  # or sent, rejected, superseded
    _required("attempts", sa.Integer, 0),
    _required("error", sa.Text, ""),
    _required("queued_at", UtcTime, now),
    _required("due_at", UtcTime, now),
    sa.Column("answered_at", UtcTime, index=True),
)

lis_codes = sa.Table("lis_codes", metadata, sa.Column("ours", sa.Text, primary_key=True), _required("theirs", sa.Text))
