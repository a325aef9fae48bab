"""What a finding asks someone to do."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

Action = Literal["phone", "film", "rerun", "look", "none"]


class Step(NamedTuple):
    action: Action
    words: str  # with a capital where the advice is a sentence of its own


PHONE = Step("phone", "Phone the clinician")
MAKE_FILM = Step("film", "make a film")


@dataclass(frozen=True)
class Advice:
    """Steps in the order in which to take them, with the rule that asks for them and the causes to think of.

    >>> advice = Advice((PHONE, MAKE_FILM), rule="ISLH rule 7", consider="clumps")
    >>> "Platelets 18" + advice.ending
    'Platelets 18. Phone the clinician and make a film (ISLH rule 7); consider clumps.'
    >>> advice.without("film").text
    'Phone the clinician; consider clumps.'
    """

    steps: tuple[Step, ...] = ()
    rule: str = ""
    consider: str = ""

    def asks_for(self, action: Action) -> bool:
        return any(step.action == action for step in self.steps)

    def without(self, action: Action) -> Self:
        return replace(self, steps=tuple(step for step in self.steps if step.action != action))

    @property
    def text(self) -> str:
        """As a sentence of its own; empty where there is nothing to do or consider."""
        words = "; ".join(filter(None, (self._steps_text, self._consider_text)))
        return words and f"{words[0].upper()}{words[1:]}."

    @property
    def ending(self) -> str:
        """As the end of a headline's sentence."""
        steps, consider = self._steps_text, self._consider_text
        lead = steps and (". " if steps[0].isupper() else ": ")
        return f"{lead}{steps}{self.rule and f' ({self.rule})'}{consider and f'; {consider}'}."

    @property
    def _steps_text(self) -> str:
        words = [step.words for step in self.steps]
        return (", and " if any(" and " in each for each in words) else " and ").join(words)

    @property
    def _consider_text(self) -> str:
        return self.consider and f"consider {self.consider}"

    def to_dict(self) -> dict[str, Any]:
        return {"steps": [list(step) for step in self.steps], "rule": self.rule, "consider": self.consider}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        return cls(tuple(Step(*step) for step in stored["steps"]), stored["rule"], stored["consider"])


NO_ADVICE = Advice()
