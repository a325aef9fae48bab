"""The PDF's optional second page: the cells and counts behind the result, and the models that sorted them."""

import io
from importlib.metadata import version
from typing import Any

from reportlab import platypus

from hemoscope.core.findings import Finding
from hemoscope.release.released import Released
from hemoscope.report.galleries import PER_BRIEF_FINDING, cell_caption
from hemoscope.report.pdf_parts import EVERYWHERE, SOFT, WIDTH, grid, table, text
from hemoscope.report.pictures import Pictures
from hemoscope.report.table import Table
from hemoscope.screening.result import FilmResult

_MOST_REFUSED = 8


def evidence_page(released: Released, pictures: Pictures) -> list[Any]:
    """Only for what the first page says, so that the two cannot disagree."""
    result = released.result
    story = [text("Evidence", size=13, bold=True)]
    for statement in released.statements:
        strips = [strip for finding in statement.findings for strip in _cells(result, finding, pictures)]
        if strips:
            story.append(platypus.KeepTogether([text(statement.text, spaceBefore=8, spaceAfter=2), *strips]))
    rests: list[tuple[str, ...]] = [
        (line.name, f"{each.text}: {each.basis}")
        for section in released.sections
        for line in section.rows
        for each in line.results
        if each.basis
    ]
    if rests:
        story.append(table(Table("What the figures rest on", ("", ""), rests)))
    return [*story, table(_images(result)), table(_software(result))]


def _cells(result: FilmResult, finding: Finding, pictures: Pictures) -> list[Any]:
    step = WIDTH / PER_BRIEF_FINDING
    tiles = [
        [
            platypus.Image(io.BytesIO(pictures.cells[row]), step - 4, step - 4),
            text(cell_caption(result, row), size=5, color=SOFT),
        ]
        for row in finding.cells[:PER_BRIEF_FINDING]
        if row in pictures.cells
    ]
    return [grid([tiles], [step] * len(tiles), ("LEFTPADDING", *EVERYWHERE, 0))] if tiles else []


def _images(result: FilmResult) -> Table:
    fields = result.film.fields
    refused: list[tuple[str, ...]] = [(field.file, field.refusal.detail) for field in fields if field.refusal]
    rows = [("Used", f"{len(fields) - len(refused):,} of {len(fields):,}"), *refused[:_MOST_REFUSED]]
    more = len(refused) - _MOST_REFUSED
    return Table("Images", ("", ""), rows, f"And {more:,} more that were not used." if more > 0 else "")


def _software(result: FilmResult) -> Table:
    models = "; ".join(f"{slot}: {stamp}" for slot, stamp in result.film.models.items())
    return Table("Software", ("", ""), [("hemoscope", f"{version('hemoscope')}, k = {result.k:g}"), ("Models", models)])
