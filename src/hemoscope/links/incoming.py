"""What a link hands over."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

LinkName = Literal["mllp", "astm", "folder"]
FILLER = bytes(range(33))  # between messages: line ends, and the heartbeats of some analyzers
SHOWN_BYTES = 1 << 16  # what is kept of something too long to take


@dataclass(frozen=True)
class Incoming:
    link: LinkName
    sender: str  # an address, or a file's name
    content: bytes
    problem: str | None = None  # set where the link already knows that it cannot be read


Keep = Callable[[Sequence[Incoming]], None]
"""Returns once the messages are on disk, and raises `NotKept` otherwise."""


class NotKept(Exception):
    """The store could not take a message, so its sender must try again."""
