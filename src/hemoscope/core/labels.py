"""The kinds of cell and their labels. Columns hold positions in these tuples; anything stored holds the names."""

from typing import Literal

Kind = Literal["red", "white", "platelet"]
KINDS: tuple[Kind, ...] = ("red", "white", "platelet")

UNIDENTIFIED = "unidentified"
INFECTED = "infected"  # a mark on a red cell of any shape; a reviewer gives it like a label
NEUTROPHILS = ("segmented_neutrophil", "band_neutrophil")
NORMAL_WHITE = (*NEUTROPHILS, "lymphocyte", "monocyte", "eosinophil", "basophil")
IMMATURE_GRANULOCYTES = ("metamyelocyte", "myelocyte", "promyelocyte")
LEUKEMIC = ("blast", "promyelocyte")  # the labels that nothing may hide
WHITE_LABELS = (*NORMAL_WHITE, *IMMATURE_GRANULOCYTES, "blast", "erythroblast", "smudge")
REVIEWER_WHITE_LABELS = ("reactive_lymphocyte", "abnormal_lymphocyte", "plasma_cell")
RED_LABELS = (
    "normal",
    "macrocyte",
    "microcyte",
    "hypochromic",
    "spherocyte",
    "target",
    "stomatocyte",
    "ovalocyte",
    "elliptocyte",
    "teardrop",
    "burr",
    "schistocyte",
    "sickle",
)
PLATELET_LABELS = ("platelet", "giant_platelet", "platelet_clump")

LABELS = (UNIDENTIFIED, *WHITE_LABELS, *REVIEWER_WHITE_LABELS, *RED_LABELS, *PLATELET_LABELS)
LABELS_OF_KIND: dict[Kind, tuple[str, ...]] = {
    "red": (*RED_LABELS, UNIDENTIFIED),
    "white": (*WHITE_LABELS, *REVIEWER_WHITE_LABELS, UNIDENTIFIED),
    "platelet": PLATELET_LABELS,
}

RED_CELL_UM = 7.5  # the diameter that sets the scale when nothing else does
