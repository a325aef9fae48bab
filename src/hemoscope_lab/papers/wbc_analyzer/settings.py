"""The budgets. The paper states no training settings, so `paper` holds the usual ones for its backbone."""

from dataclasses import dataclass

from hemoscope_lab.papers.wbc_analyzer.network import DENSENET121_LAYERS


@dataclass(frozen=True)
class Settings:
    size_px: int = 224
    epochs: int = 30
    batch: int = 32
    learning_rate: float = 1e-4
    dense_layers: tuple[int, ...] = DENSENET121_LAYERS
    train_per_label: int | None = None
    test_per_label: int | None = None
    tent_passes: int = 2
    tent_batch: int = 64
    tent_learning_rate: float = 1e-3


BUDGETS = {
    "smoke": Settings(size_px=32, epochs=1, batch=12, dense_layers=(1, 1, 1, 1), tent_passes=1, tent_batch=12),
    "default": Settings(size_px=96, epochs=3, learning_rate=1e-3, train_per_label=500),
    "paper": Settings(),
}
