"""One patient's counts and films over time, and their known conditions."""

from typing import Any

import sqlalchemy as sa

from hemoscope.cbc.explanations import CONDITIONS
from hemoscope.cbc.identity import disagreement
from hemoscope.cbc.sample import Sample
from hemoscope.store import following, lis_orders, receipts, specimens, trail
from hemoscope.store.accounts import User
from hemoscope.store.database import Record, select_among
from hemoscope.store.errors import Conflict, NotFound
from hemoscope.store.schema import cases, conditions, runs
from hemoscope.store.schema import specimens as specimens_table
from hemoscope.store.store import Store

_MOST_SPECIMENS = 100
_WHEN = sa.func.coalesce(specimens_table.c.collected_at, specimens_table.c.created_at)


def history(db: sa.Connection, specimen: str) -> dict[str, Any]:
    """The latest specimens of this one's patient, oldest first. Those with a `clash` may be another person's."""
    own = _specimen(db, specimen)
    listed = sa.select(*specimens_table.c["id", "label"], _WHEN.label("at"))
    theirs = listed.where(specimens_table.c.patient == own.patient).order_by(_WHEN.desc()).limit(_MOST_SPECIMENS)
    found = {row.id: row for row in db.execute(theirs)} if own.patient else {}
    found |= {specimen: db.execute(listed.where(specimens_table.c.id == specimen)).one()}
    standing = sa.select(*runs.c["specimen", "sample"]).where(~runs.c.replaced).order_by(runs.c.created_at)
    counts = {row.specimen: Sample.from_dict(row.sample) for row in select_among(db, standing, runs.c.specimen, found)}
    newest_first = sa.select(*cases.c["id", "specimen", "summary", "details", "photos"]).order_by(
        cases.c.created_at.desc()
    )
    films = {row.specimen: row for row in select_among(db, newest_first, cases.c.specimen, found)}
    people = {key: _person(counts.get(key), films.get(key)) for key in found}

    def line(row: Any) -> dict[str, Any]:
        count, film, person = counts.get(row.id), films.get(row.id), people[row.id]
        return {
            "specimen_id": row.label,
            "at": row.at,
            "current": row.id == specimen,
            "sex": person.sex,
            "born": person.born,
            "clash": disagreement(people[specimen], person),
            "count": count and {"values": count.values, "bounds": count.bounds, "level": count.level},
            "case": film and {"id": film.id, "photos": film.photos, **film.summary},
        }

    tube = specimens.by_id(db, [specimen])[specimen].tube
    order = lis_orders.of_tubes(db, [(tube, own.created_at)])[0]
    noted = db.execute(conditions.select().where(conditions.c.patient == own.patient).order_by(conditions.c.noted_at))
    return {
        "specimen": specimen,
        "patient_id": tube.patient_id,
        "in_lis": order and vars(order.patient),
        "specimens": [line(row) for row in sorted(found.values(), key=lambda each: each.at)],
        "conditions": [{name: getattr(row, name) for name in ("code", "noted_by", "noted_at")} for row in noted],
        "condition_names": {code: each.name for code, each in CONDITIONS.items()},
    }


def set_condition(store: Store, specimen: str, user: User, code: str, *, known: bool) -> None:
    """Note or remove a condition of this specimen's patient. Their samples on the bench are judged again."""
    if code not in CONDITIONS:
        raise NotFound(f"There is no such condition. They are: {', '.join(CONDITIONS)}.")
    with store.database.writing() as db:
        receipts.claim(db, user.request)
        if (patient := _specimen(db, specimen).patient) is None:
            raise Conflict("A condition belongs to a patient, and this specimen has no patient id.")
        key = {"patient": patient, "code": code}
        if bool(db.execute(conditions.select().filter_by(**key)).first()) == known:
            return
        add, remove = conditions.insert().values(**key, noted_by=user.name), conditions.delete().filter_by(**key)
        db.execute(add if known else remove)
        verb = "Noted" if known else "Removed"
        trail.record(db, None, user.name, "condition", f"{verb} a known condition of a patient", patient=patient)
        for case_id in db.scalars(sa.select(cases.c.id).where(cases.c.specimen == specimen)).all():
            trail.record(db, case_id, user.name, "condition", f"{verb} a known condition: {CONDITIONS[code].name}")
    following.judge_again(store, specimens_table.c.patient == patient)


def _specimen(db: sa.Connection, specimen: str) -> Record:
    if (row := db.execute(specimens_table.select().where(specimens_table.c.id == specimen)).first()) is None:
        raise NotFound("There is no such specimen. It may have been deleted.")
    return row


def _person(count: Sample | None, film: Record | None) -> Sample:
    details, count = film.details if film else {}, count or Sample()
    return Sample(sex=count.sex or details.get("sex"), born=count.born or details.get("birth_date"))
