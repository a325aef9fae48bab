"""Findings about red cells, their parasites and platelets."""

from collections.abc import Iterator

import numpy as np

from hemoscope.core.arrays import Rows
from hemoscope.core.findings import Finding, Level
from hemoscope.screening.cell_findings import cell_finding
from hemoscope.screening.differential import counted_once
from hemoscope.screening.fragments import beside_few_platelets
from hemoscope.screening.names import counted, number_text, plural_name, range_text
from hemoscope.screening.ordering import highest_first, surest_first
from hemoscope.screening.parasite_evidence import weigh_parasites
from hemoscope.screening.platelets import Platelets
from hemoscope.screening.red_cells import RedCells
from hemoscope.screening.result import FilmResult


def parasite_finding(result: FilmResult, red: RedCells) -> Iterator[tuple[float, Finding]]:
    """With the strength of its evidence."""
    film, cells, limits, share = result.film, result.film.cells, result.limits, red.infected
    if not share.count:
        return
    infected = red.is_searched & cells.infected
    plain = infected & ~cells.doubtful
    excess = weigh_parasites(film, red.is_searched, limits)

    verb = "looks" if share.count == 1 else "look"
    headline, limitation = f"{share.count:,} of {counted(share.total, 'red cell')} {verb} infected", ""
    level: Level
    if excess.beyond(limits.urgent_chance, limits.fewest_cells):
        level, verdict = "urgent", excess.why_real
    elif excess.beyond(limits.suspect_chance) or plain.any():
        level, verdict = "review", "Errors could explain this many, but seldom cells like these: check each one."
    else:
        level, verdict = "none", "Classifier errors can explain this many."
    if level != "none" and red.parasitemia:
        headline += f" with malaria parasites (parasitemia {share.text})"
        if gametocytes := cells.where(infected).stage_names().count("gametocyte"):
            limitation = f"That includes {counted(gametocytes, 'possible gametocyte')}, which the report gives apart."
    elif level != "none":
        headline += " with malaria parasites"
        limitation = f"Parasitemia needs {limits.red_cells:,.0f} red cells."
    rows = highest_first(np.nan_to_num(cells.parasite) + cells.reviewed, infected)
    finding = cell_finding("parasites", level, headline, verdict, limitation, cells=cells, rows=rows)
    yield excess.strength, finding


def shape_findings(result: FilmResult, red: RedCells, low_platelets: bool) -> dict[str, Finding]:
    """Shapes at grade 2+ or more: sickle cells and schistocytes, then the highest grades."""
    limits, cells = result.limits, result.film.cells
    graded = [label for label in limits.grades if label in red.shapes and red.shapes[label].grade >= 2]
    findings = {}
    for label in sorted(
        graded, key=lambda label: 0 if label in ("sickle", "schistocyte") else 4 - red.shapes[label].grade
    ):
        shape, share = red.shapes[label], red.shapes[label].share
        details = []
        headline = (
            f"{plural_name(label).capitalize()} {shape.grade}+:"
            f" {share.count:,} of {counted(share.total, 'whole red cell')} ({share.text})"
        )
        if label == "schistocyte" and share.total < limits.red_cells_for_schistocytes:
            details.append(f"A schistocyte count needs {limits.red_cells_for_schistocytes:,.0f} red cells.")
        if label in ("macrocyte", "microcyte") and red.sizes and red.sizes.unit == "median":
            details.append("Size is relative to this film's own red cells.")
        rows = surest_first(cells, red.is_graded & cells.has_label(label))
        finding = cell_finding(label, "review", headline, *details, cells=cells, rows=rows)
        findings[label] = beside_few_platelets(finding) if low_platelets else finding
    return findings


def platelet_findings(result: FilmResult, platelets: Platelets) -> Iterator[Finding]:
    cells, limits = result.film.cells, result.limits
    found = counted_once(cells, "platelet")

    def rows(*labels: str) -> Rows:
        return surest_first(cells, found & cells.has_label(*labels))

    if platelets.per_1000 is not None and platelets.interval:
        (low, high), single = platelets.interval, surest_first(cells, found & ~cells.has_label("platelet_clump"))
        rate = f"{number_text(platelets.per_1000)} per 1,000 red cells (95% interval {range_text(low, high)})"
        if high < limits.low_platelets_per_1000:
            headline, values = f"Very few platelets: {rate}", {"platelets_per_1000": round(platelets.per_1000)}
            yield cell_finding("low_platelets", "review", headline, cells=cells, rows=single, values=values)
        elif low > limits.high_platelets_per_1000:
            yield cell_finding("high_platelets", "review", f"Very many platelets: {rate}", cells=cells, rows=single)
    if platelets.clumps:
        headline, detail = (
            counted(platelets.clumps, "possible platelet clump"),
            "Clumps make any platelet count read low.",
        )
        yield cell_finding("platelet_clump", "none", headline, detail, cells=cells, rows=rows("platelet_clump"))
    if platelets.giant:
        seen = f"{platelets.giant:,} of {counted(platelets.count, 'platelet')} as large as a red cell or nearly so"
        yield cell_finding(
            "giant_platelet", "none", f"Giant platelets: {seen}", cells=cells, rows=rows("giant_platelet")
        )
