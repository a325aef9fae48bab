"""The worklist as a command prints it."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from hemoscope.cbc.analytes import ANALYTES, CORE
from hemoscope.cbc.result import CbcResult
from hemoscope.cbc.sample import Sample
from hemoscope.report.escaping import CONTROL_CHARACTER
from hemoscope.report.worklist_text import CAUTION, run_labels, tally, time_words

_STYLES = {"urgent": "bold red", "review": "yellow", "insufficient": "cyan", "none": "green"}


def print_worklist(result: CbcResult, limit: int | None) -> None:
    console, counts = Console(highlight=False), tally(result)
    order, runs = result.most_urgent_first[:limit], run_labels(result)
    table = Table(box=None, pad_edge=False, padding=(0, 1))
    for title in ("Sample", "Level", "What to do, and why"):
        table.add_column(title, overflow="fold")
    for sample, time in zip(result.samples(order), time_words(result)[order], strict=True):
        where = " ".join(filter(None, (runs.get(sample.row), (sample.ward or "")[:20], time and time[:20])))
        name = _plain((sample.id or f"row {sample.row}")[:40]).append_text(_plain(where, "dim", " " * bool(where)))
        table.add_row(name, _plain(sample.level, _STYLES[sample.level]), _reasons(sample))
    if len(order):
        console.print(table)
    if len(order) < len(result):
        console.print(f"... and {len(result) - len(order):,} less urgent. List them with --all, or use --out.")

    for aside in result.set_aside[:limit]:
        console.print(_plain(f"Set aside: {(aside.id or f'row {aside.row}')[:40]} is {aside.reason}."))

    read = [f"{c.header} = {c.read_as}" + (f" [{c.unit}]" if c.unit else "") for c in result.columns if c.read_as]
    unused = [column.header for column in result.columns if not column.read_as]
    console.print(
        _plain(f"Read: {'; '.join(read)}." + (f" Not used: {', '.join(unused)}." if unused else ""), "dim", "\n")
    )
    for note in result.notes:
        console.print(_plain(f"Note: {note}"))
    console.print(_plain(f"Hemoglobin is in g/L and counts in 10⁹/L. {CAUTION}", "dim"))
    levels = f"{counts['urgent']:,} urgent, {counts['review']:,} to review, {counts['insufficient']:,} incomplete"
    total = f"{len(result):,} sample{'s' * (len(result) != 1)}"
    work = f"{counts['phone']:,} to phone, {counts['film']:,} for a film"
    aside_total = f" {len(result.set_aside):,} set aside." if result.set_aside else ""
    console.print(_plain(f"{total}: {levels}, {counts['none']:,} unflagged; {work}.{aside_total}", "bold", "\n"))


def _reasons(sample: Sample) -> Text:
    """The action and the values, then the result and any problem."""
    values = "; ".join(f"{ANALYTES[key].label} {sample.values[key]:g}" for key in CORE if key in sample.values)
    words = _plain(f"{sample.advice}. " if sample.advice else "", "bold")
    words.append_text(_plain(f"{sample.headline or values} ({sample.result})".strip(), "not bold"))
    for text in sample.problems:
        words.append_text(_plain(text, "not bold dim", "\n"))
    return words


def _plain(text: str, style: str = "", before: str = "") -> Text:
    """A file's text with no markup and no control characters, which a terminal would obey."""
    return Text(before + CONTROL_CHARACTER.sub(" ", text), style)
