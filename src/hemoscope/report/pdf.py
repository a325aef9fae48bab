"""A released result as one page for the clinician."""

import io
from typing import Any

from reportlab import platypus
from reportlab.lib.colors import HexColor
from reportlab.lib.enums import TA_RIGHT
from reportlab.lib.pagesizes import A4, LETTER

from hemoscope.release.parts import Observation, Row, Section
from hemoscope.release.released import Released
from hemoscope.report.pdf_evidence import evidence_page
from hemoscope.report.pdf_parts import ALARM, EVERYWHERE, INK, RULE, SOFT, WIDTH, build, grid, text
from hemoscope.report.pictures import Pictures

_FACTS_ACROSS, _LOGO_PT = 5, (110, 46)
_ALARM_GROUND = HexColor("#fdf0f0")
# Shares of the width: a name, then twice a value with its flag and its reference range.
_COLUMNS = (0.29, 0.2, 0.11, 0.1, 0.1, 0.1, 0.1)
_DIFFERENTIAL_COLUMNS = (0.29, 0.08, 0.11, 0.15, 0.15, 0.11, 0.11)
_SMALLEST = 0.72  # of full size, to which a crowded page shrinks before it runs on to another


def render_pdf(released: Released, pictures: Pictures | None = None) -> bytes:
    details = released.details
    paper = A4 if details.lab.paper == "A4" else LETTER
    story = _on_one_page(released, paper)
    if details.lab.evidence_page:
        story += [platypus.PageBreak(), *evidence_page(released, pictures or Pictures())]
    named = (details.patient_name, details.patient_id, details.specimen_id, details.status_text)
    return build(story, released.title, " · ".join(filter(None, named)), paper)


def _on_one_page(released: Released, paper: tuple[float, float]) -> list[Any]:
    page = [*_letterhead(released), *_facts(released), *_comment(released)]
    page += [part for section in released.sections for part in _section(section)]
    page += _signatures(released)
    room = paper[1] - 84
    height = sum(each.wrap(WIDTH, room)[1] + each.getSpaceBefore() + each.getSpaceAfter() for each in page)
    return [platypus.KeepInFrame(WIDTH, room, page, mode="shrink")] if room < height < room / _SMALLEST else page


def _letterhead(released: Released) -> list[Any]:
    details, lab = released.details, released.details.lab
    status = text(
        details.status_text, size=10, bold=True, color=INK if details.status == "final" else ALARM, alignment=TA_RIGHT
    )
    if lab.name or lab.address:
        left = [text(lab.name, size=13, bold=True), text(lab.address, size=8, color=SOFT)]
        cells = [left, [text(released.title, size=12, bold=True, alignment=TA_RIGHT), status]]
    else:
        cells = [[text(released.title, size=15, bold=True)], [status]]
    widths = [0.55 * WIDTH, 0.45 * WIDTH]
    if details.logo:
        logo = platypus.Image(io.BytesIO(details.logo), *_LOGO_PT, kind="proportional")
        taken = logo.wrap(*_LOGO_PT)[0] + 10
        cells, widths = [[logo], *cells], [taken, widths[0] - taken / 2, widths[1] - taken / 2]
    style = ("VALIGN", *EVERYWHERE, "MIDDLE"), ("LINEBELOW", *EVERYWHERE, 1.2, INK), ("BOTTOMPADDING", *EVERYWHERE, 5)
    return [grid([cells], widths, *style)]


def _facts(released: Released) -> list[Any]:
    cells: list[Any] = []
    spans = []
    for name, value in released.facts:
        is_name = name == "Patient"
        shown = text(value, size=11 if is_name else 9, bold=True, color=ALARM if name == "Priority" else INK)
        cells += [[text(name, size=7, color=SOFT), shown], *[""] * is_name]
        spans += [("SPAN", (0, 0), (1, 0))] * is_name
    cells += [""] * (-len(cells) % _FACTS_ACROSS)
    rows = [cells[start : start + _FACTS_ACROSS] for start in range(0, len(cells), _FACTS_ACROSS)]
    return [grid(rows, [WIDTH / _FACTS_ACROSS] * _FACTS_ACROSS, *spans, spaceBefore=4)]


