"""The laboratory's letterhead, units, stock comments and pathologists, and what a reviewer can enter."""

import base64
from typing import get_args

from fastapi import APIRouter, UploadFile

from hemoscope.core.labels import COUNTED_APART, STAGES
from hemoscope.screening.entries import Species, species_text
from hemoscope.screening.names import plural_name
from hemoscope.screening.signs import SIGNS
from hemoscope.store import laboratory
from hemoscope.web.routes.common import Admin, Document, Served

router = APIRouter(tags=["Laboratory"])
upload_router = APIRouter(tags=["Laboratory"])


@router.get("/laboratory")
def get_laboratory(service: Served) -> Document:
    """The settings, and the `logo` as a data URL."""
    with service.store.database.reading() as db:
        settings, logo = laboratory.laboratory(db), laboratory.logo(db)
    url = f"data:image/png;base64,{base64.b64encode(logo).decode()}" if logo else None
    return settings.model_dump(mode="json") | {"logo": url}


@router.put("/laboratory")
def set_laboratory(service: Served, admin: Admin, settings: laboratory.Laboratory) -> Document:
    """Replace the settings. Signed reports stay as they are."""
    with service.store.database.writing() as db:
        laboratory.set_laboratory(db, settings, admin.name)
    return get_laboratory(service)


@upload_router.put("/laboratory/logo")
def set_logo(service: Served, admin: Admin, file: UploadFile) -> Document:
    logo = laboratory.as_logo(file.file)
    with service.store.database.writing() as db:
        laboratory.set_logo(db, logo, admin.name)
    return get_laboratory(service)


@router.delete("/laboratory/logo")
def remove_logo(service: Served, admin: Admin) -> Document:
    with service.store.database.writing() as db:
        laboratory.set_logo(db, None, admin.name)
    return get_laboratory(service)


@router.get("/entry-choices")
def get_entry_choices(service: Served) -> Document:
    """The names that the correction `enter` takes, each with its words."""
    return {
        "counted_apart": COUNTED_APART,
        "grades": {label: plural_name(label).capitalize() for label in service.store.limits.grades},
        "signs": {key: {"name": sign.name, "kind": sign.kind, "graded": sign.graded} for key, sign in SIGNS.items()},
        "species": {each: species_text([each]) for each in get_args(Species)},
        "stages": {stage: f"{stage}s".capitalize() for stage in STAGES},
    }
