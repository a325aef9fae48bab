"""The budgets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    size_px: int = 224
    epochs: int = 2
    batch: int = 10
    learning_rate: float = 1e-4
    nodes: int = 400
    drvfl_layers: int = 2  # not stated in the paper
    folds: int = 5
    repeats: int = 5
    backbone: str = "resnet50.a1_in1k"
    other_backbones: tuple[str, ...] = ("resnet18.a1_in1k", "mobilenetv2_100.ra_in1k", "alexnet", "vgg16.tv_in1k")
    other_backbone_folds: int = 5
    originals_per_label: int = 87  # its set grew from about 350 photos of four types
    copies: int = 36
    malaria_per_label: int | None = None
    train_per_label: int | None = None
    test_per_label: int | None = None
    film_epochs: int = 2
    film_frozen: tuple[str, ...] = ()  # layers of the film model's backbone whose kernels keep their starting values


BUDGETS = {
    "smoke": Settings(
        size_px=32,
        epochs=1,
        batch=12,
        nodes=8,
        folds=2,
        repeats=1,
        backbone="test_resnet.r160_in1k",
        other_backbones=("test_efficientnet.r160_in1k",),
        copies=3,
    ),
    "default": Settings(
        size_px=64,
        epochs=1,
        batch=32,
        repeats=2,
        other_backbone_folds=1,
        learning_rate=0.01,  # chosen on pbc val; a fold has 40 steps where the paper has 1,500
        copies=6,
        malaria_per_label=600,
        train_per_label=500,
        film_frozen=("layer3.3", "layer3.4", "layer3.5", "layer4", "fc"),
    ),
    "paper": Settings(),
}
