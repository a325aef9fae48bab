"""What a screening says, and how soon someone should look."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from hemoscope.core.advice import NO_ADVICE, Action, Advice
from hemoscope.core.evidence import NO_EVIDENCE, Evidence

Level = Literal["urgent", "review", "insufficient", "none"]
LEVELS: tuple[Level, ...] = ("urgent", "review", "insufficient", "none")  # most pressing first
DEFAULT_K = 3.0  # a cell is flagged beyond this many standard deviations from normal


@dataclass(frozen=True)
class Finding:
    """One thing that was found. Programs read its parts; `text` is only for people.

    >>> Finding("blast", "urgent", "20 of 100 white cells look like blasts", "Confirmed on review.").text
    '20 of 100 white cells look like blasts. Confirmed on review.'
    """

    code: str
    level: Level  # "none" is a note that asks for nothing
    headline: str  # what was seen, without a full stop
    detail: str = ""  # whole sentences
    advice: Advice = NO_ADVICE
    evidence: Evidence = NO_EVIDENCE
    cells: tuple[int, ...] = ()  # the rows of `Cells` behind it, most telling first

    @property
    def text(self) -> str:
        return f"{self.headline.removesuffix('.')}{self.advice.ending} {self.detail}".rstrip()

    @property
    def action(self) -> Action:
        """The first thing to do."""
        if self.advice.steps:
            return self.advice.steps[0].action
        return "none" if self.level == "none" else "look"

    def adding(self, sentence: str, evidence: Evidence = NO_EVIDENCE, level: Level | None = None) -> Self:
        """With one more sentence of detail, and what that rests on."""
        detail = f"{self.detail} {sentence}".strip()
        return replace(self, detail=detail, evidence=self.evidence | evidence, level=level or self.level)

    def to_dict(self) -> dict[str, object]:
        """As the JSON documents publish it."""
        return {
            "code": self.code,
            "level": self.level,
            "text": self.text,
            "headline": self.headline,
            "advice": self.advice.text,
            "detail": self.detail,
            "action": self.action,
        }

    def to_stored(self) -> dict[str, object]:
        """The same, with all that `from_stored` needs to make it again, apart from its rows."""
        return self.to_dict() | {"advice": self.advice.to_dict(), "evidence": self.evidence.to_dict()}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        advice, evidence = Advice.from_dict(stored["advice"]), Evidence.from_dict(stored["evidence"])
        return cls(stored["code"], stored["level"], stored["headline"], stored["detail"], advice, evidence)


def most_pressing(levels: Iterable[Level]) -> Level:
    """The level that asks for most.

    >>> most_pressing(["none", "urgent", "review"]), most_pressing([])
    ('urgent', 'none')
    """
    return min(levels, key=LEVELS.index, default="none")
