"""Why the store turned a request down. Each message is one sentence for the person who asked."""

from typing import Any

from hemoscope.core.errors import InputError


class NotFound(InputError):
    """There is no such case, cell, photo or account."""


class Conflict(InputError):
    """The request is well formed, but the present state does not allow it."""

    def __init__(self, message: str, **facts: Any) -> None:
        super().__init__(message)
        self.facts = facts  # what a page needs to help, such as the cells or the case in question


class Forbidden(InputError):
    """This account may not do it."""
