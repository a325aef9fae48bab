"""WBC Analyzer, one part at a time, on its training lab and on three unseen ones."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from torch import Tensor

from hemoscope_lab.papers.checkpoints import load_weights, save_weights
from hemoscope_lab.papers.classifier.calibration import fit_temperature
from hemoscope_lab.papers.classifier.product import finish_film_model, measure_product
from hemoscope_lab.papers.classifier.stages import Stages, run_stages
from hemoscope_lab.papers.classifier.tables import TYPE_LABS, plot_labs
from hemoscope_lab.papers.classifier.tasks import Library, Task
from hemoscope_lab.papers.classifier.trainer import Recipe, infer, place, train_classifier
from hemoscope_lab.papers.run import Run
from hemoscope_lab.papers.wbc_analyzer.network import ExplainedWbcNet, WbcNet
from hemoscope_lab.papers.wbc_analyzer.section import ladder, section
from hemoscope_lab.papers.wbc_analyzer.settings import BUDGETS, Settings
from hemoscope_lab.papers.wbc_analyzer.tent import tent

__all__ = ["BUDGETS", "TITLE", "finish", "measure", "section"]

TITLE = "WBC Analyzer: Robust OOD Generalization in Peripheral Blood Smears"
FILM_WEIGHTS = "film-model.safetensors"


def measure(run: Run[Settings]) -> None:
    study = _Study(run, Library.of(run))
    stages: Stages = {
        "film model": study.film_model,
        "MedSwish": study.whole_method,
        "DenseNet121": partial(study.network_alone, attention=False),
        "attention": partial(study.network_alone, attention=True),
        "film model adapted": study.film_model_adapted,
        "trained on MEF": study.trained_on_filtered,
    }
    run_stages(run, stages)


def finish(run: Run[Settings]) -> None:
    tests = Library.of(run).film_tests
    if "film model" in run.stages:
        finish_film_model(
            run, ExplainedWbcNet(film_network(run), run.stages["film model"]["temperature"]), tests, "mef"
        )
    run.stage("shipped", lambda: measure_product(tests), again=True)
    plot_labs(run.path("plots", "one-part-at-a-time.png"), ladder(run.stages), TYPE_LABS)


def film_network(run: Run[Settings]) -> WbcNet:
    network = WbcNet(len(run.stages["film model"]["classes"]), layers=run.settings.dense_layers)
    load_weights(network, run.out / "kept" / FILM_WEIGHTS)
    return network.eval()


def adapted_to(images: Tensor, network: WbcNet, settings: Settings, *, entropy: bool = True) -> WbcNet:
    passes = settings.tent_passes if entropy else 0
    return tent(network, images, passes=passes, batch=settings.tent_batch, learning_rate=settings.tent_learning_rate)


@dataclass(frozen=True)
class _Study:
    run: Run[Settings]
    library: Library

    def network_alone(self, *, attention: bool) -> dict[str, Any]:
        task = self.library.cell_types
        network, result = self._train(task, f"attention-{attention}", mef=False, attention=attention, med_swish=False)
        return result | {"tests": self._scores(network, task, mef=False)}

    def whole_method(self) -> dict[str, Any]:
        """The paper's order: train on raw crops, and filter and adapt only at test time."""
        task = self.library.cell_types
        network, result = self._train(task, "whole", mef=False)
        return result | {
            "tests": self._scores(network, task, mef=False),
            "MEF": self._scores(network, task, mef=True),
            "MEF, TENT": self._scores(network, task, mef=True, entropy=True),
            "MEF, statistics": self._scores(network, task, mef=True, entropy=False),
            "TENT": self._scores(network, task, mef=False, entropy=True),
        }

    def trained_on_filtered(self) -> dict[str, Any]:
        task = self.library.cell_types
        network, result = self._train(task, "filtered", mef=True)
        return result | {
            "tests": self._scores(network, task, mef=True),
            "TENT": self._scores(network, task, mef=True, entropy=True),
        }

    def film_model(self) -> dict[str, Any]:
        task, validation = self.library.film, self.library.film_validation
        network, result = self._train(task, "film", mef=True)
        save_weights(network, self.run.path("kept", FILM_WEIGHTS))
        logits = infer(network, validation.images(self.run.device, mef=True))
        return result | {
            "classes": task.classes,
            "temperature": fit_temperature(logits, validation.targets(task.classes)),
            "tests": self._scores(network, task, mef=True),
        }

    def film_model_adapted(self) -> dict[str, Any]:
        """What `adapt` does, with and without its guard; and whether a one-sided folder makes it miss blasts."""
        task, device, settings = self.library.film, self.run.device, self.run.settings
        network = film_network(self.run)
        place(network, device)
        cases = {lab: (sample, sample.images(device, mef=True)) for lab, sample in task.tests.items()}
        folder = self.library.blast_validation
        blasts, normal = np.flatnonzero(folder.labels == "blast"), np.flatnonzero(folder.labels != "blast")
        for mix, rows in {"normal only": normal, "80% blasts": np.r_[blasts, normal[: len(blasts) // 4]]}.items():
            cases[mix] = task.tests["lmu"], folder.images(device, mef=True)[rows.tolist()]
        result: dict[str, dict[str, Any]] = {"TENT": {}, "keeping blasts": {}}
        for case, (sample, unlabelled) in cases.items():
            images = sample.images(device, mef=True)
            before = task.named(infer(network, images))
            after = task.named(infer(adapted_to(unlabelled, network, settings), images))
            result["TENT"][case] = sample.score(after)
            result["keeping blasts"][case] = sample.score(np.where(before == "blast", before, after))
        return result

    def _train(self, task: Task, name: str, *, mef: bool, **parts: bool) -> tuple[WbcNet, dict[str, Any]]:
        run, settings = self.run, self.run.settings
        network = WbcNet(len(task.classes), pretrained=not run.smoke, layers=settings.dense_layers, **parts)
        training = train_classifier(
            network,
            task.train.images(run.device, mef=mef),
            task.train.targets(task.classes),
            Recipe(epochs=settings.epochs, batch=settings.batch, learning_rate=settings.learning_rate),
            run.path("checkpoints", f"{name}.pt"),
            run.deadline,
        )
        return network, {"pretrained": network.pretrained, "training": training}

    def _scores(self, network: WbcNet, task: Task, *, mef: bool, entropy: bool | None = None) -> dict[str, Any]:
        """Each lab's scores. Unless `entropy` is None, a fresh copy first adapts to the lab's unlabelled cells."""
        scores = {}
        for lab, sample in task.tests.items():
            images = sample.images(self.run.device, mef=mef)
            model = network if entropy is None else adapted_to(images, network, self.run.settings, entropy=entropy)
            scores[lab] = sample.score(task.named(infer(model, images)))
        return scores
