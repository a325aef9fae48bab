"""Lists of labels, all drawn from the table of cell types. Columns hold positions in `KINDS` and `LABELS`."""

from collections.abc import Iterable

from hemoscope.core.cell_type import CellType, Kind, Rule
from hemoscope.core.cell_types import CELL_TYPES, IMMATURE, MAIN_TYPES, UNIDENTIFIED, types_of


def _labels(types: Iterable[CellType]) -> tuple[str, ...]:
    return tuple(each.label for each in types)


KINDS: tuple[Kind, ...] = ("red", "white", "platelet")
LABELS = tuple(dict.fromkeys((UNIDENTIFIED, *_labels(CELL_TYPES))))
LABELS_OF_KIND: dict[Kind, tuple[str, ...]] = {kind: _labels(types_of(kind)) for kind in KINDS}
INFECTED = "infected"  # a mark on a red cell of any shape; a reviewer gives it like a label

_WHITE = types_of("white")
# The classifiers' classes, in the order of training.
WHITE_LABELS = _labels(each for each in _WHITE if each.trained)
RED_LABELS = _labels(each for each in types_of("red") if each.trained)
NOT_WHITE = ("red_cell", "platelet", "platelet_clump", "debris")  # what else the detector can take for a white cell

PLATELET_LABELS = LABELS_OF_KIND["platelet"]
REVIEWER_WHITE_LABELS = _labels(each for each in _WHITE if not each.trained and each.label != UNIDENTIFIED)
COUNTED_APART = _labels(each for each in _WHITE if each.counted_apart)
LABELS_OF_MAIN_TYPE = {  # each with its usual cell's first
    name: (main.label, *_labels(each for each in _WHITE if each.counts_toward == name and each.label != main.label))
    for name, main in MAIN_TYPES.items()
}
NORMAL_WHITE = _labels(each for each in _WHITE if each.rule is Rule.OUT_OF_RANGE)
NEUTROPHILS = tuple(label for label in LABELS_OF_MAIN_TYPE["neutrophil"] if label in NORMAL_WHITE)
IMMATURE_GRANULOCYTES = (*_labels(each for each in _WHITE if each.rule == IMMATURE), "promyelocyte")
LEUKEMIC = _labels(each for each in reversed(_WHITE) if each.rule is Rule.LEUKEMIC)  # nothing may hide these

STAGES = ("ring", "trophozoite", "schizont", "gametocyte")  # of a malaria parasite

RED_CELL_UM = 7.5  # the diameter that sets the scale when nothing else does
