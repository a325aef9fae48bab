"""HL7 v2 and ASTM result messages. Only the segments that carry a blood count are read."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import polars as pl

from hemoscope.cbc.reading.headers import Headers
from hemoscope.cbc.reading.layout import Table, from_results
from hemoscope.core.errors import InputError

NO_RESULT = "----"
_DETAILS = ("Sample ID", "Patient ID", "Sex", "Date of birth", "Collected")
_WITHDRAWN = ("X", "D", "W")  # cannot be obtained, deleted, wrong patient
_OTHER_SPECIMEN = re.compile(r"(?i)urin|csf|fluid|stool|marrow|a1c")


@dataclass
class Order:
    """One sample's results, as a message gives them."""

    id: str = ""
    patient_id: str = ""
    sex: str = ""
    born: str = ""
    collected: str = ""
    results: list[tuple[str, str, str]] = field(default_factory=list)  # name, unit, value

    def add(self, names: Iterable[str], unit: str, value: str, headers: Headers, *, corrects: bool = False) -> None:
        """Keep a result under the first of its names that means something, a code before a word."""
        names = [name.strip() for name in names if name.strip()]
        if _OTHER_SPECIMEN.search(" ".join(names)):
            return
        known = [name for name in names if headers.meaning(name)]
        if name := min(known, key=lambda name: not name[0].isdigit(), default=None):
            if corrects:
                self.results = [result for result in self.results if result[0] != name]
            self.results.append((name, "" if unit == "1" else unit, value))


def orders_table(orders: Iterable[Order], headers: Headers) -> Table:
    samples: dict[object, int] = {}
    rows = []
    for place, order in enumerate(orders):  # a count and its differential may come as two orders on one sample
        sample = samples.setdefault((order.id, order.patient_id, order.collected[:8]) if order.id else place, place)
        details = (order.id, order.patient_id, order.sex, order.born, order.collected)
        rows += [(sample, *result, *(detail or None for detail in details)) for result in order.results]
    schema = {"sample": pl.Int64} | dict.fromkeys(("name", "unit", "value", *_DETAILS), pl.String)
    frame = pl.DataFrame(rows, schema=schema, orient="row")
    if table := from_results(frame.drop(_DETAILS), frame.select(_DETAILS), headers):
        return table
    raise InputError("the message holds no blood-count result that is known by name; map one with --column 'CODE=hb'")


class _Segment:
    def __init__(self, line: str, separator: str, component: str) -> None:
        self._fields, self._component = line.split(separator), component

    def __getitem__(self, place: int) -> str:
        return self._fields[place].strip() if place < len(self._fields) else ""

    def parts(self, place: int) -> list[str]:
        return self[place].split(self._component)

    def first(self, *places: int) -> str:
        return next((part.strip() for place in places for part in self.parts(place)[:1] if part.strip()), "")

    def unit(self, place: int) -> str:
        """Senders escape the caret of 10^9/L, or forget to."""
        parts = self.parts(place)
        unit = "^".join(parts[:2]) if parts[0].endswith("10") else next(filter(None, parts), "")
        return re.sub(r"[\\&]S[\\&]", "^", unit)


def hl7_orders(text: str, headers: Headers) -> Iterator[Order]:
    separator, component, sent = "|", "^", ""
    patient, order = Order(), Order()
    for line in re.split(r"[\r\n\x0b\x1c]+", text):
        line = line.strip("\ufeff \t")
        if line.startswith("MSH") and len(line) > 4:
            separator, component = line[3], line[4]
        segment = _Segment(line, separator, component)
        if segment[0] in ("MSH", "PID", "OBR"):
            yield order
            if segment[0] == "MSH":
                patient, sent = Order(), segment.first(6)
            elif segment[0] == "PID":
                patient = Order("", segment.first(3, 2), segment.first(8), segment.first(7))
            order = Order("", patient.patient_id, patient.sex, patient.born, sent)
            if segment[0] == "OBR":
                order.id, order.collected = segment.first(3, 2), segment.first(7) or sent
        elif segment[0] == "OBX" and segment[2] != "ED":
            value = "".join(segment.parts(5)) if segment[2] == "SN" else segment.first(5)
            if segment[8] in ("<", ">") and value[:1].isdigit():
                value = segment[8] + value
            status = segment[11]
            value = NO_RESULT if status in _WITHDRAWN else value
            order.add(segment.parts(3), segment.unit(6), value, headers, corrects=status in ("C", *_WITHDRAWN))
    yield order


def astm_orders(text: str, headers: Headers) -> Iterator[Order]:
    # A capture of the wire wraps each record in a numbered frame with a checksum, and splits the long ones.
    text = re.sub(r"\x17[0-9A-Fa-f]{2}\s*\x02\d", "", text)
    text = re.sub(r"\x02\d?|\x03[0-9A-Fa-f]{0,2}|[\x04-\x06]", "\r", text)
    separator, component, sent = "|", "^", ""
    patient, order = Order(), Order()
    for line in re.split(r"[\r\n]+", text):
        line = re.sub(r"^\s*\d?", "", line)
        if re.match(r"H[^\w\s]{4}", line):
            separator, component = line[1], line[3]
        record = _Segment(line, separator, component)
        if record[0] in ("H", "P", "O"):
            yield order
            if record[0] == "H":
                patient, sent = Order(), _first_date(record)
            elif record[0] == "P":  # some analyzers shift these fields, so each is known by its look
                sex = next((record[at] for at in (8, 7, 9, 6) if record[at] in ("M", "F")), "")
                patient = Order("", record.first(3, 2, 4), sex, _first_date(record))
            order = Order("", patient.patient_id, patient.sex, patient.born, sent)
            if record[0] == "O":
                order.id = record.first(2) or max((part.strip() for part in record.parts(3)), key=len)
                order.collected = _first_date(record) or sent
        elif record[0] == "R":
            value = NO_RESULT if record[8] == "X" else record.first(3)
            order.add(record.parts(2), record.unit(4), value, headers, corrects=record[8] == "C")
    yield order


def _first_date(record: _Segment) -> str:
    dates = (record.first(place) for place in range(5, 15))
    return next((date for date in dates if re.fullmatch(r"(19|20)\d{6}(\d{4,6})?", date)), "")
