"""ReRNet under cross-validation, with folds drawn at random as in the paper, and grouped so that nothing leaks."""

from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from hemoscope.core.arrays import Rows
from hemoscope.models.slots import load_models
from hemoscope_lab.datasets.catalog import cell_images
from hemoscope_lab.datasets.nih import called_infected
from hemoscope_lab.papers.classifier.examples import at_most
from hemoscope_lab.papers.classifier.networks import create_network, stable_rate
from hemoscope_lab.papers.classifier.product import finish_film_model, measure_product
from hemoscope_lab.papers.classifier.stages import Stages, run_stages
from hemoscope_lab.papers.classifier.tasks import THREE_TYPES, Library, Sample
from hemoscope_lab.papers.classifier.trainer import Recipe, infer, place, train_classifier
from hemoscope_lab.papers.rernet.film_model import load_film_model, train_film_model
from hemoscope_lab.papers.rernet.heads import HEADS, Ensemble, majority_vote
from hemoscope_lab.papers.rernet.network import FEATURES, IMAGENET_CLASSES, TransferredNet
from hemoscope_lab.papers.rernet.protocol import augmented_copies, averaged_figures, folds
from hemoscope_lab.papers.rernet.section import PLAIN, PROTOCOLS, VOTE, plot_heads, section
from hemoscope_lab.papers.rernet.settings import BUDGETS, Settings
from hemoscope_lab.papers.run import Run

__all__ = ["BUDGETS", "TITLE", "finish", "measure", "section"]

TITLE = "ReRNet: A Deep Learning Network for Classifying Blood Cells"
MALARIA = ("parasitized", "uninfected")


def measure(run: Run[Settings]) -> None:
    """Every comparison gets a first figure before the repeats, which only narrow the intervals."""
    study, settings = _Study(run, Library.of(run)), run.settings
    stages: Stages = {"film model": partial(train_film_model, run, study.library)}
    stages |= study.stages("cells", settings.backbone)
    stages |= study.stages("malaria", settings.backbone)
    for backbone in settings.other_backbones:
        stages |= study.stages("cells", backbone, most_folds=1)
    for repeat in range(1, settings.repeats):
        stages |= study.stages("cells", settings.backbone, repeat)
    for backbone in settings.other_backbones:
        stages |= study.stages("cells", backbone, most_folds=settings.other_backbone_folds)
    run_stages(run, stages)


def finish(run: Run[Settings]) -> None:
    library = Library.of(run)
    if "film model" in run.stages:
        finish_film_model(run, load_film_model(run), library.film_tests, "raw")
    tests = {**library.film_tests, "three types": library.sample(("pbc",), "test", THREE_TYPES)}
    run.stage("shipped", lambda: measure_product(tests), again=True)
    if not run.smoke:
        run.stage("shipped on malaria", lambda: _shipped_on_malaria(run.data), again=True)
    plot_heads(run.path("plots", "heads-and-folds.png"), run.stages)


def _shipped_on_malaria(data: Path) -> dict[str, float]:
    images = cell_images(data, "nih-malaria", "test")
    called = called_infected(load_models()["parasite"], [image.path for image in images])
    return averaged_figures([image.label == MALARIA[0] for image in images], called)


@dataclass(frozen=True, eq=False)
class _Pool:
    """The images that are dealt into folds, with the original or patient of each; and cells that never are."""

    images: Tensor
    targets: NDArray[np.int64]
    groups: NDArray[Any]
    classes: tuple[str, ...]
    fresh: Sample


