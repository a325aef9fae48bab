"""Every cell of a film, one to a line."""

import csv
import io
from itertools import compress

from hemoscope.report.escaping import as_text
from hemoscope.screening.document import cell_columns
from hemoscope.screening.result import FilmResult

FIRST_COLUMNS = ("file", "image", "x0", "y0", "x1", "y1")


def cells_csv(result: FilmResult) -> str:
    files = [as_text(field.file) for field in result.film.fields]
    columns = cell_columns(result.film, result.flagged)
    boxes = columns.pop("box")
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow((*FIRST_COLUMNS, *columns))
    rows = (
        (files[index], index + 1, *box, *values)
        for index, box, *values in zip(result.film.cells.field.tolist(), boxes, *columns.values(), strict=True)
    )
    writer.writerows(compress(rows, result.film.cells.listed.tolist()))
    return text.getvalue()
