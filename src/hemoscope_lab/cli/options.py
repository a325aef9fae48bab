"""Options that several lab commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_DATA = Path("../shared/data")
Data = Annotated[Path, typer.Option(metavar="DIR", help="The public data: cells/, fields/ and cbc/.")]
