"""What a terminal or a spreadsheet would obey in a user's text."""

import re

CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
FORMULA = re.compile(r"^(\s*[=+\-@]|[\t\r])")


def as_text(text: str) -> str:
    """A spreadsheet would run a name that looks like a formula."""
    return f"'{text}" if FORMULA.match(text) else text
