"""Threads for decoding and inference, both of which release the interpreter's lock."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_WORKERS = 6  # beyond this, the Python between the library calls is the limit
_PIXELS_AT_ONCE = 40_000_000


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Generator[Result, None, None]:
    """`map` on threads that runs only a little ahead of its reader. Closing it drops the work not yet begun.

    >>> list(in_order(abs, [-3, 2, -1], workers=2))
    [3, 2, 1]
    """
    workers = workers or min(usable_cores(), _MOST_WORKERS)
    if workers == 1:
        yield from map(work, items)
        return
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers, thread_name_prefix="hemoscope")
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


class PixelBudget:
    """Makes large photos take turns, so that peak memory does not grow with the number of threads."""

    def __init__(self, pixels: int = _PIXELS_AT_ONCE) -> None:
        self._limit = pixels
        self._held = 0
        self._changed = threading.Condition()

    @contextmanager
    def reservation(self) -> Iterator[Callable[[int], None]]:
        """Gives a function that waits until so many pixels are free, and holds them to the end of the block."""
        mine = 0

        def reserve(pixels: int) -> None:
            nonlocal mine
            with self._changed:
                self._changed.wait_for(lambda: self._held == mine or self._held + pixels <= self._limit)
                self._held += pixels
                mine += pixels

        try:
            yield reserve
        finally:
            with self._changed:
                self._held -= mine
                self._changed.notify_all()
