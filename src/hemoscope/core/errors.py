"""Broken input is an exception; "cannot tell" is a result with a reason."""

from dataclasses import dataclass


class InputError(ValueError):
    """The call is wrong or an input cannot be read. The message is one line that names the file and the cause."""


@dataclass(frozen=True)
class Refusal:
    """Why an image gave no result."""

    code: str  # for programs: unreadable, blurred, empty, thick_film, not_blood, ...
    detail: str  # for people: what was seen and what to do next
