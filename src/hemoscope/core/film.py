"""What the image analysis saw: all that counts, findings and reports are made from."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hemoscope.core.arrays import Box, Mask
from hemoscope.core.cell_type import Kind
from hemoscope.core.cells import Cells
from hemoscope.core.errors import Refusal
from hemoscope.core.opinion import Opinion

ColorLoss = Literal["gray", "burnt_out"]


@dataclass(frozen=True)
class Field:
    """One photo, slide or single-cell image."""

    file: str
    refusal: Refusal | None = None
    size_px: tuple[int, int] = (0, 0)  # width, height
    red_px: float | None = None  # the diameter of its median red cell
    um_per_px: float | None = None
    scale_assumed: bool = True  # from the red cells, so sizes are relative to the film's own
    red_density: tuple[float, float, float] | None = None  # its red cells' optical density in R, G and B
    regions: tuple[Box, ...] = ()  # a slide's tiles that were read; empty where all of the image was
    photo_box: Box | None = None  # where the photo lies inside a window's frame or a margin
    no_color: ColorLoss | None = None  # then it shows red cells only, and none is searched for parasites
    specks: tuple[int, ...] = ()  # x, y, x, y, ... of its small dark spots, plainest first, to tell dust by
    place: str = ""  # the text of its `Place`, for a view that was kept while the stage moved

    @property
    def usable(self) -> bool:
        return self.refusal is None


@dataclass(frozen=True)
class Scope:
    """What a kind of input can tell."""

    kinds: frozenset[Kind]  # of cell that it shows in their true numbers, so that they can be counted
    has_fields: bool  # an image shows where its cells lie; if not, it stands for its one cell
    how_to_add: str  # what to do when too little was seen


WHOLE_FIELDS = Scope(frozenset({"red", "white", "platelet"}), True, "Add photos of the monolayer.")
SINGLE_WHITE_CELLS = Scope(frozenset({"white"}), False, "Add more cells.")


@dataclass(frozen=True, eq=False)
class Film:
    """The fields of one film and their cells."""

    fields: tuple[Field, ...]
    cells: Cells
    models: Mapping[str, str]  # slot -> name and hash; also "site" where a profile was used
    # Per cell on unseen labs: how often a normal cell gets each label, "infected", "white_anomaly" or "red_anomaly".
    false_rates: Mapping[str, float] = dataclasses.field(default_factory=dict)
    scope: Scope = WHOLE_FIELDS
    opinions: Mapping[int, Opinion] = dataclasses.field(default_factory=dict)  # by row; empty unless configured

    @property
    def in_color(self) -> Mask:
        """Which cells lie in photos that can show parasites and platelets."""
        colorless = [number for number, field in enumerate(self.fields) if field.no_color]
        return ~np.isin(self.cells.field, colorless)
