"""`hemoscope export`"""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from hemoscope.cli.options import LimitsFile


def export(
    case: Annotated[str, Argument(metavar="CASE", help="A workbench case's id, or its specimen id.")],
    format: Annotated[Literal["pdf", "fhir", "hl7", "json"], Option(help="FHIR is R4; HL7 is an ORU^R01.")] = "pdf",
    version: Annotated[int | None, Option(min=1, max=10**6, metavar="N", help="An earlier signed version.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Default: standard output.")] = None,
    limits: LimitsFile = None,
) -> None:
    """Write a workbench case's report: as signed, or marked preliminary."""
    from hemoscope.core.errors import InputError
    from hemoscope.store import reports, worklist
    from hemoscope.store.catch_up import catch_up
    from hemoscope.store.originals import create_private_file
    from hemoscope.store.store import Store

    if out is None and format == "pdf" and sys.stdout.isatty():
        raise InputError("a PDF needs --out FILE")
    with Store(limits=limits) as store:
        catch_up(store)
        with store.database.reading() as db:
            case_id = worklist.case_named(db, case)
        content = reports.export(store, store.case(case_id), format, version)
    if out is None:
        sys.stdout.buffer.write(content)
    else:
        with create_private_file(out) as file:
            file.write(content)
