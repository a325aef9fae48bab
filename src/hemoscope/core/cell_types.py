"""The table of cell types. Findings, exports, the palette and the training classes all follow from it.

Within a kind, the rows' order is that of reports, of the palette and of the training classes. Whatever is stored holds
labels, never positions, so a row may go anywhere.
"""

from hemoscope.core.cell_type import BeyondError, CellType, Codes, Graded, Kind, MainType, Rule

UNIDENTIFIED = "unidentified"  # the one label that two kinds share
IMMATURE = BeyondError("immature_granulocytes")

# White cells have LOINC's method-free codes, since the count is neither manual nor an analyzer's.
# The grades are after the ICSH 2015 recommendations.
# fmt: off
CELL_TYPES = (
    CellType("segmented_neutrophil", "white", "segmented neutrophil", "n", Rule.OUT_OF_RANGE,
             Codes("26505-8", "30451-9"), counts_toward="neutrophil", short="segmented"),
    CellType("band_neutrophil", "white", "band neutrophil", "b", Rule.OUT_OF_RANGE, Codes("26508-2", "26507-4"),
             counts_toward="neutrophil", short="band"),
    CellType("lymphocyte", "white", "lymphocyte", "l", Rule.OUT_OF_RANGE, Codes("26478-8", "26474-7"),
             counts_toward="lymphocyte"),
    CellType("monocyte", "white", "monocyte", "m", Rule.OUT_OF_RANGE, Codes("26485-3", "26484-6"),
             counts_toward="monocyte"),
    CellType("eosinophil", "white", "eosinophil", "e", Rule.OUT_OF_RANGE, Codes("26450-7", "26449-9"),
             counts_toward="eosinophil"),
    CellType("basophil", "white", "basophil", "a", Rule.OUT_OF_RANGE, Codes("30180-4", "26444-0"),
             counts_toward="basophil"),
    CellType("metamyelocyte", "white", "metamyelocyte", "t", IMMATURE, Codes("28541-1", "30433-7")),
    CellType("myelocyte", "white", "myelocyte", "y", IMMATURE, Codes("26498-6", "30446-9")),
    CellType("promyelocyte", "white", "promyelocyte", "p", Rule.LEUKEMIC, Codes("26524-9", "26523-1")),
    CellType("blast", "white", "blast", "x", Rule.LEUKEMIC, Codes("26446-5", "30376-8")),
    CellType("erythroblast", "white", "erythroblast", "r", BeyondError("erythroblast"),
             Codes("19048-8", name="Nucleated erythrocytes"), counted_apart=True),
    CellType("smudge", "white", "smudge cell", "s", Rule.OWN, Codes("34992-8"), counted_apart=True, short="smudge"),
    CellType("reactive_lymphocyte", "white", "reactive lymphocyte", "v", Rule.WHENEVER_SEEN,
             Codes("13046-8", "26477-0"), counts_toward="lymphocyte", trained=False, short="reactive lymph"),
    CellType("abnormal_lymphocyte", "white", "abnormal lymphocyte", "o", Rule.WHENEVER_SEEN,
             Codes("30413-9", "30412-1", count_alternate="abnormal_lymphocyte_count"),
             counts_toward="lymphocyte", trained=False, short="abnormal lymph"),
    CellType("plasma_cell", "white", "plasma cell", "c", Rule.WHENEVER_SEEN, Codes("13047-6", "30458-4"),
             trained=False),
    CellType(UNIDENTIFIED, "white", "unidentified cell", "u", Rule.OWN,
             Codes("unidentified_percent", "unidentified_count"), trained=False, short="unidentified"),

    CellType("normal", "red", "normal cell", "n", Rule.NEVER, None, short="normal"),
    CellType("macrocyte", "red", "macrocyte", "m", Graded(11, 20, rank=11), Codes("738-5")),
    CellType("microcyte", "red", "microcyte", "i", Graded(11, 20, rank=10), Codes("741-9")),
    CellType("hypochromic", "red", "hypochromic cell", "h", Graded(11, 20, rank=12), Codes("728-6"),
             short="hypochromic"),
    CellType("spherocyte", "red", "spherocyte", "o", Graded(5, 20, rank=3), Codes("802-9")),
    CellType("target", "red", "target cell", "t", Graded(5, 20, rank=4), Codes("10381-2"), short="target"),
    CellType("stomatocyte", "red", "stomatocyte", "a", Graded(5, 20, rank=8), Codes("10380-4")),
    CellType("ovalocyte", "red", "ovalocyte", "v", Graded(5, 20, rank=7), Codes("774-0")),
    CellType("elliptocyte", "red", "elliptocyte", "e", Graded(5, 20, rank=6), Codes("11274-8")),
    CellType("teardrop", "red", "teardrop cell", "d", Graded(5, 20, rank=5), Codes("7791-7"), short="teardrop"),
    CellType("burr", "red", "burr cell", "b", Graded(5, 20, rank=9), Codes("7790-9"), short="burr"),
    CellType("schistocyte", "red", "schistocyte", "c", Graded(1, 2, rank=2), Codes("800-3")),
    CellType("sickle", "red", "sickle cell", "s", Graded(1, 2, rank=1), Codes("801-1"), short="sickle"),
    CellType(UNIDENTIFIED, "red", "unidentified cell", "u", Rule.NEVER, None, trained=False, short="unidentified"),

    CellType("platelet", "platelet", "platelet", "p", Rule.OWN, None, trained=False),
    CellType("giant_platelet", "platelet", "giant platelet", "g", Rule.OWN, None, trained=False),
    CellType("platelet_clump", "platelet", "platelet clump", "c", Rule.OWN, None, trained=False),
)
# fmt: on

MAIN_TYPES = {
    "neutrophil": MainType(
        "segmented_neutrophil", "neut", (1.5, 7.5), "neutrophilia", "neutropenia", Codes("26511-6", "26499-4")
    ),
    "lymphocyte": MainType("lymphocyte", "lym", (1.0, 4.0), "lymphocytosis", "lymphopenia"),
    "monocyte": MainType("monocyte", "mono", (0, 1.0), "monocytosis"),
    "eosinophil": MainType("eosinophil", "eos", (0, 0.5), "eosinophilia"),
    "basophil": MainType("basophil", "baso", (0, 0.2), "basophilia"),
}

_BY_LABEL = {each.label: each for each in reversed(CELL_TYPES)}


def cell_type(label: str) -> CellType:
    """The row of a label; for `unidentified`, the white cell's.

    >>> cell_type("band_neutrophil").counts_toward
    'neutrophil'
    """
    return _BY_LABEL[label]


def types_of(kind: Kind) -> tuple[CellType, ...]:
    return tuple(each for each in CELL_TYPES if each.kind == kind)
