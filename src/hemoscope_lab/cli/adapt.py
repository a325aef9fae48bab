"""`hemoscope-lab adapt`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hemoscope.core.errors import InputError


def adapt(
    photos: Annotated[Path, typer.Argument(metavar="DIR", help="Your lab's photos. They need no labels.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The new model folder.")] = Path("adapted-model"),
    source: Annotated[Path, typer.Option("--from", metavar="DIR", help="A run of `reproduce wbc-analyzer`.")] = Path(
        "runs/wbc-analyzer-default"
    ),
    single_cells: Annotated[bool, typer.Option("--single-cells", help="Each image shows one white cell.")] = False,
    um_per_px: Annotated[float | None, typer.Option(min=0.01, help="Default: from the red cells.")] = None,
    device: Annotated[str | None, typer.Option(help="A torch device. Default: cuda where there is one.")] = None,
) -> None:
    """Adapt WBC Analyzer's classifier to your lab without labels (MEF and TENT)."""
    if not photos.exists():
        raise InputError(f"{photos}: no such folder")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: already exists; choose another --out")
    from hemoscope_lab.papers.wbc_analyzer.adapt import adapt_model, open_source_run, white_cells

    run = open_source_run(source, device)
    examples, skipped = white_cells(photos, single_cells=single_cells, um_per_px=um_per_px)
    for line in skipped:
        print(f"Skipped {line}", file=sys.stderr)
    try:
        result = adapt_model(run, examples, out)
    except OSError as error:
        raise InputError(f"{error.filename or out}: {error.strerror}") from error
    print(f"{'Label':<22}{'Before':>7}{'After':>7}")
    for label in sorted(result.before | result.after):
        print(f"{label:<22}{result.before[label]:>7}{result.after[label]:>7}")
    print(f"Check it on cells whose types you know, then use it with: hemoscope film PHOTOS --models {out}")
