"""The labels that a reviewer can give, with their keys."""

from pydantic import BaseModel

from hemoscope.core.cell_type import Kind
from hemoscope.core.cell_types import CELL_TYPES
from hemoscope.core.labels import INFECTED


class PaletteEntry(BaseModel):
    label: str
    kind: Kind
    name: str
    short: str
    key: str


PARASITE = PaletteEntry(label=INFECTED, kind="red", name="Parasite", short="Parasite", key="p")


def palette() -> list[PaletteEntry]:
    """In the table's order, with the parasite mark ahead of the red-cell shapes."""
    entries = [
        PaletteEntry(
            label=each.label,
            kind=each.kind,
            name=each.name.capitalize(),
            short=(each.short or each.name).capitalize(),
            key=each.key,
        )
        for each in CELL_TYPES
    ]
    entries.insert([each.kind for each in entries].index("red"), PARASITE)
    return entries
