"""Many independent stages in order of importance, within a time limit."""

import sys
import traceback
from collections.abc import Callable
from typing import Any

from hemoscope.core.errors import InputError
from hemoscope_lab.papers.run import Run

Stages = dict[str, Callable[[], Any]]


class OutOfTime(Exception):
    """Training reached the run's deadline. A shortened stage would not match its settings, so it is left undone."""


def run_stages(run: Run[Any], stages: Stages) -> None:
    """A stage that breaks, say for lack of memory, costs only itself: the rest run before its error is raised."""
    errors: list[Exception] = []
    for key, work in stages.items():
        try:
            if run.seconds_left() <= 0:
                raise OutOfTime
            run.stage(key, work)
        except OutOfTime:
            undone = sum(key not in run.stages for key in stages)
            print(f"{run.name}: out of time with {undone} stages to do; run it again to resume", file=sys.stderr)
            break
        except InputError:
            raise
        except Exception as error:
            traceback.print_exc(limit=-3)
            errors.append(error.with_traceback(None))  # its frames would hold the stage's tensors
    if errors:
        raise errors[0]
