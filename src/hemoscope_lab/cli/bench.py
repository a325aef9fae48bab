"""`hemoscope-lab bench`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from hemoscope.core.errors import InputError
from hemoscope_lab.cli.options import DEFAULT_DATA, Data

PARTS = (
    "field",
    "live",
    "film",
    "cells",
    "cbc",
    "site",
    "slide",
    "batch",
    "report",
    "http",
    "service",
    "links",
    "memory",
    "soak",
)
_RUNS, _RESULTS, _DOCS = Path("runs/bench"), Path("results"), Path("docs")


def bench(
    parts: Annotated[list[str] | None, Argument(metavar="PART...", help=f"Default: all of {', '.join(PARTS)}.")] = None,
    data: Data = DEFAULT_DATA,
    quick: Annotated[bool, Option("--quick", help=f"Tiny inputs, to see that it runs; results go to {_RUNS}.")] = False,
    prepare: Annotated[bool, Option("--prepare", help=f"Only make the inputs, which are kept in {_RUNS}.")] = False,
) -> None:
    """Time every feature beside its target, and write results/performance.json and docs/performance.md."""
    if unknown := set(parts or ()) - set(PARTS):
        raise InputError(f"{', '.join(sorted(unknown))}: not one of {', '.join(PARTS)}")
    from hemoscope_lab.bench.inputs import Inputs
    from hemoscope_lab.bench.page import rewrite_pages
    from hemoscope_lab.bench.parts import measure_parts, read_results
    from hemoscope_lab.bench.workload import QUICK, Sizes, Workload

    sizes, inputs = QUICK if quick else Sizes(), Inputs(_RUNS / "inputs", data)
    if prepare:
        Workload(sizes, inputs, _RUNS).prepare()
        return
    results, stopped = _RUNS / "quick.json" if quick else _RESULTS / "performance.json", False
    for record in measure_parts(parts or PARTS, sizes, inputs, results):
        stopped |= record["error"] is not None
        if not quick and (_DOCS / "performance.md").exists():
            rewrite_pages(read_results(results), _DOCS)
    print(f"Results: {results}")
    if stopped:
        raise Exit(1)
