"""The survey's tables, from its stages named TASK/NETWORK and TASK/classical."""

from typing import Any

from hemoscope_lab.metrics.tables import dig, number, percent, table
from hemoscope_lab.papers.classifier.tables import TYPE_LABS, balanced, constant_guess, start_of

PUBLIC_TASKS = {"types": TYPE_LABS, "blasts": ("mll-marrow", "lmu"), "lymphoblasts": ("c-nmc",)}
OWN_TASKS = {"own": ("held back",)}
FAMILIES = {
    "alexnet": "AlexNet",
    "vgg16": "VGG16",
    "resnet50": "ResNet50",
    "resnext50_32x4d": "ResNeXt50",
    "densenet121": "DenseNet121",
    "inception_v3": "Inception v3",
    "legacy_xception": "Xception",
}
PUBLIC = """\
The review gives no system of its own, so it has no figure to check. There are three tasks:

- **Types** are learned from `pbc`. The unseen labs are `bccd`, `jtsc` and `bcisc`. The first two have four types each.
- **Blasts** against normal cells are learned from `mll-marrow`, the one set with both under one stain. The unseen lab
  is `lmu`.
- **Lymphoblasts** against healthy lymphoid precursors are learned from `c-nmc`, marrow cells on black. A third of each
  class's people are held back. The product has no label for a precursor, so it has no figure.

The shipped model trained on `lmu` too, and has more labels to choose from. Figures are balanced accuracy. The plots
give their intervals."""
OWN = """\
Balanced accuracy on the images held back. Unless they were in a folder for each patient, or in your own `train` and
`test` folders, one patient's cells can be on both sides, which raises every figure."""
COST = """\
Training time is for the first task. Classical methods train on one CPU thread, and their features are not timed.
Networks train on {}.

CPU time is for one cell on one thread, features included. These networks run in torch, the shipped one in onnxruntime.

Networks without batch norm train at a learning rate of at most 0.0001."""


def methods(stages: dict[str, Any], task: str) -> dict[str, dict[str, Any]]:
    """Each method's results on a task, with its cost. A network whose stage has not run has only its cost."""
    rows = dict(dig(stages, f"{task}/classical", "classifiers") or {})
    for network, cost in stages.get("network costs", {}).items():
        rows[FAMILIES.get(network.partition(".")[0], network)] = stages.get(f"{task}/{network}", {}) | cost
    return rows | ({"Shipped model": stages["shipped"]} if "shipped" in stages else {})


def section(stages: dict[str, Any]) -> str:
    own = any(key.startswith("own/") for key in stages)
    tasks = OWN_TASKS if own else PUBLIC_TASKS
    hardware = {dig(stage, "training", "hardware") for stage in stages.values()} - {None}
    return "\n\n".join(
        [
            "### Every method",
            OWN if own else PUBLIC,
            _methods_table(stages, tasks),
            COST.format(" and ".join(sorted(hardware)) or "no machine yet"),
            "### Segmentation",
            "Each segmenter gives features of shape, color and texture. A ridge logistic regression on those is "
            "cross-validated on training cells. The classical methods above use the best segmenter.",
            _segmenters_table(stages, list(tasks)),
        ]
    )


def _methods_table(stages: dict[str, Any], tasks: dict[str, Any]) -> str:
    results = {task: methods(stages, task) for task in tasks}
    columns = [(task, lab) for task, labs in tasks.items() for lab in labs]
    rows: list[list[Any]] = []
    for name, first in next(iter(results.values())).items():
        scores = [balanced(dig(results, task, name, "tests"), lab, interval=False) for task, lab in columns]
        millions = [number(first[key] / 1e6, ",.0f") if key in first else None for key in ("weights", "multiply_adds")]
        times = [number(dig(first, "training", "seconds"), ".1f"), number(first.get("cpu_ms"), ".1f")]
        rows.append([name, start_of(first), *scores, *times, *millions])
    guesses = [constant_guess([row.get("tests") for row in results[task].values()], lab) for task, lab in columns]
    rows.append(["Constant guess", None, *guesses, *[None] * 4])
    costs = ["Training, s", "CPU ms a cell", "Weights, millions", "Multiply-adds, millions"]
    return table(["Method", "From", *(f"{task.capitalize()}: `{lab}`" for task, lab in columns), *costs], rows)


def _segmenters_table(stages: dict[str, Any], tasks: list[str]) -> str:
    compared = [dig(stages, f"{task}/classical", "segmenters") for task in tasks]
    rows = [
        [
            name,
            *(percent(dig(scores, name, "balanced_accuracy", "value")) for scores in compared),
            number(first["cpu_ms"], ".1f"),
        ]
        for name, first in (compared[0] or {}).items()
    ]
    return table(["Segmenter", *(task.capitalize() for task in tasks), "CPU ms a cell"], rows)
