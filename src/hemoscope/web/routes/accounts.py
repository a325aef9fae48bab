"""Signing in, API tokens, and the users that an administrator manages."""

import math
import threading
from typing import Annotated

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, StringConstraints

from hemoscope.store import trail
from hemoscope.store.accounts import folded
from hemoscope.store.details import Line
from hemoscope.web.guard import COOKIE
from hemoscope.web.routes.common import Admin, Document, Served, Someone

router = APIRouter(tags=["Accounts"])
open_router = APIRouter(tags=["Accounts"])  # the two routes that need no token
_hashing = threading.Semaphore(2)  # each hash takes 32 MB

Password = Annotated[str, StringConstraints(max_length=1000)]


class Credentials(BaseModel):
    name: Line
    password: Password


class NewPassword(BaseModel):
    link: Line
    password: Password
    name: Line = ""


class Named(BaseModel):
    name: Line


class NewToken(BaseModel):
    name: Line = ""


class Invitation(Named):
    admin: bool = False


class Access(Named):
    disabled: bool | None = None
    admin: bool | None = None


@open_router.post("/session", status_code=204)
def sign_in(service: Served, request: Request, response: Response, credentials: Credentials) -> None:
    """Start a browser session."""
    name, client = folded(credentials.name), request.client.host if request.client else ""
    if wait := service.guesses_by_client.wait_s(client) or service.guesses_by_name.wait_s(name):
        seconds = str(math.ceil(wait))
        raise HTTPException(429, f"Too many wrong passwords. Try again in {seconds} seconds.", {"retry-after": seconds})
    store = service.store
    with _hashing:
        secret = store.reserve.backing(lambda: store.accounts.sign_in(credentials.name, credentials.password))
    if secret is None:
        raise HTTPException(401, "Wrong name or password.")
    service.guesses_by_name.forget(name)
    service.guesses_by_client.refund(client)
    _set_cookie(service, response, secret)


@open_router.post("/password", status_code=204)
def set_password(service: Served, response: Response, new: NewPassword) -> None:
    """Use up a one-time link. The one printed at first start also takes the administrator's name."""
    _set_cookie(service, response, service.store.accounts.redeem(new.link, new.password, new.name))


@router.get("/session")
def who_am_i(service: Served, user: Someone) -> Document:
    return {"name": user.name, "admin": user.admin, "sends": vars(service.settings.channels)}


@router.delete("/session", status_code=204)
def sign_out(service: Served, request: Request, response: Response) -> None:
    service.store.accounts.sign_out(request.cookies.get(COOKIE, ""))
    response.delete_cookie(COOKIE)


@router.get("/tokens")
def list_own_tokens(service: Served, user: Someone) -> list[Document]:
    return service.store.accounts.tokens_of(user.name)


@router.post("/tokens", status_code=201)
def create_token(service: Served, user: Someone, new: NewToken | None = None) -> Document:
    """A new API token. It is shown only this once."""
    return {"token": service.store.accounts.new_token(user.name, user.name, new.name if new else "", user.request)}


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(service: Served, user: Someone, token_id: str) -> None:
    service.store.accounts.revoke(user.name, user.name, token_id, user.request)


@router.get("/users")
def list_users(service: Served, _admin: Admin) -> list[Document]:
    return service.store.accounts.everyone()


@router.post("/users", status_code=201)
def invite_user(service: Served, admin: Admin, invitation: Invitation) -> Document:
    """Add a user, and get the one-time link with which they set a password. A name that exists is refused."""
    secret = service.store.accounts.add_user(invitation.name, admin.name, admin=invitation.admin, request=admin.request)
    return _link(service, secret)


@router.post("/users/password-link", status_code=201)
def reset_password(service: Served, admin: Admin, user: Named) -> Document:
    """A one-time link with which an existing user sets a new password."""
    return _link(service, service.store.accounts.password_link(user.name, admin.name, admin.request))


@router.patch("/users", status_code=204)
def set_access(service: Served, admin: Admin, access: Access) -> None:
    """Promote, demote, enable or disable a user. Disabling also revokes their tokens and sessions."""
    service.store.accounts.set_access(access.name, admin.name, admin=access.admin, disabled=access.disabled)


@router.get("/trail")
def get_general_trail(service: Served, _admin: Admin) -> list[Document]:
    """The latest changes to accounts and site profiles, and deletions."""
    with service.store.database.reading() as db:
        return trail.entries(db, None, limit=200)


def _link(service: Served, secret: str) -> Document:
    return {"link": f"{service.settings.address}/#/password/{secret}"}


def _set_cookie(service: Served, response: Response, secret: str) -> None:
    secure = service.settings.address.startswith("https:")
    response.set_cookie(COOKIE, secret, httponly=True, samesite="strict", secure=secure)
