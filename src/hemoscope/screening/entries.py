"""What a test was ordered for, and the results that a reviewer enters beside the models'."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Interval, MaxLen

from hemoscope.core.errors import InputError
from hemoscope.core.labels import LABELS_OF_KIND, STAGES
from hemoscope.screening.limits import DEFAULT_LIMITS
from hemoscope.screening.signs import SIGNS

Order = Literal["full", "malaria", "morphology"]
Species = Literal["falciparum", "vivax", "ovale", "malariae", "knowlesi", "undetermined"]
PlateletLevel = Literal["low", "adequate", "high"]
Grade = Annotated[int, Interval(ge=0, le=3)]  # 0 is "not seen"


@dataclass(frozen=True)
class ManualCount:
    """White cells counted at the microscope, by label."""

    counts: Mapping[str, Annotated[int, Interval(ge=0, le=5000)]]
    alone: bool = False  # in place of the photos' white cells; otherwise added to them

    def __post_init__(self) -> None:
        _check_names("the manual count", self.counts, LABELS_OF_KIND["white"])
        if not any(self.counts.values()):
            raise InputError("the manual count holds no cell")


@dataclass(frozen=True)
class OtherTest:
    """A malaria test done beside the thin film."""

    result: Literal["positive", "negative", "invalid"]
    detail: Annotated[str, MaxLen(120)] = ""  # such as a density, or the lines that showed


@dataclass(frozen=True)
class Entries:
    manual_count: ManualCount | None = None
    release_short_count: bool = False  # a differential of too few cells goes out all the same
    grades: Mapping[str, Grade] = field(default_factory=dict)  # by red-cell shape, in place of the counted grade
    signs: Mapping[str, Grade] = field(default_factory=dict)  # by key of SIGNS
    platelets: PlateletLevel | None = None
    species: tuple[Species, ...] = ()
    stages: tuple[str, ...] = ()  # in place of the models'
    parasitemia_pct: Annotated[float, Interval(gt=0, le=100)] | None = None  # in place of the counted one
    thick_film: OtherTest | None = None
    rapid_test: OtherTest | None = None

    def __post_init__(self) -> None:
        _check_names("grades", self.grades, DEFAULT_LIMITS.grades)
        _check_names("the checklist", self.signs, SIGNS)
        _check_names("stages", self.stages, STAGES)

    @property
    def has_results(self) -> bool:
        return self != Entries(release_short_count=self.release_short_count)

    @property
    def saw_parasites(self) -> bool:
        """On the thin film."""
        return bool(self.species or self.stages or self.parasitemia_pct)

    @property
    def other_tests(self) -> dict[str, OtherTest]:
        tests = {"thick_film": self.thick_film, "rapid_test": self.rapid_test}
        return {key: test for key, test in tests.items() if test}


def species_text(species: Iterable[Species]) -> str:
    """As a report names them.

    >>> species_text(["falciparum", "undetermined"])
    'Plasmodium falciparum and Plasmodium, species not determined'
    """
    names = (
        "Plasmodium, species not determined" if each == "undetermined" else f"Plasmodium {each}" for each in species
    )
    return " and ".join(dict.fromkeys(names))


def _check_names(what: str, given: Iterable[str], known: Iterable[str]) -> None:
    if unknown := sorted(set(given) - set(known)):
        raise InputError(f"{what} has no '{unknown[0]}'; it takes {', '.join(known)}")


NO_ENTRIES = Entries()
