"""The three budgets. The paper's text gives its epochs, crop size and latent sizes; the rest is chosen here."""

from dataclasses import dataclass

ALL = 1_000_000
LATENT = 64
K_SIGMA = 3.0
CONFIDENCE = 0.25  # a detection below this is not a cell


@dataclass(frozen=True)
class Settings:
    fields: int = ALL  # of each txl-pbc split
    detector_px: int = 640
    detector_epochs: int = 200
    detector_batch: int = 16
    detector_rate: float = 0.002
    crop_px: int = 128
    normal_cells: int = ALL  # that an autoencoder trains on
    autoencoder_epochs: int = 150
    autoencoder_batch: int = 64
    autoencoder_rate: float = 0.001
    wasserstein_weight: float = 0.001  # λ2: brings the term to the size of the reconstruction error
    memory_cells: int = 2000  # that PatchCore and SPADE remember
    svdd_epochs: int = 50
    cohort_cells: int = 600  # of each group of test cells from outside txl-pbc
    calibration_cells: int = 2500  # that set the k-sigma threshold
    seed: int = 0


BUDGETS = {
    "smoke": Settings(
        fields=4,
        detector_px=96,
        detector_epochs=2,
        detector_batch=4,
        crop_px=16,
        normal_cells=32,
        autoencoder_epochs=1,
        autoencoder_batch=16,
        memory_cells=16,
        svdd_epochs=1,
        cohort_cells=6,
    ),
    "default": Settings(
        detector_px=256,
        detector_epochs=20,
        detector_batch=8,
        detector_rate=0.003,
        normal_cells=2000,
        autoencoder_epochs=3,
        autoencoder_batch=16,
        memory_cells=500,
        svdd_epochs=5,
        cohort_cells=200,
        calibration_cells=1200,
    ),
    "paper": Settings(),
}
