"""How large the jobs are, and the clocks that time them."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from hemoscope_lab.bench.inputs import Inputs, SlideSize
from hemoscope_lab.bench.rows import COMMAND, Row, Target, work_in
from hemoscope_lab.bench.running_server import HEMOSCOPE

_STOPWATCH = [sys.executable, "-I", "-S", str(Path(__file__).with_name("stopwatch.py"))]


class Sizes(NamedTuple):
    repeats: int = 5  # of a short job; a long one runs once
    fields: int = 12
    real_fields: int = 20  # of each lab
    video_side: int = 3  # in fields
    live_stops: int = 9
    photos: int = 100
    most_photos: int = 1000
    cells: int = 100
    cbc_rows: int = 1_000_000
    cbc_upload_rows: int = 10_000
    cbc_messages: int = 10_000
    small_slide: SlideSize = SlideSize((8192, 4096), red_per_white=40, variety=8)
    slide: SlideSize = SlideSize((45_000, 22_300))
    large_slide: SlideSize = SlideSize((141_000, 71_000))
    cases: int = 24
    photos_a_case: int = 10
    request_seconds: float = 6
    relabels: int = 15
    stored_cases: int = 100_000
    link_messages: int = 2000
    stored_samples: int = 1_000_000
    soak_clients: int = 20
    soak_seconds: float = 300
    soak_kills: int = 10


_TINY_SLIDE = SlideSize((1024, 1024), red_per_white=40, variety=2)
QUICK = Sizes(
    repeats=1,
    fields=1,
    real_fields=2,
    video_side=2,
    live_stops=1,
    photos=2,
    most_photos=4,
    cells=5,
    cbc_rows=1000,
    cbc_upload_rows=100,
    cbc_messages=100,
    small_slide=_TINY_SLIDE,
    slide=_TINY_SLIDE,
    large_slide=SlideSize((2048, 1024), red_per_white=40, variety=2),
    cases=4,
    photos_a_case=1,
    request_seconds=1,
    relabels=2,
    stored_cases=100,
    link_messages=40,
    stored_samples=200,
    soak_clients=2,
    soak_seconds=2,
    soak_kills=1,
)


class Cost(NamedTuple):
    seconds: float
    peak_mb: float  # of the largest process


@dataclass(frozen=True)
class Workload:
    sizes: Sizes
    inputs: Inputs
    scratch: Path

    def prepare(self) -> None:
        """Make every input now, and not when a part first needs it."""
        sizes, inputs = self.sizes, self.inputs
        inputs.yardstick()
        inputs.fields(sizes.fields)
        inputs.real_fields(sizes.real_fields)
        inputs.videos(sizes.video_side)
        inputs.full_hd_video(sizes.video_side)
        inputs.camera(sizes.video_side)
        inputs.photos(sizes.photos)
        inputs.photos(sizes.most_photos)
        inputs.crowded_photos(sizes.photos)
        inputs.phone_photo()
        inputs.labelled_cells(sizes.cells)
        inputs.archive(sizes.cases, sizes.photos_a_case)
        for rows in (1, sizes.cbc_upload_rows, sizes.cbc_rows):
            inputs.blood_counts(rows)
        for size in (sizes.small_slide, sizes.slide, sizes.large_slide):
            inputs.slide(size)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def warm(self, work: Callable[[], Any]) -> tuple[float, Any]:
        """The median seconds of a short job, after a first run that loads its modules and models; and its result."""
        result = work()
        return median(timed(work)[0] for _ in range(self.sizes.repeats)), result

    def cold(self, *arguments: object) -> Cost:
        """The median cost of a short command."""
        costs = [command(*arguments) for _ in range(self.sizes.repeats)]
        return Cost(median(cost.seconds for cost in costs), max(cost.peak_mb for cost in costs))

    def film(
        self,
        measure: str,
        *paths: Path,
        short: bool = False,
        target: Target | None = None,
        peak_target: Target | None = None,
    ) -> Row:
        """`hemoscope film`, from a cold start to the finished report."""
        out = self.new_folder()
        cost = (self.cold if short else command)("film", *paths, "--out", out)
        work = work_in(json.loads((out / "result.json").read_bytes()))
        return Row(measure, COMMAND, cost.seconds, "s", target, cost.peak_mb, peak_target, work)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def command(*arguments: object) -> Cost:
    """One run of `hemoscope` in a new process."""
    run = subprocess.run([*_STOPWATCH, *HEMOSCOPE, *map(str, arguments)], capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(f"hemoscope {arguments[0]} ended with status {run.returncode}: {run.stderr.strip()[-300:]}")
    return Cost(*map(float, run.stdout.split()))
