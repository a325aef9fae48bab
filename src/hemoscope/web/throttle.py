"""Slows password guessing: after a few tries, each further one must wait twice as long."""

import threading
import time
from collections.abc import Callable

_LONGEST_WAIT_S = 900
_FORGET_AFTER_S = 3600


class Throttle:
    def __init__(self, free_tries: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._free_tries = free_tries
        self._clock = clock
        self._tries: dict[str, tuple[int, float]] = {}  # how many, and when the last was
        self._lock = threading.Lock()

    def wait_s(self, key: str) -> float:
        """How long `key` must still wait. At 0 the try is counted at once, so guesses sent together gain nothing."""
        with self._lock:
            now = self._clock()
            self._tries = {each: seen for each, seen in self._tries.items() if now - seen[1] < _FORGET_AFTER_S}
            count, last = self._tries.get(key, (0, now))
            if count >= self._free_tries:
                wait = last + min(15 * 2 ** (count - self._free_tries), _LONGEST_WAIT_S) - now
                if wait > 0:
                    return float(wait)
            self._tries[key] = (count + 1, now)
            return 0

    def refund(self, key: str) -> None:
        """Take back the last try, which was no wrong guess."""
        with self._lock:
            count, last = self._tries.pop(key, (0, 0))
            if count > 1:
                self._tries[key] = (min(count, self._free_tries) - 1, last)

    def forget(self, key: str) -> None:
        with self._lock:
            self._tries.pop(key, None)
