"""The main replies' shapes, for the OpenAPI document. Each may gain fields; none is renamed or removed."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from hemoscope.cbc.sample import Screen
from hemoscope.core.findings import Level
from hemoscope.core.labels import Kind
from hemoscope.store.case import Stage, Status


class Finding(BaseModel):
    code: str
    level: Level
    text: str


class Audit(BaseModel):
    verdict: Literal["pass", "shortcut", "unavailable"]
    evidence_inside: float | None = Field(description="The share of the Grad-CAM map that lies inside the cell.")
    second_opinion: dict[str, Any] | None = Field(description="A language model's verdict, where one is set up.")


class SingleCell(BaseModel):
    file: str
    label: str | None
    confidence: float | None
    probabilities: dict[str, float] | None
    anomaly: float | None = Field(description="Standard deviations from normal white cells.")
    flagged: bool
    heatmap_url: str | None = Field(description="Null where the image was refused.")
    audit: Audit
    models: dict[str, str]


class CbcRow(BaseModel):
    row: int
    id: str | None
    values: dict[str, float | None]
    screen: Screen | None
    probabilities: dict[str, float] | None
    level: Level
    findings: list[Finding]
    problems: list[str]


class CbcDocument(BaseModel):
    rows: list[CbcRow]


class FilmCell(BaseModel):
    box: tuple[float, float, float, float]
    kind: Kind
    label: str
    confidence: float
    anomaly: float | None
    flagged: bool
    infected: bool
    repeat: bool


class FilmField(BaseModel):
    file: str
    usable: bool
    reason: str | None
    um_per_px: float | None
    cells: list[FilmCell]


class FilmDocument(BaseModel):
    level: Level
    findings: list[Finding]
    differential: dict[str, Any]
    fields: list[FilmField]
    models: dict[str, str]


class Created(BaseModel):
    id: str


class CreatedCase(Created):
    duplicate_of: str | None = Field(description="The case that this specimen had already.")
    ignored: list[str] = Field(description="The files of a folder that are no photos. They are not kept.")


class CreatedLists(Created):
    ids: list[str] = Field(description="One for each file; `id` is the first.")
    repeated: bool = Field(description="Whether every file was there already, so that nothing is new.")


class CaseReply(BaseModel):
    id: str
    status: Status
    error: str | None
    stage: Stage
    duplicate_of: str | None
    late_photos: int = Field(description="Added after signing, and outside the report until it is amended.")
    revision: int = Field(description="Send it with a change, so that nobody's work is overwritten unseen.")
    result: FilmDocument | None = Field(description="With all corrections applied. Null while photos await analysis.")


def documented(model: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    return {200: {"model": model}}


def file_of(*media_types: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {each: {} for each in media_types}}}
