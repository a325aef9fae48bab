"""The cell reconstruction autoencoder (CRA), its loss, and the two terms of its anomaly score."""

import torch
from torch import Tensor, nn
from torch.nn import functional

CROP_PX = 128
SSIM_WEIGHT = 0.1  # the paper's λ and λ1, whose values it does not state
SSIM_RADIUS, SSIM_SIGMA = 5, 1.5
RIDGE = 1e-5  # keeps a covariance invertible when a batch has fewer cells than the latent has dimensions


class Autoencoder(nn.Module):
    """Three upsamplings, where the paper says four: those would make 256 px of its 16×16 grid."""

    mean: Tensor
    whitening: Tensor

    def __init__(self, latent: int = 64, size_px: int = CROP_PX) -> None:
        super().__init__()
        encoder: list[nn.Module] = []
        for inputs, outputs in ((3, 32), (32, 64), (64, 128), (128, 256)):
            encoder += [nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
            encoder += [nn.MaxPool2d(2)] if outputs < 256 else [nn.AdaptiveAvgPool2d(1), nn.Flatten()]
        self.encoder = nn.Sequential(*encoder, nn.Linear(256, latent))
        self.grid = size_px // 8
        self.spread = nn.Linear(latent, self.grid**2 * 256)
        decoder: list[nn.Module] = []
        for inputs in (256, 128, 64):
            decoder += [nn.Upsample(scale_factor=2.0), nn.Conv2d(inputs, inputs // 2, 3, padding=1), nn.ReLU()]
        self.decoder = nn.Sequential(*decoder, nn.Conv2d(32, 3, 3, padding=1))
        self.register_buffer("mean", torch.zeros(latent))
        self.register_buffer("whitening", torch.eye(latent).flatten())  # as a vector it is saved in full precision

    def decode(self, latent: Tensor) -> Tensor:
        grid = self.spread(latent).unflatten(1, (self.grid, self.grid, 256)).permute(0, 3, 1, 2)
        return self.decoder(grid).float().sigmoid()

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        latent = self.encoder(image)
        return latent.float(), self.decode(latent)

    def learn_normal(self, latents: Tensor) -> None:
        """Takes the mean and covariance that `deviation` measures from."""
        latents = latents.detach().cpu().double()
        variances, axes = torch.linalg.eigh(latents.T.cov())
        self.mean.copy_(latents.mean(0))
        self.whitening.copy_((axes / (variances.clamp(min=0) + RIDGE * variances.mean() + 1e-12).sqrt()).flatten())

    def deviation(self, latent: Tensor) -> Tensor:
        """The squared Mahalanobis distance from normal cells (equation 6)."""
        return ((latent - self.mean) @ self.whitening.view(len(self.mean), -1)).square().sum(1)

    def terms(self, image: Tensor, latent: Tensor) -> tuple[Tensor, Tensor]:
        """(n, 2): latent deviation and reconstruction error; and that error's heat map."""
        error, heat = reconstruction_error(image, self.decode(latent))
        return torch.stack([self.deviation(latent), error], 1), heat


def similarity_map(first: Tensor, second: Tensor) -> Tensor:
    """SSIM (Wang et al. 2004) of square images from 0 to 1, wherever its Gaussian window fits."""
    places = torch.arange(first.shape[-1], device=first.device, dtype=first.dtype)
    offsets = places - places[SSIM_RADIUS:-SSIM_RADIUS, None]
    window = (-offsets.square() / (2 * SSIM_SIGMA**2)).exp() * (offsets.abs() <= SSIM_RADIUS)
    window = window / window.sum(1, keepdim=True)
    # Two matrix products are quicker than a depthwise convolution, and a GPU does them in full precision.
    moments = torch.stack([first, second, first.square() + second.square(), first * second], 1)
    mean_a, mean_b, squares, product = ((moments @ window.T).transpose(3, 4) @ window.T).transpose(3, 4).unbind(1)
    means_product, means_squared = mean_a * mean_b, mean_a.square() + mean_b.square()
    brightness = (2 * means_product + 0.01**2) / (means_squared + 0.01**2)
    return brightness * (2 * (product - means_product) + 0.03**2) / (squares - means_squared + 0.03**2)


def reconstruction_error(image: Tensor, rebuilt: Tensor) -> tuple[Tensor, Tensor]:
    """Equation 4 for each cell, with the squared error as a mean; and the same sum at each pixel."""
    squared = (image - rebuilt).square().mean(1)
    unlike = SSIM_WEIGHT * (1 - similarity_map(image, rebuilt).mean(1))
    heat = squared + functional.pad(unlike[:, None], [SSIM_RADIUS] * 4, mode="replicate")[:, 0]
    return squared.mean((1, 2)) + unlike.mean((1, 2)), heat


def wasserstein_squared(latents: Tensor) -> Tensor:
    """Equation 8: from the batch's Gaussian to the unit one, |μ|² + tr Σ + d − 2 tr √Σ."""
    latents = latents.double()
    mean = latents.mean(0)
    identity = torch.eye(len(mean), device=mean.device, dtype=mean.dtype)
    covariance = (latents - mean).T @ (latents - mean) / (len(latents) - 1) + RIDGE * identity
    root, inverse_root = _roots(covariance.detach(), identity)
    # Equal to 2 tr √Σ, and with its gradient, Σ^(-1/2), without going back through the iteration.
    twice_root_trace = root.diagonal().sum() + (inverse_root * covariance).sum()
    return (mean.square().sum() + covariance.diagonal().sum() + len(mean) - twice_root_trace).float()


def _roots(matrix: Tensor, identity: Tensor) -> tuple[Tensor, Tensor]:
    """A covariance's square root and its inverse, by Newton-Schulz: `eigh` would stall a GPU at each step."""
    scale = matrix.norm()
    root, inverse = matrix / scale, identity
    for _ in range(28):  # enough for eigenvalues down to 1e-8 of the largest
        step = torch.addmm(identity, inverse, root, beta=1.5, alpha=-0.5)
        root, inverse = root @ step, step @ inverse
    return root * scale.sqrt(), inverse / scale.sqrt()


def autoencoder_loss(image: Tensor, latent: Tensor, rebuilt: Tensor, wasserstein_weight: float) -> Tensor:
    """Equation 7."""
    loss = reconstruction_error(image, rebuilt)[0].mean()
    return loss + wasserstein_weight * wasserstein_squared(latent) if wasserstein_weight else loss


def score_gradients(autoencoder: Autoencoder, image: Tensor) -> Tensor:
    """(n, latent): how the joint score of equation 5 changes with each latent dimension."""
    latent = autoencoder.encoder(image).detach().requires_grad_()
    return torch.autograd.grad(0.5 * autoencoder.terms(image, latent)[0].sum(), latent)[0]


class AnomalySlot(nn.Module):
    """The `score` and `map` of the runtime's anomaly slots: `terms @ weights + offset`."""

    weights: Tensor

    def __init__(self, autoencoder: Autoencoder, weights: list[float], offset: float) -> None:
        super().__init__()
        self.autoencoder, self.offset = autoencoder, offset
        self.register_buffer("weights", torch.tensor(weights, dtype=torch.float32))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        terms, heat = self.autoencoder.terms(image, self.autoencoder.encoder(image))
        return (terms * self.weights).sum(1) + self.offset, heat
