"""Reviewing, signing and exporting a case. Every change names the revision it builds on, and returns the new view."""

from typing import Annotated

from fastapi import APIRouter, Body, Query, Response
from pydantic import BaseModel, Field

from hemoscope.report.formats import Export
from hemoscope.store import amendments, reports, review, signing
from hemoscope.store.case import case_record
from hemoscope.store.details import Line, Paragraph
from hemoscope.web import galleries, replies, views
from hemoscope.web.routes.common import CellId, Document, Offset, Revision, Served, Someone

router = APIRouter(prefix="/cases/{case_id}", tags=["Review"])
_FILES = {
    "pdf": ("application/pdf", "pdf"),
    "fhir": ("application/fhir+json", "fhir.json"),
    "hl7": ("x-application/hl7-v2+er7", "hl7"),
    "json": ("application/json", "json"),
}


class Signature(BaseModel):
    comment: Paragraph | None = Field(None, description="Printed in the report, in place of the entered one.")
    reason: Line = Field("", description="Why a signed report is being amended.")
    evidence_page: bool | None = Field(None, description="Add the PDF's second page. By default the lab's choice.")


class Referral(BaseModel):
    question: Line = Field("", description="For the pathologist. It is not printed.")


@router.get("/review")
def get_review(service: Served, user: Someone, case_id: str) -> Document:
    """Findings, counts, photos and the first page of each gallery."""
    return views.review_view(service.store, service.store.case(case_id), user)


@router.get("/revision")
def get_revision(service: Served, case_id: str) -> int:
    """A cheap way to learn whether the case has changed."""
    with service.store.database.reading() as db:
        return int(case_record(db, case_id).revision)


@router.get("/galleries/{key}")
def get_gallery(
    service: Served, case_id: str, key: str, offset: Offset = 0, limit: Annotated[int, Query(ge=1, le=5000)] = 100
) -> Document:
    """More of a gallery, or with the key `finding.CODE` the cells behind a finding."""
    return galleries.gallery_page(service.store.case(case_id), key, offset, limit)


@router.get("/cells/{cell_id}")
def get_cell(service: Served, case_id: str, cell_id: CellId) -> Document:
    """One cell's label, place, probabilities and audit."""
    return views.cell_view(service.store.case(case_id), cell_id)


@router.post("/corrections")
def correct(
    service: Served, user: Someone, case_id: str, revision: Revision, correction: Annotated[review.Correction, Body()]
) -> Document:
    """Relabel, confirm, reject or add cells, decide on a finding, set k, leave a photo out, or enter results."""
    case = review.correct(service.store, case_id, user, revision, correction)
    return views.review_view(service.store, case, user)


@router.post("/undo")
def undo(service: Served, user: Someone, case_id: str, revision: Revision) -> Document:
    """Take back your own latest correction."""
    return views.review_view(service.store, review.undo(service.store, case_id, user, revision), user)


@router.post("/redo")
def redo(service: Served, user: Someone, case_id: str, revision: Revision) -> Document:
    """Make again what you took back last."""
    return views.review_view(service.store, review.redo(service.store, case_id, user, revision), user)


@router.post("/amendment")
def start_amendment(service: Served, user: Someone, case_id: str, revision: Revision) -> Document:
    """Open a signed case, and take in any photos that came later. A correction does the same."""
    return views.review_view(service.store, amendments.start(service.store, case_id, user, revision), user)


@router.delete("/amendment")
def cancel_amendment(service: Served, user: Someone, case_id: str, revision: Revision) -> Document:
    """Go back to the case as it was signed. Photos that came later are kept, outside the report."""
    return views.review_view(service.store, amendments.cancel(service.store, case_id, user, revision), user)


@router.post("/signatures")
def sign(service: Served, user: Someone, case_id: str, revision: Revision, signature: Signature) -> Document:
    """Freeze this revision as the next version. Signing again after a change makes an amendment."""
    case = signing.sign(service.store, case_id, user, revision, **signature.model_dump())
    service.links.sender.wake()
    return views.review_view(service.store, case, user)


@router.post("/referral")
def refer(service: Served, user: Someone, case_id: str, revision: Revision, referral: Referral) -> Document:
    """Give the first signature. The report stays preliminary until a pathologist signs it."""
    case = signing.refer(service.store, case_id, user, revision, question=referral.question)
    return views.review_view(service.store, case, user)


@router.delete("/referral")
def withdraw_referral(service: Served, user: Someone, case_id: str, revision: Revision) -> Document:
    return views.review_view(service.store, signing.withdraw_referral(service.store, case_id, user, revision), user)


@router.get(
    "/export/{format}", response_class=Response, responses=replies.file_of(*(kind for kind, _ in _FILES.values()))
)
def export(
    service: Served, case_id: str, format: Export, version: Annotated[int | None, Query(ge=1, le=10**6)] = None
) -> Response:
    """The report: the signed version, or one marked preliminary while the case is unsigned or being amended."""
    case = service.store.case(case_id)
    content = reports.export(service.store, case, format, version)
    media_type, suffix = _FILES[format]
    edition = f"v{version or case.record.version}" if version or case.stage == "signed" else "preliminary"
    disposition = f'attachment; filename="hemoscope-{case.id[:8]}-{edition}.{suffix}"'
    return Response(content, media_type=media_type, headers={"content-disposition": disposition})
