"""HL7 over the minimal lower layer protocol: each message in a block, and one acknowledgment for each."""

from hemoscope.links.envelope import ORDER_TYPES, RESULT_TYPES, Header, acknowledgment
from hemoscope.links.incoming import FILLER, SHOWN_BYTES, NotKept
from hemoscope.links.listener import Call
from hemoscope.links.wire import TooLong, Wire

START, END = b"\x0b", b"\x1c"
_UNFRAMED = "It came without MLLP's start and end marks. Set the sender to HL7 over MLLP."
_CUT_SHORT = "It broke off before its end mark, and was not acknowledged."


def block(message: bytes) -> bytes:
    return START + message + END + b"\r"


def read_block(wire: Wire, *, within_s: float, max_bytes: int) -> bytes:
    """For a reply, where stray bytes mean nothing."""
    return wire.read_through(END, within_s=within_s, max_bytes=max_bytes)[:-1].rpartition(START)[2]


def answer(call: Call) -> None:
    """Until the sender hangs up or falls silent."""
    while True:
        _await_start(call)
        if (reply := _take(call, _read_message(call))) is not None:
            call.wire.send(block(reply), within_s=call.access.transfer_s)


def _await_start(call: Call) -> None:
    wire, access = call.wire, call.access
    while not (waiting := wire.peek(within_s=access.idle_s)).strip(FILLER) and START not in waiting:
        wire.unread.clear()
    try:
        stray = wire.read_through(START, within_s=access.transfer_s, max_bytes=access.max_bytes)[:-1]
    except (OSError, EOFError, TooLong):
        call.keep_broken(wire.unread[:SHOWN_BYTES], _UNFRAMED)
        raise
    call.keep_broken(stray, _UNFRAMED)


def _read_message(call: Call) -> bytes:
    wire, access = call.wire, call.access
    try:
        while True:
            content = wire.read_through(START + END, within_s=access.transfer_s, max_bytes=access.max_bytes)
            if content.endswith(END):
                return content[:-1]
            call.keep_broken(content[:-1], _CUT_SHORT)  # the sender began again
    except TooLong:
        problem = f"It is larger than {access.max_mb} MB, so only its beginning was kept."
        call.keep_broken(beginning := bytes(wire.unread[:SHOWN_BYTES]), problem)
        wire.send(block(acknowledgment(Header.of(beginning) or Header(), "AR", problem)), within_s=access.transfer_s)
        raise
    except (OSError, EOFError):
        call.keep_broken(wire.unread, _CUT_SHORT)
        raise


def _take(call: Call, message: bytes) -> bytes | None:
    """Keep a message, and give the reply to it."""
    header, problem = Header.of(message), None
    if header is None:
        header, problem = Header(), "It is not HL7: it does not begin with an MSH segment."
    elif header.type == "ACK":
        return None
    elif header.type not in (*RESULT_TYPES, *ORDER_TYPES):
        problem = f"Its type, {header.type[:8] or 'none'}, is neither a result nor an order."
    try:
        call.keep(message, problem)
    except NotKept:
        return acknowledgment(header, "AR", "It could not be stored. Send it again.")
    return acknowledgment(header, "AR", problem) if problem else acknowledgment(header, "AA")
