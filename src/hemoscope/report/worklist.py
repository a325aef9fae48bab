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
from hemoscope.report.worklist_text import CAUTION, column_readings, patient_words, run_labels, tally, time_words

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

    order, reading = result.most_urgent_first[:HTML_ROWS], result.reading
    samples, times, runs = list(result.samples(order)), time_words(result)[order], run_labels(result)
    # A tube that was run twice needs one film, so only its most urgent run is printed.
    tubes = [(sample.id, sample.patient_id) if sample.row in runs else sample.row for sample in samples]
    films = {
        tube: sample.row
        for tube, sample in zip(tubes[::-1], samples[::-1], strict=True)
        if "film" in (sample.action or "")
    }
    templates = Environment(loader=PackageLoader("hemoscope.report"), autoescape=True, undefined=StrictUndefined)
    return templates.get_template("worklist.html").render(
        result=result,
        name=Path(result.name).name,
        lines=zip(
            samples,
            times,
            result.summary["leukemia_score"][order],
            reading.cells[order].iter_rows(named=True),
            strict=True,
        ),
        shown=len(order),
        films=set(films.values()),
        calls_without_film=[
            sample for sample in samples if sample.level == "urgent" and "film" not in (sample.action or "")
        ],
        runs=runs,
        tally=tally(result),
        keys=[key for key in _IN_TABLE if key in reading.counts.values],
        has_patient=any(
            sample.sex or sample.age_years is not None or sample.patient_id not in (None, sample.id)
            for sample in samples
        ),
        has_ward=reading.wards.count() > 0,
        has_time=times.count() > 0,
        analytes=ANALYTES,
        features=FEATURE_LABELS,
        readings=column_readings(result),
        patient_words=patient_words,
        caution=CAUTION,
    )


def json_pieces(result: CbcResult) -> Iterator[str]:
    """`result.to_dict()` as JSON, without holding every row in memory."""
    yield json.dumps(result.to_dict(rows=False)).removesuffix("]}")
    for place, sample in enumerate(result.samples()):
        yield (",\n" if place else "\n") + json.dumps(sample.to_dict(), allow_nan=False)
    yield "]}\n"


def _write_html(result: CbcResult, file: BinaryIO) -> None:
    file.write(worklist_html(result).encode(errors="replace"))


def _write_json(result: CbcResult, file: BinaryIO) -> None:
    file.writelines(piece.encode() for piece in json_pieces(result))
