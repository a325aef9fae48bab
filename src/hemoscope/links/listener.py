"""A TCP port that analyzers send to, with a thread for each connection."""

import re
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from hemoscope.core.addresses import listen
from hemoscope.core.errors import InputError
from hemoscope.links.access import Access
from hemoscope.links.incoming import FILLER, Incoming, Keep, LinkName, NotKept
from hemoscope.links.wire import TooLong, Wire

# Any web page can make a browser post to a local port, with a forged result as the body.
_WEB_REQUEST = re.compile(rb"(GET|HEAD|POST|OPTIONS) |\x16\x03")
_STOP_CHECK_S = 0.2


@dataclass(frozen=True)
class Call:
    """One connection, as a protocol sees it."""

    wire: Wire
    link: LinkName
    sender: str
    access: Access
    inbox: Keep

    def keep(self, content: bytes, problem: str | None = None) -> None:
        self.inbox([Incoming(self.link, self.sender, content, problem)])

    def keep_broken(self, content: bytes | bytearray, problem: str) -> None:
        """For people to see. It gets no acknowledgment, so nothing is lost if it cannot be stored."""
        if content.strip(FILLER):
            with suppress(NotKept):
                self.keep(bytes(content), problem)


@dataclass(frozen=True)
class Trouble:
    text: str
    lasting: bool = False  # results are held up until it ends
    at: datetime = field(default_factory=lambda: datetime.now(UTC))


class Listener:
    def __init__(self, name: LinkName, port: int, access: Access, answer: Callable[[Call], None], keep: Keep) -> None:
        """The port is taken at once, so that a clash stops the start. `answer` speaks the protocol to one caller."""
        try:
            self._socket = listen(access.host, port)
        except OSError as error:
            hint = f"Try another --{name}-port or --link-host."
            raise InputError(f"{access.host}:{port}: {error.strerror}. {hint}") from error
        self.name, self.access, self.port = name, access, self._socket.getsockname()[1]
        self.trouble: Trouble | None = None  # the latest
        self._answer, self._keep = answer, keep
        self._calls: dict[socket.socket, Call] = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._accept_calls, name=f"The {name} listener", daemon=True)

    @property
    def senders(self) -> list[str]:
        """Who is connected now."""
        return sorted({call.sender for call in self._calls.copy().values()})

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()
        self._socket.close()
        for connection in self._calls.copy():
            _hang_up(connection)

    def _accept_calls(self) -> None:
        self._socket.settimeout(_STOP_CHECK_S)
        while not self._stopping.is_set():
            try:
                connection, address = self._socket.accept()
                self._admit(connection, address[0])
            except TimeoutError:
                continue
            except OSError as error:
                self.trouble = Trouble(f"A connection could not be taken: {error.strerror}.")
                self._stopping.wait(_STOP_CHECK_S)

    def _admit(self, connection: socket.socket, sender: str) -> None:
        if not self.access.admits(sender):
            self.trouble = Trouble(f"{sender} was refused: it is not among the allowed addresses.")
            connection.close()
            return
        # An analyzer that lost power leaves its connection open, and must not be locked out by its own leftovers.
        if len(calls := self._calls.copy()) >= self.access.max_connections:
            quietest = min(calls, key=lambda each: calls[each].wire.heard_at)
            self._calls.pop(quietest, None)
            _hang_up(quietest)
        self._calls[connection] = call = Call(Wire(connection), self.name, sender, self.access, self._keep)
        threading.Thread(target=self._serve, args=(connection, call), name=self._thread.name, daemon=True).start()

    def _serve(self, connection: socket.socket, call: Call) -> None:
        try:
            with connection, suppress(OSError, EOFError, TooLong):
                if _WEB_REQUEST.match(call.wire.peek(within_s=self.access.idle_s)):
                    self.trouble = Trouble(
                        f"{call.sender} was refused: it speaks HTTP or TLS, which this port does not."
                    )
                else:
                    self._answer(call)
        finally:
            self._calls.pop(connection, None)


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
