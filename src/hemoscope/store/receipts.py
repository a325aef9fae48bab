"""Writes that are safe to repeat. A request's receipt is written in the transaction that carries it out."""

from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from hemoscope.store.errors import Conflict
from hemoscope.store.schema import now, receipts

_KEPT_FOR = timedelta(days=7)
_CANCELLED = "cancelled"


@dataclass(frozen=True)
class Request:
    key: str  # the user's id and their Idempotency-Key
    digest: str  # of what was asked


class AlreadyDone(Exception):
    """The request is a repeat. The caller gives the reply of a success."""

    def __init__(self, made: str) -> None:
        self.made = made


def check(db: sa.Connection, request: Request | None) -> None:
    """Raises AlreadyDone for a repeat, and Conflict where the key was cancelled or stands for something else."""
    if request and (earlier := db.execute(receipts.select().where(receipts.c.key == request.key)).first()):
        if earlier.digest == _CANCELLED:
            raise Conflict("That upload was cancelled.")
        if earlier.digest != request.digest:
            raise Conflict("That Idempotency-Key was already used for another request.")
        raise AlreadyDone(earlier.made)


def claim(db: sa.Connection, request: Request | None, made: str = "") -> None:
    """As `check`, and from the end of this transaction the request counts as done."""
    if request:
        check(db, request)
        db.execute(receipts.delete().where(receipts.c.at < now() - _KEPT_FOR))
        db.execute(receipts.insert().values(key=request.key, digest=request.digest, made=made))


def cancel(db: sa.Connection, key: str) -> bool:
    """Refuse the request with this key from now on. False if it has been carried out already."""
    if (digest := db.scalar(sa.select(receipts.c.digest).where(receipts.c.key == key))) is None:
        db.execute(receipts.insert().values(key=key, digest=_CANCELLED, made=""))
    return digest in (None, _CANCELLED)
