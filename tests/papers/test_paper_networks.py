"""Each formula of WBC Analyzer and ReRNet against a value found another way."""

import math

import numpy as np
import pytest
from scipy import linalg, special, stats

pytest.importorskip("torch")

import torch
from torch import nn

from hemoscope_lab.papers.classifier.calibration import fit_temperature
from hemoscope_lab.papers.classifier.networks import create_network, network_cost
from hemoscope_lab.papers.classifier.pixels import as_input, shuffled_batches
from hemoscope_lab.papers.classifier.stages import OutOfTime
from hemoscope_lab.papers.classifier.trainer import Recipe, infer, rate_share, train_classifier
from hemoscope_lab.papers.rernet.heads import Ensemble, least_squares, majority_vote, voted_scores
from hemoscope_lab.papers.rernet.network import ReRNet, TransferredNet
from hemoscope_lab.papers.rernet.protocol import averaged_figures, folds
from hemoscope_lab.papers.wbc_analyzer.network import ExplainedWbcNet, MedSwish, WbcAttention, WbcNet
from hemoscope_lab.papers.wbc_analyzer.tent import KeepingBlasts, entropy, tent


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def small_net():
    return nn.Sequential(nn.Conv2d(3, 8, 1), nn.BatchNorm2d(8), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 2))


def red_and_blue(count=32):
    images, targets = torch.randint(0, 100, (count, 8, 8, 3), dtype=torch.uint8), torch.arange(count) % 2
    images[torch.arange(count), :, :, 2 * targets] += 120
    return images, targets


def gradcam_by_autograd(grid, logits):
    gradients = [torch.autograd.grad(column.sum(), grid, retain_graph=True)[0] for column in logits.T]
    return torch.stack([(gradient.mean((2, 3), keepdim=True) * grid).sum(1) for gradient in gradients], dim=1)


def test_med_swish():
    assert MedSwish(beta=2.0, alpha=math.log(3) - 2)(torch.tensor(1.0)).item() == pytest.approx(0.75)
    x = torch.linspace(-3, 3, 13)
    assert torch.allclose(MedSwish(beta=1.0)(x), nn.functional.silu(x))


def test_attention_matches_numpy_and_scipy():
    from scipy.signal import correlate2d

    block, x = WbcAttention(32).requires_grad_(False), torch.randn(1, 32, 5, 6)
    squeeze, expand, kernel = (weight.normal_(0, 0.3).numpy() for weight in block.parameters())
    values = x[0].numpy()
    pooled = values.mean((1, 2)), values.max((1, 2))
    gated = values * special.expit(sum(expand @ np.maximum(squeeze @ row, 0) for row in pooled))[:, None, None]
    planes = gated.mean(0), gated.max(0)
    spatial = special.expit(sum(correlate2d(plane, kernel[0, i], "same") for i, plane in enumerate(planes)))
    assert block(x)[0].numpy() == pytest.approx(gated * spatial, abs=1e-5)


def test_the_parts_are_added_where_the_docs_say():
    def count(network, kind):
        return sum(isinstance(layer, kind) for layer in network.modules())

    whole, plain = WbcNet(3, layers=(1,) * 4), WbcNet(3, attention=False, med_swish=False, layers=(1,) * 4)
    assert [count(net, kind) for net in (whole, plain) for kind in (WbcAttention, MedSwish)] == [3, 4, 0, 0]


def test_wbc_analyzers_maps_are_gradcam():
    network, image = WbcNet(3, layers=(1,) * 4).eval(), torch.rand(2, 3, 64, 64)
    grid = network.features(image)
    logits, maps = ExplainedWbcNet(network, temperature=2.0)(image)
    assert torch.allclose(logits, network(image) / 2)
    assert torch.allclose(maps, gradcam_by_autograd(grid, network.classifier(grid.mean((2, 3))) / 2), atol=1e-7)


def test_rernets_maps_are_gradcam():
    network = TransferredNet(create_network("test_resnet", 1000, pretrained=False)[0], 3).eval()
    network.norm.running_var.uniform_(0.5, 2)
    image = torch.rand(2, 3, 64, 64)
    grid = network.backbone.forward_features(network.scaling(image))
    expected = gradcam_by_autograd(grid, network.classify(network.fc128(network.backbone.forward_head(grid))))
    assert torch.allclose(ReRNet(network, Ensemble(128, 3, nodes=4, drvfl_layers=2))(image)[1], expected, atol=1e-7)


def test_entropy_matches_scipy():
    logits = torch.randn(4, 5)
    assert entropy(logits).numpy() == pytest.approx(stats.entropy(special.softmax(logits.numpy(), 1), axis=1), rel=1e-5)


def test_tent_lowers_entropy_through_batch_norm_alone():
    model, images = small_net().eval(), red_and_blue()[0]
    before = {name: value.clone() for name, value in model.state_dict().items()}
    statistics, adapted = (tent(model, images, passes=passes, batch=16, learning_rate=0.05) for passes in (0, 5))
    assert entropy(infer(adapted, images)).mean() < entropy(infer(statistics, images)).mean()
    changed = {name for name, value in adapted.named_parameters() if not torch.equal(value, before[name])}
    assert changed == {"1.weight", "1.bias"}
    assert all(torch.equal(value, before[name]) for name, value in model.state_dict().items())
    assert torch.allclose(adapted[1].running_mean, model[0](as_input(images)).mean((0, 2, 3)), atol=1e-5)
    assert torch.allclose(infer(adapted, images[:1]), infer(adapted, images)[:1], atol=1e-5)


