"""`hemoscope demo`"""

import sys

from hemoscope.cli import options
from hemoscope.cli.delivery import Delivery
from hemoscope.cli.output import progress_bar
from hemoscope.report.folder import new_folder


def demo(out: options.OutFolder = None) -> None:
    """Draw a sample film, screen it and write its report."""
    folder = Delivery(out, as_json=False).out or new_folder()
    from hemoscope.demo import NOTE, run_demo
    from hemoscope.report.terminal import print_summary

    with progress_bar("Drawing, reading and reporting") as progress:
        analysis, page = run_demo(folder, progress)
    print_summary(analysis, NOTE)
    print(f"To count live on a drawn film, run `{sys.argv[0]} serve` and choose “Try counting live”.")
    print(f"Report: {page.resolve()}")
