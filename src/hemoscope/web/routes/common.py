"""What the routes ask for."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Depends, Form, Path, Query, Request, UploadFile
from pydantic import BaseModel, Field

from hemoscope.core.errors import InputError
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


async def _user(request: Request) -> User:
    return request.state.user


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


def cbc_of(service: Service, file: UploadFile, options: str) -> Cbc:
    name, content, result = screened(service, file, options)
    return Cbc(list(result.rows), Upload(name, io.BytesIO(content)))
