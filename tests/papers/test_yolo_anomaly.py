import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg
from scipy.spatial.distance import mahalanobis
from skimage.metrics import structural_similarity

from hemoscope_lab.metrics.detection import Boxes
from hemoscope_lab.papers.yolo_cra import autoencoder as cra
from hemoscope_lab.papers.yolo_cra import baselines, figures, rules

seeds = st.integers(0, 10_000)


def test_the_full_size_autoencoder_has_the_papers_layers():
    network = cra.Autoencoder().eval()
    latent, rebuilt = network(torch.rand(1, 3, 128, 128))
    assert (latent.shape, rebuilt.shape) == ((1, 64), (1, 3, 128, 128))
    kernels = 2 * 9 * (3 * 32 + 32 * 64 + 64 * 128 + 128 * 256)
    dense = (256 + 1) * 64 + (64 + 1) * 16 * 16 * 256
    norms_and_biases = 2 * (32 + 64 + 128 + 256) + (128 + 64 + 32 + 3)
    assert sum(parameter.numel() for parameter in network.parameters()) == kernels + dense + norms_and_biases


@given(seeds)
@settings(max_examples=8)
def test_reconstruction_error_agrees_with_skimage(seed):
    torch.manual_seed(seed)
    image = torch.rand(1, 3, 24, 24)
    rebuilt = (0.7 * image + 0.2 * torch.rand_like(image)).clamp(0, 1)
    options = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 1, "channel_axis": 0}
    ssim = structural_similarity(image[0].numpy(), rebuilt[0].numpy(), **options)
    error, _ = cra.reconstruction_error(image, rebuilt)
    assert error.item() == pytest.approx((image - rebuilt).square().mean().item() + 0.1 * (1 - ssim), rel=1e-4)


def test_the_heat_map_peaks_where_the_cell_differs():
    image = torch.full((1, 3, 32, 32), 0.8)
    spotted = image.clone()
    spotted[..., 9, 20] = 0
    assert divmod(int(cra.reconstruction_error(spotted, image)[1].argmax()), 32) == (9, 20)


@pytest.mark.parametrize(("cells", "scale"), [(200, 1), (200, 0.01), (8, 1), (8, 5)])
def test_wasserstein_distance_and_its_gradient_agree_with_scipy_and_eigenvalues(cells, scale):
    torch.manual_seed(0)
    latents = (scale * torch.randn(cells, 16) @ torch.randn(16, 16) / 4 + 0.5).double().requires_grad_()
    covariance = latents.T.cov() + cra.RIDGE * torch.eye(16)
    plain = covariance.detach().numpy()
    expected = latents.mean(0).square().sum().item() + np.trace(plain + np.eye(16) - 2 * linalg.sqrtm(plain).real)
    distance = cra.wasserstein_squared(latents)
    assert distance.item() == pytest.approx(expected, rel=1e-5)
    by_eigenvalues = latents.mean(0).square().sum() + (torch.linalg.eigvalsh(covariance).sqrt() - 1).square().sum()
    ours, theirs = (torch.autograd.grad(value, latents)[0] for value in (distance, by_eigenvalues))
    assert torch.allclose(ours, theirs, atol=1e-4)


def test_latent_deviation_is_the_squared_mahalanobis_distance():
    torch.manual_seed(0)
    normal, cell = torch.randn(300, 4) @ (torch.eye(4) + 0.3 * torch.rand(4, 4)) + 2, torch.randn(1, 4)
    network = cra.Autoencoder(4, 16)
    network.learn_normal(normal)
    expected = mahalanobis(cell[0], normal.mean(0), np.linalg.inv(np.cov(normal.T))) ** 2
    assert network.deviation(cell).item() == pytest.approx(expected, rel=1e-3)


def test_sensitivity_agrees_with_a_finite_difference():
    torch.manual_seed(0)
    network, image = cra.Autoencoder(4, 16).eval(), torch.rand(1, 3, 16, 16)
    latent, step = network.encoder(image), torch.tensor([0, 0.01, 0, 0])
    above, below = (0.5 * network.terms(image, moved)[0].sum() for moved in (latent + step, latent - step))
    assert cra.score_gradients(network, image)[0, 1].item() == pytest.approx(((above - below) / 0.02).item(), abs=1e-3)


def test_the_threshold_worked_by_hand():
    normal = np.array([[10, 0.1], [20, 0.2], [30, 0.3]])  # scores as written: 5.05, 10.1, 15.15
    assert rules.Rule.of(normal, "written").sigmas(np.array([[50, 0.5], [20, 0.8]])) == pytest.approx([3, 0.3 / 5.05])
    assert rules.Rule.of(normal, "standardized").sigmas(np.array([[20, 0.8]])) == pytest.approx([3])


def test_scores_by_kind_put_each_kinds_normal_cells_at_zero():
    rows = np.array([[0, 1, 1], [0, 2, 2], [0, 3, 3], [1, 10, 10], [1, 20, 20], [1, 30, 30]], float)
    assert rules.sigmas({"txl_val": rows}, "by_kind")["txl_val"] == pytest.approx([-1, 0, 1, -1, 0, 1])


def test_hybrid_figures_worked_by_hand():
    corners = np.arange(6.0)[:, None] * [20, 0]
    boxes = np.hstack([corners, corners + 10])
    marked = Boxes(boxes[:5], np.zeros(5, int))
    # Two kept, one flagged, one of the wrong kind, one around nothing; the fifth marked cell is missed.
    found = Boxes(boxes[[0, 1, 2, 3, 5]], np.array([0, 0, 0, 1, 0]))
    result = figures.hybrid([found], [marked], np.array([0, 0, 1, 0, 0], bool), np.array([1, 1, 1, 0], bool))
    assert (result["accuracy"]["value"], result["detector_alone"]["value"]) == pytest.approx((5 / 9, 3 / 9))
    assert (result["precision"], result["recall"], result["lac"]["value"]) == pytest.approx((5 / 7, 5 / 7, 5 / 7))
    assert (result["mcnemar"]["only_first"], result["mcnemar"]["only_second"]) == (3, 1)
    assert figures.confusion([found], [marked]).tolist() == [[3, 1, 0, 1], [0] * 4, [0] * 4, [1, 0, 0, 0]]


def test_separation_worked_by_hand():
    result = figures.separation(np.array([0, 1, 2, 4.5]), np.array([2.5, 4, 5, 6]))
    assert (result["auc"]["value"], result["kappa"], result["f1"]) == pytest.approx((14 / 16, 0.5, 0.75))
    assert result["false_rate"]["value"] == 0.25


def test_the_coreset_takes_the_farthest_point_each_time():
    assert baselines.greedy_coreset(torch.tensor([[0.0], [1], [10], [4], [9]]), 3).tolist() == [0, 2, 3]


def test_patchcore_and_spade_worked_by_hand():
    memory = torch.tensor([[0.0], [1]])
    weight = 1 - np.exp(2) / (np.exp(2) + np.exp(3))
    assert baselines.patchcore_score(torch.tensor([[[0.5], [3]]]), memory).item() == pytest.approx(2 * weight)
    assert baselines.spade_score(torch.tensor([[3.0]]), memory).item() == pytest.approx((9 + 4) / 2)


def test_deep_svdd_has_no_bias_to_collapse_with():
    svdd = baselines.DeepSvdd(outputs=2).eval()
    svdd.fix_center(torch.tensor([[3.0, -0.01]]))
    assert svdd(torch.zeros(1, 3, 32, 32)).item() == pytest.approx(3**2 + 0.1**2)
