"""hemoscope batch"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hemoscope.cli.options import K, LimitsFile, Models, Site, UmPerPx, WholeSlide
from hemoscope.cli.output import progress_bar
from hemoscope.core.findings import DEFAULT_K, LEVELS


def batch(
    archive: Annotated[Path, Argument(metavar="DIR", help="A folder of cases: a subfolder or a slide each.")],
    out: Annotated[Path, Option("--out", metavar="DIR", help="Where the reports and summary.csv go.")],
    scheduler: Annotated[
        str | None, Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, not on this machine.")
    ] = None,
    workers: Annotated[
        int | None, Option("--workers", metavar="N", min=1, help="Processes on this machine. Default: one a core.")
    ] = None,
    um_per_px: UmPerPx = None,
    k: K = DEFAULT_K,
    site: Site = None,
    models: Models = None,
    limits: LimitsFile = None,
    whole_slide: WholeSlide = False,
) -> None:
    """Write a report for each case of an archive, and one summary table. Run it again to resume."""
    from hemoscope.batch.run import run_batch
    from hemoscope.batch.work import Options

    options = Options(um_per_px=um_per_px, k=k, site=site, models=models, limits=limits, whole_slide=whole_slide)
    with progress_bar("Cases") as progress:
        result = run_batch(archive, out, options, scheduler=scheduler, workers=workers, progress=progress)
    counts = result.statuses
    print(f"Cases: {counts['analyzed']:,} analyzed, {counts['kept']:,} already done, {counts['failed']:,} failed")
    print("Levels:", ", ".join(f"{result.levels[level]:,} {level}" for level in LEVELS))
    if names := result.unclaimed:
        listed = ", ".join(map(repr, names[:10])) + f" and {len(names) - 10:,} more" * (len(names) > 10)
        print(f"Not used, since no case has that name: {listed}")
    print(f"Summary{', with the cause of each failure' if result.problems else ''}: {result.summary}")
