"""Grad-CAM without torch, and the shortcut audit."""

import numpy as np
import pytest
import timm
import torch
from torch import nn

from hemoscope.core.cells import Cells
from hemoscope.drawing.sprite import stamp
from hemoscope.drawing.stain import Stain
from hemoscope.drawing.white import white_cell
from hemoscope.film.light import from_density
from hemoscope.film.white import named, read_white
from hemoscope.models.card import find_cards
from hemoscope.models.model import Model
from hemoscope.models.tensors import as_batch
from hemoscope_lab.nets.export import export_model
from hemoscope_lab.nets.white import WhiteNet

LABELS = ["lymphocyte", "eosinophil"]
SIZE_PX, RED_PX = 64, 14


@pytest.fixture(autouse=True)
def random_weights(monkeypatch):
    monkeypatch.setattr("hemoscope_lab.nets.white.pretrained_backbone", timm.create_model)


def exported(net, folder, labels):
    example = {"image": torch.rand(2, 3, SIZE_PX, SIZE_PX)}
    thresholds = find_cards()["white"][0].thresholds
    card = {"slot": "white", "name": "test", "licence": "", "labels": labels, "thresholds": thresholds}
    return Model.open(
        export_model(net, example, ("logits", "maps", "features", "embedding"), folder, **card), folder, 1
    )


def test_the_exported_map_is_torchs_grad_cam(tmp_path):
    torch.manual_seed(0)
    net, image = WhiteNet("convnext_atto", 3).eval(), torch.rand(1, 3, SIZE_PX, SIZE_PX)
    maps = exported(net, tmp_path, ["a", "b", "c"]).run(image=image.numpy())["maps"][0]
    for label in range(3):
        logits, _, features, _ = net(image)
        (gradient,) = torch.autograd.grad(logits[0, label], features)
        expected = (gradient.mean((2, 3), keepdim=True) * features).sum(1)[0].detach().numpy()
        assert maps[label] / maps[label].size == pytest.approx(expected, abs=0.01 * float(np.abs(expected).max()))


def crops(count, seed, cue):
    """With the cue, the cell is of either type and only a tinted corner tells the label."""
    rng, labels, images = np.random.default_rng(seed), np.arange(count) % 2, []
    for label in labels:
        canvas = np.zeros((SIZE_PX, SIZE_PX, 3), np.float32)
        stamp(canvas, white_cell(rng, RED_PX, Stain(), LABELS[rng.integers(2) if cue else label]).density, 32, 32)
        if cue:
            canvas[:12, :12, 2 * label] += 1
        images.append(from_density(canvas))
    return np.stack(images), torch.tensor(labels)


@pytest.mark.parametrize("cue", [False, True])
def test_the_audit_catches_a_model_trained_with_a_planted_background_cue(cue, tmp_path):
    torch.manual_seed(0)
    net = WhiteNet("convnext_atto", 2)
    net.body = nn.Sequential(nn.Conv2d(3, 16, 4, 4), nn.ReLU(), nn.Conv2d(16, 160, 2, 2))  # learns in a second
    images, labels = crops(48, 0, cue)
    optimizer = torch.optim.Adam(net.parameters(), 3e-3)
    for _ in range(300):
        logits, _, features, _ = net(torch.from_numpy(as_batch(images)))
        optimizer.zero_grad()
        (nn.functional.cross_entropy(logits, labels) + 0.3 * features.mean()).backward()
        optimizer.step()
    model, (images, labels) = exported(net, tmp_path, LABELS), crops(20, 1, cue)
    reading = read_white(model, images)
    cells = named(model, Cells.of(20, box=(18, 18, 46, 46)), reading, SIZE_PX, RED_PX)
    assert (np.array(cells.label_names()) == np.array(LABELS)[labels]).mean() >= 0.9
    if cue:
        assert cells.shortcut.mean() >= 0.9
        assert cells.doubtful[cells.shortcut].all()
        assert (cells.confidence[cells.shortcut] <= 0.5).all()
    else:
        assert cells.shortcut.mean() <= 0.1
