"""A finding as someone saw it. Decisions and alerts keep this, and cover nothing beyond it."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from hemoscope.core.evidence import NO_EVIDENCE, Evidence
from hemoscope.core.findings import LEVELS, Finding, Level

CBC_PREFIX = "cbc_"  # of a count's own findings, once it is joined to a film


@dataclass(frozen=True)
class Grounds:
    code: str
    level: Level
    text: str
    evidence: Evidence  # with lasting cell ids
    case_id: str | None = None  # whose cells those are; None for a count's own finding

    @classmethod
    def of(cls, finding: Finding, evidence: Evidence, case_id: str | None = None) -> Self:
        """A count's finding has the same grounds in a list and in a case."""
        if evidence == NO_EVIDENCE:  # which would lie within anything
            evidence = Evidence.of_values({"headline": finding.headline.removeprefix("CBC: ")})
        own = None if finding.code.startswith(CBC_PREFIX) else case_id
        return cls(finding.code.removeprefix(CBC_PREFIX), finding.level, finding.text, evidence, own)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        evidence = Evidence.from_dict(stored["evidence"])
        return cls(stored["code"], stored["level"], stored["text"], evidence, stored["case_id"])

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"evidence": self.evidence.to_dict()}

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.level, self.evidence.to_dict()]).encode()).hexdigest()[:16]

    def covered_by(self, seen: Iterable["Grounds"]) -> bool:
        """Whether all of this was on screen, at no lower a level.

        >>> def low(hb): return Grounds("critical_hb_low", "urgent", "", Evidence.of_values({"hb": hb}))
        >>> low(69).covered_by([low(69)]), low(31).covered_by([low(69)])
        (True, False)
        """
        return self.evidence.within(self._shown_by(seen))

    def continues(self, seen: Iterable["Grounds"]) -> bool:
        """Whether this is a finding that was on screen, with at most more cells."""
        shown = self._shown_by(seen)
        same_cells = not self.evidence.cells or not self.evidence.cells.isdisjoint(shown.cells)
        return same_cells and self.evidence.values <= shown.values

    def _shown_by(self, seen: Iterable["Grounds"]) -> Evidence:
        shown = NO_EVIDENCE
        for each in seen:
            if (each.code, each.case_id) == (self.code, self.case_id) and (
                LEVELS.index(each.level) <= LEVELS.index(self.level)
            ):
                shown |= each.evidence
        return shown
