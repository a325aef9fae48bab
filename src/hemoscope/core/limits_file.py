"""A lab's own limits: the [film], [cbc] and [report] tables of one TOML file."""

import json
import tomllib
from pathlib import Path
from typing import Literal, TypeVar

from hemoscope.core.errors import InputError

Limits = TypeVar("Limits")
_TABLES = {"film": "findings", "cbc": "cbc", "report": "report"}  # and the page of the manual that lists each


def read_limits(path: Path, table: Literal["film", "cbc", "report"], limits: type[Limits]) -> Limits:
    """A dataclass of limits, with the table's values in place of its defaults. Its annotations say what is allowed."""
    from pydantic import TypeAdapter, ValidationError  # slow to import, and most runs have no such file

    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path}: cannot be read as TOML ({error})") from error
    if stray := [name for name in document if name not in _TABLES]:
        raise InputError(f"{path}: '{stray[0]}' must stand under [film], [cbc] or [report]")
    try:
        # As JSON, strict validation takes a list for a pair, and still no text or `true` for a number.
        own = json.dumps(document.get(table, {}), default=str)
        return TypeAdapter(limits).validate_json(own, strict=True, extra="forbid")
    except ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(map(str, fault["loc"]))
        if fault["type"] == "unexpected_keyword_argument":
            cause = f"has no limit called '{name}'; docs/{_TABLES[table]}.md lists them"
        else:
            cause = f"{name}{': ' * bool(name)}{fault['msg'].removeprefix('Value error, ')}"
        raise InputError(f"{path}: [{table}] {cause}") from error
