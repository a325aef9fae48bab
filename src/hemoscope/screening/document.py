"""A film's images and cells, as the JSON document of docs/film.md lists them."""

from itertools import compress
from typing import Any

import numpy as np

from hemoscope.core.arrays import Floats, Mask
from hemoscope.core.cells import OVERRIDES, Cells
from hemoscope.core.film import Field, Film
from hemoscope.core.labels import LABELS, UNIDENTIFIED, WHITE_LABELS


def image_entries(film: Film, flagged: Mask, *, cells: bool) -> dict[str, Any]:
    """The document's `fields`, or its `cells` where each image stands for one."""
    if film.scope.has_fields:
        fields = [_field_entry(field) for field in film.fields]
        if cells:
            _add_cells(film, flagged, fields)
        return {"fields": fields}
    if not cells:
        return {}
    rows = {field: row for row, field in enumerate(film.cells.field.tolist())}
    return {
        "cells": [
            _cell_entry(film, flagged, rows[index]) if index in rows else _refused_entry(field)
            for index, field in enumerate(film.fields)
        ]
    }


def cell_columns(film: Film, flagged: Mask) -> dict[str, list[Any]]:
    """What is published of each cell, as plain values with None for what was not scored."""
    cells = film.cells
    return {
        "box": cells.box.round().astype(int).tolist(),
        "kind": cells.kind_names(),
        "label": cells.label_names(),
        "confidence": _numbers(cells.confidence, 4),
        "anomaly": _numbers(cells.anomaly, 2),
        "flagged": flagged.tolist(),
        "infected": cells.infected.tolist(),
        "repeat": cells.repeat.tolist(),
        "parasite": _numbers(cells.parasite, 4),
        "detection": _numbers(cells.detection, 4),
        **{name: getattr(cells, name).tolist() for name in ("whole", "doubtful", "shortcut", "reviewed")},
        **_override_columns(cells),
        "stage": cells.stage_names(),
    }


def _cell_entry(film: Film, flagged: Mask, row: int) -> dict[str, Any]:
    """One entry of the `cells` document."""
    cells = film.cells
    one = slice(row, row + 1)
    return {
        **_field_entry(film.fields[cells.field[row]]),
        "label": LABELS[cells.label[row]],
        "confidence": _numbers(cells.confidence[one], 4)[0],
        "probabilities": dict(zip(WHITE_LABELS, _numbers(cells.probabilities[row], 5), strict=True)),
        "anomaly": _numbers(cells.anomaly[one], 2)[0],
        "flagged": bool(flagged[row]),
        "evidence_inside": _numbers(cells.evidence_inside[one], 2)[0],
        **{name: bool(getattr(cells, name)[row]) for name in ("doubtful", "shortcut", "repeat")},
        **{name: values[0] for name, values in _override_columns(cells.where(np.array([row]))).items()},
        **_opinion_entry(film, row),
    }


def _override_columns(cells: Cells) -> dict[str, list[str | None]]:
    """None where the model's label stands, or a person has given one."""
    overridden = (cells.override > 0) & ~cells.reviewed
    names = {"model_label": np.array(LABELS)[cells.model_label], "override": np.array(OVERRIDES)[cells.override]}
    return {name: np.where(overridden, column, np.array(None)).tolist() for name, column in names.items()}


def _opinion_entry(film: Film, row: int) -> dict[str, Any]:
    return {"second_opinion": film.opinions[row].to_dict()} if row in film.opinions else {}


def _refused_entry(field: Field) -> dict[str, Any]:
    unjudged = {"label": UNIDENTIFIED, "confidence": 0.0, "probabilities": {}, "anomaly": None, "evidence_inside": None}
    unjudged |= {"model_label": None, "override": None}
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
        **({"no_color": field.no_color} if field.no_color else {}),
        **({"regions": [list(region) for region in field.regions]} if field.regions else {}),
    }


def _add_cells(film: Film, flagged: Mask, entries: list[dict[str, Any]]) -> None:
    columns = cell_columns(film, flagged)
    for entry in entries:
        entry["cells"] = []
    rows = enumerate(zip(film.cells.field.tolist(), *columns.values(), strict=True))
    for row, (field, *values) in compress(rows, film.cells.listed.tolist()):
        entries[field]["cells"].append(dict(zip(columns, values, strict=True), **_opinion_entry(film, row)))


def _numbers(column: Floats, decimals: int) -> list[float | None]:
    values = column.astype(float).round(decimals)
    return np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist()
