"""The site profile: learning it from signed cases, and rolling it back."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fastapi import APIRouter
from pydantic import BaseModel, Field

from hemoscope.sites import profiles
from hemoscope.store import receipts, site_learning
from hemoscope.store.errors import Conflict
from hemoscope.web.routes.common import Admin, Document, Served
from hemoscope.web.service import Service

router = APIRouter(prefix="/site", tags=["Site profile"])


class Choice(BaseModel):
    version: int = Field(ge=1)


@router.get("")
def get_site(service: Served) -> Document:
    """The profile that new photos are analyzed with, its versions, and how each attempt at learning fared."""
    name = service.site_name
    return {
        "name": name,
        "in_use": service.analyzer.stamps.get("site"),
        "version": profiles.current_version(name) if name in profiles.site_names() else None,
        "versions": profiles.versions(name),
        "attempts": site_learning.attempts(service.store, name)[:20],
    }


@router.post("/learning")
def learn_site(service: Served, admin: Admin) -> Document:
    """Learn from the latest signed cases. The new version is kept only if it does better on those held back."""
    with _changing(service), suppress(receipts.AlreadyDone):
        with service.store.database.reading() as db:
            receipts.check(db, admin.request)
        site_learning.learn(service.store, service.settings.models, service.site_name, admin.name)
        with service.store.database.writing() as db:
            receipts.claim(db, admin.request)
    return get_site(service)


@router.put("/version")
def choose_site_version(service: Served, admin: Admin, choice: Choice) -> Document:
    """Roll back, or forward again."""
    with _changing(service):
        site_learning.use_version(service.store, service.site_name, choice.version, admin.name)
    return get_site(service)


@contextmanager
def _changing(service: Service) -> Iterator[None]:
    if not service.changing_site.acquire(blocking=False):
        raise Conflict("The profile is being learned just now. Try again when that has finished.")
    try:
        yield
    finally:
        service.changing_site.release()
