"""The codes that results are sent under. Those of cell types come from their table."""

from dataclasses import dataclass

from hemoscope.core.cell_type import CellType, Codes
from hemoscope.core.cell_types import CELL_TYPES, MAIN_TYPES, cell_type
from hemoscope.screening.signs import SIGNS


@dataclass(frozen=True)
class Code:
    code: str
    name: str
    alternate: str = ""  # a local code that is sent beside LOINC's

    @property
    def is_loinc(self) -> bool:
        """The others are our own, for what LOINC has no code for."""
        return self.code[0].isdigit()


PANEL = Code("34994-4", "Smear morphology panel - Blood")
LEVEL = Code("level", "Screening level")
WHITE_CELLS_COUNTED = Code("white_cells_counted", "White cells counted")
DIFFERENTIAL = Code("differential", "Differential")
CORRECTED_WBC = Code("corrected_wbc", "WBC without nucleated red cells")
RED_SHAPE = Code("6742-1", "Red-cell shape")
PARASITES = Code("parasites", "Infected red cells")
SPECIES = Code("32206-5", "Plasmodium species")
STAGES = Code("parasite_stages", "Parasite stages")
PARASITEMIA = Code("parasitemia", "Parasitemia")
PARASITE_DENSITY = Code("parasite_density", "Parasite density")
GAMETOCYTES = Code("gametocytes", "Gametocytes")
OTHER_TESTS = {"thick_film": Code("thick_film", "Thick film"), "rapid_test": Code("rapid_test", "Rapid test")}
PLATELETS = Code("platelets", "Platelets on the film")
PLATELET_ESTIMATE = Code("9317-9", "Platelet estimate")
PLATELET_CLUMPS = Code("7796-6", "Platelet clumps")
GIANT_PLATELETS = Code("5908-9", "Giant platelets")
SIGN_CODES = {key: Code(sign.loinc, sign.name) for key, sign in SIGNS.items()}


def share_code(label: str) -> Code:
    """For a white cell or a main type, per 100 leukocytes. For any other cell, its grade or its number."""
    codes, name = _codes_and_name(label)
    is_white = label in MAIN_TYPES or cell_type(label).kind == "white"
    return Code(codes.share, f"{name}/100 leukocytes" if is_white else name)


def count_code(label: str) -> Code:
    codes, name = _codes_and_name(label)
    return Code(codes.count, name, codes.count_alternate)


def seen_code(label: str) -> Code:
    """For white cells that are reported without a differential."""
    return Code(f"{label}_seen", f"{cell_type(label).plural.capitalize()} seen")


def all_codes() -> list[Code]:
    """Every code that a report can hold."""
    found = [PANEL, LEVEL, WHITE_CELLS_COUNTED, DIFFERENTIAL, CORRECTED_WBC, RED_SHAPE, PARASITES, SPECIES, STAGES]
    found += [PARASITEMIA, PARASITE_DENSITY, GAMETOCYTES, *OTHER_TESTS.values(), *SIGN_CODES.values()]
    found += [PLATELETS, PLATELET_ESTIMATE, PLATELET_CLUMPS, GIANT_PLATELETS]
    found += [code(kind) for kind, main in MAIN_TYPES.items() if main.codes for code in (share_code, count_code)]
    return found + [code for each in CELL_TYPES for code in _codes_of(each)]


def _codes_of(each: CellType) -> list[Code]:
    if not each.codes:
        return []
    seen = [seen_code(each.label)] if each.kind == "white" else []
    return [share_code(each.label), *([count_code(each.label)] if each.codes.count else []), *seen]


def _codes_and_name(label: str) -> tuple[Codes, str]:
    if label in MAIN_TYPES and (codes := MAIN_TYPES[label].codes):
        return codes, f"{label}s".capitalize()
    each = cell_type(label)
    assert each.codes, "the table gives codes to each type that is reported"
    return each.codes, each.codes.name or each.plural.capitalize()
