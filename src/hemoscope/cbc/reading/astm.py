"""ASTM (CLSI LIS2) result messages as orders."""

import re
from collections.abc import Iterator

from hemoscope.cbc.reading.flag_cells import flags_in, flags_in_comment
from hemoscope.cbc.reading.headers import Headers
from hemoscope.cbc.reading.makers import Maker, as_cell, maker_of
from hemoscope.cbc.reading.orders import Order, Test, test_named
from hemoscope.cbc.reading.segments import Delimiters, Segment
from hemoscope.cbc.reading.specimens import CONTROL, names_other_fluid

HEADER = r"\d?H[^\w\s,;\"]{4}"

_TIME = re.compile(r"(19|20)\d{6}(\d{4,6})?")
_SEXES = ("M", "F")


def astm_orders(text: str, headers: Headers) -> Iterator[Order]:
    """A message that is sent twice counts once."""
    tests: dict[tuple[str, str, Maker], Test] = headers.tests
    messages = re.split(rf"(?:\r|(?<=L.1.N))\s*(?={HEADER})", "\r" + _unframed(text))[1:]
    for number, message in enumerate(dict.fromkeys(message.strip() for message in messages)):
        first, *lines = (line.lstrip().lstrip("01234567") for line in message.split("\r"))
        declared = first.replace("\\\\", "\\", 1)[1:5].ljust(4, "&")  # some logs double the backslash
        field, repeat, component, escape = tuple(declared)
        marks = Delimiters(field, component, repeat, escape)
        records = [Segment(line, marks) for line in lines if line[1:2] == field]
        yield from _orders(Segment(first, marks), records, number, headers, tests)


def _unframed(text: str) -> str:
    """A capture of the wire wraps each record in a numbered frame with a checksum, and splits the long ones."""
    if "\x02" in text:
        frame = r"\x02[^\x02\x03\x17]*[\x03\x17]\w\w\s*"
        text = re.sub(rf"{frame}\x15\s*|({frame})(?=\1)", "", text.replace("\x06", ""))  # refused, or sent again
        text = re.sub(r"\x17[0-9A-Fa-f]{2}\s*\x02\d", "", text)
        text = re.sub(r"\x02\d?|\x03[0-9A-Fa-f]{0,2}", "\r", text)
    return re.sub(r"[\n\x04-\x06\x15]", "\r", text)


def _orders(
    header: Segment, records: list[Segment], number: int, headers: Headers, tests: dict[tuple[str, str, Maker], Test]
) -> list[Order]:
    maker, sent = maker_of(header.fields[4]), _first_time(header, 13, 12)
    whole_message = {"sender": header.first(4)} | ({"specimen": CONTROL} if header.first(11) == "Q" else {})
    patient: dict[str, str] = {}
    orders: list[Order] = []
    order: Order | None = None
    for record in records:
        name = record.fields[0]
        if name in ("P", "L"):
            patient, order = _patient(record) if name == "P" else {}, None
        elif name == "O" or (name == "R" and order is None):
            order = Order(patient | (_specimen(record, maker) if name == "O" else {}) | whole_message, number, sent)
            status = record.first(25) if name == "O" else ""
            order.amends, order.withdrawn, order.preliminary = status == "C", status == "X", status == "P"
            orders.append(order)
        if name == "R" and order:
            key = (record.fields[2], record.fields[4], maker)
            if key not in tests:
                tests[key] = test_named(record.parts(2), record.unit(4), headers, maker)
            _add(order, tests[key], record, maker)
        elif name == "C" and order:
            order.flags += _comment_flags(record)
    return orders


def _patient(record: Segment) -> dict[str, str]:
    """Some analyzers shift these fields, so each is known by its look."""
    sex = next((record.first(at) for at in (8, 7, 9, 6) if record.first(at) in _SEXES), record.first(8))
    about = {"patient_id": record.first(3, 2, 4), "born": _first_time(record, 7, 8, 6), "sex": sex}
    if len(birth := record.parts(7)) > 1 and birth[1] and not about["born"]:  # born^age^unit
        about["age"] = " ".join(birth[1:3])
    return about | {"ward": record.words(25), "name": record.person(5)}


def _specimen(record: Segment, maker: Maker) -> dict[str, str]:
    own, instruments = record.parts(2), record.parts(3)
    racked = len(own) > 2 and (maker.rack_first or not own[0])
    tube = own[2] if racked else own[0]
    if not tube:
        tube = instruments[2] if len(instruments) > 2 else max(instruments, key=len)
    kind = CONTROL if "Q" in record.codes(11) else record.words(15)
    if not kind and names_other_fluid(panel := record.words(4)):
        kind = panel
    return {"id": tube, "specimen": kind, "collected": _first_time(record, 7, 6, 5, 14), "priority": record.first(5)}


def _add(order: Order, test: Test, record: Segment, maker: Maker) -> None:
    value, *beside = record.parts(3)
    flags = [*beside, *(record.codes(6, 7) if maker.extra_field else record.codes(6))]
    status = record.first(9, 8) if maker.extra_field else record.first(8)
    if test.kind == "count":
        if maker.extra_field:  # it runs its flags together, as in "R H", and writes + for a value above its range
            flags = [{"+": ">"}.get(flag, flag) for each in flags for flag in re.findall(r"[ac]?[HL]+|\S", each)]
        value = as_cell(value, flags, maker.astm_statuses.get(status), maker)
        if not order.about.get("collected"):
            order.about["collected"] = _first_time(record, 12, 13, 11, 9)
    order.add(test, value, abnormal="A" in flags, corrects=status == "C")
    order.preliminary |= status == "P"


def _comment_flags(record: Segment) -> list[str]:
    """A comment of type I holds the instrument's flags; any other is free text."""
    alarms = list(record.repeats(3))
    if record.first(4) != "I":
        return flags_in_comment("; ".join(part for alarm in alarms for part in alarm))
    # "Alarm_WBC^LL^NL" is one alarm with its details, and "BLASTS^NRBCs" is two.
    grouped = ("alarm", "non_compliant", "suspected", "conditions")
    names = [[" ".join(alarm)] if alarm[0].casefold().startswith(grouped) else alarm for alarm in alarms]
    return [flag for alarm in names for name in alarm for flag in flags_in(name)]


def _first_time(record: Segment, *places: int) -> str:
    return next((time for place in places if _TIME.fullmatch(time := record.first(place))), "")
