"""`hemoscope-lab reproduce` and `hemoscope-lab papers-page`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hemoscope_lab.cli.options import DEFAULT_DATA, Data
from hemoscope_lab.papers.registry import NAMES


class Budget(StrEnum):
    smoke = "smoke"
    default = "default"
    paper = "paper"


class Phase(StrEnum):
    all = "all"
    measure = "measure"
    finish = "finish"


def reproduce(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of: {', '.join(NAMES)}.")],
    budget: Annotated[
        Budget, typer.Option(help="smoke: seconds, on drawn data. paper: the paper's own settings.")
    ] = Budget.default,
    data: Data = DEFAULT_DATA,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: runs/NAME-BUDGET.")] = None,
    own: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Your own table (cbc-screen) or folder of classes (survey).")
    ] = None,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change one setting of the budget.")
    ] = None,
    phase: Annotated[
        Phase, typer.Option(help="measure: train and score. finish: export, plot and time a measured run.")
    ] = Phase.all,
    seconds: Annotated[float | None, typer.Option(min=1, help="Shorten training to end in about this time.")] = None,
    device: Annotated[str | None, typer.Option(help="A torch device. Default: cuda where there is one.")] = None,
    publish: Annotated[
        bool, typer.Option("--publish", help="Copy the results to results/papers and rewrite docs/papers.md.")
    ] = False,
) -> None:
    """Train and measure a paper's method. Run it again to resume."""
    from hemoscope_lab.papers import pages
    from hemoscope_lab.papers.registry import load_paper
    from hemoscope_lab.papers.run import Run

    paper = load_paper(name)
    folder = out or Path("runs") / f"{name}-{budget}"
    if phase == Phase.finish:
        run = Run.reopen(name, paper.BUDGETS, folder, data=data, device=device)
    else:
        settings = Run.settings_for(paper.BUDGETS[budget], changes or [])
        run = Run.start(name, budget.value, settings, folder, data=data, own=own, device=device, seconds=seconds)
        paper.measure(run)
    if phase != Phase.measure:
        paper.finish(run)
        print(f"Tables: {pages.write_report(run)}")
    if publish:
        print(f"Published: {pages.publish(run, Path())}")
    print(f"Results: {run.results_file}")


def papers_page() -> None:
    """Rewrite docs/papers.md from results/papers. Run it in the checkout."""
    from hemoscope_lab.papers import pages

    print(pages.write_page(Path()))
