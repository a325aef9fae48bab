"""Every failure becomes `{"detail": "one sentence"}`, and a log line that holds no patient data."""

import logging
import traceback
from typing import Any

import sqlalchemy as sa
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from hemoscope.core.errors import InputError
from hemoscope.store.database import is_disk_full
from hemoscope.store.errors import Conflict, Forbidden, NotFound
from hemoscope.store.receipts import AlreadyDone

log = logging.getLogger("hemoscope")
_STATUS = {NotFound: 404, Conflict: 409, Forbidden: 403}


class Problem(BaseModel):
    detail: str


PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request was refused, and nothing changed."},
    413: {"description": "The upload is larger than the limit."},
    "5XX": {"model": Problem, "description": "The disk is full (507), or the database is away (503)."},
}


def problem(status: int, detail: str, headers: Any = None, **facts: Any) -> JSONResponse:
    return JSONResponse({"detail": detail.encode(errors="replace").decode(), **facts}, status, headers)


def log_failure(doing: str, error: BaseException) -> None:
    """The type and the place. An error's own text is left out, since it may quote a file name or a value."""
    place = "".join(traceback.format_tb(error.__traceback__, limit=-8)).rstrip()
    cause = error.strerror if isinstance(error, OSError) else ""
    log.error("%s failed: %s %s\n%s", doing, type(error).__name__, cause or "", place)


def failure_response(error: BaseException) -> JSONResponse:
    """For an error that is not the caller's fault."""
    log_failure("A request", error)
    if is_disk_full(error):
        return problem(507, "The server's disk is full, so nothing was saved. Free some space and try again.")
    if isinstance(error, OSError):
        return problem(507, f"The server could not use its disk ({error.strerror}), so nothing was saved.")
    if isinstance(error, sa.exc.OperationalError | sa.exc.TimeoutError):
        return problem(503, "The database cannot be used just now. Try again shortly.")
    return problem(500, "Something went wrong in the server. Its log says where.")


def add_handlers(app: FastAPI) -> None:
    @app.exception_handler(InputError)
    async def refused(_request: Request, error: InputError) -> JSONResponse:
        return problem(_STATUS.get(type(error), 422), str(error), **error.facts if isinstance(error, Conflict) else {})

    @app.exception_handler(AlreadyDone)
    async def repeated(_request: Request, _error: AlreadyDone) -> Response:
        return Response(status_code=204)  # a write that replies with more makes its own reply

    @app.exception_handler(RequestValidationError)
    async def invalid(_request: Request, error: RequestValidationError) -> JSONResponse:
        return problem(422, "; ".join(map(_complaint, error.errors()[:5])))

    @app.exception_handler(HTTPException)
    async def stopped(_request: Request, error: HTTPException) -> JSONResponse:
        if isinstance(error.__cause__, OSError):  # FastAPI blames the request when it cannot spool an upload
            return failure_response(error.__cause__)
        return problem(error.status_code, error.detail, error.headers)


def _complaint(error: dict[str, Any]) -> str:
    name = next((part for part in reversed(error["loc"]) if isinstance(part, str) and "[" not in part), "request")
    return f"{name}: {'is not in a valid form' if error['type'] == 'string_pattern_mismatch' else error['msg']}"
