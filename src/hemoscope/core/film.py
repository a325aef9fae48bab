"""What the image analysis saw: all that counts, findings and reports are made from."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

from hemoscope.core.arrays import Box
from hemoscope.core.cells import Cells
from hemoscope.core.errors import Refusal
from hemoscope.core.opinion import Opinion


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

    @property
    def usable(self) -> bool:
        return self.refusal is None


@dataclass(frozen=True, eq=False)
class Film:
    """The fields of one film and their cells."""

    fields: tuple[Field, ...]
    cells: Cells
    models: Mapping[str, str]  # slot -> name and hash; also "site" where a profile was used
    # Per cell on unseen labs: how often a normal cell gets each label, "infected", "white_anomaly" or "red_anomaly".
    false_rates: Mapping[str, float] = dataclasses.field(default_factory=dict)
    single_cells: bool = False  # each field is one white cell's image, so red cells and platelets were not counted
    opinions: Mapping[int, Opinion] = dataclasses.field(default_factory=dict)  # by row; empty unless configured
