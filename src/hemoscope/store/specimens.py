"""Patients and their specimens. Patients are joined by id alone."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime

import sqlalchemy as sa

from hemoscope.store.database import Record, insert_all, select_among
from hemoscope.store.schema import alerts, calls, cases, new_id, now, patients, runs, specimens
from hemoscope.store.tubes import Tube

_WITH_PATIENTS = sa.select(specimens, patients.c.label.label("patient_id")).outerjoin(patients)


@dataclass(frozen=True)
class Specimen:
    tube: Tube
    id: str = field(default_factory=new_id)
    created_at: datetime = field(default_factory=now)


def by_id(db: sa.Connection, ids: Iterable[str]) -> dict[str, Specimen]:
    return {each.id: each for each in _read(db, specimens.c.id, ids)}


def by_label(db: sa.Connection, labels: Iterable[str]) -> dict[str, list[Specimen]]:
    """The specimens with each of these ids, newest first, under the folded id."""
    found: dict[str, list[Specimen]] = {}
    for each in _read(db, specimens.c.folded_label, (label.casefold() for label in labels if label)):
        found.setdefault(each.tube.specimen_id.casefold(), []).append(each)
    return found


def recognized(tube: Tube, namesakes: Iterable[Specimen]) -> Specimen | None:
    return next((each for each in namesakes if tube.is_same(each.tube, now() - each.created_at)), None)


def register(db: sa.Connection, tubes: list[Tube]) -> list[str]:
    """Each tube's specimen, which is made if it is new."""
    namesakes = by_label(db, (tube.specimen_id for tube in tubes))
    changed: dict[str, Specimen] = {}
    ids = []
    for tube in tubes:
        others = namesakes.setdefault(tube.specimen_id.casefold(), []) if tube.specimen_id else []
        known = recognized(tube, others)
        specimen = replace(known, tube=known.tube.completed_by(tube)) if known else Specimen(tube)
        if specimen != known:
            changed[specimen.id] = specimen
            others[:] = [specimen, *(each for each in others if each is not known)]
        ids.append(specimen.id)
    save(db, changed.values())
    return ids


def save(db: sa.Connection, changed: Collection[Specimen]) -> None:
    patient_of = _patients(db, [each.tube.patient_id for each in changed])
    stored = select_among(db, sa.select(*specimens.c["id", "patient"]), specimens.c.id, (each.id for each in changed))
    former = {row.id: row.patient for row in stored}
    rows = [
        {"id": each.id, "created_at": each.created_at, "collected_at": each.tube.collected_at}
        | {"label": each.tube.specimen_id, "folded_label": each.tube.specimen_id.casefold()}
        | {"patient": patient_of.get(each.tube.patient_id.casefold())}
        for each in changed
    ]
    insert_all(db, specimens, [row for row in rows if row["id"] not in former])
    for row in rows:
        if row["id"] in former:
            db.execute(specimens.update().where(specimens.c.id == row["id"]).values(row))
    _forget_patients(db, former.values())


def unused(db: sa.Connection, ids: Iterable[str]) -> list[str]:
    """Those that have neither a case nor a run."""
    conditions = (~sa.exists().where(table.c.specimen == specimens.c.id) for table in (cases, runs))
    return [row.id for row in select_among(db, sa.select(specimens.c.id).where(*conditions), specimens.c.id, ids)]


def forget_unused(db: sa.Connection, ids: Iterable[str]) -> None:
    """Erase those that nothing is left of, with their alerts, and each patient who has no other."""
    gone = unused(db, ids)
    select_among(db, alerts.delete().returning(alerts.c.id), alerts.c.specimen, gone)
    nameless = calls.update().values(specimen_id="", patient_id="", result="")
    select_among(db, nameless.returning(calls.c.id), calls.c.specimen, gone)
    erased = select_among(db, specimens.delete().returning(specimens.c.patient), specimens.c.id, gone)
    _forget_patients(db, (row.patient for row in erased))


def first_cases(db: sa.Connection, ids: Iterable[str]) -> dict[str, Record]:
    """Each specimen's own case, with its `id` and `summary`. Any later one is a duplicate."""
    query = sa.select(*cases.c["id", "specimen", "summary"]).order_by(cases.c.created_at.desc(), cases.c.id)
    return {row.specimen: row for row in select_among(db, query, cases.c.specimen, ids)}


def duplicated(db: sa.Connection, records: Collection[Record]) -> dict[str, str]:
    """For each of these cases that is a duplicate, the id of its specimen's own case."""
    first = first_cases(db, (each.specimen for each in records))
    return {each.id: own.id for each in records if (own := first.get(each.specimen)) and own.id != each.id}


def clashes(db: sa.Connection, ids: Iterable[str]) -> dict[str, str]:
    """For each of these specimens whose id another patient's tube had at about the same time, that patient's id."""
    found = by_id(db, ids).values()
    namesakes = by_label(db, (each.tube.specimen_id for each in found))
    return {
        each.id: other.tube.patient_id
        for each in found
        for other in namesakes.get(each.tube.specimen_id.casefold(), ())
        if replace(each.tube, collected_at=each.tube.collected_at or each.created_at).clashes_with(
            other.tube, other.created_at
        )
    }


def _read(db: sa.Connection, column: sa.Column[str], values: Iterable[str]) -> list[Specimen]:
    rows = select_among(db, _WITH_PATIENTS.order_by(specimens.c.created_at.desc()), column, values)
    return [Specimen(Tube(row.label, row.patient_id or "", row.collected_at), row.id, row.created_at) for row in rows]


def _patients(db: sa.Connection, labels: list[str]) -> dict[str, str]:
    wanted = {label.casefold(): label for label in labels if label}
    known = {row.folded_label: row.id for row in select_among(db, patients.select(), patients.c.folded_label, wanted)}
    new = [{"id": new_id(), "label": wanted[each], "folded_label": each} for each in wanted.keys() - known.keys()]
    insert_all(db, patients, new)
    return known | {row["folded_label"]: row["id"] for row in new}


def _forget_patients(db: sa.Connection, ids: Iterable[str | None]) -> None:
    without_specimens = patients.delete().where(~sa.exists().where(specimens.c.patient == patients.c.id))
    select_among(db, without_specimens.returning(patients.c.id), patients.c.id, filter(None, ids))
