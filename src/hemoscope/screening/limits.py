"""Every limit that turns a film's counts into findings. A lab overrides them in the [film] table of a TOML file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Self

from annotated_types import Interval

from hemoscope.cbc.limits import CbcLimits
from hemoscope.core.cell_type import Graded
from hemoscope.core.cell_types import CELL_TYPES, MAIN_TYPES
from hemoscope.core.errors import InputError
from hemoscope.core.limits_file import read_limits
from hemoscope.screening.reference import Range

Positive = Annotated[float, Interval(gt=0, le=1e6)]
Chance = Annotated[float, Interval(gt=0, le=1)]

_GRADED = {each.label: each.rule for each in CELL_TYPES if isinstance(each.rule, Graded)}
_GRADES: dict[str, Range] = {
    label: (rule.moderate, rule.marked) for label, rule in sorted(_GRADED.items(), key=lambda pair: pair[1].rank)
}


@dataclass(frozen=True)
class Limits:
    # How many cells are enough.
    white_cells: Positive = 100
    white_cells_with_blasts: Positive = 200
    white_cells_for_ranges: Positive = 20
    red_cells: Positive = 500
    red_cells_for_shapes: Positive = 200
    red_cells_for_schistocytes: Positive = 1000

    # When a count is more than a model's errors explain: the chance that a normal film gives as many.
    urgent_chance: Chance = 0.003
    review_chance: Chance = 0.02
    suspect_chance: Chance = 0.05  # blasts, promyelocytes and parasites go to review on less
    error_spread: Positive = 1.0  # how much a false rate varies from slide to slide, as a share of its mean
    fewest_cells: Positive = 3  # behind a finding that rests on a count

    review_blast_pct: Positive = 4  # however doubtful each one is
    urgent_blast_pct: Positive = (
        12  # whatever the classifier's false rate, so that 20% blasts are never only for review
    )
    promyelocyte_share_pct: Positive = 30  # of blasts and immature granulocytes together
    smudges_per_100: Positive = 10
    unidentified_pct: Positive = 10
    low_platelets_per_1000: Positive = 10
    high_platelets_per_1000: Positive = 200

    grades: Mapping[str, Range] = field(default_factory=lambda: dict(_GRADES))
    reference: Mapping[str, Range] = field(default_factory=dict)  # in place of the age band's, in percent
    count_reference: Mapping[str, Range] = field(default_factory=dict)  # the same, in 10⁹/L
    cbc: CbcLimits = field(default_factory=CbcLimits)  # the file's other table, whose critical values hold here too

    def __post_init__(self) -> None:
        for table, known in (("grades", _GRADES), ("reference", MAIN_TYPES), ("count_reference", MAIN_TYPES)):
            for name, (low, high) in getattr(self, table).items():
                if name not in known:
                    raise InputError(f"{table} has no entry '{name}'; it takes {', '.join(known)}")
                if not 0 <= low <= high <= 100:
                    raise InputError(f"{table}.{name} must be two numbers up to 100, the lower first, such as [5, 20]")

    @classmethod
    def read(cls, path: Path) -> Self:
        own = read_limits(path, "film", cls)
        return replace(own, grades={**_GRADES, **own.grades}, cbc=CbcLimits.read(path))


DEFAULT_LIMITS = Limits()
