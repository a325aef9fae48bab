"""`hemoscope verify`"""

import itertools
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hemoscope.cli import options
from hemoscope.cli.output import print_json
from hemoscope.core.errors import InputError

if TYPE_CHECKING:
    from hemoscope.verification.comparison import Comparison
    from hemoscope.verification.manual import ManualCounts


def verify(
    manual: Annotated[Path, Argument(metavar="MANUAL.csv", help="specimen, reader, and cell counts for each type.")],
    results: Annotated[
        Path | None, Option(metavar="DIR", help="What 'batch' wrote. Default: the workbench's cases.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="The PDF. Default: a new verification.pdf.")] = None,
    before_review: Annotated[bool, Option("--before-review", help="Leave out reviewers' corrections.")] = False,
    limits: options.LimitsFile = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare hemoscope's differentials with readers' counts of the same specimens."""
    from hemoscope.report.folder import write_all
    from hemoscope.report.terminal import print_tables
    from hemoscope.verification import document
    from hemoscope.verification.manual import MOST_BYTES, read_manual
    from hemoscope.verification.tables import summary_tables

    if out and out.exists() and f"/Title ({document.TITLE})".encode() not in out.read_bytes():
        raise InputError(f"{out}: this is no earlier verification, so it will not be replaced; choose another name")
    with manual.open("rb") as file:
        counts = read_manual(file.read(MOST_BYTES + 1), str(manual))
    comparison = _compared(counts, results, before_review, limits)
    if out or not as_json:
        out = out or _free_name()
        write_all({out: document.render_pdf(comparison, manual.name, date.today())})
    if as_json:
        print_json(comparison.to_dict())
    else:
        warnings = [f"Warning: {warning}" for warning in comparison.warnings]
        print_tables(summary_tables(comparison), "", document.scope_text(comparison), *warnings, f"Report: {out}")


def _compared(counts: "ManualCounts", results: Path | None, before_review: bool, limits: Path | None) -> "Comparison":
    if results is not None:
        from hemoscope.verification.comparison import compare
        from hemoscope.verification.readings import batch_readings

        return compare(counts, batch_readings(results, counts.specimens), "results of a batch")

    from hemoscope.store.store import Store
    from hemoscope.store.verification import compare_with_cases

    with Store(limits=limits) as store:
        return compare_with_cases(store, counts, before_review=before_review)


def _free_name() -> Path:
    names = itertools.chain(["verification.pdf"], (f"verification-{number}.pdf" for number in itertools.count(2)))
    return next(path for path in map(Path, names) if not path.exists())
