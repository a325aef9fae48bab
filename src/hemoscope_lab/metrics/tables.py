"""Markdown tables and the figures in them. A figure that was not measured is a dash."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

MISSING = "–"


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(_cell(value) for value in line) + " |" for line in lines)


def fill_blocks(page: Path, blocks: Mapping[str, str]) -> None:
    """Replace what lies between `<!-- NAME -->` and `<!-- /NAME -->`, for each name in `blocks`."""
    text = re.sub(
        r"(<!-- ([\w-]+) -->\n).*?(<!-- /\2 -->)",
        lambda found: f"{found[1]}{blocks[found[2]].strip()}\n{found[3]}" if found[2] in blocks else found[0],
        page.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )
    page.write_text(text, encoding="utf-8")


def percent(share: float | None, interval: Sequence[float] | None = None) -> str:
    if share is None:
        return MISSING
    return f"{100 * share:.1f}%" + (f" ({100 * interval[0]:.1f}–{100 * interval[1]:.1f})" if interval else "")


def number(value: float | None, spec: str = ".3f") -> str:
    return MISSING if value is None else format(value, spec)


def dig(results: Any, *keys: str | int) -> Any:
    """`results[key][key]...`, or None where a stage or figure is absent."""
    for key in keys:
        try:
            results = results[key]
        except (KeyError, IndexError, TypeError):
            return None
    return results


def _cell(value: Any) -> str:
    return MISSING if value is None else str(value).replace("|", "\\|").replace("\n", " ")
