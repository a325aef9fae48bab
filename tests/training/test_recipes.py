"""The shipped models' recipes, for a few steps each, on a drawn folder in the public data's layout."""

import csv
import json
import os

import cv2
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file

from hemoscope.core.errors import InputError
from hemoscope.drawing.field import draw_field
from hemoscope.film.analyzer import Analyzer
from hemoscope.models.card import find_cards
from hemoscope.models.model import Model
from hemoscope_lab.cli.train import evaluate, train
from hemoscope_lab.datasets.catalog import training_cells, training_sets
from hemoscope_lab.datasets.red_examples import real_red
from hemoscope_lab.datasets.surveys import surveys
from hemoscope_lab.nets.anomaly import sliced_wasserstein
from hemoscope_lab.nets.export import export_model
from hemoscope_lab.nets.integers import quantize
from hemoscope_lab.nets.red import red_expert
from hemoscope_lab.training import augment, parasite, white, white_expert
from hemoscope_lab.training.anomaly import fit_scorer
from hemoscope_lab.training.loop import Job, any_of_loss, fit
from hemoscope_lab.training.optimizers import Optimizers


@pytest.fixture(scope="module")
def own_data(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    (root / "fields" / "ward" / "images").mkdir(parents=True)
    for unseen in ("cells/bccd", "cells/yale"):
        (root / unseen / "test").mkdir(parents=True)
    rows = []
    for seed, label in enumerate(("lymphocyte", "monocyte", "blast", "eosinophil") * 3):
        split = "val" if seed >= 8 else "train"
        drawn = draw_field(seed, size_px=(400, 400), red_px=48, white=(label,), shapes={"target": 0.3})
        Image.fromarray(drawn.image).save(root / "fields" / "ward" / "images" / f"{seed}.png")
        reds = drawn.cells.where(drawn.cells.is_kind("red") & drawn.cells.whole)
        rows += [(f"{seed}.png", *at, name, split) for at, name in zip(reds.centers(), reds.label_names(), strict=True)]
        folder = root / "cells" / "ward" / split / label
        folder.mkdir(parents=True, exist_ok=True)
        center = drawn.cells.centers()[drawn.cells.is_kind("white")][0].tolist()
        Image.fromarray(cv2.getRectSubPix(drawn.image, (176, 176), center)).save(folder / f"{seed}.png")
    with (root / "fields" / "ward" / "cells.csv").open("w", newline="") as table:
        csv.writer(table).writerows([("image", "x", "y", "label", "split"), *rows])
    return root


def test_every_recipe_builds_a_model_that_loads(own_data, tmp_path, monkeypatch):
    monkeypatch.setenv("HEMOSCOPE_LAB_WEIGHTS", os.fspath(tmp_path))  # nothing is downloaded
    monkeypatch.setenv("HEMOSCOPE_LAB_WORKERS", "1")
    monkeypatch.setattr(white, "BACKBONE", "convnext_atto")
    monkeypatch.setattr(white_expert, "BACKBONE", "vit_tiny_patch16_224")
    monkeypatch.setattr(parasite, "BACKBONE", "vit_tiny_patch16_224")
    for name in ("convnext_atto", "vit_tiny_patch16_224"):
        save_file(timm.create_model(name).state_dict(), tmp_path / f"{name}.safetensors")
    # One folder each, since a detector of a few steps would find no cells for the recipes that follow it.
    for steps in (
        ["detector"],
        ["scale"],
        ["white", "white_expert", "red", "parasite", "integers", "anomaly", "calibration"],
    ):
        train(steps, own_data, tmp_path / steps[0], size=0.002, budget=2)
    shipped = Analyzer().stamps
    changed = [
        slot
        for folder in ("detector", "scale", "white")
        for slot, stamp in Analyzer(tmp_path / folder).stamps.items()
        if stamp != shipped[slot]
    ]
    assert sorted(changed) == sorted(shipped)
    card = find_cards(tmp_path / "white")["white"][0]
    assert "ward" in card.trained["data"]
    assert "temperature" in card.calibration
    assert (card.trained["precision"], card.trained["steps"]) == ("int8", 2)


def test_a_missing_backbone_is_an_error(own_data, tmp_path, monkeypatch):
    monkeypatch.setenv("HEMOSCOPE_LAB_WEIGHTS", os.fspath(tmp_path))
    with pytest.raises(InputError, match="pretrained weights could not be had"):
        train(["parasite"], own_data, tmp_path)


def test_what_is_left_out_is_not_even_a_host(own_data):
    real = real_red(own_data, None, 1, ("target",))
    assert "target" in {example.shape for example in real_red(own_data, None, 1, ())} - {each.shape for each in real}
    assert not real_red(own_data, None, 1, ("ward",))
    assert {image.label for image in training_cells(own_data, ("blast", "monocyte"))} == {"lymphocyte", "eosinophil"}


def test_bccds_fields_train_only_the_detector(tmp_path):
    folder = tmp_path / "fields" / "txl-pbc"
    (folder / "images").mkdir(parents=True)
    for name, size in (("bccd", (640, 480)), ("other", (575, 575))):
        Image.new("RGB", size, "white").save(folder / "images" / f"{name}.png")
    rows = "".join(f"{name}.png,10,10,90,90,RBC,train\n" for name in ("bccd", "other"))
    (folder / "cells.csv").write_text(f"image,x0,y0,x1,y1,label,split\n{rows}")
    assert [each.marked.path.stem for each in surveys(tmp_path, None, 1)] == ["other"]
    assert len(surveys(tmp_path, None, 1, for_detector=True)) == 2


def test_test_only_sets_never_train(own_data):
    assert training_sets(own_data, "cells") == ["ward"]


def test_evaluate_measures_a_users_own_sets(own_data, tmp_path):
    evaluate(["white"], own_data, split="val", out=tmp_path)
    (row,) = json.loads((tmp_path / "white.json").read_text())["rows"]
    assert (row["source"], row["figure"]["n"]) == ("ward", 4)
    assert row["figure"]["value"] >= 0.75


def test_an_interrupted_run_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr("hemoscope_lab.training.loop._CHECKPOINT_EVERY_S", 0)
    job, net, seen = Job(tmp_path, tmp_path), torch.nn.Linear(1, 1), []

    def loss_at(progress):
        seen.append(progress)
        if len(seen) == 3:
            raise KeyboardInterrupt
        return net(torch.ones(1, device=job.device)).square().sum()

    with pytest.raises(KeyboardInterrupt):
        fit(job, "net", net, loss_at, lambda _: 0.1, 4)
    assert fit(job, "net", net, loss_at, lambda _: 0.1, 4) == 4
    assert seen == [0, 0.25, 0.5, 0.5, 0.75]
    assert fit(Job(tmp_path, tmp_path, seconds=1e-9), "net", net, loss_at, lambda _: 0.1, 4) == 1
    assert not list(tmp_path.glob("*.checkpoint"))


def test_muon_moves_a_kernel_equally_in_every_direction():
    torch.manual_seed(0)
    net = torch.nn.Conv2d(16, 16, 3).to(memory_format=torch.channels_last)
    before = net.weight.detach().clone()
    (net(torch.randn(8, 16, 6, 6)) * torch.logspace(0, 1.5, 16)[:, None, None]).square().mean().mul(1e-3).backward()
    Optimizers(net, lambda _: 0.01, muon=True).step(1)
    gradient, step = (torch.linalg.svdvals(each.flatten(1)) for each in (net.weight.grad, net.weight - before))
    assert gradient[0] > 100 * gradient[-1]
    assert step[0] < 4 * step[11]


def test_integers_keep_a_networks_outputs_whatever_the_batch(tmp_path):
    torch.manual_seed(0)
    net, inputs = red_expert(), {"image": torch.rand(8, 3, 64, 64), "reference": torch.rand(8, 3) / 2}
    card = export_model(net, inputs, ("logits", "parasite", "features"), tmp_path, slot="red", name="test", licence="")
    feed = {name: tensor.numpy() for name, tensor in inputs.items()}
    exact = Model.open(card, tmp_path).run(**feed)["features"]
    rounded = Model.open(quantize(tmp_path, [feed]), tmp_path)
    features = rounded.run(**feed)["features"]
    assert 0 < abs(features - exact).mean() < 0.1 * exact.mean()
    assert rounded.run(**{name: rows[:1] for name, rows in feed.items()})["features"] == pytest.approx(features[:1])


def test_a_partial_label_costs_the_log_of_its_classes_together():
    logits, allowed = torch.tensor([[0.2, 0.3, 0.5]]).log(), torch.tensor([[True, True, False]])
    assert any_of_loss(logits, allowed, smoothing=0).item() == pytest.approx(0.6931, abs=1e-4)


def test_restaining_takes_both_anchors_near_their_targets():
    red, nucleus = torch.tensor([[0.1, 0.4, 0.35]]), torch.tensor([[1.2, 1.5, 0.4]])
    new_red, new_nucleus = torch.tensor([[0.2, 0.3, 0.25]]), torch.tensor([[0.7, 1.3, 0.4]])
    matrix = augment.stain_matrix(red, nucleus, new_red, new_nucleus)[0]
    assert (matrix @ red[0]).tolist() == pytest.approx(new_red[0].tolist(), abs=0.03)
    assert (matrix @ nucleus[0]).tolist() == pytest.approx(new_nucleus[0].tolist(), abs=0.1)


def test_the_wasserstein_term_of_a_widened_normal_is_its_closed_form():
    torch.manual_seed(0)
    assert sliced_wasserstein(3 * torch.randn(20_000, 4)).item() == pytest.approx((3 - 1) ** 2, rel=0.05)


def test_the_one_class_scorer_standardizes_normal_cells_and_flags_others():
    torch.manual_seed(0)
    mixing = torch.randn(6, 24)
    normal = torch.randn(3000, 6) @ mixing + 0.2 * torch.randn(3000, 24)
    scorer = fit_scorer(normal[:1000], normal[1000:2000], shrinkage=0.03)
    scores, strange = (scorer(rows[:, :, None, None])[0] for rows in (normal[2000:], 2.5 * torch.randn(200, 24)))
    assert (scores.mean().item(), scores.std().item()) == pytest.approx((0, 1), abs=0.15)
    assert (strange > 3).float().mean() > 0.95
