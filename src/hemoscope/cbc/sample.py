"""One screened blood count."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self

from hemoscope.cbc.headlines import headline_of
from hemoscope.cbc.stored_findings import completed, stored_finding
from hemoscope.core.evidence import Evidence
from hemoscope.core.findings import Finding, Level

Screen = Literal["normal", "anemia", "leukemia", "combination"]
SCREENS: tuple[Screen, ...] = ("normal", "anemia", "leukemia", "combination")
Sex = Literal["male", "female"]

_SIGNS = {"below": "<", "above": ">"}


@dataclass(frozen=True)
class Sample:
    """A sample's values, in the units of `ANALYTES`, and what the screen makes of them."""

    row: int = 1  # its place among the file's samples, from 1
    id: str | None = None
    values: Mapping[str, float] = field(default_factory=dict)  # a missing or impossible value has no entry
    screen: Screen | None = None  # None where it cannot tell, with the cause in `problems`
    probabilities: Mapping[str, float] | None = None
    level: Level = "insufficient"
    findings: tuple[Finding, ...] = ()
    problems: tuple[str, ...] = ()  # what is wrong with the row's data
    caveats: tuple[str, ...] = ()  # what was assumed or could not be assessed
    contributions: Mapping[str, float] = field(default_factory=dict)  # each value's push on the log odds of leukemia
    patient_id: str | None = None
    age_years: float | None = None
    sex: Sex | None = None
    pregnant: bool | None = None
    model: str = ""
    trimester: int | None = None
    ward: str | None = None
    collected_at: str | None = None  # ISO 8601
    flags: tuple[str, ...] = ()  # the analyzer's positive ones
    marks: Mapping[str, str] = field(default_factory=dict)  # by analyte: the name of a `Mark`, in lower case
    earlier: Mapping[str, Any] | None = None  # the id, collected_at and values that the delta checks used
    result: str = ""  # `screen` as a worklist words it
    action: str | None = None  # "phone", "rerun" and "film" in the order in which to do them, or "review"
    advice: str | None = None  # the same in words
    priority: float = 0  # the larger comes first, also between files
    born: str | None = None  # ISO 8601, where the day is given
    explained: Mapping[str, str] = field(default_factory=dict)  # by a finding's code: why it needs no further film

    @property
    def bounds(self) -> dict[str, str]:
        """The sign before each value that was given only as a limit."""
        return {key: _SIGNS[mark] for key, mark in self.marks.items() if mark in _SIGNS}

    def exact(self, key: str) -> float | None:
        """A value to calculate with: neither a limit, nor unreliable, nor in a unit that is in doubt."""
        return None if key in self.marks else self.values.get(key)

    def text_of(self, key: str) -> str:
        """With its sign, if it is only a limit.

        >>> Sample(values={"wbc": 440.0}, marks={"wbc": "above"}).text_of("wbc")
        '>440'
        """
        return f"{self.bounds.get(key, '')}{self.values[key]:.4g}"

    @property
    def headline(self) -> str:
        """What its most pressing findings are about, in a few words."""
        return headline_of(self.findings, self.level, self.values, self.bounds, self.flags)

    def checked_against(self, patient_id: str | None) -> Self:
        """With a warning if the count names another patient than the film does."""
        if not patient_id or not self.patient_id or patient_id.strip().casefold() == self.patient_id.casefold():
            return self
        headline = f"The count is patient {self.patient_id}'s and the film patient {patient_id}'s: check both labels"
        evidence = Evidence.of_values({"count_patient": self.patient_id, "film_patient": patient_id})
        return replace(self, findings=(Finding("other_patient", "review", headline, evidence=evidence), *self.findings))

    def doubting(self, headline: str) -> Self:
        """With a doubt about whose blood it is. `rescreen` then gives it the level and the action for that."""
        others = (finding for finding in self.findings if finding.code != "identity")
        return replace(self, findings=(Finding("identity", "review", headline), *others))

    def to_dict(self) -> dict[str, Any]:
        return {
            **vars(self),
            "values": dict(self.values),
            "probabilities": self.probabilities and dict(self.probabilities),
            "findings": [finding.to_dict() for finding in self.findings],
            "problems": list(self.problems),
            "caveats": list(self.caveats),
            "contributions": dict(self.contributions),
            "flags": list(self.flags),
            "marks": dict(self.marks),
            "explained": dict(self.explained),
            "bounds": self.bounds,
            "headline": self.headline,
        }

    def to_stored(self) -> dict[str, Any]:
        """With each finding's evidence, for `from_dict`."""
        return self.to_dict() | {"findings": [finding.to_stored() for finding in self.findings]}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        known = {entry.name: stored[entry.name] for entry in fields(cls) if entry.name in stored}
        known["findings"] = tuple(stored_finding(each, known.get("values", {})) for each in stored.get("findings", ()))
        known |= {name: tuple(stored.get(name, ())) for name in ("problems", "caveats", "flags")}
        return cls(**(known if "priority" in stored else completed(known)))
