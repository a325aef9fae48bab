"""How to read an unusual CBC file. Errors suggest the `cbc` command's options, so the same text is accepted here."""

import shlex
from typing import Annotated, Any

from pydantic import Field

from hemoscope.core.errors import InputError
from hemoscope.store.details import Paragraph

CbcOptions = Annotated[Paragraph, Field(description="As for `hemoscope cbc`: `--column 'Hämo=hb' --unit hb=mmol/L`.")]
_PAIRS = {"--column": "columns", "--unit": "units", "--sex-code": "sex_codes"}
_VALUES = {"--sheet": "sheet", "--encoding": "encoding"}


def reading_options(text: str) -> dict[str, Any]:
    """The keyword arguments for `screen_cbc`."""
    options: dict[str, Any] = {}
    try:
        words = shlex.split(text)
        for option, value in zip(words[::2], words[1::2], strict=True):
            if option in _VALUES:
                options[_VALUES[option]] = value
            else:
                key, meaning = value.rsplit("=", 1)
                options.setdefault(_PAIRS[option], {})[key.strip()] = meaning.strip()
    except (ValueError, KeyError) as error:
        raise InputError("The reading options should look like: --column 'HEADER=hb' --unit hb=g/dL") from error
    return options
