"""A thread that repeats one step until the server stops."""

import threading
from collections.abc import Callable

from hemoscope.web.errors import log_failure

_IDLE_S = 1.0  # work that another process queued is noticed this soon
_AFTER_FAILURE_S = 3.0


class Background:
    def __init__(self, name: str, step: Callable[[], bool]) -> None:
        """`step` does one piece of work, and says whether there was any."""
        self._step = step
        self._wanted = threading.Event()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._wanted.set()

    def stop(self) -> None:
        self._stopping.set()
        self._wanted.set()
        self._thread.join(timeout=5)  # a longer step is safe to abandon: the next start repeats it

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._wanted.clear()
            try:
                if not self._step():
                    self._wanted.wait(_IDLE_S)
            except Exception as error:
                log_failure(self._thread.name, error)
                self._stopping.wait(_AFTER_FAILURE_S)
