"""Run by test_cell_types.py on a copy of the package whose table has more rows. Prints where their types show."""

import json
import sys
from pathlib import Path

from made_films import cells_of, made_film

from hemoscope.batch.summary import summary_row
from hemoscope.cbc.sample import Sample
from hemoscope.core.cell_types import cell_type
from hemoscope.core.errors import InputError
from hemoscope.core.labels import RED_LABELS, WHITE_LABELS
from hemoscope.models.slots import load_models
from hemoscope.release.details import UNSIGNED
from hemoscope.report.formats import render
from hemoscope.report.pictures import collect_pictures
from hemoscope.screening.assess import assess
from hemoscope.store.film_format import film_from_bytes
from hemoscope.web.palette import palette


def no_photo(_):
    raise InputError("this film has no pixels")


def shown(label):
    kind = cell_type(label).kind
    film = made_film(cells_of(kind, {label: 200 if kind == "red" else 30}))
    result = assess(film, cbc=Sample(values={"wbc": 7.0}))
    pictures = collect_pictures(result, no_photo, None, brief=False)
    for format in ("json", "csv", "html", "pdf", "fhir", "hl7"):
        (folder / f"{label}.{format}").write_bytes(render(format, result, UNSIGNED, pictures))
    return {"levels": {each.code: each.level for each in result.findings}, "summary": summary_row(result)}


if __name__ == "__main__":
    folder, labels = Path(sys.argv[1]), sys.argv[2:]
    load_models()
    seen = {
        "types": {label: shown(label) for label in labels},
        "palette": [entry.model_dump() for entry in palette()],
        "classes": [*WHITE_LABELS, *RED_LABELS],
        "normal_level": assess(made_film()).level,
        "stored_labels": film_from_bytes((folder / "stored.npz").read_bytes()).cells.label_names(),
    }
    print(json.dumps(seen))
