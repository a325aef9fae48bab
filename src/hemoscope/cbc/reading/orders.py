"""The records that HL7, ASTM, FHIR and one-result-a-row tables share: results, under the order that they belong to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from hemoscope.cbc.analytes import ANALYTES
from hemoscope.cbc.flags import OTHER, is_suspect, kinds_of
from hemoscope.cbc.reading.flag_cells import flag_name, flags_in, flags_in_comment, is_raised, says_yes
from hemoscope.cbc.reading.headers import USUAL, Headers, Meaning, rank_of
from hemoscope.cbc.reading.makers import UNIT_SETS, Maker
from hemoscope.cbc.reading.numbers import WITHDRAWN
from hemoscope.cbc.reading.specimens import CONTROL, names_other_fluid
from hemoscope.cbc.reading.units import squash

_CODE = re.compile(r"[\d.-]+")
_CODE_SYSTEM = re.compile(r"L|LN|99\w+|SCT")
_AGE_CODES = ("30525-0", "21612-7", "29553-5")
_MODES = {"b": "body fluid", "q": CONTROL}  # Mindray's "Blood Mode"


@dataclass(frozen=True, eq=False, slots=True)
class Test:
    """What a result's names stand for. There is one object for each spelling, made by `test_named`."""

    kind: Literal["count", "flag", "flags", "detail", "other_fluid", "unknown"]
    name: str
    unit: str = ""
    meaning: Meaning = Meaning("ignore")  # noqa: RUF009
    key: str = ""  # equal for results that would replace each other


@dataclass(eq=False, slots=True)
class Order:
    """One group of results, with what its own records say of the patient and the specimen."""

    about: dict[str, str]  # id, specimen, collected, priority, sender; patient_id, name, sex, born, age, ward
    message: int = 0  # its message's place in the source
    sent: str = ""  # stands in for a missing time of collection
    results: list[tuple[Test, str]] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    corrected: list[int] = field(default_factory=list)  # the places in `results` that replace an earlier result
    amends: bool = False  # it changes an earlier order of the same tube
    preliminary: bool = False
    withdrawn: bool = False
    has_blanks: bool = False  # a count is listed without its result
    other_fluid: str = ""  # the name of a test in it that is not done on blood

    def add(self, test: Test, cell: str, *, abnormal: bool = False, corrects: bool = False) -> None:
        """`abnormal` is the sender's flag A, which on a result without a number raises a flag."""
        kind = test.kind
        if kind == "count" and not cell[:1].isdigit() and is_suspect(test.name) and (cell == "F" or says_yes(cell)):
            self._flag(test, cell != "F")  # "Blasts: T" is a flag, and no count
        elif kind == "count":
            if corrects:
                self.corrected.append(len(self.results))
                self.amends = True
            if cell:
                self.results.append((test, cell))
            else:
                self.has_blanks = True
        elif cell == WITHDRAWN:
            return
        elif kind == "flag":
            self._flag(test, abnormal or is_raised(cell))
        elif kind == "flags":
            self.flags += flags_in(cell)
        elif kind == "detail":
            self._detail(test, cell)
        elif kind == "other_fluid":
            self.other_fluid = test.name
        elif cell == "T" or (abnormal and not cell):
            self._flag(test, True)
        elif kind == "unknown" and not cell[:1].isdigit():
            self._flag(test, kinds_of(test.name) != (OTHER,) and (abnormal or says_yes(cell)))
            if re.search("(?i)comment|remark|morphology|interpretation", test.name):
                self.flags += flags_in_comment(cell)

    def _flag(self, test: Test, raised: bool) -> None:
        if raised:
            self.flags.append(flag_name(test.name))

    def _detail(self, test: Test, cell: str) -> None:
        role = test.meaning.role
        if role == "specimen":
            cell = CONTROL if cell and test.name == "QC level" else _MODES.get(cell.casefold(), cell)
        if cell and not self.about.get(role):
            self.about[role] = f"{cell} {test.unit}".strip() if role == "age" else cell


def test_named(names: Sequence[str], unit: str, headers: Headers, maker: Maker | None = None) -> Test:
    """By the user's own mapping first, then by LOINC code, then by name."""
    names = [name.strip()[:200] for name in names if name.strip() and not _CODE_SYSTEM.fullmatch(name.strip())]
    words = [name for name in names if not _CODE.fullmatch(name)]
    name, joined = next(iter(words or names), ""), " ".join(names)
    own = [each for each in names if each.casefold() in headers.own]
    if not own:
        if names_other_fluid(joined):
            return Test("other_fluid", name if names_other_fluid(name) else joined)
        if "a1c" in joined.casefold() or name.startswith("*"):  # Mindray's research items
            return Test("unknown", "")
        if flag := next((word for word in words if headers.role(word) == "flag"), None):
            return Test("flag", flag)
        if name.endswith("?"):
            return Test("flag", name)
        if squash(name) == "qclevel":
            return Test("detail", "QC level", meaning=Meaning("specimen"))
    in_order = own or sorted(names, key=lambda each: each in words)
    meaning = next(filter(None, map(headers.meaning, in_order)), None)
    if meaning is None and not own and set(_AGE_CODES).intersection(names):
        meaning = Meaning("age")
    if meaning is None:
        return Test("unknown", "" if own else name)
    if meaning.role in ("flag", "flags"):
        return Test("flags", name)
    if meaning.role not in ANALYTES:
        return Test("detail", name, unit, meaning)
    if maker and maker.bare_scores and meaning.undecided and not unit and is_suspect(name):
        return Test("flag", name)
    if unit.isdigit():
        units = UNIT_SETS.get(unit, {}) if maker and maker.unit_sets else {}
        unit = units.get(meaning.role) or ("" if meaning.undecided else units.get(ANALYTES[meaning.role].quantity, ""))
    meaning = replace(meaning.with_unit(unit), rank=rank_of(joined))
    return Test("count", name, unit, meaning, meaning.role + ("" if meaning.rank == USUAL else f" {meaning.rank}"))
