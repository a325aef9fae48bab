"""The worklist as a command prints it."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from hemoscope.cbc.analytes import ANALYTES, CORE
from hemoscope.cbc.result import CbcResult
from hemoscope.report.escaping import CONTROL_CHARACTER
from hemoscope.report.worklist_text import CAUTION, result_words, tally

_STYLES = {"urgent": "bold red", "review": "yellow", "insufficient": "cyan", "none": "green"}


def print_worklist(result: CbcResult, limit: int | None) -> None:
    console, counts = Console(highlight=False), tally(result)
    order = result.most_urgent_first[:limit]
    table = Table(box=None, pad_edge=False, padding=(0, 1))
    keys = [key for key in CORE if key in result.reading.counts.values]
    for title in ("Sample", "Level", "Result and findings"):
        table.add_column(title, overflow="fold")
    for line, sample in zip(result.summary[order].iter_rows(named=True), result.samples(order), strict=True):
        values = [f"{ANALYTES[key].label} {sample.values[key]:g}" for key in keys if key in sample.values]
        words = _plain(result_words(line["result"]), "bold").append(
            f" ({', '.join(values)})" if values else "", "not bold"
        )
        for text in (*(finding.text for finding in sample.findings), *sample.problems):
            words.append("\n").append_text(_plain(text, "not bold"))
        level = _plain(sample.level, _STYLES[sample.level]).append(f"\n{line['action']}" if line["action"] else "")
        table.add_row(_plain((sample.id or f"row {sample.row}")[:40]), level, words)
    console.print(table)
    if len(order) < len(result):
        console.print(f"... and {len(result) - len(order):,} less urgent. List them with --all, or use --out.")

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
    console.print(
        _plain(f"{total}: {levels}, {counts['none']:,} unflagged; {counts['film']:,} for a film.", "bold", "\n")
    )


def _plain(text: str, style: str = "", before: str = "") -> Text:
    """A file's text with no markup and no control characters, which a terminal would obey."""
    return Text(before + CONTROL_CHARACTER.sub(" ", text), style)
