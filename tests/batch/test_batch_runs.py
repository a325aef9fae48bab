import csv
import json
import os
import shutil
import signal

import pytest
from PIL import Image

from hemoscope.batch.run import run_batch
from hemoscope.batch.work import Options
from hemoscope.cli.main import run
from hemoscope.drawing.field import draw_field

GOOD = ["=case", "case 1", "case 2", "case 10", "case 11"]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    for seed, name in enumerate(GOOD):
        (folder / name).mkdir()
        Image.fromarray(draw_field(seed, size_px=(480, 360), red_px=36).image).save(folder / name / "1.jpg", quality=92)
    (folder / "case 1" / "CBC.csv").write_text("Hb (g/dL),WBC,PLT\n6.2,2.7,20\n")
    (folder / "damaged").mkdir()
    (folder / "damaged" / "1.jpg").write_bytes(b"\xff\xd8 and no more")
    return folder


@pytest.fixture(scope="module")
def local(archive, tmp_path_factory):
    out = tmp_path_factory.mktemp("reports")
    assert run(["batch", str(archive), "--out", str(out), "--workers", "1"]) == 0
    return out


def summary(out):
    with (out / "summary.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_a_report_for_each_case_and_one_table(local):
    rows = summary(local)
    assert [row["case"] for row in rows] == ["'=case", *GOOD[1:], "damaged"]
    assert [row["status"] for row in rows] == ["done"] * 5 + ["failed"]
    assert "1.jpg" in rows[-1]["problem"]
    for name, row in zip(GOOD, rows, strict=False):
        result = json.loads((local / name / "result.json").read_text())
        assert (row["level"], int(row["red_cells"])) == (result["level"], result["red_cells"]["counted"])
        assert int(row["red_cells"]) > 20
        assert ("cbc" in result) == (name == "case 1")
        assert name in (local / name / "report.html").read_text()


def test_it_resumes_and_redoes_only_what_is_missing_or_changed(archive, local, tmp_path):
    archive, out = shutil.copytree(archive, tmp_path / "archive"), shutil.copytree(local, tmp_path / "out")
    (out / "case 1" / ".batch.json").unlink()
    (out / "case 2" / "report.html").write_text('<meta name="generator" content="hemoscope ')
    shutil.copy(archive / "case 1" / "1.jpg", archive / "case 10" / "2.jpg")
    untouched = (out / "case 11" / "report.html").stat().st_mtime_ns
    assert run_batch(archive, out, workers=1).statuses == {"analyzed": 3, "kept": 2, "failed": 1}
    assert (out / "case 11" / "report.html").stat().st_mtime_ns == untouched
    assert summary(out)[3]["images"] == "2"
    assert run_batch(archive, out, Options(k=4), workers=1).statuses["kept"] == 0


def test_a_cluster_that_loses_a_worker_midway_gives_the_same_results(archive, local, cluster, tmp_path):
    with cluster.get_client() as client:
        victim = min(client.run(os.getpid).values())

    def kill_midway(done, _):
        if done == 2:
            os.kill(victim, signal.SIGKILL)

    run_batch(archive, tmp_path, scheduler=cluster.scheduler_address, progress=kill_midway)
    assert summary(tmp_path) == summary(local)
    for name in GOOD:
        assert (tmp_path / name / "result.json").read_bytes() == (local / name / "result.json").read_bytes()


def test_someone_elses_summary_is_not_replaced(archive, tmp_path, capsys):
    (tmp_path / "summary.csv").write_text("mine")
    assert run(["batch", str(archive), "--out", str(tmp_path)]) == 2
    assert "summary.csv" in capsys.readouterr().err
    assert (tmp_path / "summary.csv").read_text() == "mine"
