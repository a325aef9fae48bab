import socket

import pytest
from batch.fatal_work import work

from hemoscope.batch import workers
from hemoscope.batch.cases import Case, find_cases
from hemoscope.batch.run import outcomes
from hemoscope.batch.work import Job, Options
from hemoscope.core.errors import InputError


def test_each_subfolder_or_slide_is_a_case_with_a_name_of_its_own(tmp_path):
    for folder in ("10", "2", "m", "out", ".trash", "summary.csv"):
        (tmp_path / folder).mkdir()
    for file in ("a.svs", "A.ndpi", "b.tiff", "m.mrxs", "notes.txt"):
        (tmp_path / file).touch()
    names = [case.name for case in find_cases(tmp_path, tmp_path / "out")]
    assert names == ["2", "10", "A.ndpi", "a.svs", "b", "m", "summary.csv_"]


@pytest.mark.parametrize(("archive", "out", "cause"), [("no", "o", "no such"), ("", "o", "holds no"), ("", "", "own")])
def test_a_wrong_folder(tmp_path, archive, out, cause):
    with pytest.raises(InputError, match=cause):
        find_cases(tmp_path / archive, tmp_path / out)


def statuses(place, folder, names):
    with place as running:
        cases = [Case(name, folder) for name in names]
        return {case.name: outcome.status for case, outcome in outcomes(cases, Job(folder, Options(), ""), running)}


def test_a_dying_process_costs_only_the_case_that_kills_it(tmp_path):
    found = statuses(workers.local_workers(2, work), tmp_path, ["a", "once", "always", "b"])
    assert found == {"a": "analyzed", "once": "analyzed", "always": "failed", "b": "analyzed"}


def test_a_case_that_kills_every_cluster_worker_fails(tmp_path, cluster):
    assert statuses(workers.cluster_workers(cluster.scheduler_address, work), tmp_path, ["always"]) == {
        "always": "failed"
    }


def test_no_scheduler_at_the_address(monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(InputError, match="no Dask scheduler"), workers.cluster_workers(address):
            pass
