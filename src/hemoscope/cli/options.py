"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

AsJson = Annotated[bool, Option("--json", help="Print one JSON document; write files only with --out.")]
K = Annotated[float, Option("--k", metavar="K", help="Flag cells more than K standard deviations from normal.")]
LimitsFile = Annotated[Path | None, Option("--limits", metavar="FILE", help="The lab's own limits, as TOML.")]
Models = Annotated[Path | None, Option("--models", metavar="DIR", help="Models to use in place of the shipped ones.")]
Site = Annotated[str | None, Option("--site", metavar="NAME", help="A profile made by 'hemoscope site learn'.")]
UmPerPx = Annotated[
    float | None, Option("--um-per-px", metavar="X", help="The photos' scale. Default: found from the cells.")
]
