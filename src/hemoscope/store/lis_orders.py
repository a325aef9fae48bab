"""The LIS's orders, and what they add to a tube's count and to its case."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from hemoscope.cbc.identity import age_on, disagreement, iso
from hemoscope.cbc.sample import Sample
from hemoscope.links.orders import LisOrder
from hemoscope.store import specimens
from hemoscope.store.database import Record, insert_all, select_among
from hemoscope.store.details import OLDEST_YEARS, Details
from hemoscope.store.inbox import KEPT_FOR
from hemoscope.store.schema import lis_orders, now
from hemoscope.store.tubes import ONE_TUBE, Tube, differ, same

_STORED = TypeAdapter(LisOrder)
_OLDEST_FIRST = lis_orders.select().order_by(lis_orders.c.message)


def save(db: sa.Connection, message: int, orders: Iterable[LisOrder]) -> None:
    """Each takes the place of an earlier one with its numbers. Of a canceled one, the patient remains."""
    for order in orders:
        key = {"tube": order.specimen_id.casefold(), "order_id": order.order_id}
        patient = order.patient.id.casefold()
        db.execute(lis_orders.delete().filter_by(**key, **({} if order.specimen_id else {"patient": patient})))
        if order.canceled:
            order, key = LisOrder(order.patient), {"tube": "", "order_id": ""}
        stored = _STORED.dump_python(order, mode="json")
        insert_all(db, lis_orders, [key | {"message": message, "patient": patient, "content": stored}])


def erase_old(db: sa.Connection) -> None:
    db.execute(lis_orders.delete().where(lis_orders.c.received_at < now() - KEPT_FOR))


def of_tubes(db: sa.Connection, tubes: Sequence[tuple[Tube, datetime]]) -> list[LisOrder | None]:
    """For each tube, with the time when it was first seen: its order, or else what the LIS last said of its patient."""
    by_tube = _grouped(db, lis_orders.c.tube, (tube.specimen_id for tube, _ in tubes))
    by_patient = _grouped(db, lis_orders.c.patient, (tube.patient_id for tube, _ in tubes))
    namesakes = specimens.by_label(db, by_tube)

    def order_of(tube: Tube, seen_at: datetime) -> LisOrder | None:
        label = tube.specimen_id.casefold()
        rows = [row for row in by_tube.get(label, ()) if same(row.patient, tube.patient_id)]
        # Labs reuse their numbers, so an order that an earlier tube has answered names no later one.
        earlier = [each.created_at for each in namesakes.get(label, ()) if each.created_at < seen_at - ONE_TUBE]
        after = max(earlier) + ONE_TUBE if earlier else seen_at - KEPT_FOR
        rows = rows or [row for row in by_tube.get(label, ()) if after < row.received_at <= seen_at + ONE_TUBE]
        if orders := [_STORED.validate_python(row.content) for row in rows if row.patient == rows[-1].patient]:
            return next((each for each in reversed(orders) if each.priority == "stat"), orders[-1])
        known = by_patient.get(tube.patient_id.casefold())
        return LisOrder(_STORED.validate_python(known[-1].content).patient) if known else None

    return [order_of(*each) for each in tubes]


def stat_tubes(db: sa.Connection) -> set[str]:
    """The folded ids that have a STAT order. `of_tubes` says whether it is a given tube's."""
    return set(db.scalars(sa.select(lis_orders.c.tube).where(lis_orders.c.content["priority"].as_string() == "stat")))


def doubt(sample: Sample, order: LisOrder) -> str:
    """Why the order may be of somebody else; empty if nothing says so."""
    person = order.patient
    if differ(sample.patient_id or "", person.id):
        return f"The order is for patient {person.id}, and the count for {sample.patient_id}"
    clash = disagreement(sample, Sample(sex=person.sex, born=iso(person.born)))
    return clash and f"The LIS gives this patient another {clash}"


def completed_sample(sample: Sample, order: LisOrder | None) -> Sample:
    """With what the analyzer did not know. If the two disagree on the patient, nothing is taken and it says so."""
    if order is None:
        return sample
    if headline := doubt(sample, order):
        return sample.doubting(headline)
    person = order.patient
    collected_at = sample.collected_at or iso(order.collected_at)
    age = _age(person.born, datetime.fromisoformat(collected_at) if collected_at else None)
    return replace(
        sample,
        patient_id=sample.patient_id or person.id or None,
        sex=sample.sex or person.sex,
        born=sample.born or iso(person.born),
        age_years=age if sample.age_years is None else sample.age_years,
        ward=sample.ward or person.ward or None,
        collected_at=collected_at,
    )


def completed_details(db: sa.Connection, details: Details, cbc: Sample | None, seen_at: datetime) -> Details:
    """With its blanks filled from the tube's order, unless that is of somebody else."""
    tube = Tube.of_case(details, cbc)
    order = of_tubes(db, [(tube, seen_at)])[0]
    typed = Sample(patient_id=tube.patient_id, sex=details.sex, born=iso(details.birth_date))
    if order is None or doubt(typed, order) or (cbc and doubt(cbc, order)):
        return details
    person = order.patient
    given: dict[str, Any] = {"patient_id": person.id, "patient_name": person.name, "ward": person.ward}
    given |= {"sex": person.sex, "birth_date": person.born if _age(person.born, None) else None}
    given |= {"clinician": order.clinician, "order_id": order.order_id, "collected_at": order.collected_at}
    blanks = {name: value for name, value in given.items() if value and getattr(details, name) in (None, "")}
    stat = {"priority": "stat"} if order.priority == "stat" else {}
    return Details.model_validate(details.model_dump() | blanks | stat)


def _age(born: date | None, moment: datetime | None) -> float | None:
    age = born and age_on(born, (moment or datetime.now()).date())
    return age if age and 0 < age <= OLDEST_YEARS else None


def _grouped(db: sa.Connection, column: sa.Column[str], labels: Iterable[str]) -> dict[str, list[Record]]:
    found: dict[str, list[Record]] = {}
    for row in select_among(db, _OLDEST_FIRST, column, (label.casefold() for label in labels if label)):
        found.setdefault(getattr(row, column.name), []).append(row)
    return found
