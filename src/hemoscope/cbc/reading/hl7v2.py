"""HL7 v2 result messages (ORU and OUL) as orders."""

import re
from collections.abc import Iterator
from itertools import pairwise

from hemoscope.cbc.reading.flag_cells import flags_in_comment
from hemoscope.cbc.reading.headers import Headers
from hemoscope.cbc.reading.makers import HL7_STATUSES, UNKNOWN, Maker, as_cell, maker_of
from hemoscope.cbc.reading.orders import Order, Test, test_named
from hemoscope.cbc.reading.segments import Delimiters, Segment
from hemoscope.cbc.reading.specimens import CONTROL, names_other_fluid, reason_for

HEADER = r"MSH[^\w\s]{4}"

_ORDINARY_FLAGS = frozenset({"", "N", "H", "L", "HH", "LL", "H~N", "L~N"})
_CODED = ("CE", "CWE", "CNE")


def messages_in(text: str) -> Iterator[tuple[Segment, str]]:
    """Each message's MSH, and its other lines between carriage returns."""
    text = text.replace("\n", "\r").replace("\x0b", "\r").replace("\x1c", "\r")
    starts = [match.start() for match in re.finditer(HEADER, text) if len(set(match[0][3:])) == 4]
    for start, end in pairwise([*starts, len(text)]):
        first, _, body = text[start:end].strip("\r\ufeff \t").partition("\r")
        field, component, repeat, escape = tuple(first[3:7])
        yield Segment(first, Delimiters(field, component, repeat, escape, first[7:8].strip(field))), body


def hl7_orders(text: str, headers: Headers) -> Iterator[Order]:
    """A message that is sent twice, under one control id, counts once."""
    tests: dict[Maker, dict[tuple[str, str], Test]] = headers.tests
    seen: set[tuple[str, str]] = set()
    for number, (header, body) in enumerate(messages_in(text)):
        if (sent_as := (header.fields[9] or header.fields[6], body)) not in seen:
            seen.add(sent_as)
            of_maker = tests.setdefault(maker_of(f"{header.fields[2]} {header.fields[3]}"), {})
            yield from _Message(header, number, headers, of_maker).orders(body.split("\r"))


