"""The three reproductions and `adapt` as a user runs them, on drawn cells."""

import json

import cv2
import numpy as np
import pytest

pytest.importorskip("torch")

from typer.testing import CliRunner

import hemoscope
from hemoscope.core.errors import InputError
from hemoscope.drawing.field import draw_field
from hemoscope_lab.cli.main import app
from hemoscope_lab.papers.classifier.examples import drawn_examples
from hemoscope_lab.papers.classifier.stages import OutOfTime, run_stages
from hemoscope_lab.papers.registry import load_paper
from hemoscope_lab.papers.run import Run
from hemoscope_lab.papers.survey.settings import BUDGETS

NAMES = ("wbc-analyzer", "rernet", "survey")


def lab(*arguments):
    result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for name in NAMES:
        lab("reproduce", name, "--budget", "smoke", "--set", "test_per_label=1", "--out", folder / name)
    return folder


@pytest.fixture
def classes(tmp_path):
    for example in drawn_examples("own", "train", 7):
        (tmp_path / "own" / example.label).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(tmp_path / "own" / example.label / f"{example.source.name}.png"), example.crop(160)[..., ::-1])
    return tmp_path / "own"


@pytest.mark.parametrize("name", NAMES)
def test_a_report_has_the_shipped_model_the_constant_guess_and_a_plot(runs, name):
    report = (runs / name / "report.md").read_text(encoding="utf-8")
    assert all(words in report for words in ("| Shipped", "| Constant guess", "](plots/"))


@pytest.mark.parametrize("name", NAMES)
def test_a_run_cut_off_at_any_stage_still_gives_tables(runs, name):
    stages = list(json.loads((runs / name / f"{name}.json").read_bytes())["stages"].items())
    assert all("| --- |" in load_paper(name).section(dict(stages[:count])) for count in range(len(stages)))


@pytest.mark.parametrize("name", NAMES[:2])
def test_a_model_folder_runs_a_film(runs, name):
    field = draw_field(0, size_px=(640, 480), red_px=40, white=("lymphocyte",))
    result = hemoscope.analyze_film(field.image, models=runs / name / "models").to_dict()
    assert result["models"]["white"].startswith(name)
    assert sum(cell["kind"] == "white" for cell in result["fields"][0]["cells"]) == 1


def test_the_survey_runs_on_a_folder_of_classes(classes, tmp_path):
    lab("reproduce", "survey", "--budget", "smoke", "--own", classes, "--out", tmp_path / "out")
    stages = json.loads((tmp_path / "out" / "survey.json").read_bytes())["stages"]
    assert len(stages["own/classical"]["classifiers"]) == 10
    assert len(stages["own/classical"]["classifiers"]["SVM"]["tests"]["held back"]["recall"]) == 6


def test_adapting_gives_a_model_folder(runs, classes, tmp_path):
    source, out = runs / "wbc-analyzer", tmp_path / "adapted"
    assert "Before" in lab("adapt", classes, "--single-cells", "--from", source, "--out", out)
    before, after = (hemoscope.classify_cells(classes / "blast", models=m).to_dict() for m in (source / "models", out))
    blast = [[cell["probabilities"]["blast"] for cell in result["cells"]] for result in (before, after)]
    assert not np.allclose(*blast)


def test_adapting_refuses_with_the_cause(runs, classes, tmp_path):
    source, out = runs / "wbc-analyzer", tmp_path / "adapted"
    for arguments, cause in [
        ((classes / "blast", "--single-cells", "--from", source, "--out", out), "adapting needs 32"),
        ((classes, "--from", tmp_path, "--out", out), "no wbc-analyzer run"),
        ((classes, "--from", source, "--out", source / "models"), "already exists"),
        ((tmp_path / "absent", "--from", source, "--out", out), "no such folder"),
    ]:
        with pytest.raises(InputError, match=cause):
            lab("adapt", *arguments)
    assert not out.exists()


def test_a_broken_stage_costs_only_itself_and_the_deadline_stops_the_rest(tmp_path):
    def late():
        raise OutOfTime

    run = Run.start("survey", "smoke", BUDGETS["smoke"], tmp_path, data=tmp_path)
    with pytest.raises(ZeroDivisionError):
        run_stages(run, {"broken": lambda: 1 / 0, "good": lambda: 1, "late": late, "later": lambda: 2})
    assert json.loads(run.results_file.read_bytes())["stages"] == {"good": 1}
