"""What a released result is made of."""

from dataclasses import dataclass
from typing import Any, Literal

from hemoscope.core.findings import Finding
from hemoscope.release.codes import Code
from hemoscope.screening.names import range_text
from hemoscope.screening.reference import Range
from hemoscope.screening.result import FilmResult
from hemoscope.screening.share import Share

DOUBTS_OF_IDENTITY = ("cbc_identity", "cbc_other_person")
Flag = Literal["H", "L", "HH", "LL", "A", "AA"]
_FLAG_WORDS: dict[Flag | None, str] = {
    None: "",
    "H": "High",
    "L": "Low",
    "A": "Abnormal",
    "HH": "Critical",
    "LL": "Critical",
    "AA": "Critical",
}
_PRINTED_UNITS = {  # by UCUM code, as they follow a number
    "%": "%",
    "{cells}": "",
    "/100{WBCs}": " per 100 white cells",
    "/uL": " per µL",
    "10*9/L": " ×10⁹/L",
    "10*3/uL": " ×10³/µL",
    "10*12/L": " ×10¹²/L",
    "10*6/uL": " ×10⁶/µL",
}


@dataclass(frozen=True)
class Observation:
    """One result, already rounded, so that every format shows the same digits."""

    code: Code
    value: float | str
    unit: str = ""  # UCUM
    reference: Range | None = None
    flag: Flag | None = None
    basis: str = ""  # the cells that it rests on

    @property
    def text(self) -> str:
        if isinstance(self.value, str):
            return self.value
        return digits(self.value, ",") + _PRINTED_UNITS.get(self.unit, f" {self.unit}")

    @property
    def reference_text(self) -> str:
        return "–".join(map(digits, self.reference or ()))

    @property
    def flag_text(self) -> str:
        """Words speak for themselves."""
        return "" if isinstance(self.value, str) else _FLAG_WORDS[self.flag]

    @property
    def is_critical(self) -> bool:
        return self.flag in ("HH", "LL", "AA")

    def to_dict(self) -> dict[str, Any]:
        return {
            "code": self.code.code,
            "value": self.value,
            "unit": self.unit or None,
            "text": self.text,
            "reference": self.reference and list(self.reference),
            "reference_text": self.reference_text,
            "flag": self.flag,
            "flag_text": self.flag_text,
            "basis": self.basis or None,
        }


@dataclass(frozen=True)
class Row:
    name: str
    results: tuple[Observation, ...]  # one, or a white-cell type's share and its count
    indent: bool = False  # part of the row above


def row(result: Observation, name: str = "") -> Row:
    return Row(name or result.code.name, (result,))


@dataclass(frozen=True)
class Section:
    key: Literal["blood_count", "red", "white", "platelets", "parasites"]
    title: str
    rows: tuple[Row, ...]
    remark: str = ""

    @property
    def observations(self) -> list[Observation]:
        return [each for line in self.rows for each in line.results]

    def to_dict(self) -> dict[str, Any]:
        rows = [vars(line) | {"results": [each.to_dict() for each in line.results]} for line in self.rows]
        return vars(self) | {"rows": rows}


@dataclass(frozen=True)
class Statement:
    """A sentence or two for the clinician."""

    text: str
    urgent: bool = False
    findings: tuple[Finding, ...] = ()  # that it speaks for


def digits(value: float, thousands: str = "") -> str:
    """Without an exponent or trailing zeros.

    >>> digits(0.00004), digits(12.0), digits(120000, ",")
    ('0.00004', '12', '120,000')
    """
    return f"{value:{thousands}f}".rstrip("0").rstrip(".")


def basis_of(share: Share) -> str:
    return f"{share.count:,} of {share.total:,} cells; 95% interval {range_text(*share.interval)}%"


def standing(result: FilmResult, code: str) -> Finding | None:
    """The finding with this code, unless errors explain it or a reviewer has dismissed it."""
    return next((each for each in result.findings if each.code == code), None)


def count_may_be_anothers(result: FilmResult) -> bool:
    """Then nothing is worked out from the blood count."""
    return any(standing(result, code) for code in ("cbc_other_patient", *DOUBTS_OF_IDENTITY))


def flag_of(finding: Finding | None) -> Flag | None:
    return None if finding is None else "AA" if finding.level == "urgent" else "A"
