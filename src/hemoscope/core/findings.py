"""What a screening says, and how soon someone should look."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Level = Literal["urgent", "review", "insufficient", "none"]
LEVELS: tuple[Level, ...] = ("urgent", "review", "insufficient", "none")  # most pressing first


@dataclass(frozen=True)
class Finding:
    code: str
    level: Level  # "none" is a note that asks for nothing
    text: str
    cells: tuple[int, ...] = ()  # the rows of `Cells` behind it, most telling first

    def to_dict(self) -> dict[str, object]:
        return {"code": self.code, "level": self.level, "text": self.text}


def most_pressing(levels: Iterable[Level]) -> Level:
    return min(levels, key=LEVELS.index, default="none")
