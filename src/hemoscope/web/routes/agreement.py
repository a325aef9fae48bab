"""The models against the lab's reviewers, and against its manual counts."""

from collections import Counter
from dataclasses import asdict
from datetime import UTC, date, datetime
from itertools import islice
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Form, Response, UploadFile
from pydantic import AwareDatetime, BaseModel, Field

from hemoscope.store import agreement
from hemoscope.store.details import Line
from hemoscope.store.originals import display_name
from hemoscope.verification.manual import MOST_BYTES, read_manual
from hemoscope.verification.tables import finding_name, specimen_table, summary_tables
from hemoscope.web import replies
from hemoscope.web.routes.common import Document, Served
from hemoscope.web.service import Service
from hemoscope.web.settings import MB

if TYPE_CHECKING:
    from hemoscope.verification.comparison import Comparison

router = APIRouter(tags=["Quality"])
Moment = Annotated[AwareDatetime, Field(gt=datetime(1899, 1, 1, tzinfo=UTC), lt=datetime(2200, 1, 1, tzinfo=UTC))]
BeforeReview = Annotated[bool, Form(description="Compare with the models' own labels, without corrections.")]


class SignedCases(BaseModel):
    """Whatever is left out does not narrow the choice."""

    since: Moment | None = None
    until: Moment | None = None
    reviewer: Line | None = None
    models: str | None = Field(None, max_length=4000, description="One of the reply's `models`.")

    @property
    def choice(self) -> agreement.Choice:
        return agreement.Choice(self.since, self.until, self.reviewer, self.models)


class Square(SignedCases):
    """One square of the confusion table."""

    model: Line
    signed: Line
    offset: int = Field(0, ge=0, le=2**31)
    limit: int = Field(60, ge=1, le=200)


@router.post("/agreement")
def get_agreement(service: Served, wanted: SignedCases) -> Document:
    """The models against the reviewers of signed cases. While `waiting` is above 0, ask again for the rest."""
    waiting = agreement.catch_up(service.store)
    with service.store.database.reading() as db:
        rows = agreement.signed_cases(db, wanted.choice)
    squares: Counter[tuple[str, str]] = Counter()
    for each in agreement.judged_cells(rows, wanted.choice):
        squares[each.model, each.signed] += len(each.cells)
    cases, findings = agreement.finding_calls(rows, wanted.choice)
    reviewers = {row.signed_by for row in rows} | {
        each.reviewer for each in agreement.judged_cells(rows, agreement.Choice())
    }
    return {
        "cases": cases,
        "waiting": waiting,
        "cells": [{"model": model, "signed": signed, "count": count} for (model, signed), count in squares.items()],
        "findings": [{"code": code, "name": finding_name(code)} | each.to_dict() for code, each in findings.items()],
        "reviewers": sorted(reviewers),
        "models": list(dict.fromkeys(row.models for row in rows)),
    }


@router.post("/agreement/cells")
def list_judged_cells(service: Served, wanted: Square) -> list[Document]:
    """The cells behind one count, from the newest case back."""
    with service.store.database.reading() as db:
        rows = agreement.signed_cases(db, wanted.choice)
    cells = (
        {"case_id": each.case_id, "cell": cell, "reviewer": each.reviewer}
        for each in agreement.judged_cells(rows, wanted.choice)
        if (each.model, each.signed) == (wanted.model, wanted.signed)
        for cell in each.cells
    )
    return list(islice(cells, wanted.offset, wanted.offset + wanted.limit))


@router.post("/verification", max_body_size=MOST_BYTES + MB)
def verify(service: Served, file: UploadFile, before_review: BeforeReview = False) -> Document:
    """The document of `hemoscope verify --json` for stored cases, with its tables and its plots as SVG."""
    from hemoscope.verification import document

    comparison = _compared(service, file, before_review)
    return comparison.to_dict() | {
        "scope": document.scope_text(comparison),
        "tables": [asdict(table) for table in (*summary_tables(comparison), specimen_table(comparison))],
        "plots": {name: [plot.svg() for plot in pair] for name, pair in document.plots(comparison).items()},
        "plot_key": document.PLOT_KEY,
    }


@router.post(
    "/verification/pdf",
    max_body_size=MOST_BYTES + MB,
    response_class=Response,
    responses=replies.file_of("application/pdf"),
)
def get_verification_pdf(service: Served, file: UploadFile, before_review: BeforeReview = False) -> Response:
    """The same comparison, for the lab's file."""
    from hemoscope.verification.document import render_pdf

    content = render_pdf(_compared(service, file, before_review), display_name(file.filename or ""), date.today())
    disposition = f'attachment; filename="verification-{date.today()}.pdf"'
    return Response(content, media_type="application/pdf", headers={"content-disposition": disposition})


def _compared(service: Service, file: UploadFile, before_review: bool) -> "Comparison":
    from hemoscope.store.verification import compare_with_cases

    manual = read_manual(file.file.read(MOST_BYTES + 1), display_name(file.filename or "The file"))
    return compare_with_cases(service.store, manual, before_review=before_review)
