"""Users, and the secrets that stand for them: API tokens, browser sessions and one-time links."""

import hashlib
import secrets
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

import sqlalchemy as sa

from hemoscope.core.errors import InputError
from hemoscope.store import receipts, trail
from hemoscope.store.database import Database, Record
from hemoscope.store.errors import Conflict, Forbidden, NotFound
from hemoscope.store.passwords import hash_password, password_matches
from hemoscope.store.schema import new_id, now, tokens, users

Purpose = Literal["api", "session", "link"]
LIFETIMES: dict[Purpose, timedelta | None] = {"api": None, "session": timedelta(hours=12), "link": timedelta(days=2)}
_LONGEST_NAME = 64
_NAME_SIGNS = (
    " _.,'’@+-·・་\u200c\u200d"  # the last five part or join letters in Catalan, Japanese, Tibetan and Persian
)

_LIVE = (
    (tokens.c.sha256 == sa.bindparam("sha256"))
    & (tokens.c.purpose == sa.bindparam("purpose"))
    & (tokens.c.expires_at.is_(None) | (tokens.c.expires_at > sa.bindparam("now")))
)
_HOLDER = sa.select(*users.c["id", "name", "admin"]).join(tokens).where(_LIVE, ~users.c.disabled)
_CAN_ADMINISTER = users.c.admin & ~users.c.disabled & users.c.password_hash.is_not(None)


@dataclass(frozen=True)
class User:
    id: str
    name: str
    admin: bool
    request: receipts.Request | None = None  # what they are asking for, if they made it safe to repeat


ANALYSIS = User("", "(analysis)", admin=False)


class Accounts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def holder(self, secret: str, purpose: Purpose) -> User | None:
        with self._database.reading() as db:
            row = db.execute(_HOLDER, _lookup(secret, purpose)).first()
        return User(*row) if row else None

    def new_token(self, name: str, by: str, label: str = "", request: receipts.Request | None = None) -> str:
        """An API token, for a user who is created if need be. A repeat replaces the token whose reply was lost."""
        with self._database.writing() as db:
            user, token_id = _enabled(_find(db, name) or _create(db, name, admin=False, by=by)), new_id()
            try:
                receipts.claim(db, request, token_id)
                trail.record(db, None, by, "token", f"Created an API token for {user.name}{label and f': {label}'}")
            except receipts.AlreadyDone as first:
                token_id = first.made
                db.execute(tokens.delete().where(tokens.c.id == token_id))
            return _issue(db, user.id, "api", id=token_id, name=label)

    def tokens_of(self, name: str) -> list[dict[str, Any]]:
        with self._database.reading() as db:
            query = sa.select(*tokens.c["id", "name", "created_at"]).where(_api_tokens(_get(db, name)))
            return [row._asdict() for row in db.execute(query.order_by(tokens.c.created_at))]

    def revoke(self, name: str, by: str, token_id: str | None = None, request: receipts.Request | None = None) -> int:
        """Revoke one of a user's API tokens, or all of them, and say how many that was."""
        with self._database.writing() as db:
            receipts.claim(db, request)
            chosen = sa.true() if token_id is None else tokens.c.id == token_id
            count = db.execute(tokens.delete().where(_api_tokens(_get(db, name)), chosen)).rowcount
            if token_id and not count:
                raise NotFound("There is no such token.")
            trail.record(db, None, by, "token", f"Revoked {count} of the API tokens of {name}")
            return count

    def sign_in(self, name: str, password: str) -> str | None:
        """A session's secret, or None for a wrong name or password."""
        with self._database.reading() as db:
            user = _find(db, name)
        if not password_matches(password, user.password_hash if user else None) or not user or user.disabled:
            return None
        with self._database.writing() as db:
            return _issue(db, user.id, "session")

    def sign_out(self, secret: str) -> None:
        with self._database.writing() as db:
            db.execute(tokens.delete().where(_LIVE), _lookup(secret, "session"))

    def first_link(self) -> str | None:
        """The secret of a link that creates an administrator, while there is none who can sign in."""
        with self._database.writing() as db:
            db.execute(tokens.delete().where(tokens.c.user_id.is_(None)))
            return None if db.scalar(sa.select(sa.exists().where(_CAN_ADMINISTER))) else _issue(db, None, "link")

    def add_user(self, name: str, by: str, *, admin: bool = False, request: receipts.Request | None = None) -> str:
        """The secret of a link with which a new user sets a password."""
        with self._database.writing() as db:
            with suppress(receipts.AlreadyDone):
                receipts.check(db, request)
                if existing := _find(db, name):
                    raise Conflict(f"There is already a user named {existing.name}. Choose another name.")
                _create(db, name, admin=admin, by=by)
            return _new_link(db, _get(db, name), by, request)

    def password_link(self, name: str, by: str, request: receipts.Request | None = None) -> str:
        """The secret of a link with which an existing user sets a new password. Any earlier link stops working."""
        with self._database.writing() as db:
            return _new_link(db, _get(db, name), by, request)

    def exists(self, name: str) -> bool:
        with self._database.reading() as db:
            return _find(db, name) is not None

    def redeem(self, secret: str, password: str, name: str = "") -> str:
        """Use up a link: set the password, end the user's sessions and start a new one. The first link takes a name."""
        with self._database.reading() as db:  # hashing is slow on purpose, so only for a link that is live
            _live_link(db, secret)
        hashed = hash_password(password)
        with self._database.writing() as db:
            link = _live_link(db, secret)
            db.execute(tokens.delete().where(tokens.c.id == link.id))
            if link.user_id is None:
                user = _find(db, name) or _create(db, name, admin=True, by=name)
                db.execute(users.update().where(users.c.id == user.id).values(admin=True, disabled=False))
            else:
                user = db.execute(users.select().where(users.c.id == link.user_id)).one()
            db.execute(users.update().where(users.c.id == user.id).values(password_hash=hashed))
            db.execute(tokens.delete().where(tokens.c.user_id == user.id, tokens.c.purpose != "api"))
            trail.record(db, None, user.name, "account", "Set a password")
            return _issue(db, user.id, "session")

    def everyone(self) -> list[dict[str, Any]]:
        columns = *users.c["id", "name", "admin", "disabled"], users.c.password_hash.is_not(None).label("has_password")
        with self._database.reading() as db:
            return [row._asdict() for row in db.execute(sa.select(*columns).order_by(users.c.folded_name))]

    def set_access(self, name: str, by: str, *, admin: bool | None = None, disabled: bool | None = None) -> None:
        """Disabling also revokes every token, session and link. Users are never deleted: the trail names them."""
        with self._database.writing() as db:
            user = _get(db, name)
            this = users.update().where(users.c.id == user.id)
            if admin not in (None, user.admin):
                if not (admin or db.scalar(sa.select(sa.exists().where(_CAN_ADMINISTER, users.c.id != user.id)))):
                    raise Conflict(f"{user.name} must stay an administrator until another one can sign in.")
                db.execute(this.values(admin=admin))
                trail.record(
                    db, None, by, "account", f"Made {user.name} {'an administrator' if admin else 'a reviewer'}"
                )
            if disabled not in (None, user.disabled):
                if disabled and user.name == by:
                    raise Conflict("You cannot disable your own account.")
                db.execute(this.values(disabled=disabled))
                db.execute(tokens.delete().where(tokens.c.user_id == user.id))
                trail.record(db, None, by, "account", f"{'Disabled' if disabled else 'Enabled'} {user.name}")


