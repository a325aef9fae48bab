"""A result as coded observations, which the FHIR and HL7 exports both send."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from hemoscope.report.details import SCREENING_ONLY, CaseDetails
from hemoscope.report.tables import parasite_text, platelet_text
from hemoscope.screening.names import LEVEL_NAMES, plural_name, range_text, rounded
from hemoscope.screening.red_cells import RedCells
from hemoscope.screening.reference import RANGED_TYPES, Range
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
# LOINC's method-free codes, per 100 leukocytes and per volume: the count is neither manual nor an analyzer's.
_WHITE = {
    "neutrophil": ("26511-6", "26499-4"),
    "segmented_neutrophil": ("26505-8", "30451-9"),
    "band_neutrophil": ("26508-2", "26507-4"),
    "lymphocyte": ("26478-8", "26474-7"),
    "monocyte": ("26485-3", "26484-6"),
    "eosinophil": ("26450-7", "26449-9"),
    "basophil": ("30180-4", "26444-0"),
    "metamyelocyte": ("28541-1", "30433-7"),
    "myelocyte": ("26498-6", "30446-9"),
    "promyelocyte": ("26524-9", "26523-1"),
    "blast": ("26446-5", "30376-8"),
    "reactive_lymphocyte": ("13046-8", "26477-0"),
    "abnormal_lymphocyte": ("30413-9", "abnormal_lymphocyte_count"),
    "plasma_cell": ("13047-6", "30458-4"),
    "unidentified": ("unidentified_percent", "unidentified_count"),
}
_RED = {
    "macrocyte": "738-5",
    "microcyte": "741-9",
    "hypochromic": "728-6",
    "spherocyte": "802-9",
    "target": "10381-2",
    "stomatocyte": "10380-4",
    "ovalocyte": "774-0",
    "elliptocyte": "11274-8",
    "teardrop": "7791-7",
    "burr": "7790-9",
    "schistocyte": "800-3",
    "sickle": "801-1",
}


def observations(result: FilmResult) -> list[Observation]:
    flags: dict[str, Flag] = {each.code: "AA" if each.level == "urgent" else "A" for each in result.findings}
    if "immature_granulocytes" in flags:
        flags |= {"myelocyte": "A", "metamyelocyte": "A"}
    level_flags: dict[str, Flag] = {"urgent": "AA", "review": "A"}
    level = Observation(Code("level", "Screening level"), LEVEL_NAMES[result.level], flag=level_flags.get(result.level))
    found = [level, *_white(result, flags)]
    if result.red_cells and result.red_cells.counted:
        found += _red(result, result.red_cells, flags)
    return found


def conclusion(result: FilmResult, details: CaseDetails) -> list[str]:
    return [*details.remarks(), *(finding.text for finding in result.findings), SCREENING_ONLY]


def _basis(share: Share) -> str:
    return f"{share.count} of {share.total} cells; 95% interval {range_text(*share.interval)}%"


def _white(result: FilmResult, flags: dict[str, Flag]) -> Iterator[Observation]:
    differential = result.differential
    yield Observation(Code("white_cells_counted", "White cells counted"), differential.total, "{cells}")
    if not differential.total:
        return
    for kind in ("neutrophil", *differential.classes):
        labels = RANGED_TYPES[kind] if kind == "neutrophil" else (kind,)
        share, reference = differential.together(*labels), differential.reference.get(kind)
        flag = None if kind == "segmented_neutrophil" or not (share.count or reference) else flags.get(labels[0])
        if flag == "A" and reference:
            flag = "H" if share.percent > reference[1] else "L" if share.percent < reference[0] else flag
        name, (percent_code, count_code) = plural_name(kind).capitalize(), _WHITE[kind]
        code = Code(percent_code, f"{name}/100 leukocytes")
        yield Observation(code, rounded(share.percent), "%", reference, flag, _basis(share))
        if result.cbc and result.cbc.absolute:
            count = sum(result.cbc.absolute.get(label, 0) for label in labels)
            yield Observation(Code(count_code, name), round(count, 2), "10*9/L")
    for label, code, count in (
        ("erythroblast", Code("19048-8", "Nucleated erythrocytes/100 leukocytes"), differential.erythroblasts),
        ("smudge", Code("34992-8", "Smudge cells/100 leukocytes"), differential.smudges),
    ):
        yield Observation(code, rounded(differential.per_100(count) or 0), "/100{WBCs}", flag=flags.get(label))


def _red(result: FilmResult, red: RedCells, flags: dict[str, Flag]) -> Iterator[Observation]:
    for label, shape in red.shapes.items():
        if shape.grade and (label in flags or shape.grade < 2):  # not one that a reviewer dismissed
            code = Code(_RED[label], plural_name(label).capitalize())
            yield Observation(code, f"{shape.grade}+", flag=flags.get(label), note=_basis(shape.share))
    yield Observation(Code("parasites", "Infected red cells"), parasite_text(result, red), flag=flags.get("parasites"))
    if red.parasitemia and "parasites" in flags:
        percent, basis = rounded(red.parasitemia.percent), _basis(red.parasitemia)
        yield Observation(Code("parasitemia", "Parasitemia"), percent, "%", flag=flags["parasites"], note=basis)
    if result.platelets:
        flag: Flag | None = "L" if "low_platelets" in flags else "H" if "high_platelets" in flags else None
        yield Observation(Code("platelets", "Platelets on the film"), platelet_text(result.platelets), flag=flag)
