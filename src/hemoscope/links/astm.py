"""The low-level protocol of ASTM E1381 (CLSI LIS01): ENQ, numbered frames with checksums, ACK or NAK, and EOT."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from hemoscope.links.incoming import FILLER, SHOWN_BYTES, NotKept
from hemoscope.links.listener import Call
from hemoscope.links.wire import TooLong, Wire

ENQ, ACK, NAK, EOT, STX, ETX, ETB = b"\x05", b"\x06", b"\x15", b"\x04", b"\x02", b"\x03", b"\x17"
_MAX_FRAME_BYTES = 1 << 17  # the standard allows 64,000
_SENT_FRAME_BYTES = 240
_TRIES = 6
_CUT_SHORT = "The transfer broke off before its terminator record (L), so its last patient may lack results."
_UNFRAMED = "It came without ASTM's ENQ and frames. Set the sender to the low-level protocol (E1381, LIS01)."


def checksum(body: bytes) -> bytes:
    """Of a frame's number, text and end mark.

    >>> checksum(b"1H|\\\\^&\\r\\x03")
    b'E5'
    """
    return b"%02X" % (sum(body) % 256)


def frames(message: bytes) -> Iterator[bytes]:
    """A frame for each record, or several for a long one."""
    number = 0
    for record in (line + b"\r" for line in message.splitlines() if line):
        for start in range(0, len(record), _SENT_FRAME_BYTES):
            number, end = number + 1, start + _SENT_FRAME_BYTES
            body = b"%d" % (number % 8) + record[start:end] + (ETB if end < len(record) else ETX)
            yield STX + body + checksum(body) + b"\r\n"


def send(wire: Wire, message: bytes, *, within_s: float = 15) -> bool:
    """As an analyzer does. Says whether all of it was acknowledged."""

    def accepted(data: bytes) -> bool:
        wire.send(data, within_s=within_s)
        return wire.read(1, within_s=within_s) == ACK

    whole = accepted(ENQ) and all(any(accepted(frame) for _ in range(_TRIES)) for frame in frames(message))
    wire.send(EOT, within_s=within_s)
    return whole


def answer(call: Call) -> None:
    """Until the sender hangs up or falls silent."""
    wire, access = call.wire, call.access
    while True:
        while not (waiting := wire.peek(within_s=access.idle_s)).strip(FILLER) and ENQ not in waiting:
            wire.unread.clear()
        try:
            call.keep_broken(wire.read_through(ENQ, within_s=access.transfer_s, max_bytes=access.max_bytes), _UNFRAMED)
        except (OSError, EOFError, TooLong):
            call.keep_broken(wire.unread[:SHOWN_BYTES], _UNFRAMED)
            raise
        _receive_transfer(call)


def _receive_transfer(call: Call) -> None:
    """From an ENQ to its EOT. After a silence the line is free again, as the standard asks."""
    wire, within_s = call.wire, call.access.transfer_s
    records, number, last = _Records(call), 1, None
    problem = _CUT_SHORT
    try:
        wire.send(ACK, within_s=within_s)
        while (mark := wire.read_through(STX + EOT + ENQ, within_s=within_s, max_bytes=_MAX_FRAME_BYTES)[-1:]) == STX:
            frame = _read_frame(wire, within_s)
            if frame and frame.number == number and records.add(frame):
                number, last = (number + 1) % 8, frame
            # A frame that comes again because our ACK was lost is acknowledged, and not added.
            wire.send(ACK if frame and frame == last else NAK, within_s=within_s)
        if mark == ENQ:  # the sender has restarted
            wire.unread[:0] = ENQ
    except TimeoutError:
        wire.unread.clear()
    except TooLong:
        problem = f"It is larger than {call.access.max_mb} MB, or holds too long a frame. Only its beginning was kept."
        del records.unsaved[SHOWN_BYTES:]
        wire.send(NAK, within_s=within_s)
        raise
    finally:
        if records.unsaved:
            call.keep_broken(records.header + records.unsaved, problem)


@dataclass(frozen=True)
class _Frame:
    number: int
    text: bytes
    ends_record: bool


def _read_frame(wire: Wire, within_s: float) -> _Frame | None:
    """What follows an STX; None if it was damaged."""
    body = wire.read_through(ETX + ETB, within_s=within_s, max_bytes=_MAX_FRAME_BYTES)
    if wire.read(2, within_s=within_s).upper() != checksum(body) or not body[:1].isdigit():
        return None
    return _Frame(int(body[:1]), body[1:-1], body.endswith(ETX))


@dataclass
class _Records:
    """Gathers frames into messages of one patient each.

    A sender whose transfer breaks may resume with the patient that it was sending. So each patient is on disk before
    the next one's first record is acknowledged.
    """

    call: Call
    header: bytes = b""
    unsaved: bytearray = field(default_factory=bytearray)
    _whole: int = 0  # bytes of `unsaved` that are whole records
    _has_patient: bool = False

    def add(self, frame: _Frame) -> bool:
        """False if what the frame completes could not be stored. Then all is as before, for the sender's next try."""
        if len(self.header) + len(self.unsaved) + len(frame.text) > self.call.access.max_bytes:
            raise TooLong
        if not frame.ends_record and b"\r" not in frame.text:
            self.unsaved += frame.text
            return True
        *whole, rest = (bytes(self.unsaved[self._whole :]) + frame.text + b"\r" * frame.ends_record).split(b"\r")
        header, earlier, has_patient, added = self.header, self._whole, self._has_patient, bytearray()
        try:
            for record in filter(None, (line.strip(b"\n") for line in whole)):
                kind = record[:1].upper()
                if kind in (b"H", b"L") or (kind == b"P" and has_patient):
                    if body := self.unsaved[:earlier] + added:
                        self.call.keep(header + body, _CUT_SHORT if kind == b"H" else None)
                    earlier, has_patient, added = 0, False, bytearray()
                if kind == b"H":
                    header = record + b"\r"
                elif kind != b"L":
                    added += record + b"\r"
                    has_patient |= kind == b"P"
        except NotKept:
            return False
        self.unsaved[earlier:] = added + rest
        self.header, self._whole, self._has_patient = header, earlier + len(added), has_patient
        return True
