"""What the routes ask for."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Depends, Form, Header, Path, Query, Request, UploadFile
from pydantic import BaseModel, Field

from hemoscope.core.errors import InputError
from hemoscope.store import receipts
from hemoscope.store.accounts import User
from hemoscope.store.details import Line
from hemoscope.store.errors import Forbidden
from hemoscope.store.intake import Cbc
from hemoscope.store.originals import Upload, display_name
from hemoscope.web.cbc_options import CbcOptions, reading_options
from hemoscope.web.service import Service
from hemoscope.web.settings import MB

if TYPE_CHECKING:
    from hemoscope.cbc.result import CbcResult

MAX_CBC_BYTES = 32 * MB
_LARGEST = 2**31 - 1  # of a database's integer


async def _service(request: Request) -> Service:
    return request.app.state.service


async def _user(
    request: Request,
    idempotency_key: Annotated[Line, Header(description="Repeat it with a retry, and nothing is done twice.")] = "",
) -> User:
    user: User = request.state.user
    if not idempotency_key:
        return user
    is_json = request.headers.get("content-type", "").startswith("application/json")
    body = await request.body() if is_json else b""
    digest = hashlib.sha256(f"{request.method} {request.url.path} ".encode() + body).hexdigest()
    return replace(user, request=receipts.Request(request_key(user, idempotency_key), digest))


def request_key(user: User, idempotency_key: str) -> str:
    return f"{user.id} {idempotency_key}"


async def _admin(user: Annotated[User, Depends(_user)]) -> User:
    if not user.admin:
        raise Forbidden("Only an administrator can do this.")
    return user


Document = dict[str, Any]
Served = Annotated[Service, Depends(_service)]
Someone = Annotated[User, Depends(_user)]
Admin = Annotated[User, Depends(_admin)]
CbcOptionsForm = Annotated[CbcOptions, Form()]
Number = Annotated[int, Path(ge=0, le=_LARGEST)]
CellId = Annotated[int, Path(ge=-_LARGEST, le=_LARGEST)]
Offset = Annotated[int, Query(ge=0, le=_LARGEST)]
Limit = Annotated[int, Query(ge=1, le=200)]
Row = Annotated[int | None, Field(ge=1, le=_LARGEST, description="A row of the CBC file, counting samples from 1.")]
Revision = Annotated[int, Query(ge=0, le=_LARGEST, description="The case's revision as you last saw it.")]


class Search(BaseModel):
    """Sent as a body, because an id in a URL would end up in logs and in browsers' histories."""

    query: Line = ""
    offset: int = Field(0, ge=0, le=_LARGEST)
    limit: int = Field(50, ge=1, le=200)


def uploads(files: Sequence[UploadFile]) -> list[Upload]:
    return [Upload(file.filename or "", file.file) for file in files]


def screened(service: Service, file: UploadFile, options: str) -> tuple[str, bytes, "CbcResult"]:
    """An uploaded CBC file's name, content and screening."""
    name, content = display_name(file.filename or "CBC"), file.file.read(MAX_CBC_BYTES + 1)
    if len(content) > MAX_CBC_BYTES:
        raise InputError(f"{name}: a CBC file can have at most {MAX_CBC_BYTES // MB} MB")
    return name, content, service.store.screen_cbc(content, name=name, **reading_options(options))


def cbc_of(service: Service, files: Sequence[UploadFile], options: str, row: int | None) -> Cbc | None:
    if len(files) > 1:
        raise InputError(f"A case takes one CBC file, not {len(files)}.")
    return Cbc(list(screened(service, files[0], options)[2].rows), row) if files else None
