"""The report that is signed and filed: findings with their first cells, then the counts."""

import io
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from reportlab import platypus
from reportlab.lib.colors import HexColor, white
from reportlab.lib.enums import TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from hemoscope.core.findings import Finding
from hemoscope.report.details import SCREENING_ONLY, UNSIGNED, CaseDetails, heading_facts
from hemoscope.report.galleries import PER_BRIEF_FINDING, cell_caption
from hemoscope.report.pictures import Pictures
from hemoscope.report.table import Table
from hemoscope.report.tables import result_tables
from hemoscope.screening.names import LEVEL_MEANINGS, LEVEL_NAMES
from hemoscope.screening.result import FilmResult

_REGULAR, _BOLD = "DejaVuSans", "DejaVuSans-Bold"  # the built-in fonts lack ⁹, Ł and Cyrillic
_MARGIN = 44
_WIDTH = A4[0] - 2 * _MARGIN - 12  # the frame pads each side by 6
_INK, _SOFT, _RULE, _MARK = (HexColor(color) for color in ("#1b2330", "#5a6575", "#d9dee6", "#fff7e6"))
_TONES = {"urgent": "#b3202a", "review": "#935800", "insufficient": "#35558c", "none": "#1d6b45"}
_FACTS_ACROSS, _MOST_REFUSED = 4, 20


def render_pdf(result: FilmResult, details: CaseDetails = UNSIGNED, pictures: Pictures | None = None) -> bytes:
    story = _heading(result, details)
    for finding in result.findings:
        story.append(_finding(result, finding, pictures or Pictures()))
    story += [_text(f"Note: {note.text}", size=7.5, color=_SOFT, spaceBefore=3) for note in result.notes]
    story += [_table(table) for table in (*result_tables(result), *_refused(result))]
    models = "; ".join(f"{slot}: {stamp}" for slot, stamp in result.film.models.items())
    story += [
        _text(SCREENING_ONLY, size=7.5, bold=True, spaceBefore=14),
        _text(f"hemoscope {version('hemoscope')}; k = {result.k:g}; {models}", size=7, color=_SOFT),
    ]

    def footer(canvas: Any, document: Any) -> None:
        parts = (details.specimen_id, details.patient_id, details.status_text, f"page {document.page}")
        line = _text(" · ".join(part for part in parts if part), size=7, color=_SOFT, alignment=TA_RIGHT)
        line.wrap(_WIDTH, _MARGIN)
        line.drawOn(canvas, _MARGIN + 6, _MARGIN / 2)

    content = io.BytesIO()
    margins = dict.fromkeys(("leftMargin", "rightMargin", "topMargin", "bottomMargin"), _MARGIN)
    document = platypus.SimpleDocTemplate(
        content,
        pagesize=A4,
        title="Blood film screening report",
        author="",
        creator="hemoscope",
        invariant=True,
        **margins,
    )
    document.build(story, onFirstPage=footer, onLaterPages=footer)
    return content.getvalue()


@cache
def _drawable() -> frozenset[int]:
    """Registers the fonts, and gives the characters that both have."""
    fonts = [TTFont(name, Path(__file__).with_name("fonts") / f"{name}.ttf") for name in (_REGULAR, _BOLD)]
    for font in fonts:
        pdfmetrics.registerFont(font)
    return frozenset(fonts[0].face.charToGlyph.keys() & fonts[1].face.charToGlyph.keys())


def _text(text: str, *, size: float = 8.5, bold: bool = False, color: Any = _INK, **style: Any) -> Any:
    drawable = _drawable()
    # A character without a glyph is spelled out, so that two different ids never print alike.
    spelled = "".join(each if each.isspace() or ord(each) in drawable else f"[U+{ord(each):04X}]" for each in text)
    markup = escape(spelled).replace("\n", "<br/>").replace("\N{EM SPACE}", "&nbsp;" * 4)
    font = _BOLD if bold else _REGULAR
    return platypus.Paragraph(
        markup, ParagraphStyle("", fontName=font, fontSize=size, leading=1.3 * size, textColor=color, **style)
    )


def _grid(rows: list[list[Any]], widths: list[float], *style: tuple[Any, ...], **options: Any) -> Any:
    padding = [(f"{side}PADDING", (0, 0), (-1, -1), 2) for side in ("TOP", "BOTTOM", "LEFT", "RIGHT")]
    commands = [("VALIGN", (0, 0), (-1, -1), "TOP"), *padding, *style]
    return platypus.Table(rows, colWidths=widths, style=commands, hAlign="LEFT", **options)


