"""Work that kills its own worker, as running out of memory does. Worker processes import it."""

import os
import signal

from hemoscope.batch.work import Outcome


def work(case, job):
    tried = job.out / case.name
    if case.name == "always" or (case.name == "once" and not tried.exists()):
        tried.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return Outcome("analyzed")
