"""A result as coded observations, which the FHIR and HL7 exports both send."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from hemoscope.core.cell_type import CellType, Codes, Rule
from hemoscope.core.cell_types import CELL_TYPES, MAIN_TYPES, cell_type
from hemoscope.core.labels import LABELS_OF_MAIN_TYPE
from hemoscope.report.details import SCREENING_ONLY, CaseDetails
from hemoscope.report.tables import parasite_text, platelet_text
from hemoscope.screening.names import LEVEL_NAMES, range_text, rounded
from hemoscope.screening.red_cells import RedCells
from hemoscope.screening.reference import Range
from hemoscope.screening.result import FilmResult
from hemoscope.screening.share import Share

Flag = Literal["H", "L", "A", "AA"]  # high, low, abnormal, critical


@dataclass(frozen=True)
class Code:
    code: str
    name: str

    @property
    def is_loinc(self) -> bool:
        """The others are our own, for what LOINC has no code for."""
        return self.code[0].isdigit()


@dataclass(frozen=True)
class Observation:
    code: Code
    value: float | str
    unit: str = ""  # UCUM
    reference: Range | None = None
    flag: Flag | None = None
    note: str = ""


PANEL = Code("34994-4", "Smear morphology panel - Blood")


def observations(result: FilmResult) -> list[Observation]:
    flags: dict[str, Flag] = {each.code: "AA" if each.level == "urgent" else "A" for each in result.findings}
    flags |= {each.label: flags[each.finding_code] for each in CELL_TYPES if each.finding_code in flags}
    level_flags: dict[str, Flag] = {"urgent": "AA", "review": "A"}
    level = Observation(Code("level", "Screening level"), LEVEL_NAMES[result.level], flag=level_flags.get(result.level))
    found = [level, *_white(result, flags)]
    if result.red_cells and result.red_cells.counted:
        found += _red(result, result.red_cells, flags)
    return found + list(_others_seen(result))


def conclusion(result: FilmResult, details: CaseDetails) -> list[str]:
    return [*details.remarks(), *(finding.text for finding in result.findings), SCREENING_ONLY]


def _basis(share: Share) -> str:
    return f"{share.count} of {share.total} cells; 95% interval {range_text(*share.interval)}%"


def _white(result: FilmResult, flags: dict[str, Flag]) -> Iterator[Observation]:
    differential = result.differential
    yield Observation(Code("white_cells_counted", "White cells counted"), differential.total, "{cells}")
    if not differential.total:
        return
    for kind, main in MAIN_TYPES.items():
        if main.codes:
            labels = LABELS_OF_MAIN_TYPE[kind]
            yield from _counted(result, kind, labels, f"{kind}s".capitalize(), main.codes, flags.get(labels[0]))
    for label, share in differential.classes.items():
        each = cell_type(label)
        summed = each.rule is Rule.OUT_OF_RANGE and each.counts_toward != label  # so the sum has the flag
        flag = flags.get(label) if (share.count or label in differential.reference) and not summed else None
        yield from _counted(result, label, (label,), _name(each), _codes(each), flag)
    for label, count in differential.apart.items():
        each = cell_type(label)
        code = Code(_codes(each).share, f"{_name(each)}/100 leukocytes")
        yield Observation(code, rounded(differential.per_100(count) or 0), "/100{WBCs}", flag=flags.get(label))


def _counted(
    result: FilmResult, kind: str, labels: tuple[str, ...], name: str, codes: Codes, flag: Flag | None
) -> Iterator[Observation]:
    """A white-cell type's share, and with a blood count its number."""
    share, reference = result.differential.together(*labels), result.differential.reference.get(kind)
    if flag == "A" and reference:
        flag = "H" if share.percent > reference[1] else "L" if share.percent < reference[0] else flag
    code = Code(codes.share, f"{name}/100 leukocytes")
    yield Observation(code, rounded(share.percent), "%", reference, flag, _basis(share))
    if result.cbc and result.cbc.absolute:
        count = sum(result.cbc.absolute.get(label, 0) for label in labels)
        yield Observation(Code(codes.count, name), round(count, 2), "10*9/L")


def _others_seen(result: FilmResult) -> Iterator[Observation]:
    """The red cells and platelets of which one is enough for a finding."""
    seen = {finding.code: len(finding.cells) for finding in result.findings}
    for each in CELL_TYPES:
        if each.kind != "white" and each.rule is Rule.WHENEVER_SEEN and each.label in seen:
            yield Observation(Code(_codes(each).share, _name(each)), seen[each.label], "{cells}", flag="A")


def _codes(each: CellType) -> Codes:
    assert each.codes, "the table gives codes to each type that is reported"
    return each.codes


def _name(each: CellType) -> str:
    return _codes(each).name or each.plural.capitalize()


def _red(result: FilmResult, red: RedCells, flags: dict[str, Flag]) -> Iterator[Observation]:
    for label, shape in red.shapes.items():
        if shape.grade and (label in flags or shape.grade < 2):  # not one that a reviewer dismissed
            code = Code(_codes(cell_type(label)).share, _name(cell_type(label)))
            yield Observation(code, f"{shape.grade}+", flag=flags.get(label), note=_basis(shape.share))
    yield Observation(Code("parasites", "Infected red cells"), parasite_text(result, red), flag=flags.get("parasites"))
    if red.parasitemia and "parasites" in flags:
        percent, basis = rounded(red.parasitemia.percent), _basis(red.parasitemia)
        yield Observation(Code("parasitemia", "Parasitemia"), percent, "%", flag=flags["parasites"], note=basis)
    if result.platelets:
        flag: Flag | None = "L" if "low_platelets" in flags else "H" if "high_platelets" in flags else None
        yield Observation(Code("platelets", "Platelets on the film"), platelet_text(result.platelets), flag=flag)
