"""`hemoscope cbc`: a file of blood counts as a worklist."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hemoscope.cli.options import AsJson, LimitsFile, Models
from hemoscope.core.errors import InputError

if TYPE_CHECKING:
    from hemoscope.cbc.result import CbcResult

TERMINAL_ROWS = 30

Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="HEADER=NAME", help="What a CBC column holds, as 'Hämo=hb'. Repeatable."),
]
Units = Annotated[
    list[str] | None, Option("--unit", metavar="NAME=UNIT", help="A CBC column's unit, as 'hb=mmol/L'. Repeatable.")
]
SexCodes = Annotated[
    list[str] | None, Option("--sex-code", metavar="CODE=SEX", help="What a CBC's code means, as '1=male'. Repeatable.")
]
Sheet = Annotated[str | None, Option("--sheet", metavar="NAME", help="Read only this sheet of a CBC workbook.")]
Encoding = Annotated[
    str | None, Option("--encoding", metavar="NAME", help="A CBC file's encoding, where it is not detected, as cp1250.")
]


def cbc(
    file: Annotated[Path, Argument(metavar="FILE", help="CSV, TSV, Excel, HL7 v2, ASTM or FHIR.")],
    out: Annotated[
        Path | None, Option("--out", metavar="FILE", help="Write the worklist: .html, .csv, .tsv, .xlsx or .json.")
    ] = None,
    as_json: AsJson = False,
    show_all: Annotated[bool, Option("--all", help=f"List every sample, not the {TERMINAL_ROWS} most urgent.")] = False,
    columns: Columns = None,
    units: Units = None,
    sex_codes: SexCodes = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    limits: LimitsFile = None,
    models: Models = None,
) -> None:
    """Screen blood counts: which samples need a film, and which a phone call."""
    from hemoscope.report.worklist import json_pieces, write_worklist, writer_for

    if out:
        writer_for(out)
        if out.exists() and file.exists() and out.samefile(file):
            raise InputError(f"{out}: --out would overwrite the file being read; choose another name")
    result = screen_file(file, columns, units, sex_codes, sheet, encoding, limits, models)
    if out:
        write_worklist(result, out)
    if as_json:
        sys.stdout.writelines(json_pieces(result))
        return

    from hemoscope.report.worklist_terminal import print_worklist

    print_worklist(result, None if show_all else TERMINAL_ROWS)
    if out:
        print(f"Worklist: {out}")


def screen_file(
    file: Path,
    columns: Columns,
    units: Units,
    sex_codes: SexCodes,
    sheet: Sheet,
    encoding: Encoding,
    limits: LimitsFile,
    models: Models,
) -> "CbcResult":
    from hemoscope.cbc.screen import screen_cbc

    return screen_cbc(
        file,
        models=models,
        columns=pairs("--column", columns),
        units=pairs("--unit", units),
        sex_codes=pairs("--sex-code", sex_codes),
        sheet=sheet,
        encoding=encoding,
        limits=limits,
    )


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    split = [text.rpartition("=") for text in given or ()]
    if wrong := [value for key, _, value in split if not key.strip()]:
        raise InputError(f"{option} '{wrong[0]}': expected two parts with '=' between them; see 'hemoscope cbc --help'")
    return {key.strip(): value.strip() for key, _, value in split}
