"""Preparing examples on every core."""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import cv2

from hemoscope.film.pool import usable_cores

Item = TypeVar("Item")
Made = TypeVar("Made")
_work: list[Any] = []  # forked workers inherit it, so closures and large arrays are never pickled


def made_in_parallel(make: Callable[[Item], Made], items: Sequence[Item]) -> list[Made]:
    workers = int(os.environ.get("HEMOSCOPE_LAB_WORKERS") or usable_cores())
    if workers == 1 or len(items) < 64 or "fork" not in multiprocessing.get_all_start_methods():
        return [make(item) for item in items]
    _work[:] = make, items
    cv2.setNumThreads(0)  # OpenCV's thread pool does not survive a fork
    with multiprocessing.get_context("fork").Pool(workers) as pool:
        return pool.map(_make, range(len(items)), chunksize=max(1, min(32, len(items) // workers // 4)))


def thinned(items: Sequence[Item], size: float) -> list[Item]:
    """All the items at size 1 or more, and below that an even share of them."""
    return list(items[:: max(1, round(1 / size))])


def _make(index: int) -> Any:
    make, items = _work
    return make(items[index])
