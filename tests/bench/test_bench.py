import json
from dataclasses import asdict
from pathlib import Path
from shutil import copy

import pytest
from typer.testing import CliRunner

from hemoscope.core.errors import InputError
from hemoscope_lab.bench import archives, parts
from hemoscope_lab.bench.inputs import Inputs
from hemoscope_lab.bench.page import part_table, rewrite_pages
from hemoscope_lab.bench.rows import PYTHON, Row, work_in
from hemoscope_lab.bench.workload import QUICK, command
from hemoscope_lab.cli.bench import PARTS
from hemoscope_lab.cli.main import app
from hemoscope_lab.evaluation.page import _best_paper

DOCS = Path(__file__).parents[2] / "docs"


def record(*rows):
    return {"machine": "a test machine", "rows": [asdict(row) for row in rows], "error": None}


def test_a_quick_run_needs_no_data_merges_its_parts_and_publishes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for chosen in (["memory", "cbc"], ["report"]):
        run = CliRunner().invoke(app, ["bench", "--quick", "--data", "absent", *chosen])
        assert run.exit_code == 0, run.output
    results = json.loads(Path("runs/bench/quick.json").read_bytes())
    assert list(results) == ["cbc", "report", "memory"]
    assert all(part["rows"] and all(row["value"] > 0 for row in part["rows"]) for part in results.values())
    assert results["memory"]["rows"][0]["value"] > 50
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]


def test_an_unknown_part_is_refused():
    assert isinstance(CliRunner().invoke(app, ["bench", "flim"]).exception, InputError)


def test_a_commands_peak_memory_leaves_out_its_callers():
    ballast = b"x" * 200_000_000
    assert command("--help").peak_mb < len(ballast) / 2e6


def test_a_broken_part_keeps_its_rows_and_the_next_still_runs(tmp_path, monkeypatch):
    def broken(_):
        yield Row("first", PYTHON, 1.0)
        work_in({"fields": [{"usable": False, "reason": "blurred", "cells": []}]})

    monkeypatch.setattr(parts, "MEASURES", {"a": broken, "b": lambda _: iter([Row("second", PYTHON, 2.0)])})
    first, second = parts.measure_parts("ab", QUICK, Inputs(tmp_path, tmp_path), tmp_path / "results.json")
    assert "| first |" in part_table(first)
    assert "1 of 1 images were refused: blurred" in part_table(first)
    assert second["error"] is None


@pytest.mark.parametrize(
    ("value", "target", "verdict"),
    [(0.9, ("under", 1), "met"), (1, ("under", 1), "**missed**"), (24, ("at least", 25), "**missed**")],
)
def test_a_figure_stands_beside_its_verdict(value, target, verdict):
    assert f"{target[0]} {target[1]} s: {verdict} |" in part_table(record(Row("job", PYTHON, value, target=target)))


def test_the_pages_have_a_block_for_every_part_and_for_the_estimate(tmp_path):
    assert tuple(parts.MEASURES) == PARTS
    for page in ("performance.md", "batch.md"):
        copy(DOCS / page, tmp_path)
    results = {name: record(Row(f"job of {name}", PYTHON, 1.0)) for name in PARTS}
    results["batch"]["rows"] += record(
        Row(archives._PHOTO_COST, PYTHON, 360, "ms"), Row(archives._REPORT_SIZE, PYTHON, 100, "kB")
    )["rows"]
    rewrite_pages(results, tmp_path)
    text = (tmp_path / "performance.md").read_text()
    assert all(f"| job of {name} |" in text for name in PARTS)
    assert "Measured on a test machine." in text
    assert "| 10 | 1,000 | 21 days | 15.6 hours | 1.0 hours | 1.0 TB |" in (tmp_path / "batch.md").read_text()


def test_the_best_paper_method_is_never_the_shipped_model(tmp_path):
    def scores(value):
        return {"jtsc": {"balanced_accuracy": {"value": value, "interval": None}}}

    stages = {
        "wbc-analyzer": {"MedSwish": {"tests": scores(0.5), "MEF, TENT": scores(0.7)}, "shipped": {"tests": scores(1)}},
        "survey": {"types/vgg16": {"pretrained": True, "training": {"loss": [1]}, "tests": scores(0.6)}},
    }
    for name, each in stages.items():
        (tmp_path / f"{name}.json").write_text(json.dumps({"stages": each}))
    assert _best_paper(tmp_path, "jtsc") == "70.0%; `wbc-analyzer`: MedSwish, MEF, TENT"
    assert _best_paper(tmp_path, "bccd") == "not measured"
