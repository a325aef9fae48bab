"""Classical and deep classifiers on the same cells: cell types, blasts, lymphoblasts, or a user's own classes."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from hemoscope_lab.papers.classifier.networks import create_network, network_cost, stable_rate
from hemoscope_lab.papers.classifier.pixels import ImageNetScaling
from hemoscope_lab.papers.classifier.product import measure_product
from hemoscope_lab.papers.classifier.stages import Stages, run_stages
from hemoscope_lab.papers.classifier.tables import plot_labs
from hemoscope_lab.papers.classifier.tasks import Library, Sample, Task
from hemoscope_lab.papers.classifier.trainer import Recipe, infer, train_classifier
from hemoscope_lab.papers.plots import plot
from hemoscope_lab.papers.run import Run
from hemoscope_lab.papers.survey.classical import measure_classical
from hemoscope_lab.papers.survey.lymphoblasts import lymphoblast_task
from hemoscope_lab.papers.survey.own import own_task
from hemoscope_lab.papers.survey.section import methods, section
from hemoscope_lab.papers.survey.segmentation import SEGMENTERS, denoise
from hemoscope_lab.papers.survey.settings import BUDGETS, Settings

__all__ = ["BUDGETS", "TITLE", "finish", "measure", "section"]

TITLE = "Potential Applications of Artificial Intelligence in Histopathological Diagnostics of Leukemias"


def measure(run: Run[Settings]) -> None:
    """The classical path comes last, since it gains nothing from a GPU; `finish` runs it if time ran out."""
    tasks = _tasks(run)
    networks = {
        f"{name}/{network}": partial(_measure_network, run, name, task, network)
        for network in run.settings.networks
        for name, task in tasks.items()
    }
    run_stages(run, {**networks, **_classical_stages(run, tasks)})


def finish(run: Run[Settings]) -> None:
    tasks, settings = _tasks(run), run.settings
    run_stages(run, _classical_stages(run, tasks))
    run.stage("network costs", lambda: {name: _cost(name, settings) for name in settings.networks}, again=True)
    if run.own is None:
        tests = {**tasks["types"].tests, **tasks["blasts"].tests}  # the product has no label for a lymphoid precursor
        run.stage("shipped", lambda: measure_product(tests), again=True)
    for name, task in tasks.items():
        rows = {method: result.get("tests") for method, result in methods(run.stages, name).items()}
        plot_labs(run.path("plots", f"{name}.png"), rows, list(task.tests))
    _draw_segments(run.path("pictures", "segmentation.png"), next(iter(tasks.values())).train)


def _tasks(run: Run[Settings]) -> dict[str, Task]:
    if run.own is not None:
        return {"own": own_task(run.own, run.settings.size_px, run.settings.train_per_label)}
    library = Library.of(run)
    tasks = {"types": library.cell_types, "blasts": library.blasts, "lymphoblasts": lymphoblast_task(library)}
    return {name: task for name, task in tasks.items() if task}


def _classical_stages(run: Run[Settings], tasks: dict[str, Task]) -> Stages:
    return {f"{name}/classical": partial(measure_classical, task, run.settings) for name, task in tasks.items()}


def _measure_network(run: Run[Settings], task_name: str, task: Task, name: str) -> dict[str, Any]:
    settings = run.settings
    backbone, pretrained = create_network(name, len(task.classes), pretrained=not run.smoke)
    network = nn.Sequential(ImageNetScaling(), backbone)
    training = train_classifier(
        network,
        task.train.images(run.device),
        task.train.targets(task.classes),
        Recipe(
            epochs=settings.epochs, batch=settings.batch, learning_rate=stable_rate(network, settings.learning_rate)
        ),
        run.path("checkpoints", f"{task_name}-{name}.pt"),
        run.deadline,
    )
    tests = {
        lab: sample.score(task.named(infer(network, sample.images(run.device)))) for lab, sample in task.tests.items()
    }
    return {"pretrained": pretrained, "training": training | {"hardware": run.hardware()}, "tests": tests}


def _cost(name: str, settings: Settings) -> dict[str, float]:
    return network_cost(create_network(name, 2, pretrained=False)[0], settings.size_px)


def _draw_segments(path: Path, sample: Sample) -> None:
    shown = [sample.examples[row] for row in np.unique(sample.labels, return_index=True)[1][:8]]
    with plot(path, len(SEGMENTERS), len(shown), (1.8, 1.9)) as panels:
        for row, (name, segment) in zip(panels, SEGMENTERS.items(), strict=True):
            for axes, example in zip(row, shown, strict=True):
                crop = example.crop(sample.size_px)
                axes.imshow(crop)
                for mask, color in zip(segment(denoise(crop)), ("green", "yellow"), strict=True):
                    axes.contour(mask, [0.5], colors=color, linewidths=1)
                axes.set_title(f"{name}: {example.label}", fontsize=8, parse_math=False)
                axes.set_axis_off()
