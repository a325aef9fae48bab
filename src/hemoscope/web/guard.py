"""What every request passes first: the Host check, sign-in, the cross-site check and the protective headers.

It runs before any body is read, so a stranger cannot fill the disk, and a new route is closed unless listed here.
"""

from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hemoscope.web.errors import failure_response, problem
from hemoscope.web.service import Service

COOKIE = "hemoscope_session"
PAGE_HEADER = "x-hemoscope-page"  # another site's page cannot send it without a permission that is never given
_SIGN_IN = {("POST", "/api/v1/session"), ("POST", "/api/v1/password")}
_OPEN = {"/", "/docs", "/openapi.json", "/healthz", "/favicon.ico"}
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
    "connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}


class Guard:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = False

        async def send_protected(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers["cache-control"] = "no-cache" if _is_open(scope["path"]) else "no-store"
            await send(message)

        try:
            refusal = await self._refusal(Request(scope))
            await (refusal or self._app)(scope, receive, send_protected)
        except ClientDisconnect:
            pass
        except Exception as error:
            response = failure_response(error)
            if not started:
                await response(scope, receive, send_protected)

    async def _refusal(self, request: Request) -> Response | None:
        path, host = request.scope["path"], request.headers.get("host", "")
        if not self._service.settings.answers_to(_host_name(host)):
            return problem(400, "This server does not answer to that name. Start it with --url to give it one.")
        if "\0" in path:
            return problem(404, "Not Found")
        if _is_open(path):
            return None

        accounts, changes = self._service.store.accounts, request.method not in ("GET", "HEAD")
        origin = request.headers.get("origin")
        own_origins = (f"http://{host}", f"https://{host}", self._service.settings.address)
        if changes and origin is not None and origin not in own_origins:
            return problem(403, "Requests from another site are refused.")
        if (request.method, path) in _SIGN_IN:
            return None

        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            user = await run_in_threadpool(accounts.holder, token.strip(), "api")
        else:
            user = await run_in_threadpool(accounts.holder, request.cookies.get(COOKIE, ""), "session")
            if user and changes and PAGE_HEADER not in request.headers:
                return problem(403, "A change needs an API token, or must come from the workbench's own pages.")
        if user is None:
            return problem(401, "Sign in, or send a valid API token.", {"www-authenticate": "Bearer"})
        request.state.user = user
        return None


def _is_open(path: str) -> bool:
    return path in _OPEN or path.startswith("/static/")


def _host_name(header: str) -> str:
    try:
        return "" if "@" in header else urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""
