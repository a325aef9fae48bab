"""The command's entry point. Subcommands import what is heavy only when they run."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from hemoscope.cli import backup, batch, cbc, cells, demo, export, film, serve, simulate, site, token, user, verify
from hemoscope.core.errors import InputError

USAGE_ERROR = 2
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # at Python's 700, imports and reports spend a tenth of their time there

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(cbc.cbc)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"hemoscope {version('hemoscope')}")
        raise typer.Exit


@app.callback()
def hemoscope(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Screening reports from blood-film photos and blood counts."""


app.command()(film.film)
app.command()(cells.cells)
app.command()(demo.demo)
app.command()(batch.batch)
app.command()(verify.verify)
app.command()(serve.serve)
app.command()(simulate.simulate)
app.command()(token.token)
app.add_typer(site.app, name="site")
app.add_typer(user.app, name="user")
app.command()(export.export)
app.command()(backup.backup)
app.command()(backup.restore)


def run(arguments: Sequence[str]) -> int:
    """Run a command line and give its exit status. A wrong call or an unreadable input is one line on stderr."""
    try:
        return app(list(arguments), prog_name="hemoscope", standalone_mode=False) or 0
    except typer.TyperException as error:
        problem = f"{error.format_message().rstrip('.')} (see hemoscope --help)"
    except InputError as error:
        problem = str(error)
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    print("hemoscope:", *problem.splitlines(), file=sys.stderr)
    return USAGE_ERROR


def main() -> None:
    # Photos and requests already run side by side, and these libraries' own threads would only spin beside them.
    for name in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every console has µ, or a file name's letters
    sys.exit(run(sys.argv[1:]))
