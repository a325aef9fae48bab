"""The short summary that a command prints."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from hemoscope.core.findings import Level
from hemoscope.release.details import SCREENING_ONLY
from hemoscope.report.cbc_section import cbc_tables
from hemoscope.report.escaping import CONTROL_CHARACTER
from hemoscope.report.galleries import cell_caption, cell_marks
from hemoscope.report.table import Table
from hemoscope.report.tables import INDENT, differential_table, parasite_text, platelet_text
from hemoscope.screening.names import LEVEL_MEANINGS, LEVEL_NAMES
from hemoscope.screening.result import FilmResult

_STYLES: dict[Level, str] = {
    "urgent": "bold red",
    "review": "bold yellow",
    "insufficient": "bold blue",
    "none": "bold green",
}
_MOST_REFUSED, _MOST_CELLS = 5, 20


def print_summary(result: FilmResult, note: str | None = None) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    film = result.film
    if note:
        console.print(_plain(note), style="italic", end="\n\n")
    console.print(
        Text.assemble((LEVEL_NAMES[result.level].upper(), _STYLES[result.level]), "  ", LEVEL_MEANINGS[result.level])
    )
    _print_pairs(console, [(Text(each.level, _STYLES[each.level]), each.text) for each in result.findings])

    if not film.scope.has_fields and len(film.cells) <= _MOST_CELLS:
        labels = [", ".join((cell_caption(result, row), *cell_marks(result, row))) for row in range(len(film.cells))]
        _print_pairs(
            console,
            [(Text(label), film.fields[index].file) for label, index in zip(labels, film.cells.field, strict=True)],
        )
    elif result.differential.total:
        _print_table(console, differential_table(result))

    for table in cbc_tables(result):
        _print_table(console, table)

    lines = []
    if (red := result.red_cells) and result.platelets and red.counted:
        lines += [
            ("Red cells", f"{red.counted:,} counted, {red.graded:,} graded for shape"),
            ("Parasites", parasite_text(result, red)),
            ("Platelets", platelet_text(result.platelets)),
        ]
    refused = [f"{field.file}: {field.refusal.detail}" for field in film.fields if field.refusal]
    lines += [("Images", f"{len(film.fields) - len(refused):,} of {len(film.fields):,} used")]
    lines += [("Not used", reason) for reason in refused[:_MOST_REFUSED]]
    if len(refused) > _MOST_REFUSED:
        lines += [("Not used", f"{len(refused) - _MOST_REFUSED:,} more, listed in the report")]
    _print_pairs(console, [(Text(name, "bold"), text) for name, text in lines])
    console.print(f"\n{SCREENING_ONLY}", style="dim", soft_wrap=True)


def print_tables(tables: Iterable[Table], *lines: str) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    for table in tables:
        _print_table(console, table)
    for line in lines:
        console.print(_plain(line), soft_wrap=True)


def _plain(text: str) -> str:
    """A file name must not be able to steer the terminal."""
    return CONTROL_CHARACTER.sub("?", text)


def _print_pairs(console: Console, pairs: list[tuple[Text, str]]) -> None:
    grid = Grid.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for name, text in pairs:
        grid.add_row(name, Text(_plain(text)))
    if pairs:
        console.print("", grid)


def _print_table(console: Console, table: Table) -> None:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, name in enumerate(table.header):
        grid.add_column(name, justify="right" if position else "left")
    for position, row in enumerate(table.rows):
        grid.add_row(
            *(Text(value.replace(INDENT, "  ")) for value in row), style="bold" if position in table.marked else ""
        )
    console.print(f"\n{_plain(table.title)}", style="bold")
    console.print(grid)
    console.print(_plain(table.note), style="dim")
