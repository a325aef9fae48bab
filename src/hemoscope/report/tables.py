"""A result's counts as tables of text."""

from hemoscope.core.cell_types import CELL_TYPES, cell_type
from hemoscope.core.labels import LABELS_OF_MAIN_TYPE
from hemoscope.report.cbc_section import cbc_tables
from hemoscope.report.table import Table
from hemoscope.screening.names import counted, label_name, number_text, plural_name, range_text
from hemoscope.screening.platelets import Platelets
from hemoscope.screening.red_cells import RedCells
from hemoscope.screening.result import FilmResult
from hemoscope.screening.share import Share

INDENT = "\N{EM SPACE}"
_ALWAYS_LISTED = ("lymphocyte", "monocyte", "eosinophil", "basophil", "blast")


def result_tables(result: FilmResult) -> list[Table]:
    tables = [differential_table(result)]
    if result.red_cells and result.platelets:
        tables += [
            shape_table(result.red_cells),
            parasite_and_platelet_table(result, result.red_cells, result.platelets),
        ]
    return tables + cbc_tables(result)


def _figures(share: Share) -> tuple[str, str, str]:
    return f"{share.count:,}", number_text(share.percent), range_text(*share.interval)


def differential_table(result: FilmResult) -> Table:
    differential, absolute = result.differential, result.cbc.absolute if result.cbc else {}
    lines: list[tuple[str, tuple[str, ...], str]] = []  # name, labels, the type whose range applies
    if differential.total:
        neutrophils = LABELS_OF_MAIN_TYPE["neutrophil"]
        lines = [("Neutrophils", neutrophils, "neutrophil")]
        lines += [(INDENT + (cell_type(label).short or cell_type(label).name), (label,), "") for label in neutrophils]
        lines += [
            (plural_name(label).capitalize(), (label,), label)
            for label, share in differential.classes.items()
            if label not in neutrophils and (share.count or label in _ALWAYS_LISTED)
        ]
    codes = {finding.code for finding in result.findings}
    codes |= {each.label for each in CELL_TYPES if each.finding_code in codes}
    rows: list[tuple[str, ...]] = []
    marked = []
    for name, labels, kind in lines:
        if kind and labels[0] in codes:
            marked.append(len(rows))
        reference = range_text(*differential.reference[kind]) if kind in differential.reference else ""
        count = (f"{sum(absolute.get(label, 0) for label in labels):.2f}",) if absolute else ()
        rows.append((name, *_figures(differential.together(*labels)), reference, *count))

    apart = [
        counted(count, cell_type(label).name)
        + (f" ({number_text(rate)} per 100)" if (rate := differential.per_100(count)) else "")
        for label, count in differential.apart.items()
    ]
    note = f"Counted apart: {' and '.join(apart)}."
    note += f" Reference ranges are for {differential.age_band}." if rows else ""
    header = ("Type", "Count", "%", "95% interval", "Reference", *(("10⁹/L",) if absolute else ()))
    return Table(f"Differential of {counted(differential.total, 'white cell')}", header, rows, note, tuple(marked))


def shape_table(red: RedCells) -> Table:
    seen = sorted(
        ((label, shape) for label, shape in red.shapes.items() if shape.share.count),
        key=lambda pair: (pair[0] != "normal", -pair[1].grade, -pair[1].share.count),
    )
    rows: list[tuple[str, ...]] = [
        (
            label_name(label),
            *_figures(shape.share),
            "*" if shape.within_error else f"{shape.grade}+" if shape.grade else "",
        )
        for label, shape in seen
    ]
    note = f"Graded on the {red.graded:,} of {counted(red.counted, 'red cell')} that are whole, apart and uninfected."
    if any(shape.within_error for _, shape in seen):
        note += " * Not graded, since classifier errors could explain this many."
    marked = tuple(row for row, (_, shape) in enumerate(seen) if shape.grade >= 2)
    return Table("Red-cell shapes", ("Shape", "Count", "%", "95% interval", "Grade"), rows, note, marked)


def parasite_text(result: FilmResult, red: RedCells) -> str:
    """Never "negative": a thin film cannot rule malaria out."""
    share = red.infected
    searched = counted(share.total, "red cell")
    if not share.total:
        return "cannot tell: the photos lack color" if red.counted else "no red cells to search"
    if not share.count:
        return f"none seen in {searched}"
    if any(note.code == "parasites" for note in result.notes):
        return f"{counted(share.count, 'suspect')} in {searched}, within classifier error"
    if all(finding.code != "parasites" for finding in result.findings):
        return f"{counted(share.count, 'suspect')} in {searched}, dismissed on review"
    return f"{share.count:,} in {searched}" + (f" ({share.text})" if red.parasitemia else ", too few for a parasitemia")


def platelet_text(platelets: Platelets) -> str:
    if platelets.per_1000 is None or platelets.interval is None:
        return f"no estimate: {platelets.void}"
    return f"{number_text(platelets.per_1000)} per 1,000 red cells (95% interval {range_text(*platelets.interval)})"


def parasite_and_platelet_table(result: FilmResult, red: RedCells, platelets: Platelets) -> Table:
    rows: list[tuple[str, ...]] = [
        ("Infected red cells", parasite_text(result, red)),
        ("Platelets", platelet_text(platelets)),
        (
            "Platelets seen",
            f"{platelets.count:,}, {platelets.giant:,} of them giant; {counted(platelets.clumps, 'clump')}",
        ),
    ]
    row_of = {"parasites": 0, "low_platelets": 1, "high_platelets": 1}
    marked = tuple(row_of[finding.code] for finding in result.findings if finding.code in row_of)
    return Table("Parasites and platelets", ("", ""), rows, "A thin film cannot rule malaria out.", marked)