def _comment(released: Released) -> list[Any]:
    """First, since it is what a busy reader must not miss."""
    details, parts = released.details, []
    if details.note:
        parts.append(text(details.note, bold=True, spaceBefore=6))
    if details.amendment:
        replaced = f"This replaces version {details.version - 1}. Amended because: {details.amendment}"
        parts.append(text(replaced, bold=True, color=ALARM, spaceBefore=6, leftIndent=2))
    parts.append(_heading("Comment"))
    if urgent := [text(each.text, size=10, bold=True, color=ALARM) for each in released.statements if each.urgent]:
        padding = ((f"{side}PADDING", *EVERYWHERE, 5) for side in ("TOP", "BOTTOM", "LEFT"))
        box = ("BOX", *EVERYWHERE, 1, ALARM), ("BACKGROUND", *EVERYWHERE, _ALARM_GROUND)
        label = text("URGENT", size=10, bold=True, color=ALARM)
        parts.append(grid([[label, urgent]], [62, WIDTH - 62], *box, *padding, spaceAfter=3))
    said = [*(each.text for each in released.statements if not each.urgent), details.comment]
    return parts + [text(each, size=9.5, leftIndent=2, spaceBefore=1) for each in said if each]


def _heading(title: str) -> Any:
    return text(title, size=10, bold=True, spaceBefore=9, spaceAfter=3, leftIndent=2)


def _section(section: Section) -> list[Any]:
    rows = []
    style: list[Any] = [("LINEABOVE", (0, 0), (-1, 0), 0.8, INK), ("LINEBELOW", *EVERYWHERE, 0.4, RULE)]
    is_differential = any(each.reference for each in section.observations)
    for number, line in enumerate(section.rows):
        cells = [_name(line), *(cell for each in line.results for cell in _result(each))]
        if isinstance(line.results[0].value, str) or (is_differential and line.results[0].unit not in ("%", "{cells}")):
            cells = [cells[0], _value(line.results[0], line.results[0].flag_text)]
            style.append(("SPAN", (1, number), (-1, number)))
        rows.append(cells + [""] * (len(_COLUMNS) - len(cells)))
    tight = ((f"{side}PADDING", *EVERYWHERE, 1.3) for side in ("TOP", "BOTTOM"))
    widths = [share * WIDTH for share in (_DIFFERENTIAL_COLUMNS if is_differential else _COLUMNS)]
    parts = [_heading(section.title), grid(rows, widths, *style, *tight)]
    return parts + ([text(section.remark, size=7.5, color=SOFT, spaceBefore=2, leftIndent=2)] if section.remark else [])


def _name(line: Row) -> Any:
    flagged = any(each.flag for each in line.results)
    color = SOFT if line.indent and not flagged else INK
    return text(line.name, bold=flagged, color=color, leftIndent=10 * line.indent)


def _value(each: Observation, flag: str = "") -> Any:
    return text(each.text + (flag and f" {flag}"), bold=bool(each.flag), color=ALARM if each.is_critical else INK)


def _result(each: Observation) -> list[Any]:
    flag = text(each.flag_text, bold=True, color=ALARM if each.is_critical else INK)
    return [_value(each), flag, text(each.reference_text and f"({each.reference_text})", color=SOFT)]


def _signatures(released: Released) -> list[Any]:
    lines = released.signature_lines or ["Not signed. No person has checked this result."]
    offset = f"{released.issued_at:%z}"
    small = f"{released.disclaimer} Times are local (UTC{offset[:3]}:{offset[3:5]})."
    return [
        text("\n".join(lines), size=9, bold=True, spaceBefore=14, leftIndent=2),
        text(small, size=7, color=SOFT, spaceBefore=3, leftIndent=2),
    ]
