"""What a language model said about the evidence for one cell's label."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Opinion:
    verdict: Literal["pass", "shortcut", "unavailable"]
    reason: str  # the model's own sentence, or why there is no opinion
    model: str | None = None
    answers: Mapping[str, bool] = field(default_factory=dict)  # to the three questions

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
