"""Where cases run. Both places are an Executor, so the rest of the batch cannot tell them apart."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass

import cv2

from hemoscope.batch.cases import Case
from hemoscope.batch.work import Job, Outcome, run_case
from hemoscope.core.errors import InputError

WORKER_DIED = Outcome("failed", "its worker died each time, perhaps for lack of memory")
_ATTEMPTS = 2
_CONNECT_TIMEOUT_S = 10
_FIRST_WORKER_TIMEOUT_S = 120

Work = Callable[[Case, Job], Outcome]


@dataclass(frozen=True)
class Workers:
    submit: Callable[[Case, Job], Future[Outcome]]
    outcome: Callable[[Future[Outcome]], Outcome]
    capacity: int  # cases to keep under way


@contextmanager
def local_workers(count: int, work: Work = run_case) -> Iterator[Workers]:
    """Each worker is a pool of one process, so that a death costs only the case that it was running."""
    own = threading.local()
    pools: list[Executor] = []

    def run(case: Case, job: Job) -> Outcome:
        for _ in range(_ATTEMPTS):
            if not getattr(own, "pool", None):
                own.pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker)
                pools.append(own.pool)
            try:
                return own.pool.submit(work, case, job).result()
            except BrokenProcessPool:
                own.pool = None
        return WORKER_DIED

    threads = ThreadPoolExecutor(count)
    try:
        yield Workers(lambda case, job: threads.submit(run, case, job), Future.result, count)
    finally:
        threads.shutdown(cancel_futures=True)
        for pool in pools:
            pool.shutdown()


def _start_worker() -> None:
    cv2.setNumThreads(1)  # the other cores have workers of their own
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, the cases under way are finished
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def cluster_workers(address: str, work: Work = run_case) -> Iterator[Workers]:
    """The scheduler itself reruns the cases of a worker that dies."""
    from distributed import Client, KilledWorker

    def outcome(future: Future[Outcome]) -> Outcome:
        try:
            return future.result()
        except KilledWorker:
            return WORKER_DIED
        except (CancelledError, OSError) as error:
            raise InputError(f"{address}: the scheduler went away; run the command again to resume") from error
        except Exception as error:
            raise InputError(f"{address}: its workers cannot run this version of hemoscope: {error}") from error

    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{address}: no Dask scheduler answers: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_TIMEOUT_S)
        except TimeoutError as error:
            raise InputError(f"{address}: the scheduler has no workers") from error
        executor = client.get_executor(pure=False)
        capacity = 4 * max(64, sum(client.nthreads().values()))  # room for workers that join later
        yield Workers(lambda case, job: executor.submit(work, case, job), outcome, capacity)