def test_adapting_cannot_take_back_a_blast():
    def answering(*rows):
        logits = torch.tensor(rows)
        return lambda _: (logits, logits[:, :, None, None])

    original, adapted = answering([0.0, 1], [1, 0], [1, 0]), answering([2.0, 0], [0, 2], [2, 0])
    logits, maps = KeepingBlasts(original=original, adapted=adapted, blast=1)(None)
    assert logits.tolist() == maps[:, :, 0, 0].tolist() == [[0, 1], [0, 2], [2, 0]]


@pytest.mark.parametrize("shape", [(30, 6), (6, 30)])
def test_least_squares_is_the_pseudo_inverse(shape):
    inputs, targets = torch.randn(shape), torch.randn(shape[0], 3)
    inputs[:, 1] = inputs[:, 0]
    expected = linalg.pinv(inputs.double().numpy()) @ targets.numpy()
    assert least_squares(inputs, targets).numpy() == pytest.approx(expected, abs=1e-5)


def test_the_heads_follow_the_papers_equations():
    features, targets = torch.randn(60, 4) * 3 + 1, torch.arange(60) % 3
    heads = Ensemble(4, 3, nodes=5, drvfl_layers=2)
    heads.fit(features, targets)
    x = stats.zscore(features.double().numpy(), ddof=1)

    def hidden(layer, values):
        return special.expit(values @ layer.weight.numpy().T + layer.bias.numpy())

    first = hidden(heads.drvfl.hidden[0], x)
    designs = [
        np.c_[hidden(heads.snn.hidden[0], x), np.ones(60)],
        hidden(heads.elm.hidden[0], x),
        np.c_[x, first, hidden(heads.drvfl.hidden[1], first)],
    ]
    expected = np.stack([design @ linalg.lstsq(design, np.eye(3)[targets])[0] for design in designs], axis=1)
    assert heads(features).numpy() == pytest.approx(expected, abs=1e-3)


def test_the_vote():
    scores = nn.functional.one_hot(torch.tensor([[1, 1, 2], [2, 1, 2], [0, 2, 2], [2, 0, 1]])).float()
    scores[:, 2] *= 5  # one sure head does not outvote two
    assert majority_vote(scores).tolist() == [1, 2, 2, 0]
    assert voted_scores(scores).argmax(1).tolist() == [1, 2, 2, 1]


def test_averaged_figures_by_hand():
    figures = averaged_figures([0, 0, 1, 1, 2, 2], [0, 1, 1, 1, 2, 2])
    assert figures == pytest.approx({"accuracy": 16 / 18, "sensitivity": 5 / 6, "precision": 8 / 9, "f1": 37 / 45})


def test_only_grouped_folds_keep_copies_together():
    originals = np.tile(np.arange(30), 6)
    for groups, leaks in ((None, True), (originals, False)):
        splits = list(folds(originals % 3, groups, 5, seed=0))
        assert sorted(np.concatenate([test for _, test in splits])) == list(range(180))
        assert [bool(set(originals[train]) & set(originals[test])) for train, test in splits] == [leaks] * 5


def test_temperature_in_closed_form():
    scores, targets = torch.tensor([[2.0, 0.0]] * 4), torch.tensor([0, 0, 0, 1])
    assert fit_temperature(scores, targets) == pytest.approx(2 / math.log(3), rel=1e-3)


def test_batches_are_full_and_cover_every_row():
    batches = torch.stack(list(shuffled_batches(10, 4, torch.device("cpu"))))
    assert batches.shape == (3, 4)
    assert batches.unique().tolist() == list(range(10))


def test_the_schedule_by_hand():
    assert [rate_share(step, 100) for step in (0, 50)] == pytest.approx([0.1, 0.5])


def test_training_learns_and_resumes_to_the_same_weights(tmp_path, monkeypatch):
    from copy import deepcopy

    monkeypatch.setattr("hemoscope_lab.papers.checkpoints.SAVE_EVERY_S", 0)
    (images, targets), whole = red_and_blue(), small_net()
    cut, recipe, path = deepcopy(whole), Recipe(epochs=4, batch=8, learning_rate=0.05), tmp_path / "net.pt"
    train_classifier(whole, images, targets, recipe, path)
    assert torch.equal(infer(whole, images).argmax(1), targets)

    def stop_in_third_epoch(module, _):
        if module[1].num_batches_tracked == 10:
            raise OutOfTime

    cut.register_forward_pre_hook(stop_in_third_epoch)
    with pytest.raises(OutOfTime):
        train_classifier(cut, images, targets, recipe, path)
    resumed = small_net()
    assert len(train_classifier(resumed, images, targets, recipe, path)["losses"]) == 4
    assert torch.allclose(infer(resumed, images), infer(whole, images))


def test_network_cost_by_hand():
    cost = network_cost(nn.Conv2d(3, 5, 3, padding=1, bias=False), 10)
    assert (cost["weights"], cost["multiply_adds"]) == (135, 13_500)
