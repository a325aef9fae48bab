"""A reviewer's own results as a correction, so that they are undone, merged and recorded like any other.

A correction keeps only what it changes, under flat names such as `platelets` and `grades.sickle`. None clears one.
"""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Literal, Self

from annotated_types import Interval
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, model_validator

from hemoscope.screening.entries import Entries, Grade, ManualCount, OtherTest, PlateletLevel, Species
from hemoscope.screening.names import counted, plural_name
from hemoscope.screening.signs import SIGNS
from hemoscope.store.details import Paragraph

COMMENT = "comment"
_TABLES = ("grades", "signs")
_ENTRIES = TypeAdapter(Entries)


class Enter(BaseModel):
    """Enter results of your own. Only the given fields change, and null clears one."""

    model_config = ConfigDict(extra="forbid")

    action: Literal["enter"]
    manual_count: ManualCount | None = None
    release_short_count: bool | None = Field(None, description="Release a differential of too few cells.")
    grades: dict[str, Grade | None] = Field({}, description="By red-cell shape; 0 is not reported.")
    signs: dict[str, Grade | None] = Field({}, description=f"By {', '.join(SIGNS)}; 0 is not seen.")
    platelets: PlateletLevel | None = None
    species: Annotated[list[Species], Field(max_length=6)] | None = None
    stages: Annotated[list[str], Field(max_length=4)] | None = None
    parasitemia_pct: Annotated[float, Interval(ge=0.0001, le=100), AfterValidator(partial(round, ndigits=4))] | None = (
        None
    )
    thick_film: OtherTest | None = None
    rapid_test: OtherTest | None = None
    comment: Paragraph | None = Field(None, description="Printed in the report.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.entered:
            raise ValueError("give at least one result")
        Entries(
            grades=dict.fromkeys(self.grades, 0), signs=dict.fromkeys(self.signs, 0), stages=tuple(self.stages or ())
        )
        return self

    @property
    def entered(self) -> dict[str, Any]:
        given = self.model_dump(mode="json", include=self.model_fields_set - {"action"})
        rows = {f"{table}.{name}": value for table in _TABLES for name, value in given.pop(table, {}).items()}
        return given | rows


def entries_of(entered: Mapping[str, Any]) -> Entries:
    nested: dict[str, Any] = {}
    for name, value in entered.items():
        table, _, row = name.partition(".")
        if value is not None and name != COMMENT:
            nested[table] = nested.get(table, {}) | {row: value} if row else value
    return _ENTRIES.validate_python(nested)


def in_words(entered: Mapping[str, Any]) -> str:
    """For the trail.

    >>> in_words({"grades.sickle": 2, "platelets": None})
    'Entered sickle cells: 2+; platelets: cleared'
    """
    return "Entered " + "; ".join(f"{_name(name)}: {_value(name, value)}" for name, value in entered.items())


def _name(name: str) -> str:
    table, _, row = name.partition(".")
    if row:
        return plural_name(row) if table == "grades" else SIGNS[row].name
    own = {"release_short_count": "release of a short differential", "parasitemia_pct": "parasitemia in percent"}
    return own.get(name, name.replace("_", " "))


def _value(name: str, value: Any) -> str:
    if value is None or value in ([], ""):
        return "cleared"
    if name == "manual_count":
        cells = ", ".join(f"{plural_name(label)} {count}" for label, count in value["counts"].items() if count)
        how = "alone" if value["alone"] else "added to the photos'"
        return f"{counted(sum(value['counts'].values()), 'cell')}, {how} ({cells})"
    if isinstance(value, dict):
        return str(value["result"] + (value["detail"] and f" ({value['detail']})"))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if "." in name:
        return f"{value}+" if value else "none"
    return ", ".join(value) if isinstance(value, list) else str(value)
