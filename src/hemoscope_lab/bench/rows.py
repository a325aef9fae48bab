"""One measured figure, and its target."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

PYTHON, COMMAND, HTTP, BROWSER = "Python", "Command", "HTTP", "Browser"
_RELATIONS = {"under": operator.lt, "at most": operator.le, "at least": operator.ge}
_LEAST_USABLE = 0.9

Target = tuple[Literal["under", "at most", "at least"], float]


@dataclass(frozen=True)
class Row:
    measure: str
    through: str
    value: float
    unit: str = "s"
    target: Target | None = None  # in `unit`
    peak_mb: float | None = None
    peak_target: Target | None = None
    work: str = ""  # what was found or made, which shows that the time was spent on the whole job


def meets(value: float, target: Target) -> bool:
    return bool(_RELATIONS[target[0]](value, target[1]))


def work_in(document: Mapping[str, Any]) -> str:
    """The cells in a film's JSON document. A refusal is quick, so it is an error if many images were refused."""
    fields: Sequence[Mapping[str, Any]] = document["fields"]
    refused = [field["reason"] for field in fields if not field["usable"]]
    if len(refused) > (1 - _LEAST_USABLE) * len(fields):
        raise RuntimeError(f"{len(refused)} of {len(fields)} images were refused: {refused[0]}")
    kinds = [cell["kind"] for field in fields for cell in field["cells"]]
    return f"{len(kinds):,} cells, {kinds.count('white'):,} white" + f"; {len(refused)} refused" * bool(refused)
