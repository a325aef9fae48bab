"""A connection that is read up to a mark, within a time and a size."""

import re
import socket
import time

_CHUNK = 1 << 16


class TooLong(Exception):
    """The mark did not come within the size allowed."""


class Wire:
    """Reads raise `TimeoutError`, `EOFError` or `TooLong`, and leave what had come in `unread`."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._connection = connection
        self.unread = bytearray()
        self.heard_at = time.monotonic()

    def read_through(self, marks: bytes, *, within_s: float, max_bytes: int) -> bytes:
        """Up to and including the first byte that is one of `marks`. A trickle does not extend the time."""
        deadline, pattern, searched = time.monotonic() + within_s, re.compile(b"[%s]" % re.escape(marks)), 0
        while not (found := pattern.search(self.unread, searched, max_bytes + 1)):
            if (searched := len(self.unread)) > max_bytes:
                raise TooLong
            self._receive(deadline)
        return self._take(found.end())

    def read(self, count: int, *, within_s: float) -> bytes:
        deadline = time.monotonic() + within_s
        while len(self.unread) < count:
            self._receive(deadline)
        return self._take(count)

    def peek(self, *, within_s: float) -> bytes:
        if not self.unread:
            self._receive(time.monotonic() + within_s)
        return bytes(self.unread)

    def send(self, data: bytes, *, within_s: float) -> None:
        self._connection.settimeout(within_s)
        self._connection.sendall(data)

    def _receive(self, deadline: float) -> None:
        if (left_s := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._connection.settimeout(left_s)
        if not (chunk := self._connection.recv(_CHUNK)):
            raise EOFError
        self.unread += chunk
        self.heard_at = time.monotonic()

    def _take(self, count: int) -> bytes:
        taken = bytes(self.unread[:count])
        del self.unread[:count]
        return taken