@dataclass(eq=False)
class _Study:
    run: Run[Settings]
    library: Library
    _backbones: dict[str, tuple[nn.Module, bool]] = field(default_factory=dict)

    def stages(self, data: str, backbone: str, repeat: int = 0, *, most_folds: int | None = None) -> Stages:
        return {
            f"{data}/{backbone}/{protocol}/{repeat}/{fold}": partial(self._fold, data, backbone, protocol, repeat, fold)
            for fold in range(self.run.settings.folds)[:most_folds]
            for protocol in PROTOCOLS
        }

    @cached_property
    def cells(self) -> _Pool:
        """Made as the paper's set was: a few hundred originals, each copied many times."""
        settings = self.run.settings
        originals = self._sample("pbc", THREE_TYPES, settings.originals_per_label)
        return _Pool(
            augmented_copies(originals.images(self.run.device), settings.copies),
            np.tile(originals.targets(THREE_TYPES).numpy(), settings.copies),
            np.tile(np.arange(len(originals.examples)), settings.copies),
            THREE_TYPES,
            self.library.sample(("pbc",), "test", THREE_TYPES),
        )

    @cached_property
    def malaria(self) -> _Pool:
        sample = self._sample("nih-malaria", MALARIA, self.run.settings.malaria_per_label)
        patients = np.array([Path(example.source.name).name.partition("_")[0] for example in sample.examples])
        fresh = self.library.sample(("nih-malaria",), "test", MALARIA)
        return _Pool(sample.images(self.run.device), sample.targets(MALARIA).numpy(), patients, MALARIA, fresh)

    def _sample(self, source: str, classes: tuple[str, ...], per_label: int | None) -> Sample:
        examples = [example for example in self.library.examples(source, "train") if example.label in classes]
        return Sample(at_most(examples, per_label), self.run.settings.size_px)

    def _fold(self, data: str, backbone: str, protocol: str, repeat: int, fold: int) -> dict[str, Any]:
        run, settings, device = self.run, self.run.settings, self.run.device
        pool, seed = self.malaria if data == "malaria" else self.cells, 100 * repeat + fold
        groups = pool.groups if protocol == "grouped" else None
        train, test = list(folds(pool.targets, groups, settings.folds, repeat))[fold]
        network, pretrained = self._network(backbone, len(pool.classes), seed)
        rate = stable_rate(network.backbone, settings.learning_rate)
        recipe = Recipe(epochs=settings.epochs, batch=settings.batch, learning_rate=rate, augment=False, seed=seed)
        images, targets = _rows(pool.images, train), torch.from_numpy(pool.targets[train])
        checkpoint = run.path("checkpoints", f"{data}-{Path(backbone).name}-{protocol}-{seed}.pt")
        training = train_classifier(network, images, targets, recipe, checkpoint, run.deadline)
        features = infer(network.features, torch.cat([pool.images, pool.fresh.images(device)]))
        heads = Ensemble(
            FEATURES, len(pool.classes), nodes=settings.nodes, drvfl_layers=settings.drvfl_layers, seed=seed
        )
        heads.fit(_rows(features, train), targets)
        scores = heads(features)
        answers = dict(zip(HEADS, scores.argmax(dim=2).T, strict=True))
        answers |= {VOTE: majority_vote(scores), PLAIN: network.classify(features).argmax(dim=1)}
        predicted = {method: answer.cpu().numpy() for method, answer in answers.items()}
        return {
            "pretrained": pretrained,
            "training": training,
            "figures": {method: averaged_figures(pool.targets[test], rows[test]) for method, rows in predicted.items()},
            "fresh": averaged_figures(pool.fresh.targets(pool.classes), predicted[VOTE][len(pool.images) :]),
        }

    def _network(self, backbone: str, classes: int, seed: int) -> tuple[TransferredNet, bool]:
        if backbone not in self._backbones:  # building one takes longer than a fold does on a GPU
            self._backbones[backbone] = create_network(backbone, IMAGENET_CLASSES, pretrained=not self.run.smoke)
            place(self._backbones[backbone][0], self.run.device)
        start, pretrained = self._backbones[backbone]
        torch.manual_seed(seed)
        return TransferredNet(deepcopy(start), classes), pretrained


def _rows(values: Tensor, rows: Rows) -> Tensor:
    return values[torch.from_numpy(rows).to(values.device)]
