"""Patients, specimens and runs; decisions that keep their evidence; receipts.

This uses none of the application's code, which will change. What needs a case's findings is left to catch_up.py.
"""

import json
import secrets
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Row = dict[str, Any]
_ONE_TUBE = timedelta(hours=12)
_NO_EVIDENCE: Row = {"cells": {}, "values": []}


def upgrade() -> None:
    _create_tables()
    _add_columns()
    _create_link_tables()
    db, metadata = op.get_bind(), sa.MetaData()
    metadata.reflect(db)
    rows = _Rows(db, metadata)
    filing = _Filing()
    filing.file_lists(rows)
    filing.file_cases(rows)
    _link_alerts(rows, filing)
    _complete_corrections(rows)
    op.drop_table("cbc_samples")
    op.drop_column("cases", "signed_revision")
    op.drop_column("alerts", "codes")


def _create_tables() -> None:
    def text(name: str, **options: Any) -> sa.Column[str]:
        return sa.Column(name, sa.Text(), nullable=False, **options)

    op.create_table(
        "agreements",
        *map(text, ("case_id", "models")),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        *(sa.Column(name, sa.JSON(), nullable=False) for name in ("cells", "findings")),
        sa.PrimaryKeyConstraint("case_id", "number", name="pk_agreements"),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], name="fk_agreements_case_id", ondelete="CASCADE"),
    )
    op.create_table(
        "daily_checks",
        *map(text, ("id", "user_name", "stain_lot", "comment")),
        sa.Column("at", sa.DateTime(), nullable=False, index=True),
        *(sa.Column(name, sa.Boolean(), nullable=False) for name in ("starts_baseline", "passed")),
        *(sa.Column(name, sa.JSON(), nullable=False) for name in ("measured", "verdict")),
        sa.PrimaryKeyConstraint("id", name="pk_daily_checks"),
    )
    op.create_table(
        "receipts",
        *map(text, ("key", "digest", "made")),
        sa.Column("at", sa.DateTime(), nullable=False, index=True),
        sa.PrimaryKeyConstraint("key", name="pk_receipts"),
    )
    op.create_table(
        "settings",
        text("name"),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_settings"),
    )
    op.create_table(
        "patients",
        *map(text, ("id", "label", "folded_label")),
        sa.PrimaryKeyConstraint("id", name="pk_patients"),
        sa.UniqueConstraint("folded_label", name="uq_patients_folded_label"),
    )
    op.create_table(
        "specimens",
        *map(text, ("id", "label")),
        text("folded_label", index=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("patient", sa.Text()),
        sa.Column("collected_at", sa.DateTime()),
        sa.Index("ix_specimens_patient", "patient", "collected_at"),
        sa.PrimaryKeyConstraint("id", name="pk_specimens"),
        sa.ForeignKeyConstraint(["patient"], ["patients.id"], name="fk_specimens_patient"),
    )
    op.create_table(
        "runs",
        *map(text, ("id", "level", "search")),
        text("specimen", index=True),
        sa.Column("created_at", sa.DateTime(), nullable=False, index=True),
        sa.Column("done_by", sa.Text()),
        sa.Column("action", sa.Text()),
        sa.Column("fingerprint", sa.Text(), index=True),
        sa.Column("replaced", sa.Boolean(), nullable=False),
        sa.Column("priority", sa.Float(), nullable=False),
        sa.Column("needs_film", sa.Boolean(), nullable=False),
        sa.Column("sample", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
        sa.ForeignKeyConstraint(["specimen"], ["specimens.id"], name="fk_runs_specimen"),
    )
    op.create_table(
        "list_rows",
        text("list_id"),
        sa.Column("row", sa.Integer(), autoincrement=False, nullable=False),
        text("run", index=True),
        sa.PrimaryKeyConstraint("list_id", "row", name="pk_list_rows"),
        sa.ForeignKeyConstraint(["list_id"], ["cbc_lists.id"], name="fk_list_rows_list_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["run"], ["runs.id"], name="fk_list_rows_run"),
    )


def _add_columns() -> None:
    """In place: rebuilding a table in SQLite would delete the rows that refer to it."""

    def required(table: str, name: str, kind: Any, default: Any) -> None:
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))

    for table, name, parent in (
        ("cases", "specimen", "specimens"),
        ("cases", "run", "runs"),
        ("alerts", "specimen", "specimens"),
        ("deliveries", "list_id", "cbc_lists"),
    ):
        op.execute(f"ALTER TABLE {table} ADD COLUMN {name} TEXT CONSTRAINT fk_{table}_{name} REFERENCES {parent} (id)")
        op.create_index(f"ix_{table}_{name}", table, [name])
    required("tokens", "name", sa.Text(), "")
    required("cases", "edited_by", sa.Text(), "")
    required("cases", "changed", sa.JSON(), "{}")
    required("cases", "stage", sa.Text(), "open")
    required("cases", "late_photos", sa.Integer(), "0")
    required("cases", "own_rank", sa.Integer(), "0")
    required("corrections", "redoable", sa.Boolean(), sa.false())
    required("corrections", "revision", sa.Integer(), "0")
    required("cbc_lists", "clinician_email", sa.Text(), "")
    required("alerts", "grounds", sa.JSON(), "[]")
    required("alerts", "edition", sa.Integer(), "0")
    required("alerts", "priority", sa.Float(), "0")
    required("alerts", "told", sa.JSON(), "[]")
    op.add_column("cases", sa.Column("as_signed", sa.JSON()))
    op.add_column("cases", sa.Column("referral", sa.JSON()))
    op.add_column("cases", sa.Column("urgent", sa.JSON()))
    op.add_column("cases", sa.Column("failed_check", sa.JSON()))
    op.add_column("photos", sa.Column("part", sa.Integer()))
    op.add_column("alerts", sa.Column("withdrawn_at", sa.DateTime()))
    op.add_column("deliveries", sa.Column("handled_by", sa.Text()))
    op.add_column("cbc_lists", sa.Column("sha256", sa.Text(), index=True))
    op.create_index("ix_deliveries_error", "deliveries", ["error"])
    op.create_index("ix_cases_stage", "cases", ["stage", "created_at", "id", "search"])
    behind = sa.text("urgent IS NULL")
    op.create_index("ix_cases_behind", "cases", ["id"], sqlite_where=behind, postgresql_where=behind)


def _create_link_tables() -> None:
    def required(kind: Any, *names: str, index: bool = False) -> list[sa.Column[Any]]:
        return [sa.Column(name, kind, nullable=False, index=index, autoincrement=False) for name in names]

    def create(table: str, key: tuple[str, ...], *parts: Any) -> None:
        op.create_table(table, *parts, sa.PrimaryKeyConstraint(*key, name=f"pk_{table}"))

    def refers(table: str, name: str, parent: str, **options: Any) -> sa.ForeignKeyConstraint:
        return sa.ForeignKeyConstraint([name], [parent], name=f"fk_{table}_{name}", **options)

    create(
        "calls",
        ("id",),
        *required(sa.Text, "id", "specimen_id", "patient_id", "result", "called_by", "told"),
        *required(sa.Text, "alert", "specimen", index=True),
        *required(sa.DateTime, "alert_at", "recorded_at"),
        *required(sa.DateTime, "called_at", index=True),
        sa.Column("read_back", sa.Boolean()),
        sa.Column("taken_back_by", sa.Text()),
    )
    create(
        "conditions",
        ("patient", "code"),
        *required(sa.Text, "patient", "code", "noted_by"),
        *required(sa.DateTime, "noted_at"),
        refers("conditions", "patient", "patients.id", ondelete="CASCADE"),
    )
    create(
        "inbox",
        ("number",),
        *required(sa.Integer, "number", "repeats"),
        *required(sa.DateTime, "received_at"),
        *required(sa.Text, "link", "sender", "state", "fingerprint", "note"),
        sa.Column("list_id", sa.Text(), index=True),
        sa.Column("content", sa.LargeBinary()),
        refers("inbox", "list_id", "cbc_lists.id"),
        sa.UniqueConstraint("fingerprint", name="uq_inbox_fingerprint"),
        sa.Index("ix_inbox_state", "state", "number"),
        sa.Index("ix_inbox_link", "link", "number"),
    )
    create(
        "inbox_parts",
        ("message", "place"),
        *required(sa.Integer, "message", "place"),
        *required(sa.Text, "tube", index=True),
        *required(sa.Text, "name"),
        *required(sa.Boolean, "stat"),
        sa.Column("run", sa.Text(), index=True),
        refers("inbox_parts", "message", "inbox.number"),
    )
    create(
        "lis_orders",
        ("id",),
        *required(sa.Text, "id", "order_id"),
        *required(sa.Text, "tube", "patient", index=True),
        *required(sa.DateTime, "received_at"),
        *required(sa.Integer, "message"),
        *required(sa.JSON, "content"),
    )
    create(
        "lis_messages",
        ("case_id", "number"),
        *required(sa.Text, "case_id", "tube", "error"),
        *required(sa.Text, "state", index=True),
        *required(sa.Integer, "number", "turn", "attempts"),
        *required(sa.DateTime, "queued_at", "due_at"),
        sa.Column("answered_at", sa.DateTime(), index=True),
        refers("lis_messages", "case_id", "cases.id", ondelete="CASCADE"),
        sa.UniqueConstraint("turn", name="uq_lis_messages_turn"),
    )
    create("lis_codes", ("ours",), *required(sa.Text, "ours", "theirs"))


class _Rows:
    """The tables as they are midway."""

    def __init__(self, db: sa.Connection, metadata: sa.MetaData) -> None:
        self._db, self._tables = db, metadata.tables

    def read(self, name: str, *order: str, **equal: Any) -> list[Any]:
        table = self._tables[name]
        columns = [column for column in table.c if column.name != "original"]
        query = sa.select(*columns).select_from(table).filter_by(**equal)
        return list(self._db.execute(query.order_by(*order)))

    def insert(self, name: str, rows: list[Row]) -> None:
        if rows:
            self._db.execute(self._tables[name].insert(), rows)

    def update(self, name: str, key: Row, **values: Any) -> None:
        self._db.execute(self._tables[name].update().filter_by(**key).values(values))


class _Filing:
    """Gives each listed sample and each case its specimen."""

    def __init__(self) -> None:
        self.listed: dict[str, Row] = {}  # the run of each "LIST ROW"
        self.of_case: dict[str, str] = {}
        self._patients: dict[str, str] = {}
        self._specimens: defaultdict[str, list[Row]] = defaultdict(list)
        self._runs: dict[tuple[str, int], Row] = {}
        self._completed: list[tuple[str, str]] = []  # specimens whose patient became known later
        self._new: dict[str, list[Row]] = {"patients": [], "specimens": [], "runs": [], "list_rows": []}

    def file_lists(self, rows: _Rows) -> None:
        for listing in rows.read("cbc_lists", "created_at"):
            made = {}
            for each in rows.read("cbc_samples", "row", list_id=listing.id):
                specimen = self._specimen(*_ids_of(each.sample), listing.created_at)
                run = made[f"{listing.id} {each.row}"] = self._run(specimen, each.sample, listing.created_at)
                self._new["list_rows"].append({"list_id": listing.id, "row": each.row, "run": run["id"]})
            self._write(rows)
            self.listed |= made

    def file_cases(self, rows: _Rows) -> None:
        alerted = {alert.case_id for alert in rows.read("alerts")}
        in_force, decided = defaultdict(list), set()
        for each in rows.read("corrections", "number", undone=False):
            in_force[each.case_id].append(each.number)
            if each.change["action"] == "finding":
                decided.add(each.case_id)
        for case in rows.read("cases", "created_at"):
            details, sample = case.details, case.cbc and case.cbc["as_read"]
            label, patient = _ids_of(sample or {})
            label, patient = details.get("specimen_id") or label, details.get("patient_id") or patient
            started_from = self.listed.get(case.request_key)
            if started_from and sample and _ids_of(sample) == _ids_of(started_from["sample"]):
                specimen = started_from["specimen"]
            else:
                specimen = self._specimen(label, patient, case.created_at, details.get("collected_at"))
            self.of_case[case.id] = specimen
            values: Row = {"specimen": specimen, "run": sample and self._run(specimen, sample, case.created_at)["id"]}
            values |= {"own_rank": case.rank, "search": _search(label, patient, details.get("clinician", ""))}
            if case.version:
                values["stage"] = "signed" if case.signed_revision == case.revision else "amending"
            if values.get("stage") == "signed":
                state = {"details": details, "cbc": case.cbc, "run": values["run"], "photos": case.photos}
                values["as_signed"] = state | {"corrections": in_force[case.id]}
            if case.id not in alerted and case.id not in decided and not case.cbc:
                values["urgent"] = []
            self._write(rows)
            rows.update("cases", {"id": case.id}, **values)

    def _specimen(self, label: str, patient_label: str, at: datetime, collected: str | None = None) -> str:
        patient = self._patient(patient_label)
        for known in reversed(self._specimens[label.casefold()] if label else []):
            both_named = patient and known["patient"]
            if patient == known["patient"] if both_named else abs(at - known["created_at"]) <= _ONE_TUBE:
                known["patient"] = known["patient"] or patient
                if patient:
                    self._completed.append((known["id"], patient))
                return str(known["id"])
        collected_at = collected and datetime.fromisoformat(collected).astimezone(UTC).replace(tzinfo=None)
        new = {"label": label, "folded_label": label.casefold(), "patient": patient, "collected_at": collected_at}
        self._specimens[label.casefold()].append(self._add("specimens", new | {"created_at": at}))
        return str(self._new["specimens"][-1]["id"])

    def _patient(self, label: str) -> str | None:
        if label and label.casefold() not in self._patients:
            new = self._add("patients", {"label": label, "folded_label": label.casefold()})
            self._patients[label.casefold()] = new["id"]
        return self._patients.get(label.casefold())

    def _run(self, specimen: str, sample: Row, at: datetime) -> Row:
        key = specimen, hash(json.dumps(sample | {"row": 0}, sort_keys=True))
        if key not in self._runs:
            run = {"specimen": specimen, "created_at": at, "sample": sample, "replaced": False, "priority": 0}
            run |= {"level": sample["level"], "search": _search(*_ids_of(sample))}
            run["needs_film"] = any("make a film" in finding["text"] for finding in sample["findings"])
            self._runs[key] = self._add("runs", run)
        return self._runs[key]

    def _add(self, table: str, row: Row) -> Row:
        self._new[table].append(row | {"id": secrets.token_hex(12)})
        return self._new[table][-1]

    def _write(self, rows: _Rows) -> None:
        for table, new in self._new.items():
            rows.insert(table, new)
            new.clear()
        while self._completed:
            specimen, patient = self._completed.pop()
            rows.update("specimens", {"id": specimen}, patient=patient)


def _ids_of(sample: Row) -> tuple[str, str]:
    label, patient = ((sample.get(name) or "").replace("\0", "_").strip() for name in ("id", "patient_id"))
    return "" if label == patient else label, patient


def _search(*texts: str) -> str:
    return "\n".join(["", *texts, ""]).casefold()


def _link_alerts(rows: _Rows, filing: _Filing) -> None:
    alerts, told = {alert.id: alert for alert in rows.read("alerts")}, defaultdict(list)
    for message in rows.read("deliveries"):
        list_id = alerts[message.alert_id].list_id
        told[list_id or message.alert_id].append(message.recipient)
        if list_id:
            rows.update("deliveries", {"alert_id": message.alert_id}, list_id=list_id)
            if "@" in message.recipient:
                rows.update("cbc_lists", {"id": list_id}, clinician_email=message.recipient)
    for alert in alerts.values():
        if alert.case_id:
            specimen = filing.of_case[alert.case_id]
            found = [{"code": code.removeprefix("cbc_"), "text": "", "evidence": _NO_EVIDENCE} for code in alert.codes]
        else:
            run = filing.listed[f"{alert.list_id} {alert.row}"]
            specimen, sample = run["specimen"], run["sample"]
            evidence = _NO_EVIDENCE | {"values": list(sample["values"].items())}
            found = [each | {"evidence": evidence} for each in sample["findings"] if each["level"] == "urgent"]
        grounds = [each | {"level": "urgent", "case_id": None} for each in found]
        rows.update(
            "alerts", {"id": alert.id}, specimen=specimen, grounds=grounds, told=told[alert.list_id or alert.id]
        )


def _complete_corrections(rows: _Rows) -> None:
    """Each now states its whole verdict, where a confirmation or a rejection used to lean on those before it."""
    labels: dict[tuple[str, int], str | None] = {}
    for each in rows.read("corrections", "case_id", "number"):
        change = each.change
        if change["action"] not in ("relabel", "confirm", "reject", "add"):
            continue
        by_label = defaultdict(list)
        for cell in change.get("cells", [-each.number]):
            label = change.get("label", labels.get((each.case_id, cell)))
            by_label[label].append(cell)
            if not each.undone:
                labels[each.case_id, cell] = label
        rejected = change["action"] == "reject"
        verdicts = [{"cells": cells, "label": label, "rejected": rejected} for label, cells in by_label.items()]
        added = [{"cell": -each.number, "photo": change["photo"], "box": change["box"]}] if "box" in change else []
        key = {"case_id": each.case_id, "number": each.number}
        rows.update("corrections", key, change=change | {"verdicts": verdicts, "added": added})
