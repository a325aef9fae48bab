"""Where on the film a view lies, as far as following the stage can tell."""

import re
from dataclasses import dataclass
from typing import Self

_TEXT = re.compile(r"hemoscope place (\w{1,32}) (-?\d{1,6}\.\d+) (-?\d{1,6}\.\d+)", re.ASCII)


@dataclass(frozen=True)
class Place:
    """It travels as a JPEG's comment, so that a kept view is an ordinary photo.

    >>> Place.read(Place("a1", 0.8 - 0.25j).text)
    Place(stretch='a1', corner=(0.8-0.25j))
    """

    stretch: str  # names the views that are joined by overlaps; places in different stretches say nothing of each other
    corner: complex  # the top left, as x + iy in the view's widths and heights

    @property
    def text(self) -> str:
        return f"hemoscope place {self.stretch} {self.corner.real:.5f} {self.corner.imag:.5f}"

    @classmethod
    def read(cls, text: str) -> Self | None:
        found = _TEXT.fullmatch(text)
        return found and cls(found[1], complex(float(found[2]), float(found[3])))