def folded(name: str) -> str:
    """Keyboards differ in whether an accent is a character of its own."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def _sha256(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _lookup(secret: str, purpose: Purpose) -> dict[str, object]:
    return {"sha256": _sha256(secret), "purpose": purpose, "now": now()}


def _api_tokens(user: Record) -> sa.ColumnElement[bool]:
    return sa.and_(tokens.c.user_id == user.id, tokens.c.purpose == "api")


def _find(db: sa.Connection, name: str) -> Record | None:
    return db.execute(users.select().where(users.c.folded_name.in_([folded(name), name.strip().casefold()]))).first()


def _get(db: sa.Connection, name: str) -> Record:
    if (user := _find(db, name)) is None:
        raise NotFound(f"There is no user named {name!r}.")
    return user


def _enabled(user: Record) -> Record:
    if user.disabled:
        raise Conflict(f"{user.name} is disabled: enable the account first.")
    return user


def _create(db: sa.Connection, name: str, *, admin: bool, by: str) -> Record:
    name = name.strip()
    signs_fit = all(sign in _NAME_SIGNS or unicodedata.category(sign)[0] in "LMN" for sign in name)
    if not (signs_fit and len(name) <= _LONGEST_NAME and name[:1].replace("_", "a").isalnum()):
        raise InputError("A user's name has 1 to 64 letters, digits, spaces or . , ' @ + - and starts with a letter.")
    db.execute(users.insert().values(name=name, folded_name=folded(name), admin=admin))
    trail.record(db, None, by, "account", f"Created the {'administrator' if admin else 'reviewer'} {name}")
    return _get(db, name)


def _new_link(db: sa.Connection, user: Record, by: str, request: receipts.Request | None) -> str:
    db.execute(tokens.delete().where(tokens.c.user_id == _enabled(user).id, tokens.c.purpose == "link"))
    with suppress(receipts.AlreadyDone):
        receipts.claim(db, request)
        trail.record(db, None, by, "account", f"Made a password link for {user.name}")
    return _issue(db, user.id, "link")


def _issue(db: sa.Connection, user_id: str | None, purpose: Purpose, **more: str) -> str:
    secret = "hs_" + secrets.token_urlsafe(32)
    lifetime = LIFETIMES[purpose]
    expires_at = now() + lifetime if lifetime else None
    db.execute(tokens.delete().where(tokens.c.expires_at < now()))
    token = {"user_id": user_id, "purpose": purpose, "sha256": _sha256(secret), "expires_at": expires_at}
    db.execute(tokens.insert().values(token | more))
    return secret


def _live_link(db: sa.Connection, secret: str) -> Record:
    if (link := db.execute(tokens.select().where(_LIVE), _lookup(secret, "link")).first()) is None:
        raise Forbidden("This link has expired or was already used. Ask an administrator for a new one.")
    return link
