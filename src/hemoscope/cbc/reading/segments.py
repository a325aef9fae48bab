"""A line of an HL7 v2 or ASTM message.

python-hl7 takes four times our whole allowance for a day's messages, and no ASTM parser is kept up.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_FIELDS = 32  # as many as are ever read


class Delimiters(NamedTuple):
    field: str
    component: str
    repeat: str
    escape: str
    subcomponent: str = ""

    def unescaped(self, text: str) -> str:
        if self.escape not in text:
            return text
        meant = {"F": self.field, "S": self.component, "R": self.repeat, "E": self.escape, "T": self.subcomponent}
        mark = re.escape(self.escape)
        return re.sub(f"{mark}([FSRET]){mark}", lambda match: meant[match[1]], text)


class Segment:
    """Fields count from 0, which is the segment's own name."""

    __slots__ = ("fields", "marks")

    def __init__(self, line: str, marks: Delimiters) -> None:
        self.fields, self.marks = line.split(marks.field) + [""] * _FIELDS, marks

    def parts(self, place: int) -> list[str]:
        """The components of the field's first repetition."""
        marks = self.marks
        first = self.fields[place].partition(marks.repeat)[0]
        return [marks.unescaped(part).strip() for part in first.split(marks.component)] if first else [""]

    def first(self, *places: int) -> str:
        """The first component of the first of these fields that has one. HL7 writes an erased field as two quotes."""
        marks = self.marks
        for place in places:
            if field := self.fields[place]:
                text = marks.unescaped(field.partition(marks.repeat)[0].partition(marks.component)[0]).strip()
                if text and text != '""':
                    return text
        return ""

    def repeats(self, place: int) -> Iterator[list[str]]:
        marks = self.marks
        for one in self.fields[place].split(marks.repeat):
            yield [marks.unescaped(part).strip() for part in one.split(marks.component)]

    def codes(self, *places: int) -> list[str]:
        """Everything in these fields, as for abnormal flags such as H~A."""
        return [code for place in places if self.fields[place] for one in self.repeats(place) for code in one if code]

    def words(self, place: int) -> str:
        return " ".join(filter(None, self.parts(place)))

    def person(self, place: int) -> str:
        """As "Family, Given"."""
        return ", ".join(filter(None, self.parts(place)[:2]))

    def unit(self, place: int) -> str:
        """Senders escape the caret of 10^9/L, or forget to."""
        parts = re.sub(r"[\\&]S[\\&]", "\0", self.fields[place]).split(self.marks.component)
        unit = "^".join(parts[:2]) if parts[0].endswith("10") else next(filter(None, parts), "")
        return unit.replace("\0", "^").strip()
