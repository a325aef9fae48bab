"""A slim one-class model on a classifier's features, after the anomaly-aware autoencoder of the `yolo-cra` paper."""

import torch
from torch import Tensor, nn

LATENT = 16


class FeatureAutoencoder(nn.Module):
    """Its score joins the reconstruction error and the latent Mahalanobis distance, each in its own usual size."""

    center: Tensor
    whitening: Tensor
    latent_center: Tensor
    latent_whitening: Tensor
    usual_terms: Tensor
    log_mean: Tensor
    log_deviation: Tensor

    def __init__(self, normal: Tensor, shrinkage: float) -> None:
        """`normal` holds the pooled features of normal cells."""
        super().__init__()
        width = normal.shape[1]
        self.encoder = nn.Sequential(nn.Linear(width, 64), nn.Tanh(), nn.Linear(64, LATENT))
        self.decoder = nn.Sequential(nn.Linear(LATENT, 64), nn.Tanh(), nn.Linear(64, width))
        # Whitened, the directions in which normal cells hardly vary, as those of unseen kinds, weigh the most.
        self.register_buffer("center", normal.mean(0))
        self.register_buffer("whitening", whitening(normal, shrinkage))
        self.register_buffer("latent_center", torch.zeros(LATENT))
        self.register_buffer("latent_whitening", torch.eye(LATENT))
        self.register_buffer("usual_terms", torch.ones(2))
        self.register_buffer("log_mean", torch.zeros(()))
        self.register_buffer("log_deviation", torch.ones(()))

    def code(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        """The latent code, and what its reconstruction leaves unexplained."""
        whitened = (pooled - self.center) @ self.whitening
        latent = self.encoder(whitened)
        return latent, whitened - self.decoder(latent)

    def terms(self, latent: Tensor, residual: Tensor) -> Tensor:
        distance = ((latent - self.latent_center) @ self.latent_whitening).square().sum(1)
        return torch.stack([residual.square().sum(1), distance], 1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The score in standard deviations, and how much each place adds to the reconstruction error."""
        latent, residual = self.code(features.mean((2, 3)))
        joint = (self.terms(latent, residual) / self.usual_terms).mean(1)
        departure = (features * (residual @ self.whitening.T)[:, :, None, None]).sum(1)
        # The logarithm makes normal cells' scores bell-shaped, so that k deviations mean what they say.
        return (joint.log() - self.log_mean) / self.log_deviation, departure


def whitening(rows: Tensor, shrinkage: float) -> Tensor:
    variances, axes = torch.linalg.eigh(torch.cov(rows.T))
    return axes * (variances.clamp(min=0) + shrinkage * variances.mean()).rsqrt()


def sliced_wasserstein(latent: Tensor, directions: int = 64) -> Tensor:
    """The squared 2-Wasserstein distance from a standard normal, averaged over random directions."""
    axes = nn.functional.normalize(torch.randn(latent.shape[1], directions), dim=0)
    quantiles = torch.special.ndtri((torch.arange(len(latent)) + 0.5) / len(latent))
    return ((latent @ axes).sort(0).values - quantiles[:, None]).square().mean()