class _Message:
    def __init__(self, header: Segment, number: int, headers: Headers, tests: dict[tuple[str, str], Test]) -> None:
        self._marks, self._number, self._headers, self._tests = header.marks, number, headers, tests
        self._sender = f"{header.fields[2]} {header.fields[3]}".strip()
        self._sent, self._control = header.first(6), header.first(10) == "Q"
        self._maker = maker_of(self._sender)
        self._patient: dict[str, str] = {}
        self._specimen: dict[str, str] | None = None  # where SPM comes before its orders, as in OUL
        self._common_id = ""  # from ORC, for the OBR that follows
        self._orders: list[Order] = []
        self._open: Order | None = None

    def orders(self, lines: list[str]) -> list[Order]:
        marks, tests = self._marks, self._tests
        for line in lines:
            if line[:3] == "OBX":
                fields = line.split(marks.field)
                # Nearly every line is a plain number of a known test, so that case is kept short.
                if (
                    len(fields) > 11
                    and fields[11] == "F"
                    and fields[8] in _ORDINARY_FLAGS
                    and self._open
                    and (test := tests.get((fields[3], fields[6])))
                    and test.kind in ("count", "unknown")
                    and fields[5].replace(".", "").isdigit()
                ):
                    if test.kind == "count":
                        self._open.results.append((test, fields[5]))
                        if len(fields) > 14 and not self._open.about.get("collected"):
                            self._open.about["collected"] = fields[14].partition(marks.component)[0]
                elif len(fields) > 3 and fields[2] not in ("ED", "RP", "NA"):
                    self._result(Segment(line, marks))
            elif line:
                self._other(Segment(line.strip(), marks))
        for order in self._orders if self._control else ():
            order.about["specimen"] = CONTROL
        return self._orders

    def _other(self, segment: Segment) -> None:
        name = segment.fields[0]
        if name == "PID":
            patient_id = segment.first(3, 2, 4)
            self._patient = {"patient_id": patient_id, "sex": segment.first(8), "born": segment.first(7)}
            self._patient["name"] = segment.person(5)
            self._specimen, self._open, self._common_id = None, None, ""
        elif name == "OBR":
            self._request(segment)
        elif name == "PV1":
            self._patient["ward"] = segment.first(3)
        elif name == "ORC":
            self._common_id = segment.first(3, 2)
        elif name in ("SPM", "SAC"):
            self._tube(segment)
        elif name == "NTE" and self._open:
            self._open.flags += flags_in_comment("; ".join(" ".join(parts) for parts in segment.repeats(3)))
        elif name == "OBX":  # it was indented
            self._result(segment)

    def _start(self, about: dict[str, str]) -> Order:
        self._open = Order(self._patient | about | (self._specimen or {}), self._number, self._sent)
        self._orders.append(self._open)
        return self._open

    def _request(self, segment: Segment) -> None:
        panel = segment.fields[4]
        if self._maker is UNKNOWN:
            self._maker = maker_of(panel)
        about = {"id": segment.first(3, 2) or self._common_id, "collected": segment.first(7), "sender": self._sender}
        about["priority"] = segment.first(5) or "".join(segment.parts(27)[5:6])
        if re.search(r"\bQCR?\b", panel):
            about["specimen"] = CONTROL
        elif names_other_fluid(panel):
            about["specimen"] = " ".join(segment.parts(4)[:2])
        elif segment.fields[15]:
            about["specimen"] = segment.words(15)
        order, status, self._common_id = self._start(about), segment.first(25), ""
        order.amends, order.withdrawn, order.preliminary = status == "C", status == "X", status == "P"

    def _tube(self, segment: Segment) -> None:
        if segment.fields[0] == "SAC":
            about = {"id": segment.first(3)}
        else:
            placer_or_filler = next(filter(None, segment.parts(2)), "")
            kind = CONTROL if segment.first(11) in ("Q", "C", "V") else " ".join(filter(None, segment.parts(4)[:2]))
            tube = placer_or_filler.partition(self._marks.subcomponent or "\0")[0]
            about = {"id": tube, "specimen": kind, "collected": segment.first(17)}
        about = {role: text for role, text in about.items() if text}
        if self._open is None or self._specimen is not None:
            self._specimen = about | (self._specimen or {}) if segment.fields[0] == "SAC" else about
            self._open = None
            return
        if reason_for(self._open.about.get("specimen", "")) and not reason_for(about.get("specimen", "")):
            about.pop("specimen", None)
        self._open.about |= about

    def _result(self, segment: Segment) -> None:
        fields = segment.fields
        if (test := self._tests.get((fields[3], fields[6]))) is None:
            test = self._tests[fields[3], fields[6]] = test_named(
                segment.parts(3), segment.unit(6), self._headers, self._maker
            )
        if self._open is None and test.kind == "detail" and self._specimen is None:  # about the patient
            Order(self._patient).add(test, segment.first(5))
            return
        order, parts, status = self._open or self._start({}), segment.parts(5), segment.first(11)
        value = "".join(parts) if fields[2] == "SN" else segment.first(5)
        if fields[2] in _CODED and len(parts) > 1:
            value = parts[1] or value
        if test.kind == "flags":
            value = "; ".join(" ".join(one) for one in segment.repeats(5))
        flags = segment.codes(8)
        if test.kind == "count" or status in ("D", "W"):
            value = as_cell(value, flags, HL7_STATUSES.get(status), self._maker)
        order.add(test, value, abnormal="A" in flags, corrects=status in ("C", "D", "W"))
        order.preliminary |= status == "P"
        if test.kind == "count" and not order.about.get("collected"):
            order.about["collected"] = segment.first(14)
