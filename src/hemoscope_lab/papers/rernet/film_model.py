"""ReRNet on every white label, for the `white` slot."""

from typing import Any

from safetensors.torch import load_file, save_file

from hemoscope.core.errors import InputError
from hemoscope_lab.papers.classifier.calibration import fit_temperature
from hemoscope_lab.papers.classifier.networks import create_network
from hemoscope_lab.papers.classifier.tasks import Library
from hemoscope_lab.papers.classifier.trainer import Recipe, infer, train_classifier
from hemoscope_lab.papers.rernet.heads import Ensemble, voted_scores
from hemoscope_lab.papers.rernet.network import FEATURES, IMAGENET_CLASSES, ReRNet, TransferredNet
from hemoscope_lab.papers.rernet.settings import Settings
from hemoscope_lab.papers.run import Run

FILM_WEIGHTS = "film-model.safetensors"


def train_film_model(run: Run[Settings], library: Library) -> dict[str, Any]:
    task, settings, device = library.film, run.settings, run.device
    model, pretrained, frozen = _untrained(settings, len(task.classes), pretrained=not run.smoke)
    images, targets = task.train.images(device), task.train.targets(task.classes)
    recipe = Recipe(epochs=settings.film_epochs, batch=settings.batch, learning_rate=settings.learning_rate)
    training = train_classifier(
        model.network, images, targets, recipe, run.path("checkpoints", "film.pt"), run.deadline
    )
    model.heads.fit(infer(model.network.features, images), targets)
    changed = {
        name: (value.half() if value.ndim > 1 else value).cpu().contiguous()
        for name, value in model.state_dict().items()
        if name not in frozen
    }
    save_file(changed, run.path("kept", FILM_WEIGHTS))
    validation = library.film_validation
    scores = voted_scores(model.heads(infer(model.network.features, validation.images(device))))
    result: dict[str, Any] = {
        "pretrained": pretrained,
        "training": training,
        "classes": task.classes,
        "temperature": fit_temperature(scores, validation.targets(task.classes)),
        "tests": {},
        "plain": {},
    }
    for lab, sample in task.tests.items():
        features = infer(model.network.features, sample.images(device))
        result["tests"][lab] = sample.score(task.named(voted_scores(model.heads(features))))
        result["plain"][lab] = sample.score(task.named(model.network.classify(features)))
    return result


def load_film_model(run: Run[Settings]) -> ReRNet:
    """Only what training changed is kept; the frozen kernels come from the pretrained backbone again."""
    trained = run.stages["film model"]
    model, pretrained, frozen = _untrained(run.settings, len(trained["classes"]), pretrained=trained["pretrained"])
    if frozen and pretrained != trained["pretrained"]:
        raise InputError(f"{run.settings.backbone}: its pretrained weights are needed to rebuild the model")
    unchanged = {name: value for name, value in model.state_dict().items() if name in frozen}
    model.load_state_dict(unchanged | load_file(run.out / "kept" / FILM_WEIGHTS))
    model.temperature = trained["temperature"]
    return model.eval()


def _untrained(settings: Settings, classes: int, *, pretrained: bool) -> tuple[ReRNet, bool, set[str]]:
    """The model, whether it is pretrained, and the names of its frozen kernels. Random kernels are never frozen."""
    backbone, pretrained = create_network(settings.backbone, IMAGENET_CLASSES, pretrained=pretrained)
    for name, weight in backbone.named_parameters():
        weight.requires_grad_(not (pretrained and weight.ndim > 1 and name.startswith(settings.film_frozen)))
    network = TransferredNet(backbone, classes)
    frozen = {f"network.{name}" for name, weight in network.named_parameters() if not weight.requires_grad}
    heads = Ensemble(FEATURES, classes, nodes=settings.nodes, drvfl_layers=settings.drvfl_layers)
    return ReRNet(network, heads), pretrained, frozen
