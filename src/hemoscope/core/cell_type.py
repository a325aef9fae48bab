"""What hemoscope knows about one type of cell. `cell_types.py` holds the table."""

from dataclasses import KW_ONLY, dataclass
from enum import Enum
from typing import Literal

Kind = Literal["red", "white", "platelet"]
LONGEST_LABEL = 24  # site profiles store labels at this width


class Rule(Enum):
    NEVER = "an ordinary cell, however many there are"
    OUT_OF_RANGE = "its main type lies outside the reference range"
    LEUKEMIC = "one confident cell is for review, and more than errors explain are urgent; nothing may hide it"
    WHENEVER_SEEN = "one cell is for review"
    OWN = "a function in `screening` is written for it"


@dataclass(frozen=True)
class BeyondError:
    """For review where there are more than the classifier's errors explain. Types that share a code count together."""

    code: str


@dataclass(frozen=True)
class Graded:
    """A red-cell shape, in percent of the graded cells: 2+ from `moderate`, and 3+ above `marked`."""

    moderate: float
    marked: float
    rank: int = 99  # among findings of one grade, the lowest comes first


@dataclass(frozen=True)
class Codes:
    """Observation codes for HL7 and FHIR. One that starts with a digit is LOINC's, and any other is our own."""

    share: str  # a white cell's per 100 leukocytes, or a red shape's grade
    count: str = ""  # a white cell's per volume
    name: str = ""  # where the code's is not the type's own
    count_alternate: str = ""  # a second code that goes with `count`


@dataclass(frozen=True)
class CellType:
    label: str  # stored and published, so it never changes
    kind: Kind
    name: str  # as it stands inside a sentence
    key: str  # in the workbench
    rule: Rule | BeyondError | Graded  # when it gives a finding
    codes: Codes | None  # None only for what is not reported by itself
    _: KW_ONLY
    counts_toward: str | None = None  # one of MAIN_TYPES
    counted_apart: bool = False  # outside the differential, per 100 white cells
    trained: bool = True  # a classifier's class; if not, no model may name it
    short: str = ""  # on a button, where the name is too long

    def __post_init__(self) -> None:
        in_differential = self.kind == "white" and not self.counted_apart
        for_white = isinstance(self.rule, BeyondError) or self.rule in (Rule.OUT_OF_RANGE, Rule.LEUKEMIC)
        faults = {
            f"its label is over {LONGEST_LABEL} letters": len(self.label) > LONGEST_LABEL,
            "its rule is for white cells": for_white and self.kind != "white",
            "its rule is for red cells": isinstance(self.rule, Graded) and self.kind != "red",
            "its rule needs `counts_toward`": self.rule is Rule.OUT_OF_RANGE and not self.counts_toward,
            "it must be in the differential": (self.counts_toward or self.rule is Rule.LEUKEMIC)
            and not in_differential,
            "it needs codes": not self.codes and (self.kind == "white" or self.rule not in (Rule.NEVER, Rule.OWN)),
            "it needs a code for its count": in_differential and self.codes and not self.codes.count,
        }
        if fault := next((fault for fault, applies in faults.items() if applies), None):
            raise ValueError(f"cell type '{self.label}': {fault}")

    @property
    def plural(self) -> str:
        return f"{self.name}s"

    @property
    def finding_code(self) -> str:
        return self.rule.code if isinstance(self.rule, BeyondError) else self.label


@dataclass(frozen=True)
class MainType:
    """One of the five white-cell types that analyzers count, and that have reference ranges."""

    label: str  # its usual cell's, which is also the code of its finding
    analyte: str  # its key in a blood count
    ordinary_count: tuple[float, float]  # 10⁹/L; within it, an odd share only mirrors another type's
    too_many: str
    too_few: str | None = None
    codes: Codes | None = None  # for its sum, where no label has its name
