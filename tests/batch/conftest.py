import logging

import pytest


@pytest.fixture(scope="module")
def cluster():
    """A real scheduler and two worker processes, on loopback only."""
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=logging.CRITICAL,
        scheduler_kwargs={"allowed_failures": 1, "dashboard_address": "127.0.0.1:0", "dashboard": False},
    ) as running:
        yield running
