"""Findings about the film as a whole: unfamiliar cells, failed audits, and how much was seen."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from hemoscope.core.arrays import Rows
from hemoscope.core.evidence import Evidence
from hemoscope.core.film import Film
from hemoscope.core.findings import Finding
from hemoscope.screening.cell_findings import cell_finding
from hemoscope.screening.differential import counted_once
from hemoscope.screening.false_rates import Excess, anomaly_rate, false_rate, weigh
from hemoscope.screening.limits import Limits
from hemoscope.screening.names import counted
from hemoscope.screening.ordering import doubtful_first, highest_first
from hemoscope.screening.result import FilmResult

_COLOR_LOSSES = {"gray": ("gray", "Take photos in color."), "burnt_out": ("overexposed", "Turn the lamp down.")}


def _is_telling(excess: Excess, limits: Limits) -> bool:
    return excess.is_most or excess.beyond(limits.review_chance, limits.fewest_cells)


def unusual_cells(result: FilmResult) -> Iterator[Finding]:
    """Cells beyond k. Those that a person has already judged are left out."""
    film, cells = result.film, result.film.cells
    telling: list[tuple[str, Rows]] = []
    ordinary: list[tuple[str, Rows]] = []
    for kind in ("white", "red"):
        scored = counted_once(cells, kind) & np.isfinite(cells.anomaly)
        flagged = scored & result.flagged & ~cells.reviewed
        excess = weigh(film, flagged, scored, anomaly_rate(film, f"{kind}_anomaly", result.k), result.limits)
        if excess.count:
            seen = f"{excess.count:,} of {counted(excess.total, f'{kind} cell')}"
            rows = highest_first(cells.anomaly, flagged)
            (telling if _is_telling(excess, result.limits) else ordinary).append((seen, rows))
    if parts := telling or ordinary:
        seen = " and ".join(seen for seen, _ in parts)
        yield cell_finding(
            "unusual_cells",
            "review" if telling else "none",
            f"Unlike normal cells (beyond {result.k:g} standard deviations): {seen}",
            f"That is {'more' if telling else 'no more'} than a normal film gives.",
            cells=cells,
            rows=np.concatenate([rows for _, rows in parts]),
        )


def failed_audits(result: FilmResult) -> Iterator[Finding]:
    cells = result.film.cells
    audited = counted_once(cells, "white")
    failed = audited & cells.shortcut & ~cells.reviewed
    excess = weigh(result.film, failed, audited, false_rate(result.film, "shortcut"), result.limits)
    if excess.count:
        yield cell_finding(
            "shortcut",
            "review" if _is_telling(excess, result.limits) else "none",
            f"For {excess.count:,} of {counted(excess.total, 'white cell')} the label rests on the surroundings"
            " rather than the cell: check it",
            cells=cells,
            rows=doubtful_first(cells, failed),
        )


def second_opinions(result: FilmResult) -> Iterator[Finding]:
    if opinions := result.film.opinions:
        verdicts = Counter(opinion.verdict for opinion in opinions.values())
        tally = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in sorted(verdicts))
        causes = sorted({opinion.reason for opinion in opinions.values() if opinion.verdict == "unavailable"})
        headline = f"A language model's second opinion on {counted(len(opinions), 'white cell')}: {tally}"
        headline += f" ({'; '.join(causes)})" if causes else ""
        rows = np.array([row for row, opinion in opinions.items() if opinion.verdict == "shortcut"], np.intp)
        yield cell_finding("second_opinion", "none", headline, cells=result.film.cells, rows=rows)


def _without_color(film: Film) -> Iterator[Finding]:
    losses = Counter(
        field.no_color
        for field in film.fields
        if field.no_color and (field.refusal is None or field.refusal.code in _COLOR_LOSSES)  # not if it was left out
    )
    if losses:
        states, cures = zip(*(_COLOR_LOSSES[loss] for loss in sorted(losses)), strict=True)
        share = f"{losses.total():,} of {len(film.fields):,} images" if len(film.fields) > 1 else "The image"
        what = "parasites, platelets, white-cell types or red-cell shapes" if "red" in film.scope.kinds else "the type"
        headline = f"{share} {'is' if losses.total() == 1 else 'are'} {' or '.join(states)}"
        detail = f"Cannot tell {what} there. {' '.join(cures)}"
        evidence = Evidence(values=frozenset({("no_color", losses.total())}))
        yield Finding("no_color", "insufficient", headline, detail, evidence=evidence)


def coverage(result: FilmResult, mcv_fl: float | None) -> Iterator[Finding]:
    """Whether enough was seen, and what was left out."""
    film, limits, red = result.film, result.limits, result.red_cells
    yield from _without_color(film)
    short = []
    if result.too_few_white:
        short.append(f"{result.differential.total} of the {limits.white_cells:,.0f} white cells")
    if red and result.too_few_red:
        short.append(f"{red.counted} of the {limits.red_cells:,.0f} red cells")
    elif red and result.too_few_graded:
        short.append(f"{red.graded} of the {limits.red_cells_for_shapes:,.0f} whole, separate red cells")
    if short:
        headline = f"Only {' and '.join(short)} needed were seen"
        yield Finding("too_few_cells", "insufficient", headline, film.scope.how_to_add)

    if refused := sum(not field.usable for field in film.fields):
        yield Finding("refused", "none", f"{refused:,} of {counted(len(film.fields), 'image')} could not be used")
    if dust := int(np.count_nonzero(~film.cells.listed)):
        headline = f"Left out as dust or burnt-in text, since they recur at one place: {counted(dust, 'speck')}"
        yield Finding("dust", "none", headline, "Clean the camera and the lenses.")
    if repeats := int(np.count_nonzero(film.cells.repeat & film.cells.listed)):
        yield Finding("repeats", "none", f"Seen in more than one image and counted once: {counted(repeats, 'cell')}")
    if red and any(field.usable and field.scale_assumed for field in film.fields):
        headline = (
            "The scale is assumed from the red cells, so sizes are relative to this film's own:"
            " cells that are all small or all large look normal"
        )
        detail = f"The analyzer's MCV puts this film's own at {mcv_fl:g} fL." if mcv_fl else ""
        yield Finding("scale_assumed", "none", headline, detail)
