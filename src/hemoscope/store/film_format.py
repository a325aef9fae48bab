"""A film as bytes that every later release can read.

The format is a NumPy archive: one array for each column of `Cells`, and a JSON header with the fields and with the
names that the codes in `kind`, `label` and `probabilities` stood for when it was written. Reading goes by those names,
so labels can be added or reordered. A column or an attribute that an older film lacks gets its default.
"""

import dataclasses
import io
import json
from typing import Any

import numpy as np

from hemoscope.core.cells import CODED, Cells
from hemoscope.core.errors import Refusal
from hemoscope.core.film import Field, Film
from hemoscope.core.labels import WHITE_LABELS
from hemoscope.core.opinion import Opinion

FORMAT = 1


def film_to_bytes(film: Film) -> bytes:
    header = {
        "format": FORMAT,
        "names": {**CODED, "probabilities": WHITE_LABELS},
        "fields": [dataclasses.asdict(field) for field in film.fields],
        "models": dict(film.models),
        "false_rates": dict(film.false_rates),
        "opinions": {row: dataclasses.asdict(opinion) for row, opinion in film.opinions.items()},
    }
    text = json.dumps(header, default=lambda number: number.tolist())
    arrays: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **film.cells.columns()}
    archive = io.BytesIO()
    np.savez_compressed(archive, **arrays)
    return archive.getvalue()


def film_from_bytes(content: bytes) -> Film:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        header = json.loads(archive["header"].tobytes())
        columns = {name: archive[name] for name in Cells.of().columns() if name in archive}
    names = header["names"]
    for column, current in CODED.items():
        if column in columns:
            columns[column] = np.array([current.index(name) for name in names[column]], np.uint8)[columns[column]]
    probabilities = np.zeros((len(columns["field"]), len(WHITE_LABELS)), np.float32)
    probabilities[:, [WHITE_LABELS.index(name) for name in names["probabilities"]]] = columns["probabilities"]
    cells = Cells.of(len(probabilities), **columns | {"probabilities": probabilities})
    opinions = {int(row): Opinion(**each) for row, each in header["opinions"].items()}
    return Film(tuple(map(_field, header["fields"])), cells, header["models"], header["false_rates"], opinions=opinions)


def _field(stored: dict[str, Any]) -> Field:
    values = {each.name: _tuples(stored[each.name]) for each in dataclasses.fields(Field) if each.name in stored}
    values["refusal"] = stored["refusal"] and Refusal(**stored["refusal"])
    return Field(**values)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
