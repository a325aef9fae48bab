"""A paragraph in any script. HarfBuzz joins and orders the letters, which reportlab cannot, and they are drawn as
outlines, so that any installed font will do. The same text lies unseen beneath them, for search and copying.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Any

import uharfbuzz as hb
from reportlab.lib.enums import TA_RIGHT
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Flowable

from hemoscope.report.installed_fonts import SHIPPED, font_for

_UNSEEN_FONT = "unseen"
_LONGEST_WORD = 12  # characters; a script without spaces may break after so many


@dataclass(frozen=True)
class _Run:
    """Text of one font and one direction, measured in ems."""

    text: str
    right_to_left: bool
    font: hb.Font
    glyphs: tuple[tuple[int, float, float], ...]  # with x and y
    width: float
    may_break_after: bool


class ShapedText(Flowable):
    def __init__(self, lines: list[list[_Run]], style: Any) -> None:
        super().__init__()
        self._paragraphs, self.style = lines, style
        self._lines = lines

    @classmethod
    def of(cls, text: str, style: Any, bold: bool) -> "ShapedText":
        return cls([list(_runs(line, bold)) for line in text.split("\n")], style)

    def wrap(self, width: float, height: float) -> tuple[float, float]:
        self._lines = [line for runs in self._paragraphs for line in _broken(runs, width / self.style.fontSize)]
        self.width, self.height = width, len(self._lines) * self._leading
        return self.width, self.height

    def split(self, width: float, height: float) -> list["ShapedText"]:
        self.wrap(width, height)
        fitting = int(height // self._leading)
        parts = (self._lines[:fitting], self._lines[fitting:])
        return [ShapedText(lines, self.style) for lines in parts if lines] if fitting else []

    def draw(self) -> None:
        canvas, size = self.canv, self.style.fontSize
        canvas.setFillColor(self.style.textColor)
        for number, line in enumerate(self._lines):
            width = size * sum(run.width for run in line)
            x = self.width - width if self.style.alignment == TA_RIGHT else 0
            y = self.height - size - number * self._leading
            _write_unseen(canvas, "".join(run.text for run in line), x, y, size, width)
            for run in _left_to_right(line):
                for glyph, right, up in run.glyphs:
                    _fill(canvas, run.font, glyph, x + size * right, y + size * up, size)
                x += size * run.width

    @property
    def _leading(self) -> float:
        return 1.1 * self.style.leading  # for marks above and below the line


def _direction(character: str) -> bool | None:
    """True for right to left; None for digits, spaces, marks and punctuation."""
    return {"R": True, "AL": True, "L": False}.get(unicodedata.bidirectional(character))


def _runs(line: str, bold: bool) -> Iterator[_Run]:
    """Spaces and punctuation follow the words on both sides of them, and otherwise the line's first word."""
    pieces = [piece for word in re.findall(r"\s+|\S+", line) for piece in _pieces(word, bold)]
    strong = [next((each for each in map(_direction, text) if each is not None), None) for text, *_ in pieces]
    first = before = next((each for each in strong if each is not None), False)
    for number, (text, font, may_break) in enumerate(pieces):
        after = next((strong[later] for later in range(number, len(strong)) if strong[later] is not None), first)
        is_number = any(map(str.isdigit, text)) and strong[number] is None
        next_is_number = number + 1 < len(pieces) and pieces[number + 1][0][0].isdigit()
        if strong[number] is not None:
            before = bool(strong[number])
        backward = before if strong[number] is not None or is_number or next_is_number or before == after else first
        yield _shaped(text, font, backward, backward and not is_number, may_break)


def _pieces(word: str, bold: bool) -> Iterator[tuple[str, hb.Font, bool]]:
    """Each with its font, and whether a line may end after it. A character that no font has is spelled out."""
    for part in _by_script(word):
        letters = frozenset(each for each in part if unicodedata.category(each) != "Cf")
        if font := font_for(letters, bold):
            step = (
                _LONGEST_WORD if _script(part[0]) in ("CJK", "THAI", "LAO", "KHMER", "MYANMAR") else 3 * _LONGEST_WORD
            )
            chunks = re.findall(rf"(?s).{{1,{step}}}\W*", part)  # marks stay with their letter
            yield from (
                (chunk, font, word.isspace() or len(chunks) > 1 or _script(part[0]) == "CJK") for chunk in chunks
            )
        elif len(part) > 1:
            yield from (piece for each in part for piece in _pieces(each, bold))
        else:  # so that two different ids never print alike
            yield from _pieces(f"[U+{ord(part):04X}]", bold)


