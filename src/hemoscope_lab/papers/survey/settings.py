"""The budgets. A review has no settings of its own, so `paper` holds the usual ones."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    size_px: int = 224
    epochs: int = 30
    batch: int = 32
    learning_rate: float = 3e-4
    networks: tuple[str, ...] = (
        "resnet50.a1_in1k",
        "densenet121.ra_in1k",
        "alexnet",
        "vgg16.tv_in1k",
        "resnext50_32x4d.a1h_in1k",
        "legacy_xception.tf_in1k",
        "inception_v3.tv_in1k",
    )
    train_per_label: int | None = None
    test_per_label: int | None = None
    rounds: int = 300  # trees of the forest and of boosting, and epochs of the MLP
    segmenter_choice_per_label: int | None = None  # training cells on which the three segmenters are compared


BUDGETS = {
    "smoke": Settings(size_px=32, epochs=1, batch=12, networks=("test_resnet.r160_in1k",), rounds=5),
    "default": Settings(
        size_px=80,
        epochs=2,
        learning_rate=2e-3,
        train_per_label=400,
        rounds=100,
        segmenter_choice_per_label=100,
    ),
    "paper": Settings(),
}