def _heading(result: FilmResult, details: CaseDetails) -> list[Any]:
    title = [
        _text("Blood film screening report", size=15, bold=True),
        _text(details.status_text, size=10, bold=True, alignment=TA_RIGHT),
    ]
    facts: list[Any] = [
        [_text(name, size=7, color=_SOFT), _text(value, bold=True)] for name, value in heading_facts(result, details)
    ]
    facts += [""] * (-len(facts) % _FACTS_ACROSS)
    level = [
        _text(LEVEL_NAMES[result.level], size=13, bold=True, color=white),
        _text(LEVEL_MEANINGS[result.level], color=white),
    ]
    everywhere = ((0, 0), (-1, -1))
    return [
        _grid(
            [title],
            [0.65 * _WIDTH, 0.35 * _WIDTH],
            ("VALIGN", *everywhere, "MIDDLE"),
            ("LINEBELOW", *everywhere, 1, _INK),
        ),
        _grid(
            [facts[start : start + _FACTS_ACROSS] for start in range(0, len(facts), _FACTS_ACROSS)],
            [_WIDTH / _FACTS_ACROSS] * _FACTS_ACROSS,
            spaceBefore=4,
        ),
        *(_text(remark, spaceBefore=6) for remark in details.remarks()),
        _grid(
            [[level]],
            [_WIDTH],
            ("BACKGROUND", *everywhere, HexColor(_TONES[result.level])),
            *((f"{side}PADDING", *everywhere, 7) for side in ("TOP", "BOTTOM", "LEFT")),
            spaceBefore=8,
            spaceAfter=3,
        ),
    ]


def _finding(result: FilmResult, finding: Finding, pictures: Pictures) -> Any:
    tag_width = 52
    tone, step = HexColor(_TONES[finding.level]), (_WIDTH - tag_width - 4) / PER_BRIEF_FINDING
    body = [_text(finding.text)]
    tiles = [
        [
            platypus.Image(io.BytesIO(pictures.cells[row]), step - 4, step - 4),
            _text(cell_caption(result, row), size=5, color=_SOFT),
        ]
        for row in finding.cells[:PER_BRIEF_FINDING]
        if row in pictures.cells
    ]
    if tiles:
        body.append(_grid([tiles], [step] * len(tiles), ("LEFTPADDING", (0, 0), (-1, -1), 0)))
    tag = _text(LEVEL_NAMES[finding.level], size=8, bold=True, color=tone)
    rule = ("LINEBELOW", (0, 0), (-1, -1), 0.5, _RULE)
    return _grid([[tag, body]], [tag_width, _WIDTH - tag_width], rule, spaceBefore=3)


def _refused(result: FilmResult) -> list[Table]:
    rows: list[tuple[str, ...]] = [(field.file, field.refusal.detail) for field in result.film.fields if field.refusal]
    note = f"And {len(rows) - _MOST_REFUSED:,} more." if len(rows) > _MOST_REFUSED else ""
    return [Table("Images not used", ("", ""), rows[:_MOST_REFUSED], note)] if rows else []


def _table(table: Table) -> Any:
    parts = [_text(table.title, size=10, bold=True, spaceBefore=12, spaceAfter=3)]
    if table.rows:
        columns = len(table.header)
        headers = [table.header] if any(table.header) else []
        marked = {row + len(headers) for row in table.marked}
        rows = [
            [
                _text(
                    value,
                    size=8,
                    bold=number in marked,
                    color=_SOFT if number < len(headers) else _INK,
                    alignment=TA_RIGHT if column and columns > 2 else 0,
                )
                for column, value in enumerate(row)
            ]
            for number, row in enumerate((*headers, *table.rows))
        ]
        widths = [0.3 * _WIDTH, *[0.7 * _WIDTH / (columns - 1)] * (columns - 1)]
        lines = [("LINEABOVE", (0, 0), (-1, 0), 1, _INK), ("LINEBELOW", (0, 0), (-1, -1), 0.5, _RULE)]
        parts.append(_grid(rows, widths, *lines, *(("BACKGROUND", (0, row), (-1, row), _MARK) for row in marked)))
    if table.note:
        parts.append(_text(table.note, size=7.5, color=_SOFT, spaceBefore=3))
    return platypus.KeepTogether(parts)
