"""The cameras that are live in a browser. Nothing is stored here: the page uploads the views that it is told to."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from hemoscope.core.cells import Cells
from hemoscope.core.errors import InputError
from hemoscope.core.film import Film
from hemoscope.core.labels import INFECTED, LEUKEMIC
from hemoscope.core.place import Place
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.live.advice import advice_on, can_be_kept
from hemoscope.film.live.glance import Glance
from hemoscope.film.live.ground import REMEMBERED_VIEWS, Ground
from hemoscope.film.live.pattern import Pattern
from hemoscope.film.live.picker import Picker
from hemoscope.images.picture import Picture
from hemoscope.store.errors import Conflict
from hemoscope.store.pictures import photo_record, photo_source
from hemoscope.store.store import Store

_MOST_CAMERAS = 8  # one that is forgotten begins again from its case's photos
_PATIENCE_S = 0.8


class Camera:
    def __init__(self, ground: Ground) -> None:
        self._picker: Picker[None] = Picker(ground, patience_s=_PATIENCE_S, every_stop=True)
        self._wanted: Glance | None = None
        self._lock = threading.Lock()

    def glance(self, preview: Picture, seconds: float) -> dict[str, Any]:
        glance = Glance.of(preview)
        with self._lock:
            self._wanted = glance if self._picker.wants(glance, seconds) else None
            shift = self._picker.stage.since_mark
            return {
                "wanted": self._wanted is not None,
                "keep_held": bool(self._picker.take_kept()),
                "still": self._picker.stage.is_still,
                "shift": None if shift is None else (shift.real, shift.imag),
            }

    def look(self, frame: Picture, analyzer: Analyzer) -> dict[str, Any]:
        with self._lock:
            glance, self._wanted = self._wanted, None
            if glance is None:
                raise Conflict("No frame is wanted. Send a preview first.")
            field, cells = analyzer.field(frame)
            advice = advice_on(glance, field, cells)
            place = self._picker.offer(None, usable=can_be_kept(field, advice))
            return {
                "keep_held": bool(self._picker.take_kept()),
                "hold": place and place.text,
                "usable": can_be_kept(field, advice),
                "advice": advice and vars(advice),
                "cells": _marks(cells, frame.size_px),
            }


class Cameras:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._live: OrderedDict[tuple[str, str, str], Camera] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, user_id: str, case_id: str, name: str) -> Camera:
        key = user_id, case_id, name
        with self._lock:
            camera = self._live.get(key)
        camera = camera or Camera(Ground(self._earlier_views(case_id)))
        with self._lock:
            self._live[key] = camera
            self._live.move_to_end(key)
            if len(self._live) > _MOST_CAMERAS:
                self._live.popitem(last=False)
        return camera

    def _earlier_views(self, case_id: str) -> Iterator[tuple[Pattern, Place | None]]:
        fields = self._store.case(case_id).result.film.fields
        kept = [(number, field) for number, field in enumerate(fields) if field.usable and field.place]
        for number, field in kept[-REMEMBERED_VIEWS:]:
            with suppress(InputError):
                picture = photo_source(self._store, photo_record(self._store, case_id, number)).open()
                yield Pattern.of(picture), Place.read(field.place)


def latest_photo(film: Film) -> dict[str, Any] | None:
    """For a camera that the browser cannot see."""
    if not film.fields:
        return None
    number, field = len(film.fields) - 1, film.fields[-1]
    cells = _marks(film.cells.where(film.cells.field == number), field.size_px) if field.usable else []
    return {"number": number, "file": field.file, "refusal": field.refusal and field.refusal.detail, "cells": cells}


def _marks(cells: Cells, size_px: tuple[int, int]) -> list[dict[str, Any]]:
    boxes = (cells.box.astype(float) / (size_px * 2)).round(4).tolist()
    labels = np.where(cells.infected, INFECTED, cells.label_names()).tolist()
    suspects = (cells.infected | cells.has_label(*LEUKEMIC)).tolist()
    return [
        {"box": box, "kind": kind, "label": label, "suspect": suspect}
        for box, kind, label, suspect in zip(boxes, cells.kind_names(), labels, suspects, strict=True)
    ]
