"""One self-contained page, with no scripts and nothing to fetch."""

from base64 import b64encode
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from pathlib import PurePath

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from hemoscope.core.film import Field
from hemoscope.release.details import SCREENING_ONLY, UNSIGNED, CaseDetails
from hemoscope.report import galleries
from hemoscope.report.heading import heading_facts
from hemoscope.report.pictures import Pictures
from hemoscope.report.tables import result_tables
from hemoscope.screening.differential import counted_once
from hemoscope.screening.names import LEVEL_MEANINGS, LEVEL_NAMES, counted
from hemoscope.screening.result import FilmResult


@dataclass(frozen=True)
class _FieldView:
    number: int
    field: Field
    name: str
    counts: str
    jpeg: bytes | None


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("hemoscope.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["jpeg"] = lambda content: "data:image/jpeg;base64," + b64encode(content).decode()
    templates.filters["thousands"] = "{:,}".format
    return templates


def render_html(result: FilmResult, details: CaseDetails = UNSIGNED, pictures: Pictures | None = None) -> str:
    pictures = pictures or Pictures()
    fields = _field_views(result, pictures)
    return (
        _templates()
        .get_template("film.html")
        .render(
            result=result,
            details=details,
            pictures=pictures,
            facts=heading_facts(result, details),
            tables=result_tables(result),
            white_galleries=galleries.white_galleries(result),
            red_galleries=galleries.red_galleries(result),
            suspects=galleries.parasite_gallery(result),
            mapped=[row for row in galleries.mapped_rows(result) if row in pictures.maps],
            usable=[view for view in fields if view.field.usable],
            refused=[view for view in fields if not view.field.usable],
            view_of=lambda row: fields[result.film.cells.field[row]],
            finding_gallery=galleries.finding_gallery,
            caption=partial(galleries.cell_caption, result),
            marks=partial(galleries.cell_marks, result),
            level_names=LEVEL_NAMES,
            level_meaning=LEVEL_MEANINGS[result.level],
            screening_only=SCREENING_ONLY,
            version=version("hemoscope"),
        )
    )


def _field_views(result: FilmResult, pictures: Pictures) -> list[_FieldView]:
    film, cells = result.film, result.film.cells
    white, red, platelets, repeats = (
        np.bincount(cells.field[chosen], minlength=len(film.fields)).tolist()
        for chosen in (*(counted_once(cells, kind) for kind in ("white", "red", "platelet")), cells.repeat)
    )
    views = []
    for index, field in enumerate(film.fields):
        counts = f"{white[index]:,} white, {red[index]:,} red, {counted(platelets[index], 'platelet')}"
        counts += f"; {repeats[index]:,} seen before" if repeats[index] else ""
        if field.regions:
            share = sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in field.regions) / field.size_px[0] / field.size_px[1]
            counts += f"; read from the green area, {100 * share:.3g}% of the slide, where blue dots are white cells"
        views.append(_FieldView(index + 1, field, PurePath(field.file).name, counts, pictures.fields.get(index)))
    return views
