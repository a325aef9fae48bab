"""Answers at once, with nothing stored."""

from fastapi import APIRouter, Response, UploadFile

from hemoscope.core.labels import KINDS
from hemoscope.screening.assess import assess
from hemoscope.store.originals import display_name
from hemoscope.web import replies, views
from hemoscope.web.heat_maps import Map, heat_map
from hemoscope.web.palette import PaletteEntry, palette
from hemoscope.web.routes.common import MAX_CBC_BYTES, CbcOptionsForm, Document, Served, screened
from hemoscope.web.settings import MB

router = APIRouter(tags=["Screening"])


@router.post("/cells", max_body_size=32 * MB, responses=replies.documented(replies.SingleCell))
def classify_one_cell(service: Served, file: UploadFile) -> Document:
    """Classify an image with one white cell in its middle, and audit what the label rests on."""
    with service.decoding:
        cell = service.single_cells.classify(display_name(file.filename or ""), file.file.read(), service.analyzer)
    entry: Document = assess(cell.film, limits=service.store.limits).to_dict()["cells"][0]
    return entry | {
        "heatmap_url": f"/api/v1/cells/{cell.id}/gradcam" if len(cell.film.cells) else None,
        "audit": views.audit(cell.film.cells, cell.film.opinions.get(0)),
        "models": dict(cell.film.models),
    }


@router.get("/cells/{cell_id}/{map}", response_class=Response, responses=replies.file_of("image/png"))
def get_heat_map(service: Served, cell_id: str, map: Map) -> Response:
    """The heat map of a recently classified cell. It is gone after a restart, or once newer images displace it."""
    cell = service.single_cells.recall(cell_id)
    (field,) = cell.film.fields
    with service.decoding, service.single_cells.as_file(field.file, cell.content) as source:
        return heat_map(cell.analyzer, source.open(), field, cell.film.cells, map)


@router.post("/cbc", max_body_size=MAX_CBC_BYTES + MB, responses=replies.documented(replies.CbcDocument))
def screen_blood_counts(service: Served, file: UploadFile, cbc_options: CbcOptionsForm = "") -> Document:
    """Screen every sample of a CSV, Excel, HL7, ASTM or FHIR file."""
    return screened(service, file, cbc_options)[2].to_dict()


@router.get("/labels")
def list_labels() -> dict[str, dict[str, str]]:
    """The labels that a reviewer can give each kind of cell, with their names."""
    return {kind: {each.label: each.name for each in palette() if each.kind == kind} for kind in KINDS}


@router.get("/cell-types")
def list_cell_types() -> list[PaletteEntry]:
    """The same labels in the palette's order, each with its short name and its key."""
    return palette()