def _by_script(word: str) -> list[str]:
    """Accents and joiners stay with the letter before them."""
    parts: list[str] = []
    for each in word:
        if parts and (unicodedata.category(each) in ("Mn", "Mc", "Cf") or _script(each) == _script(parts[-1][0])):
            parts[-1] += each
        else:
            parts.append(each)
    return parts


def _script(character: str) -> str:
    if unicodedata.east_asian_width(character) in ("W", "F"):
        return "CJK"
    if character.isdigit():
        return "DIGIT"
    return unicodedata.name(character, "?").split()[0] if unicodedata.category(character)[0] in "LM" else "OTHER"


def _shaped(text: str, font: hb.Font, lies_backward: bool, reads_backward: bool, may_break: bool) -> _Run:
    buffer = hb.Buffer()
    buffer.add_str(text)
    buffer.guess_segment_properties()
    buffer.direction = "rtl" if reads_backward else "ltr"
    hb.shape(font, buffer)
    glyphs, x, em = [], 0.0, font.face.upem
    for glyph, place in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
        glyphs.append((glyph.codepoint, x + place.x_offset / em, place.y_offset / em))
        x += place.x_advance / em
    return _Run(text, lies_backward, font, tuple(glyphs), x, may_break)


def _broken(runs: list[_Run], width: float) -> Iterator[list[_Run]]:
    line: list[_Run] = []
    for run in runs:
        if line and not run.text.isspace() and sum(each.width for each in line) + run.width > width:
            end = max((number for number, each in enumerate(line, 1) if each.may_break_after), default=len(line))
            yield line[:end]
            line = line[end:]
        line.append(run)
    yield line


def _left_to_right(line: list[_Run]) -> list[_Run]:
    groups = [list(group) for _, group in groupby(line, lambda run: run.right_to_left)]
    ordered = reversed(groups) if line and line[0].right_to_left else groups
    return [run for group in ordered for run in (reversed(group) if group[0].right_to_left else group)]


class _Pen:
    """Takes an outline from HarfBuzz, by the names of fontTools' pens."""

    def __init__(self, path: Any) -> None:
        self._path, self._last = path, (0.0, 0.0)

    def moveTo(self, point: tuple[float, float]) -> None:
        self._path.moveTo(*point)
        self._last = point

    def lineTo(self, point: tuple[float, float]) -> None:
        self._path.lineTo(*point)
        self._last = point

    def curveTo(self, *points: tuple[float, float]) -> None:
        self._path.curveTo(*(value for point in points for value in point))
        self._last = points[-1]

    def qCurveTo(self, control: tuple[float, float], end: tuple[float, float]) -> None:
        self.curveTo(*(((x + 2 * control[0]) / 3, (y + 2 * control[1]) / 3) for x, y in (self._last, end)), end)

    def closePath(self) -> None:
        self._path.close()


def _fill(canvas: Any, font: hb.Font, glyph: int, x: float, y: float, size: float) -> None:
    path, scale = canvas.beginPath(), size / font.face.upem
    font.draw_glyph_with_pen(glyph, _Pen(path))
    if path.getCode():
        canvas.saveState()
        canvas.transform(scale, 0, 0, scale, x, y)
        canvas.drawPath(path, stroke=0, fill=1, fillMode=1)
        canvas.restoreState()


def _write_unseen(canvas: Any, text: str, x: float, y: float, size: float, width: float) -> None:
    face = _unseen_font().face
    text = "".join(each if ord(each) < 0x10000 else "\N{REPLACEMENT CHARACTER}" for each in text)
    for each in text:
        face.charToGlyph.setdefault(ord(each), face.charToGlyph[ord("n")])
    if natural := pdfmetrics.stringWidth(text, _UNSEEN_FONT, size):
        layer = canvas.beginText(x, y)
        layer.setFont(_UNSEEN_FONT, size)
        layer.setTextRenderMode(3)
        layer.setHorizScale(100 * width / natural)
        layer.textOut(text)
        canvas.saveState()
        canvas.drawText(layer)
        canvas.restoreState()


@cache
def _unseen_font() -> Any:
    font = TTFont(_UNSEEN_FONT, SHIPPED / "DejaVuSans.ttf")
    font.face.name = b"Unseen"  # reportlab keeps one font for each name of a face
    pdfmetrics.registerFont(font)
    return font
