"""`hemoscope-lab train` and `hemoscope-lab evaluate`."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hemoscope.core.errors import InputError
from hemoscope_lab.cli.options import DEFAULT_DATA, Data

# In order: each step builds on the models before it.
STEPS = ("detector", "scale", "white", "white_expert", "red", "parasite", "integers", "anomaly", "calibration", "cbc")
PARTS = ("detection", "white", "red", "anomaly", "films", "sites", "cbc")


def train(
    steps: Annotated[list[str] | None, Argument(metavar="STEP...", help=f"Default: all of {', '.join(STEPS)}.")] = None,
    data: Data = DEFAULT_DATA,
    out: Annotated[Path, Option(metavar="DIR", help="A folder that --models can load.")] = Path("runs/models"),
    seconds: Annotated[float | None, Option(min=1, help="A cap on each network's training time.")] = None,
    size: Annotated[float, Option(min=0.001, help="Scales the number of examples; 1 needs 16 GB of memory.")] = 1.0,
    seed: int = 0,
    leave_out: Annotated[list[str] | None, Option(metavar="NAME", help="A label or a set to keep out.")] = None,
    budget: Annotated[int | None, Option("--steps", min=1, help="Default: each recipe's own number.")] = None,
) -> None:
    """Rebuild the shipped models, from the public data or your own in its layout. Run it again to resume a step."""
    chosen = _chosen(steps, STEPS, data)
    from hemoscope_lab.training.loop import Job

    for step in chosen:
        if step == "cbc":
            import_module("hemoscope_lab.training.cbc").train(data, out)
        elif step == "calibration":
            import_module("hemoscope_lab.evaluation.calibration").calibrate(data, out)
        else:
            job = Job(data, out, budget, seconds, size, seed, tuple(leave_out or ()))
            import_module(f"hemoscope_lab.training.{step}").train(job)
    print(f"Use them with --models {out}")


def evaluate(
    parts: Annotated[list[str] | None, Argument(metavar="PART...", help=f"Default: all of {', '.join(PARTS)}.")] = None,
    data: Data = DEFAULT_DATA,
    models: Annotated[Path | None, Option(metavar="DIR", help="Default: the shipped models.")] = None,
    split: Annotated[str, Option(help="Choose settings on val; report test.")] = "test",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Default: results for the shipped models on test, else runs/results.")
    ] = None,
) -> None:
    """Measure models through the public API. The shipped models' figures also go into docs/accuracy.md and cards."""
    chosen = _chosen(parts, PARTS, data)
    from hemoscope_lab.evaluation.page import measure_parts, record_in_cards, rewrite_tables
    from hemoscope_lab.evaluation.trial import Trial

    results, page = Path("results"), Path("docs/accuracy.md")
    out = out or (results if models is None and split == "test" else Path("runs/results"))
    measure_parts(Trial(data, models, split), chosen, out)
    if out.is_relative_to(results) and page.exists():
        rewrite_tables(results, page)
        record_in_cards(results)


def _chosen(given: list[str] | None, known: tuple[str, ...], data: Path) -> list[str]:
    if unknown := set(given or ()) - set(known):
        raise InputError(f"{', '.join(sorted(unknown))}: not one of {', '.join(known)}")
    if not any((data / part).is_dir() for part in ("cells", "fields", "cbc")):
        raise InputError(f"{data}: no cells/, fields/ or cbc/ here; name the data with --data")
    return (
        [name for name in known if name in given] if given else [n for n in known if n != "cbc" or (data / n).is_dir()]
    )
