"""Why the store turned a request down. Each message is one sentence for the person who asked."""

from hemoscope.core.errors import InputError


class NotFound(InputError):
    """There is no such case, cell, photo or account."""


class Conflict(InputError):
    """The request is well formed, but the present state does not allow it."""


class Forbidden(InputError):
    """This account may not do it."""
