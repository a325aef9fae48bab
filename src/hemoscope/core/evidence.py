"""What a finding rests on, so that a decision can cover exactly what was on screen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

Value = float | str | None  # None for an analyte that gave no usable number


@dataclass(frozen=True)
class Evidence:
    """These cells with these labels, and these analytes with these values.

    A decision stores the evidence that was on screen. It holds while the finding's evidence lies within that.

    >>> seen = Evidence(frozenset({(3, "blast"), (8, "blast")}))
    >>> Evidence(frozenset({(3, "blast")})).within(seen), Evidence(frozenset({(9, "blast")})).within(seen)
    (True, False)
    >>> Evidence.of_values({"plt": 3}).within(Evidence.of_values({"plt": 18}))
    False
    """

    cells: frozenset[tuple[int, str]] = frozenset()  # a row of `Cells`, and its label or "infected"
    values: frozenset[tuple[str, Value]] = frozenset()

    @classmethod
    def of_values(cls, values: Mapping[str, Value]) -> Self:
        return cls(values=frozenset(values.items()))

    def __or__(self, other: "Evidence") -> Self:
        return type(self)(self.cells | other.cells, self.values | other.values)

    def within(self, seen: "Evidence") -> bool:
        return self.cells <= seen.cells and self.values <= seen.values

    def renumbered(self, ids: Sequence[int]) -> Self:
        """With each row's lasting id in its place. Rows shift when a cell is rejected, so store only this form."""
        return type(self)(frozenset((int(ids[row]), label) for row, label in self.cells), self.values)

    def to_dict(self) -> dict[str, Any]:
        """As JSON, in one fixed order.

        >>> Evidence(frozenset({(8, "blast"), (3, "blast")}), frozenset({("plt", 18.0)})).to_dict()
        {'cells': {'blast': [3, 8]}, 'values': [['plt', 18.0]]}
        """
        cells: dict[str, list[int]] = {}
        for number, label in sorted(self.cells):
            cells.setdefault(label, []).append(number)
        return {"cells": cells, "values": sorted(map(list, self.values), key=str)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        cells = frozenset((number, label) for label, numbers in stored["cells"].items() for number in numbers)
        return cls(cells, frozenset((name, value) for name, value in stored["values"]))


NO_EVIDENCE = Evidence()
