"""What the LIS says of patients and tubes, in orders (ORM, OML) and admissions (ADT)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Literal

from hemoscope.cbc.reading.hl7v2 import messages_in
from hemoscope.cbc.reading.segments import Segment
from hemoscope.cbc.sample import Sex
from hemoscope.core.errors import InputError

_SEXES: dict[str, Sex] = {"M": "male", "MALE": "male", "F": "female", "FEMALE": "female"}
_STAT = ("S", "STAT", "A")  # A is "as soon as possible"
_CANCELED = ("CA", "OC", "CR", "DC", "OD", "DR")
_ADT_ABOUT_ONE_PATIENT = ("A01", "A02", "A03", "A04", "A05", "A06", "A07", "A08", "A28", "A31")
_LONGEST = 200


@dataclass(frozen=True)
class Person:
    id: str = ""
    name: str = ""  # "Family, Given"
    born: date | None = None
    sex: Sex | None = None
    ward: str = ""


@dataclass(frozen=True)
class LisOrder:
    """With no `specimen_id`, it only describes the patient."""

    patient: Person = field(default_factory=Person)
    specimen_id: str = ""  # the tube's own id, or else the filler's number, or else the placer's, as for results
    order_id: str = ""  # the placer's number
    priority: Literal["routine", "stat"] = "routine"
    clinician: str = ""
    collected_at: datetime | None = None
    canceled: bool = False


def read_orders(text: str) -> list[LisOrder]:
    """Of one or more messages. One that names neither a patient nor a tube raises `InputError`."""
    orders = [order for header, body in messages_in(text) for order in _Message(header, body).orders()]
    if not orders:
        raise InputError("It names no patient (PID-3) and no specimen (SPM-2, OBR-3 or OBR-2).")
    return orders


class _Message:
    def __init__(self, header: Segment, body: str) -> None:
        self._marks = header.marks
        self._segments = [Segment(line.strip(), self._marks) for line in body.split("\r")]
        kind, event, *_ = [*header.parts(8), ""]
        if kind == "ADT" and event not in _ADT_ABOUT_ONE_PATIENT:
            raise InputError(f"ADT {event[:3]} is not applied. In particular, patients are never merged.")
        self._patient = Person()
        self._orders: list[LisOrder] = []
        self._leading_tube: LisOrder | None = None  # where SPM comes before its orders, as in O33 and O35
        self._awaits_request = False  # an ORC has opened an order, which the next OBR completes

    def orders(self) -> Iterator[LisOrder]:
        for segment in self._segments:
            name = segment.fields[0]
            if name == "PID" and not self._orders:  # a later one belongs to a prior result
                self._patient = _person(segment)
            elif name == "PV1" and not self._patient.ward:
                self._patient = replace(self._patient, ward=_short(segment.first(3)))
            elif name in ("ORC", "OBR"):
                self._order(segment)
            elif name == "TQ1" and self._orders and segment.first(9).upper() in _STAT:
                self._orders[-1] = replace(self._orders[-1], priority="stat")
            elif name in ("SPM", "SAC"):
                self._tube(segment)
        placed = [order for order in self._orders or [self._leading_tube or LisOrder()] if order.specimen_id]
        for order in placed or [LisOrder()] * bool(self._patient.id):
            yield replace(order, patient=self._patient)

    def _order(self, segment: Segment) -> None:
        common = segment.fields[0] == "ORC"
        if common and segment.first(1) == "RF":
            raise InputError("It is an analyzer's query for an order, and those are not answered. Turn them off.")
        earlier = self._orders.pop() if self._awaits_request and not common else LisOrder()
        self._awaits_request = common
        tube = self._leading_tube or LisOrder()
        filler = segment.first(3) or (earlier.specimen_id if earlier.specimen_id != earlier.order_id else "")
        placer = _short(segment.first(2)) or earlier.order_id
        timing = [*segment.parts(7 if common else 27)[5:6], "" if common else segment.first(5)]
        order = LisOrder(
            specimen_id=tube.specimen_id or _short(filler) or placer,
            order_id=placer,
            priority="stat" if any(each.upper() in _STAT for each in timing) else earlier.priority,
            clinician=_name(segment.parts(12 if common else 16)[1:3]) or earlier.clinician,
            collected_at=tube.collected_at or (None if common else _time(segment.first(7))),
            canceled=segment.first(1).upper() in _CANCELED if common else earlier.canceled,
        )
        self._orders.append(order)

    def _tube(self, segment: Segment) -> None:
        is_container = segment.fields[0] == "SAC"
        label = segment.first(3) if is_container else next(filter(None, segment.parts(2)), "")
        leads = self._leading_tube is not None or not self._orders
        earlier = self._orders[-1] if not leads else self._leading_tube if is_container else None
        tube = replace(
            earlier := earlier or LisOrder(),
            specimen_id=_short(label.partition(self._marks.subcomponent or "\0")[0]) or earlier.specimen_id,
            collected_at=(None if is_container else _time(segment.first(17))) or earlier.collected_at,
        )
        if leads:
            self._leading_tube = tube
        else:
            self._orders[-1] = tube


def _person(segment: Segment) -> Person:
    born, sex = _time(segment.first(7)[:8]), _SEXES.get(segment.first(8).upper())
    return Person(_short(segment.first(3, 2, 4)), _name(segment.parts(5)), born and born.date(), sex)


def _name(parts: list[str]) -> str:
    family, *given = [part for part in parts[:3] if part != '""'] or [""]
    return _short(", ".join(filter(None, (family, " ".join(filter(None, given))))))


def _time(text: str) -> datetime | None:
    found = re.fullmatch(r"((?:19|20)\d{6})(\d\d|\d{4}|\d{6})?(?:\.\d+)?([+-]\d{4})?", text)
    try:
        return found and datetime.fromisoformat(f"{found[1]}T{found[2] or '00'}{found[3] or ''}")
    except ValueError:
        return None


def _short(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split())[:_LONGEST]
