"""A case's photos, and pictures cut from them."""

import base64
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from hemoscope.core.errors import InputError
from hemoscope.images.picture import size_within
from hemoscope.report.geojson import geojson_files
from hemoscope.store import pictures
from hemoscope.store.errors import NotFound
from hemoscope.web import replies, views
from hemoscope.web.heat_maps import Map, heat_map
from hemoscope.web.routes.common import CellId, Document, Number, Served

router = APIRouter(prefix="/cases/{case_id}", tags=["Pictures"])


class Region(BaseModel):
    """A box in the photo's pixels; by default all of it."""

    x0: int = Field(0, ge=0, le=2**31)
    y0: int = Field(0, ge=0, le=2**31)
    x1: int = Field(2**31, ge=1, le=2**31)
    y1: int = Field(2**31, ge=1, le=2**31)


class SizedRegion(Region):
    size: int = Field(1600, ge=16, le=3000, description="The longest side of the picture wanted.")


@router.get("/thumbnails")
def get_thumbnails(
    service: Served,
    case_id: str,
    cells: Annotated[list[Annotated[int, Field(gt=-(2**31), lt=2**31)]], Query(min_length=1, max_length=200)],
) -> dict[str, str]:
    """Small JPEGs of many cells at once, as data URLs by cell id."""
    with service.decoding:
        found = pictures.thumbnails_of(service.store, service.store.case(case_id), cells)
    return {str(cell): "data:image/jpeg;base64," + base64.b64encode(jpeg).decode() for cell, jpeg in found.items()}


@router.get("/cells/{cell_id}/{map}", response_class=Response, responses=replies.file_of("image/png"))
def get_cell_heat_map(service: Served, case_id: str, cell_id: CellId, map: Map) -> Response:
    """What the label rests on (`gradcam`), where the cell departs from normal (`anomaly`), or the bare `crop`."""
    case = service.store.case(case_id)
    film = case.corrected.everything
    cell = film.cells.where(case.corrected.rows([cell_id]))
    number = int(cell.field[0])
    with service.decoding:
        picture = pictures.open_photo(service.store, case_id, number)
        return heat_map(service.analyzer, picture, film.fields[number], cell, map)


@router.get("/photos/{number}/cells")
def get_photo_cells(
    service: Served, case_id: str, number: Number, region: Annotated[Region, Query()]
) -> list[Document]:
    """Up to 5,000 cells of a region with their boxes, white and infected ones first. Photos are numbered from 0."""
    return views.photo_cells(service.store.case(case_id), number, (region.x0, region.y0, region.x1, region.y1))


@router.get("/photos/{number}/geojson", response_class=Response, responses=replies.file_of("application/geo+json"))
def get_geojson(service: Served, case_id: str, number: Number) -> Response:
    """A slide's cells, as corrected, for QuPath."""
    result = service.store.case(case_id).result
    film = result.film
    if number >= len(film.fields) or not film.fields[number].regions:
        raise NotFound("This case has no such slide.")
    cells = film.cells.where(film.cells.field == number).updated(slice(None), field=0)
    slide = replace(result, film=replace(film, fields=(film.fields[number],), cells=cells))
    source = pictures.photo_source(service.store, pictures.photo_record(service.store, case_id, number))
    (content,) = geojson_files(slide, [source]).values()
    disposition = f'attachment; filename="hemoscope-{case_id[:8]}-{number + 1}.geojson"'
    return Response(content, media_type="application/geo+json", headers={"content-disposition": disposition})


@router.get("/photos/{number}/image", response_class=Response, responses=replies.file_of("image/jpeg"))
def get_photo_region(
    service: Served, case_id: str, number: Number, region: Annotated[SizedRegion, Query()]
) -> Response:
    """Part of a photo or slide, never enlarged."""
    with service.decoding:
        picture = pictures.open_photo(service.store, case_id, number)
        box = (region.x0, region.y0, min(region.x1, picture.size_px[0]), min(region.y1, picture.size_px[1]))
        width, height = box[2] - box[0], box[3] - box[1]
        if min(width, height) <= 0:
            raise InputError("That region lies outside the photo.")
        pixels = picture.read(size_within((width, height), region.size), box)
    return Response(pictures.jpeg(pixels), media_type="image/jpeg")


@router.get("/photos/{number}/original", response_class=Response, responses=replies.file_of("application/octet-stream"))
def get_original(service: Served, case_id: str, number: Number) -> Response:
    """The file exactly as it was uploaded. Its ETag is the SHA-256 taken then."""
    photo = pictures.photo_record(service.store, case_id, number)
    path = pictures.photo_path(service.store, photo)
    headers = {"etag": f'"{photo.sha256}"'}
    return FileResponse(path, filename=path.name, media_type="application/octet-stream", headers=headers)
