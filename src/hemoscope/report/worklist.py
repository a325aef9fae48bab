"""A day's blood counts as a worklist, most urgent first."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from hemoscope.cbc.analytes import ANALYTES
from hemoscope.cbc.leukemia import FEATURE_LABELS
from hemoscope.cbc.result import CbcResult
from hemoscope.core.drafts import replacing
from hemoscope.core.errors import InputError
from hemoscope.report.worklist_sheets import write_csv, write_tsv, write_xlsx
from hemoscope.report.worklist_text import CAUTION, column_readings, result_words, tally

HTML_ROWS = 5000
_IN_TABLE = ("hb", "wbc", "plt", "mcv")


def write_worklist(result: CbcResult, path: Path) -> None:
    """The suffix chooses the format. An existing file is replaced only once the new one is whole."""
    write = writer_for(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft, draft.open("wb") as file:
        write(result, file)


def writer_for(path: Path) -> Callable[[CbcResult, BinaryIO], None]:
    writers = {".html": _write_html, ".csv": write_csv, ".tsv": write_tsv, ".xlsx": write_xlsx, ".json": _write_json}
    if path.is_dir() or path.suffix.lower() not in writers:
        raise InputError(f"{path}: a worklist is a file whose name ends in {', '.join(writers)}")
    return writers[path.suffix.lower()]


def worklist_html(result: CbcResult) -> str:
    """One self-contained page."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    order = result.most_urgent_first[:HTML_ROWS]
    templates = Environment(loader=PackageLoader("hemoscope.report"), autoescape=True, undefined=StrictUndefined)
    return templates.get_template("worklist.html").render(
        result=result,
        name=Path(result.name).name,
        lines=zip(result.summary[order].iter_rows(named=True), result.samples(order), strict=True),
        shown=len(order),
        tally=tally(result),
        keys=[key for key in _IN_TABLE if key in result.reading.counts.values],
        analytes=ANALYTES,
        features=FEATURE_LABELS,
        readings=column_readings(result),
        own_cells=lambda row: {
            name: cell for name, cell in result.reading.cells.row(row - 1, named=True).items() if cell
        },
        result_words=result_words,
        caution=CAUTION,
    )


def json_pieces(result: CbcResult) -> Iterator[str]:
    """`result.to_dict()` as JSON, without holding every row in memory."""
    yield json.dumps(result.to_dict(rows=False)).removesuffix("]}")
    for sample in result.samples():
        yield ("\n" if sample.row == 1 else ",\n") + json.dumps(sample.to_dict(), allow_nan=False)
    yield "]}\n"


def _write_html(result: CbcResult, file: BinaryIO) -> None:
    file.write(worklist_html(result).encode(errors="replace"))


def _write_json(result: CbcResult, file: BinaryIO) -> None:
    file.writelines(piece.encode() for piece in json_pieces(result))
