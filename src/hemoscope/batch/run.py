"""A whole archive: hand out the cases, then write the summary."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from queue import SimpleQueue

from hemoscope.batch.cases import SUMMARY_FILE, Case, find_cases, with_loose_counts
from hemoscope.batch.summary import check_summary_is_ours, read_receipt, remove_reports, write_summary
from hemoscope.batch.work import Job, Options, Outcome
from hemoscope.batch.workers import Workers, cluster_workers, local_workers
from hemoscope.core.errors import InputError
from hemoscope.film.pool import usable_cores

_NOT_SHARED = "its reports did not arrive: every worker must see the output folder at the same path"


@dataclass(frozen=True)
class BatchResult:
    summary: Path
    statuses: Counter[str]  # analyzed, kept, failed
    levels: Counter[str]
    problems: dict[str, str]  # by case
    unclaimed: tuple[str, ...] = ()  # files in the archive itself that may be blood counts, and are no case's


def run_batch(
    archive: Path,
    out: Path,
    options: Options | None = None,
    *,
    scheduler: str | None = None,
    workers: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> BatchResult:
    """Analyze each case that `out` lacks an up-to-date report for. Raises InputError if no case can be read."""
    cases, unclaimed = with_loose_counts(archive, find_cases(archive, out))
    job = _job(out, options or Options())
    check_summary_is_ours(out)
    out.mkdir(parents=True, exist_ok=True)
    statuses: Counter[str] = Counter()
    problems = {}
    with cluster_workers(scheduler) if scheduler else local_workers(workers or usable_cores()) as place:
        for case, outcome in outcomes(cases, job, place):
            if scheduler and outcome.status != "failed" and not read_receipt(out / case.name):
                outcome = Outcome("failed", _NOT_SHARED)
            statuses[outcome.status] += 1
            if outcome.status == "failed":
                problems[case.name] = outcome.problem
                with suppress(OSError):  # its row says that it failed, whatever is left in its folder
                    remove_reports(out / case.name)
            if progress:
                progress(statuses.total(), len(cases))
    levels = write_summary(out, cases, problems)
    if len(problems) == len(cases):
        raise InputError(f"{problems[cases[0].name]} (no case in {archive} can be read)")
    return BatchResult(out / SUMMARY_FILE, statuses, levels, problems, tuple(unclaimed))


def outcomes(cases: Sequence[Case], job: Job, workers: Workers) -> Iterator[tuple[Case, Outcome]]:
    """As they finish, with only so many under way that a million cases need no million futures."""
    running: dict[Future[Outcome], Case] = {}
    finished: SimpleQueue[Future[Outcome]] = SimpleQueue()

    def next_finished() -> tuple[Case, Outcome]:
        future = finished.get()
        return running.pop(future), workers.outcome(future)

    for case in cases:
        if len(running) >= workers.capacity:
            yield next_finished()
        future = workers.submit(case, job)
        running[future] = case
        future.add_done_callback(finished.put)
    while running:
        yield next_finished()


def _job(out: Path, options: Options) -> Job:
    """Also tries the options, so that a wrong one is told once and not for each case."""
    from hemoscope.cbc.leukemia import load_model
    from hemoscope.film.analyzer import Analyzer
    from hemoscope.screening.assess import check_k
    from hemoscope.screening.limits import Limits

    check_k(options.k)
    if options.limits:
        Limits.read(options.limits)
    stamps = Analyzer(models=options.models, um_per_px=options.um_per_px, site=options.site).stamps
    limits = options.limits and options.limits.read_bytes().hex()
    recipe = [
        version("hemoscope"),
        load_model(options.models).stamp,
        stamps,
        options.um_per_px,
        options.k,
        options.whole_slide,
        limits,
    ]
    models_folder, limits_file = (path and path.resolve() for path in (options.models, options.limits))
    return Job(out.resolve(), replace(options, models=models_folder, limits=limits_file), json.dumps(recipe))
