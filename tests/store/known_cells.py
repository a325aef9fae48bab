"""Drawn photos, and an analyzer that reports exactly the cells that were drawn, so tests do not depend on weights."""

import io
from functools import cache

import numpy as np
from pydantic import TypeAdapter

from hemoscope.core.cells import Cells
from hemoscope.core.errors import Refusal
from hemoscope.core.film import Field
from hemoscope.drawing.field import draw_field
from hemoscope.film.analyzer import Analyzer
from hemoscope.store import alerts, cbc_lists, intake, review
from hemoscope.store.details import Details
from hemoscope.store.originals import Upload
from hemoscope.store.pictures import jpeg
from hemoscope.web.analysis import analyze_next

NORMAL = ("segmented_neutrophil", "segmented_neutrophil", "lymphocyte")
BLASTS = ("blast",) * 6
IDS = {"specimen_id": "S-1", "patient_id": "P-1"}
BLANK = jpeg(np.full((64, 64, 3), 240, np.uint8))
_DRAWN = {}  # each photo has a width of its own, by which the analyzer knows it


@cache
def photo(seed=0, white=NORMAL):
    width = 400 + len(_DRAWN)
    drawn = draw_field(seed, size_px=(width, 300), red_px=28, crowding=0.2, white=white)
    _DRAWN[width] = drawn.cells.updated(slice(None), anomaly=np.linspace(0, 2.5, len(drawn.cells)), confidence=0.95)
    return jpeg(drawn.image)


class KnownCells(Analyzer):
    def field(self, picture, red_px=None):
        if (cells := _DRAWN.get(picture.size_px[0])) is None:
            return Field(
                picture.name, Refusal("empty", "No cells: photograph the monolayer."), picture.size_px
            ), Cells.of()
        field = Field(picture.name, size_px=picture.size_px, red_px=28, um_per_px=0.27, red_density=(0.2, 0.5, 0.4))
        return field, cells


@cache
def known_cells():
    return KnownCells()


def uploads(*photos):
    return [Upload(f"{number}.jpg", io.BytesIO(content)) for number, content in enumerate(photos)]


def drain(store):
    while analyze_next(store, known_cells()):
        pass


def analyzed_case(store, user, *photos, **details):
    case_id = intake.create_case(store, user, Details(**details), uploads(*photos)).case_id
    drain(store)
    return store.case(case_id)


def cell_ids(case, label):
    return case.corrected.ids[case.corrected.everything.cells.has_label(label)].tolist()


def correct(store, case, user, **change):
    """As that user, who is looking at `case`."""
    correction = TypeAdapter(review.Correction).validate_python(change)
    return review.correct(store, case.id, user, case.record.revision, correction)


def counts(case):
    return {label: share.count for label, share in case.result.differential.classes.items() if share.count}


def cbc(store, **values):
    """One typed count, normal but for the given values."""
    units = {"hb": "g/L", "wbc": "10^9/L", "plt": "10^9/L"}
    return intake.Cbc(store.screen_cbc({"hb": 140, "wbc": 6, "plt": 250} | values, units=units).rows)


def upload_list(store, *rows, header="Sample ID,Patient ID", email=""):
    """Each row is its ids and its Hb, as in "S-1,P-1,55"."""
    content = "\n".join([f"{header},Hb (g/L),WBC (10^9/L),PLT (10^9/L)", *(f"{row},6,250" for row in rows)]).encode()
    file = cbc_lists.CbcFile("day.csv", content, store.screen_cbc(content, name="day.csv").rows)
    return cbc_lists.create_lists(store, [file], email)[0][0]


def open_alerts(store):
    with store.database.reading() as db:
        return alerts.find(db, alerts.OPEN)


def acknowledge(store, alert, user):
    with store.database.writing() as db:
        alerts.acknowledge(db, alert["id"], user)
