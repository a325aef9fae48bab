"""The lab's commands. Each lives in its own module and imports torch only when it runs."""

import sys

import typer

from hemoscope.core.errors import InputError
from hemoscope_lab.cli.adapt import adapt
from hemoscope_lab.cli.bench import bench
from hemoscope_lab.cli.reproduce import papers_page, reproduce
from hemoscope_lab.cli.train import evaluate, train

app = typer.Typer(
    help="Train, measure and compare hemoscope's models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(train)
app.command()(evaluate)
app.command()(bench)
app.command()(reproduce)
app.command()(papers_page)
app.command()(adapt)


def main() -> None:
    try:
        app()
    except InputError as error:
        print(f"hemoscope-lab: {error}", file=sys.stderr)
        sys.exit(2)
    except ModuleNotFoundError as error:
        print(f'hemoscope-lab: {error}; in the folder of the source code, run: pip install ".[lab]"', file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
