"""A comparison's plots, and the PDF for the lab's file."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from typing import Any

from hemoscope.report import pdf_parts
from hemoscope.report.pdf_parts import INK, SOFT, WIDTH, grid, text
from hemoscope.report.table import Table
from hemoscope.screening.names import counted
from hemoscope.verification.comparison import Comparison, TypeComparison
from hemoscope.verification.manual import in_differential
from hemoscope.verification.plot import Plot, span_of
from hemoscope.verification.tables import specimen_table, summary_tables, type_name

TITLE = "Verification against manual counts"
_ROWS_A_PAGE = 45
PLOT_KEY = (
    "First plot: the Passing-Bablok line, with equality dashed. Second plot: the bias, with the limits of agreement "
    "dashed. A cross lies outside the binomial limits."
)


def scope_text(comparison: Comparison) -> str:
    specimens = comparison.specimens
    manual = sum(in_differential(counts) for each in specimens for counts in each.readers)
    own = sum(in_differential(each.reading.counts) for each in specimens)
    return (
        f"{counted(len(specimens), 'specimen')}, compared with the {comparison.source}. "
        f"The readers counted {manual:,} white cells, and hemoscope {own:,}."
    )


def plots(comparison: Comparison) -> dict[str, tuple[Plot, Plot]]:
    """For each type that anyone saw, by its name."""
    seen = {type_name(name): each for name, each in comparison.types.items() if any(each.manual) or any(each.own)}
    return {name: (_scatter(name, each), _differences(name, each)) for name, each in seen.items()}


def render_pdf(comparison: Comparison, name: str, day: date) -> bytes:
    """`name` is that of the file of manual counts."""
    blanks = ("Acceptance criteria", "Conclusion", "Approved by, date")
    story: list[Any] = [
        text(TITLE, size=15, bold=True, spaceAfter=4),
        text(f"{day.isoformat()}. {name}: {scope_text(comparison)}"),
        *(text(f"Warning: {warning}", bold=True, size=8, spaceBefore=3) for warning in comparison.warnings),
        *map(pdf_parts.table, summary_tables(comparison)),
        grid(
            [[text(blank, color=SOFT), ""] for blank in blanks],
            [0.25 * WIDTH, 0.75 * WIDTH],
            ("LINEBELOW", (1, 0), (1, -1), 0.5, SOFT),
            ("VALIGN", *pdf_parts.EVERYWHERE, "BOTTOM"),
            rowHeights=26,
            spaceBefore=8,
            splitByRow=False,
        ),
        text("Plots", size=10, bold=True, spaceBefore=14, keepWithNext=True),
        text(PLOT_KEY, size=7.5, color=SOFT, spaceBefore=3, keepWithNext=True),
        *(grid([[plot.drawing for plot in pair]], [WIDTH / 2] * 2) for pair in plots(comparison).values()),
        *(pdf_parts.table(page, first_column=0.16) for page in _by_page(specimen_table(comparison))),
        text(f"hemoscope {version('hemoscope')}; {'; '.join(comparison.models)}", size=7, color=SOFT, spaceBefore=10),
    ]
    return pdf_parts.build(story, TITLE, f"{TITLE} · {day.isoformat()}")


def _by_page(table: Table) -> Iterator[Table]:
    """So that each page has the header."""
    for start in range(0, len(table.rows), _ROWS_A_PAGE):
        marked = tuple(row - start for row in table.marked if start <= row < start + _ROWS_A_PAGE)
        yield replace(table, rows=table.rows[start : start + _ROWS_A_PAGE], marked=marked)


def _scatter(name: str, each: TypeComparison) -> Plot:
    span = span_of([*each.manual, *each.own])
    plot = Plot(name, span, span)
    plot.slope(1, 0, dashed=True)
    if each.line:
        plot.slope(each.line.slope, each.line.intercept, INK)
    plot.points(each.manual, each.own, each.within)
    plot.axes("Readers, %", "hemoscope, %")
    return plot


def _differences(name: str, each: TypeComparison) -> Plot:
    means = [(manual + own) / 2 for manual, own in zip(each.manual, each.own, strict=True)]
    limits = each.bias.limits or ()
    plot = Plot(f"{name}: differences", span_of(means), span_of([0, *each.differences, *limits]))
    plot.level(each.bias.mean, INK)
    for limit in limits:
        plot.level(limit, dashed=True)
    plot.points(means, each.differences, each.within)
    plot.axes("Mean of the two, %", "hemoscope - readers")
    return plot
