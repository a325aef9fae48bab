"""Every cell of a film, one to a line."""

import csv
import io

from hemoscope.screening.document import cell_columns
from hemoscope.screening.result import FilmResult

FIRST_COLUMNS = ("file", "image", "x0", "y0", "x1", "y1")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def cells_csv(result: FilmResult) -> str:
    # A spreadsheet would run a file name that looks like a formula.
    files = ["'" * field.file.startswith(_FORMULA_STARTS) + field.file for field in result.film.fields]
    columns = cell_columns(result)
    boxes = columns.pop("box")
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow((*FIRST_COLUMNS, *columns))
    writer.writerows(
        (files[index], index + 1, *box, *values)
        for index, box, *values in zip(result.film.cells.field.tolist(), boxes, *columns.values(), strict=True)
    )
    return text.getvalue()
