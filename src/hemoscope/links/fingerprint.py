"""Telling a message that was sent twice from a new one."""

import hashlib
import re

from hemoscope.links.envelope import RESULT_TYPES, Header

_ASTM_HEADER = re.compile(rb"H([^\w\s])[^\w\s]{3}")
_ASTM_SENDER, _ASTM_PROCESSING = slice(4, 5), slice(11, 12)


def fingerprint(content: bytes) -> str:
    """The same for a repeat, though its time of sending, its number and its line ends may differ.

    Control ids alone cannot tell, since analyzers count from 1 again when they restart.
    """
    lines = [line for line in content.splitlines() if line.strip()]
    if header := Header.of(content):
        # An order may be placed, canceled and placed again in the same words, so there the number does count.
        number = b"" if header.type in RESULT_TYPES else header.control_id
        lines[0] = b"|".join((header[3], header[4], header[9], header[11], number))
    elif lines and (found := _ASTM_HEADER.match(lines[0])):
        fields, place_in_message = lines[0].split(found[1]), re.compile(rb"^P\W\d*")
        records = [place_in_message.sub(b"P", line) for line in lines[1:] if not line.startswith(b"L" + found[1])]
        lines = [*fields[_ASTM_SENDER], *fields[_ASTM_PROCESSING], *records]
    return hashlib.sha256(b"\r".join(lines)).hexdigest()
