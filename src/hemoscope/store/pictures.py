"""Pictures of a case, cut from its originals. Gallery thumbnails are kept, since each costs a photo's decoding."""

import io
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from PIL import Image

from hemoscope.core.arrays import Rgb
from hemoscope.core.cells import Cells
from hemoscope.core.film import Field
from hemoscope.images.picture import Picture
from hemoscope.images.sources import Source
from hemoscope.store.case import Case
from hemoscope.store.database import Record
from hemoscope.store.errors import NotFound
from hemoscope.store.schema import photos, thumbnails
from hemoscope.store.store import Store

THUMBNAIL_PX = 176
_VIEW = {"white": 3.0, "red": 1.9, "platelet": 1.9}  # in red-cell diameters: one scale for a gallery shows sizes truly


def photo_record(store: Store, case_id: str, number: int) -> Record:
    with store.database.reading() as db:
        photo = db.execute(photos.select().where(photos.c.case_id == case_id, photos.c.number == number)).first()
    if photo is None:
        raise NotFound("This case has no such photo.")
    return photo


def photo_path(store: Store, photo: Record) -> Path:
    return store.originals.folder(photo.case_id) / str(photo.path)


def photo_source(store: Store, photo: Record) -> Source:
    return Source(photo.name, photo_path(store, photo), photo.part)


def open_photo(store: Store, case_id: str, number: int) -> Picture:
    photo = photo_record(store, case_id, number)
    return _opened(photo.name, photo_path(store, photo), photo.part)


@lru_cache(maxsize=2)  # panning and zooming ask for the same photo again and again
def _opened(name: str, path: Path, part: int | None) -> Picture:
    return Source(name, path, part).open()


def jpeg(pixels: Rgb) -> bytes:
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "JPEG", quality=88, subsampling=0)
    return content.getvalue()


def cut_thumbnails(picture: Picture, field: Field, cells: Cells) -> list[bytes]:
    width, height = picture.size_px
    made = []
    for box, (x, y), kind in zip(cells.box.tolist(), cells.centers().tolist(), cells.kind_names(), strict=True):
        side = max((field.red_px or 0) * _VIEW[kind], 1.2 * (box[2] - box[0]), 1.2 * (box[3] - box[1]), 8)
        x0, y0, x1, y1 = x - side / 2, y - side / 2, x + side / 2, y + side / 2
        inside = (int(max(x0, 0)), int(max(y0, 0)), int(min(x1, width)), int(min(y1, height)))
        # The cell stays in the middle: what lies past the photo's edge is gray.
        left, top, right, bottom = np.clip(
            np.rint((np.array(inside) - [x0, y0, x0, y0]) * THUMBNAIL_PX / side).astype(int), 0, THUMBNAIL_PX
        ).tolist()
        canvas = np.full((THUMBNAIL_PX, THUMBNAIL_PX, 3), 214, np.uint8)
        if right > left and bottom > top:
            canvas[top:bottom, left:right] = picture.read((right - left, bottom - top), inside)
        made.append(jpeg(canvas))
    return made


def thumbnails_of(store: Store, case: Case, ids: Sequence[int]) -> dict[int, bytes]:
    """Each cell's JPEG: the one kept at analysis, or else cut now."""
    query = sa.select(*thumbnails.c["number", "jpeg"]).where(thumbnails.c.case_id == case.id)
    with store.database.reading() as db:
        found = {row.number: row.jpeg for row in db.execute(query.where(thumbnails.c.number.in_(ids)))}
    missing = np.array([cell for cell in ids if cell not in found], np.int64)
    film = case.corrected.everything
    cells = film.cells.where(case.corrected.rows(missing.tolist()))
    for number in np.unique(cells.field).tolist():
        here = cells.field == number
        made = cut_thumbnails(open_photo(store, case.id, number), film.fields[number], cells.where(here))
        found |= zip(missing[here].tolist(), made, strict=True)
    return found
