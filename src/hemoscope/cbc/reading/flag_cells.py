"""The ways in which analyzers write flags: as a score, as yes or no under the flag's name, or as a list of names."""

import re

from hemoscope.cbc.flags import OTHER, is_suspect, kinds_of
from hemoscope.cbc.reading.units import squash

POSITIVE_SCORE = 100  # Sysmex scores a suspicion from 0 to 300, in tens

_PREFIX = re.compile(r"(?i)^\s*IP[ _]?(ABN|SUS)\w*\s*(\(\w+\))?\s*|^\s*Q[-_ ]?Flags?[ _:]*")
_SUFFIX = re.compile(r"(?i)[ _]*\(?(flag|suspect|alarm)s?\)?\s*$")
_LIST = re.compile(
    "(analy[sz]er|instrument|suspect|morphology|abnormal|definitive|system|ip|wbc|rbc|plt|diff){0,2}"
    "(flag|alarm|alert|message|msg|suspect)s?|pathologies|报警(信息)?"
)
_NEVER_A_COUNT = re.compile("(plt|platelets?|rbc)?(clump(s|ing)?|aggregates?|agglutination|leftshift)")
_YES = re.compile(r"\++|[*!?✓]|[txya]|true|yes|pos(itive)?|present.*|detected|flag(ged)?|suspect(ed)?|seen|[1-4]\+")
_NOTHING = re.compile(r"[-–.0 ]*|[fnhl]|hh|ll|false|no|none|nil|neg(ative)?|normal|ok|n/?a|nan|null|absent|not .*")
_DENIED = re.compile(r"(?i)\b(no|not|none|neg(ative)?|absent|without|excluded)\b")


def flag_role(header: str) -> str | None:
    """ "flag" for the name of one flag, and "flags" for the name of a list of them."""
    if _PREFIX.match(header) and flag_name(header):
        return "flag"
    if _LIST.fullmatch(squash(header)):
        return "flags"
    asked = re.search(r"[?\uff1f]\W*$", header) and kinds_of(header) != (OTHER,)
    named = _SUFFIX.search(header) and is_suspect(header)
    return "flag" if asked or named or _NEVER_A_COUNT.fullmatch(squash(header)) else None


def flag_name(header: str) -> str:
    """
    >>> flag_name("IP SUS(PLT)PLT Clumps?"), flag_name("Q-Flag(Blasts?)"), flag_name("Left_Shift?")
    ('PLT Clumps?', 'Blasts?', 'Left Shift?')
    """
    name = re.sub(r"^\((.*)\)$", r"\1", _PREFIX.sub("", header[:200]).strip())
    return " ".join(name.replace("_", " ").split())


def is_raised(cell: str) -> bool:
    """Whether the value under a flag's name is positive. No score is 1, so that means yes. Doubt counts as yes."""
    text = cell.strip().casefold()
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return not _NOTHING.fullmatch(text)
    return number == 1 or number >= POSITIVE_SCORE


def says_yes(cell: str) -> bool:
    return bool(_YES.fullmatch(cell.strip().casefold()))


def flags_in(cell: str) -> list[str]:
    """The flags in a list of them."""
    names = (flag_name(name) for name in re.split(r"[;,|\\~\r\n]|(?<=\?) +(?=\w)", cell[:2000]))
    return [name for name in names if not _NOTHING.fullmatch(name.casefold())]


def flags_in_comment(text: str) -> list[str]:
    """Free text may say anything, so only a known suspicion counts, and none where something is denied."""
    sentences = (sentence for sentence in re.split(r"[.;]\s", text[:2000]) if not _DENIED.search(sentence))
    return [name for sentence in sentences for name in flags_in(sentence) if is_suspect(name)]
