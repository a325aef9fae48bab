"""A case's documents: frozen once signed, and preliminary until then."""

import json
import zlib
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, get_args

import sqlalchemy as sa

from hemoscope.release.details import CaseDetails, Signature
from hemoscope.release.released import Released, release
from hemoscope.report.fhir import codes_in
from hemoscope.report.formats import Export, render_released
from hemoscope.report.pictures import collect_pictures
from hemoscope.store.case import Case
from hemoscope.store.errors import NotFound
from hemoscope.store.laboratory import laboratory, logo
from hemoscope.store.pictures import open_photo
from hemoscope.store.schema import documents
from hemoscope.store.store import Store

FORMATS: tuple[Export, ...] = get_args(Export)
_SUMMARY = "summary"  # the page and the screening, without the cells; versions signed under schema 1 have none


def draft_details(db: sa.Connection, case: Case) -> CaseDetails:
    """Of the next version, not yet signed."""
    waiting, given, referral = case.record.photos - case.record.analyzed, case.details, case.record.referral
    earlier = db.scalars(_content(case, "fhir").order_by(documents.c.number)) if case.record.version else ()
    return CaseDetails(
        specimen_id=case.ids["specimen_id"] or None,
        patient_id=case.ids["patient_id"] or None,
        collected_at=given.collected_at,
        birth_date=given.birth_date,
        priority=given.priority,
        **{name: getattr(given, name) or None for name in ("clinician", "patient_name", "ward", "order_id")},
        report_id=case.id,
        version=case.record.version + 1,
        comment=case.comment,
        note=f"Incomplete: {waiting} of {case.record.photos} photos await analysis." if waiting else None,
        referred_by=Signature(referral["by"], datetime.fromisoformat(referral["at"])) if referral else None,
        lab=laboratory(db).report,
        sent_before=tuple(code for each in earlier for code in codes_in(json.loads(zlib.decompress(each)))),
    )


def frozen_documents(store: Store, case: Case, details: CaseDetails) -> dict[str, bytes]:
    """All that is kept of a version, compressed, by format."""
    released = _released(store, case, details)
    summary = {"page": released.to_dict(), "result": case.result.to_dict(cells=False)}
    contents = {str(each): _render(store, case, released, each) for each in FORMATS}
    return {name: zlib.compress(each) for name, each in (contents | {_SUMMARY: json.dumps(summary).encode()}).items()}


def export(store: Store, case: Case, format: Export, version: int | None = None) -> bytes:
    """A signed version as it was frozen. With no version: the latest, or a preliminary one if the case has changed."""
    with store.database.reading() as db:
        if version is not None or case.stage == "signed":
            if (content := _frozen(db, case, format, version)) is None:
                raise NotFound("This case has no such signed version.")
            return content
        details = draft_details(db, case)
    return _render(store, case, _released(store, case, details), format)


def page(db: sa.Connection, case: Case) -> dict[str, Any] | None:
    """What the screen shows of the report: the same as `export` gives."""
    if case.stage != "signed":
        return release(case.result, draft_details(db, case)).to_dict()
    return dict(json.loads(summary)["page"]) if (summary := _frozen(db, case, _SUMMARY)) else None


def screening_as_signed(db: sa.Connection, case: Case) -> dict[str, Any]:
    """The film's document, with nothing withheld, whatever the limits have become since."""
    document: dict[str, Any] = json.loads(_frozen(db, case, "json") or b"{}")
    summary = _frozen(db, case, _SUMMARY)
    return json.loads(summary)["result"] | {"fields": document["fields"]} if summary else document


def _content(case: Case, format: str) -> sa.Select[Any]:
    return sa.select(documents.c.content).where(documents.c.case_id == case.id, documents.c.format == format)


def _frozen(db: sa.Connection, case: Case, format: str, version: int | None = None) -> bytes | None:
    number = case.record.version if version is None else version
    content = db.scalar(_content(case, format).where(documents.c.number == number))
    return zlib.decompress(content) if content else None


def _released(store: Store, case: Case, details: CaseDetails) -> Released:
    with store.database.reading() as db:
        return release(case.result, replace(details, logo=logo(db)))


def _render(store: Store, case: Case, released: Released, format: Export) -> bytes:
    if format != "pdf" or not released.details.lab.evidence_page:
        return render_released(format, released)
    pictures = collect_pictures(case.result, partial(open_photo, store, case.id), brief=True)
    return render_released(format, released, pictures)
