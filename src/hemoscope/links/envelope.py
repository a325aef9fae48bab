"""An HL7 message's header and its acknowledgment. Both stay bytes, so a sender gets its own characters back."""

import re
import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

RESULT_TYPES = ("ORU", "OUL")
ORDER_TYPES = ("ORM", "OML", "ADT")
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?[\s\x0b]*(MSH([^\w\s])[^\w\s]{2}[^\r\n]*)")


@dataclass(frozen=True)
class Header:
    separator: bytes = b"|"
    fields: tuple[bytes, ...] = (b"MSH", b"^~\\&")

    @classmethod
    def of(cls, message: bytes) -> Self | None:
        found = _HEADER.match(message)
        return cls(found[2], tuple(found[1].split(found[2]))) if found else None

    def __getitem__(self, number: int) -> bytes:
        """By the standard's numbers, in which the separator is field 1."""
        return self.fields[number - 1] if number <= len(self.fields) else b""

    def parts(self, number: int) -> list[bytes]:
        return self[number].split(self[2][:1])

    @property
    def type(self) -> str:
        return self.parts(9)[0].strip().upper().decode("ascii", "replace")

    @property
    def control_id(self) -> bytes:
        return self[10]


def acknowledgment(header: Header, code: Literal["AA", "AE", "AR"], text: str = "") -> bytes:
    sent, own_id = datetime.now().astimezone().strftime("%Y%m%d%H%M%S%z").encode(), secrets.token_hex(8).encode()
    kind = header[2][:1].join([b"ACK", *header.parts(9)[1:2]])
    route = (header[5] or b"hemoscope", header[6], header[3], header[4])
    head = (b"MSH", header[2], *route, sent, b"", kind, own_id, header[11] or b"P", header[12] or b"2.5.1")
    reason = re.sub(r"[^A-Za-z0-9 .,:-]", " ", text).encode()  # so that it holds none of the sender's delimiters
    reply = (b"MSA", code.encode(), header.control_id, *[reason] * bool(text))
    return b"".join(header.separator.join(segment) + b"\r" for segment in (head, reply))
