"""Red-cell shapes and platelets as they are released."""

from collections.abc import Iterator

import numpy as np

from hemoscope.core.cell_type import Kind, Rule
from hemoscope.core.cell_types import cell_type, types_of
from hemoscope.release import codes
from hemoscope.release.parts import Flag, Observation, Row, Section, basis_of, flag_of, row, standing
from hemoscope.release.signs import sign_rows
from hemoscope.screening.names import counted, number_text
from hemoscope.screening.platelets import Platelets
from hemoscope.screening.red_cells import RedCells
from hemoscope.screening.result import FilmResult

_PLATELET_FLAGS: dict[str, Flag] = {"low": "L", "high": "H"}


def red_section(result: FilmResult, red: RedCells) -> Section:
    """A shape that errors explain, or that a reviewer dismissed, has no grade and so no row."""
    rows = []
    for label in result.limits.grades:
        if label in red.shapes and (shape := red.shapes[label]).grade:
            basis = "Graded by the reviewer" if label in result.entries.grades else basis_of(shape.share)
            flag = flag_of(standing(result, label))
            rows.append(row(Observation(codes.share_code(label), f"{shape.grade}+", flag=flag, basis=basis)))
    rows += _whenever_seen(result, "red")
    if not rows and result.order != "malaria":
        rows.append(row(Observation(codes.RED_SHAPE, _no_grade(result, red)), "Shape"))
    return Section("red", "Red cells", (*rows, *sign_rows(result.entries, "red")))


def _no_grade(result: FilmResult, red: RedCells) -> str:
    if not red.counted:
        return "Not assessed: no red cell was seen"
    if result.too_few_graded:
        return f"Not assessed: only {counted(red.graded, 'red cell')} lay whole and apart"
    in_doubt = any(shape.within_error for shape in red.shapes.values())
    return "No definite change" if in_doubt else "No significant change"


def platelet_section(result: FilmResult, platelets: Platelets) -> Section:
    rows, cells = [], result.film.cells
    found = (level for level in _PLATELET_FLAGS if standing(result, f"{level}_platelets"))
    estimate: str = result.entries.platelets or next(found, "")
    flag = _PLATELET_FLAGS.get(estimate)
    if estimate:
        rows.append(row(Observation(codes.PLATELET_ESTIMATE, estimate.capitalize(), flag=flag), "Estimate"))
    overruled = result.entries.platelets or result.dismissed & {"low_platelets", "high_platelets"}
    if not overruled and result.order != "malaria":
        rate = platelets.per_1000
        text = f"No estimate: {platelets.void}" if rate is None else f"{number_text(rate)} per 1,000 red cells"
        rows.append(row(Observation(codes.PLATELETS, text, flag=flag), "On the film"))
    confirmed = cells.counted & cells.reviewed
    if standing(result, "pseudothrombocytopenia") or np.any(confirmed & cells.has_label("platelet_clump")):
        rows.append(row(Observation(codes.PLATELET_CLUMPS, "Present", flag="A")))
    if np.any(confirmed & cells.has_label("giant_platelet")):
        rows.append(row(Observation(codes.GIANT_PLATELETS, "Present", flag="A")))
    return Section("platelets", "Platelets", (*rows, *_whenever_seen(result, "platelet")))


def _whenever_seen(result: FilmResult, kind: Kind) -> Iterator[Row]:
    for label in (each.label for each in types_of(kind) if each.rule is Rule.WHENEVER_SEEN):
        if finding := standing(result, label):
            seen = Observation(codes.share_code(label), len(finding.cells), "{cells}", flag="A")
            yield row(seen, f"{cell_type(label).plural.capitalize()} seen")
