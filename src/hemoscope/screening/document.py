"""A result as the JSON document that docs/film.md describes."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from hemoscope.core.arrays import Floats
from hemoscope.core.film import Field
from hemoscope.core.labels import LABELS, UNIDENTIFIED, WHITE_LABELS

if TYPE_CHECKING:
    from hemoscope.screening.result import FilmResult

SCHEMA = 1


def result_document(result: FilmResult, *, cells: bool) -> dict[str, Any]:
    film = result.film
    document: dict[str, Any] = {
        "schema": SCHEMA,
        "level": result.level,
        "findings": [finding.to_dict() for finding in result.findings],
        "notes": [note.to_dict() for note in result.notes],
        "differential": result.differential.to_dict(),
    }
    for name, part in (("red_cells", result.red_cells), ("platelets", result.platelets), ("cbc", result.cbc)):
        if part is not None:
            document[name] = part.to_dict()
    if not film.single_cells:
        document["fields"] = [_field_entry(field) for field in film.fields]
        if cells:
            _add_cells(result, document["fields"])
    elif cells:
        rows = {field: row for row, field in enumerate(film.cells.field.tolist())}
        document["cells"] = [
            cell_entry(result, rows[index]) if index in rows else _refused_entry(field)
            for index, field in enumerate(film.fields)
        ]
    return document | {"patient": asdict(result.patient), "k": result.k, "models": dict(film.models)}


def cell_columns(result: FilmResult) -> dict[str, list[Any]]:
    """What is published of each cell, as plain values with None for what was not scored."""
    cells = result.film.cells
    return {
        "box": cells.box.round().astype(int).tolist(),
        "kind": cells.kind_names(),
        "label": cells.label_names(),
        "confidence": _numbers(cells.confidence, 4),
        "anomaly": _numbers(cells.anomaly, 2),
        "flagged": result.flagged.tolist(),
        "infected": cells.infected.tolist(),
        "repeat": cells.repeat.tolist(),
        "parasite": _numbers(cells.parasite, 4),
        "detection": _numbers(cells.detection, 4),
        **{name: getattr(cells, name).tolist() for name in ("whole", "doubtful", "shortcut", "reviewed")},
    }


def cell_entry(result: FilmResult, row: int) -> dict[str, Any]:
    """One entry of the `cells` document."""
    cells = result.film.cells
    one = slice(row, row + 1)
    return {
        **_field_entry(result.film.fields[cells.field[row]]),
        "label": LABELS[cells.label[row]],
        "confidence": _numbers(cells.confidence[one], 4)[0],
        "probabilities": dict(zip(WHITE_LABELS, _numbers(cells.probabilities[row], 5), strict=True)),
        "anomaly": _numbers(cells.anomaly[one], 2)[0],
        "flagged": bool(result.flagged[row]),
        "evidence_inside": _numbers(cells.evidence_inside[one], 2)[0],
        **{name: bool(getattr(cells, name)[row]) for name in ("doubtful", "shortcut", "repeat")},
        **_opinion_entry(result, row),
    }


def _opinion_entry(result: FilmResult, row: int) -> dict[str, Any]:
    return {"second_opinion": result.film.opinions[row].to_dict()} if row in result.film.opinions else {}


def _refused_entry(field: Field) -> dict[str, Any]:
    unjudged = {"label": UNIDENTIFIED, "confidence": 0.0, "probabilities": {}, "anomaly": None, "evidence_inside": None}
    return _field_entry(field) | unjudged | dict.fromkeys(("flagged", "doubtful", "shortcut", "repeat"), False)


def _field_entry(field: Field) -> dict[str, Any]:
    return {
        "file": field.file,
        "usable": field.usable,
        "reason": field.refusal and field.refusal.detail,
        "reason_code": field.refusal and field.refusal.code,
        "size_px": list(field.size_px),
        "um_per_px": field.um_per_px and float(f"{field.um_per_px:.5g}"),
        "scale_assumed": field.scale_assumed,
        **({"regions": [list(region) for region in field.regions]} if field.regions else {}),
    }


def _add_cells(result: FilmResult, entries: list[dict[str, Any]]) -> None:
    columns = cell_columns(result)
    for entry in entries:
        entry["cells"] = []
    for row, (field, *values) in enumerate(zip(result.film.cells.field.tolist(), *columns.values(), strict=True)):
        entries[field]["cells"].append(dict(zip(columns, values, strict=True), **_opinion_entry(result, row)))


def _numbers(column: Floats, decimals: int) -> list[float | None]:
    values = column.astype(float).round(decimals)
    return np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist()
