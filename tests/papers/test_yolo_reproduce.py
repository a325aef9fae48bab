import json

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

import hemoscope
from hemoscope.drawing.field import draw_field
from hemoscope.models.slots import load_models
from hemoscope_lab.cli.main import app
from hemoscope_lab.papers.run import Run
from hemoscope_lab.papers.yolo_cra import cohorts, fitting, kept, measure, rules
from hemoscope_lab.papers.yolo_cra.material import Material
from hemoscope_lab.papers.yolo_cra.settings import BUDGETS


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("yolo-cra")
    for phase in ("measure", "finish"):
        arguments = ["reproduce", "yolo-cra", "--budget", "smoke", "--out", str(folder), "--phase", phase]
        assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    return folder


def test_smoke_runs_every_stage_and_writes_its_tables(out):
    stages = json.loads((out / "yolo-cra.json").read_bytes())["stages"]
    assert {*measure.SHARES, "detection", "scores", "rivals", "speed", "shipped"} <= set(stages)
    assert "| PatchCore |" in (out / "report.md").read_text(encoding="utf-8")
    assert (out / "pictures" / "heat-maps.png").exists()


def test_the_exported_scorer_gives_the_measured_scores(out):
    run = Run.reopen("yolo-cra", BUDGETS, out, data=out, device="cpu")
    measured = rules.sigmas(kept.load(run, "scores-cra"), "by_kind")
    for slot, cohort in (("white_anomaly", "lmu_blasts"), ("red_anomaly", "chula_shapes")):
        image = fitting.as_input(Material(run).crops(cohort)).contiguous().numpy()
        outputs = load_models(out / "models")[slot].run(image=image)
        assert outputs["score"] == pytest.approx(measured[cohort], rel=0.05, abs=0.1)
        assert outputs["map"].shape == (len(image), *image.shape[2:])


def test_a_film_runs_through_the_exported_folder(out):
    film = hemoscope.analyze_film([draw_field(0, size_px=(640, 480), red_px=40).image], models=out / "models").film
    assert all(film.models[slot].startswith("yolo-cra") for slot in ("detector", "white_anomaly", "red_anomaly"))


def test_training_ends_at_its_best_epoch(tmp_path):
    model = torch.nn.Linear(1, 1, bias=False)
    losses, weights = iter([3.0, 1.0, float("nan"), 2.0, 0.0]), []

    def validation_loss():
        weights.append(model.weight.item())
        return torch.tensor(next(losses))

    schedule = fitting.Schedule(epochs=9, batch=2, rate=0.1, patience=2)
    record = fitting.fit(
        model, lambda _: model.weight.sum(), validation_loss, examples=4, schedule=schedule, checkpoint=tmp_path / "a"
    )
    assert (record["epochs"], model.weight.item()) == (4, weights[1])


def test_no_cell_that_tests_a_score_trains_or_calibrates_one(data):
    def paths(names):
        return {spot.path for name in names for spot in cohorts.spots(data, name, 10_000)}

    assert paths(cohorts.OUTSIDE).isdisjoint(paths(cohorts.OWN_LAB))
    assert np.sum(cohorts.repeats_training(data, cohorts.txl_fields(data, "test", 1000))) > 0
