"""Archives: what a second worker adds, and what a million films would cost."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from hemoscope.batch.run import run_batch
from hemoscope_lab.bench.rows import COMMAND, PYTHON, Row
from hemoscope_lab.bench.workload import Workload, command
from hemoscope_lab.metrics.tables import table

_PHOTO_COST = "One single-threaded worker, for each photo with its share of the report"
_REPORT_SIZE = "Reports on disk, for each photo"
_FILMS = 1_000_000
_PHOTOS_A_FILM = (10, 30, 100)
_WORKERS = (2, 64, 1000)
_DAY_S = 86_400


def batch(load: Workload) -> Iterator[Row]:
    cases, each = load.sizes.cases, load.sizes.photos_a_case
    archive, out = load.inputs.archive(cases, each), load.new_folder()
    one, two = (_seconds_a_case(archive, load.new_folder(), workers) for workers in (1, 2))
    yield Row(_PHOTO_COST, PYTHON, 1000 * one / each, "ms", work=f"{cases} cases of {each} photos")
    yield Row("Two workers against one", PYTHON, one / two, "×", ("at least", 1.8))
    for measure in (f"{cases} cases of {each} photos", "The same again, with nothing left to do"):
        cost = command("batch", archive, "--out", out)
        yield Row(measure, COMMAND, cost.seconds, peak_mb=cost.peak_mb)
    written = sum(path.stat().st_size for path in out.glob("*/*"))
    yield Row(_REPORT_SIZE, COMMAND, written / 1000 / (cases * each), "kB")


def million_films(rows: Sequence[Row]) -> str | None:
    """The table of docs/batch.md, from the rows of `batch`."""
    measured = {row.measure: row.value for row in rows}
    if not measured.keys() >= {_PHOTO_COST, _REPORT_SIZE}:
        return None
    lines = []
    for photos in _PHOTOS_A_FILM:
        seconds, terabytes = (
            _FILMS * photos * cost for cost in (measured[_PHOTO_COST] / 1e3, measured[_REPORT_SIZE] / 1e9)
        )
        waits = [_duration(seconds / workers) for workers in _WORKERS]
        lines.append([photos, f"{seconds / 3600:,.0f}", *waits, f"{terabytes:.1f} TB"])
    return table(["Photos a film", "Core-hours", *(f"{count:,} workers" for count in _WORKERS), "Reports"], lines)


def _duration(seconds: float) -> str:
    return f"{seconds / _DAY_S:.0f} days" if seconds > 2 * _DAY_S else f"{seconds / 3600:.1f} hours"


def _seconds_a_case(archive: Path, out: Path, workers: int) -> float:
    """The steady rate: the clock starts once each worker has started up and finished a case."""
    ends: list[float] = []
    result = run_batch(archive, out, workers=workers, progress=lambda *_: ends.append(time.perf_counter()))
    if result.problems:
        raise RuntimeError(f"a case failed: {next(iter(result.problems.values()))}")
    return (ends[-1] - ends[workers - 1]) / (len(ends) - workers)
