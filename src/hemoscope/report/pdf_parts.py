"""Text, tables and pages, for every PDF."""

import io
import re
import threading
from functools import cache
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from reportlab import platypus
from reportlab.lib.colors import HexColor
from reportlab.lib.enums import TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from hemoscope.report.table import Table

MARGIN = 44
WIDTH = A4[0] - 2 * MARGIN - 12  # the frame pads each side by 6
INK, SOFT, RULE, MARK, ALARM = (HexColor(color) for color in ("#1b2330", "#5a6575", "#d9dee6", "#fff7e6", "#b3202a"))
EVERYWHERE = ((0, 0), (-1, -1))
_REGULAR, _BOLD = "DejaVuSans", "DejaVuSans-Bold"  # the built-in fonts lack ⁹, Ł and Cyrillic
_NEEDS_SHAPING = re.compile("[\u0300-\u036f\u0590-\u10ff\ufb1d-\ufeff]")  # loose accents; Hebrew to Georgian
_ONE_AT_A_TIME = threading.Lock()  # reportlab's fonts keep a read position while they are embedded


@cache
def _drawable() -> frozenset[str]:
    """Registers the fonts, and gives the characters that both have."""
    fonts = [TTFont(name, Path(__file__).with_name("fonts") / f"{name}.ttf") for name in (_REGULAR, _BOLD)]
    for font in fonts:
        pdfmetrics.registerFont(font)
    return frozenset(map(chr, fonts[0].face.charToGlyph.keys() & fonts[1].face.charToGlyph.keys()))


def text(words: str, *, size: float = 8.5, bold: bool = False, color: Any = INK, **style: Any) -> Any:
    """A paragraph. Whatever it holds is printed, never obeyed."""
    drawable, font = _drawable(), _BOLD if bold else _REGULAR
    look = ParagraphStyle("", fontName=font, fontSize=size, leading=1.3 * size, textColor=color, **style)
    if _NEEDS_SHAPING.search(words) or not all(each in drawable or each.isspace() for each in words):
        from hemoscope.report.shaped_text import ShapedText

        return ShapedText.of(re.sub(r"[^\S\n]", " ", words.encode(errors="replace").decode()), look, bold)
    return platypus.Paragraph(escape(words).replace("\n", "<br/>").replace("\N{EM SPACE}", "&nbsp;" * 4), look)


def grid(rows: list[list[Any]], widths: list[float], *style: tuple[Any, ...], **options: Any) -> Any:
    padding = [(f"{side}PADDING", *EVERYWHERE, 2) for side in ("TOP", "BOTTOM", "LEFT", "RIGHT")]
    commands = [("VALIGN", *EVERYWHERE, "TOP"), *padding, *style]
    return platypus.Table(rows, colWidths=widths, style=commands, hAlign="LEFT", **options)


def table(content: Table, first_column: float = 0.3) -> Any:
    parts = [text(content.title, size=10, bold=True, spaceBefore=12, spaceAfter=3)]
    if content.rows:
        columns = len(content.header)
        headers = [content.header] if any(content.header) else []
        marked = {row + len(headers) for row in content.marked}
        rows = [
            [
                text(
                    value,
                    size=8,
                    bold=number in marked,
                    color=SOFT if number < len(headers) else INK,
                    alignment=TA_RIGHT if column and columns > 2 else 0,
                )
                for column, value in enumerate(row)
            ]
            for number, row in enumerate((*headers, *content.rows))
        ]
        widths = [first_column * WIDTH, *[(1 - first_column) * WIDTH / (columns - 1)] * (columns - 1)]
        lines = [("LINEABOVE", (0, 0), (-1, 0), 1, INK), ("LINEBELOW", *EVERYWHERE, 0.5, RULE)]
        parts.append(grid(rows, widths, *lines, *(("BACKGROUND", (0, row), (-1, row), MARK) for row in marked)))
    if content.note:
        parts.append(text(content.note, size=7.5, color=SOFT, spaceBefore=3))
    return platypus.KeepTogether(parts)


def build(story: list[Any], title: str, footer: str, paper: tuple[float, float] = A4) -> bytes:
    """The same story always gives the same bytes. Each page ends with the footer and its number."""
    side = (paper[0] - WIDTH - 12) / 2

    def foot(canvas: Any, document: Any) -> None:
        line = text(" · ".join(filter(None, (footer, f"page {document.page}"))), size=7, color=SOFT, alignment=TA_RIGHT)
        line.wrap(WIDTH, MARGIN)
        line.drawOn(canvas, side + 6, MARGIN / 2.5)

    content = io.BytesIO()
    margins = {"leftMargin": side, "rightMargin": side, "topMargin": 0.75 * MARGIN, "bottomMargin": 0.85 * MARGIN}
    document = platypus.SimpleDocTemplate(
        content, pagesize=paper, title=title, author="", creator="hemoscope", invariant=True, **margins
    )
    with _ONE_AT_A_TIME:
        document.build(story, onFirstPage=foot, onLaterPages=foot)
    return content.getvalue()
