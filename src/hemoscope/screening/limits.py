"""Every limit that turns a film's counts into findings. A lab overrides them in the [film] table of a TOML file."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

from hemoscope.core.errors import InputError
from hemoscope.screening.reference import RANGED_TYPES, Range

# Percent of graded red cells: 2+ from the first figure, 3+ above the second. After the ICSH 2015 recommendations.
_GRADES: dict[str, Range] = {
    **dict.fromkeys(("sickle", "schistocyte"), (1.0, 2.0)),
    **dict.fromkeys(
        ("spherocyte", "target", "teardrop", "elliptocyte", "ovalocyte", "stomatocyte", "burr"), (5.0, 20.0)
    ),
    **dict.fromkeys(("microcyte", "macrocyte", "hypochromic"), (11.0, 20.0)),
}


@dataclass(frozen=True)
class Limits:
    # How many cells are enough.
    white_cells: float = 100
    white_cells_with_blasts: float = 200
    white_cells_for_ranges: float = 20
    red_cells: float = 500
    red_cells_for_shapes: float = 200
    red_cells_for_schistocytes: float = 1000

    # When a count is more than a model's errors explain: the chance that a normal film gives as many.
    urgent_chance: float = 0.003
    review_chance: float = 0.02
    suspect_chance: float = 0.05  # blasts, promyelocytes and parasites go to review on less
    error_spread: float = 1.0  # how much a false rate varies from slide to slide, as a share of its mean
    fewest_cells: float = 3  # behind a finding that rests on a count

    review_blast_pct: float = 4  # however doubtful each one is
    urgent_blast_pct: float = 12  # whatever the classifier's false rate, so that 20% blasts are never only for review
    promyelocyte_share_pct: float = 30  # of blasts and immature granulocytes together
    smudges_per_100: float = 10
    unidentified_pct: float = 10
    low_platelets_per_1000: float = 10
    high_platelets_per_1000: float = 200

    grades: Mapping[str, Range] = field(default_factory=lambda: dict(_GRADES))
    reference: Mapping[str, Range] = field(default_factory=dict)  # in place of the age band's, in percent

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            _only(document, ("film", "cbc"), "the file")
            return cls()._overridden(document.get("film", {}))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        except ValueError as error:
            raise InputError(f"{path}: {error}") from error

    def _overridden(self, table: Any) -> Self:
        _only(table, tuple(limit.name for limit in fields(self)), "[film]")
        changes: dict[str, Any] = {}
        for name, value in table.items():
            if name in ("grades", "reference"):
                _only(value, tuple(_GRADES) if name == "grades" else tuple(RANGED_TYPES), f"[film.{name}]")
                changes[name] = {**getattr(self, name), **{key: _range(key, pair) for key, pair in value.items()}}
            else:
                changes[name] = _positive(name, value, most=1 if name.endswith("_chance") else 1e6)
        return replace(self, **changes)


def _only(table: Any, known: tuple[str, ...], where: str) -> None:
    if not isinstance(table, dict):
        raise ValueError(f"{where} must be a table")
    for name in table.keys() - set(known):
        raise ValueError(f"{where} has no entry '{name}'; it takes {', '.join(known)}")


def _positive(name: str, value: Any, most: float) -> float:
    if type(value) not in (int, float) or not 0 < value <= most:
        raise ValueError(f"{name} must be a number above 0 and at most {most:,.0f}")
    return value


def _range(name: str, pair: Any) -> Range:
    match pair:
        case [int() | float() as low, int() | float() as high] if 0 <= low <= high <= 100:
            return float(low), float(high)
    raise ValueError(f"{name} must be two percentages, the lower first, such as [5, 20]")


DEFAULT_LIMITS = Limits()
