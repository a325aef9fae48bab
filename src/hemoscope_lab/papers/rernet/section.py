"""ReRNet's tables and plot, from its stages named DATA/BACKBONE/PROTOCOL/REPEAT/FOLD."""

from pathlib import Path
from typing import Any

from hemoscope_lab.metrics.paired import mean_interval, paired_t
from hemoscope_lab.metrics.tables import MISSING, dig, number, percent, table
from hemoscope_lab.papers.classifier.tables import balanced, film_section, start_of
from hemoscope_lab.papers.plots import plot
from hemoscope_lab.papers.rernet.heads import HEADS

PROTOCOLS = ("random", "grouped")
VOTE, PLAIN = "Vote", "Plain network"
METHODS = (PLAIN, *HEADS, VOTE)
FIGURES = {"accuracy": "accuracy", "sensitivity": "sensitivity", "precision": "precision", "f1": "F1"}
CLAIMS = {"cells": ("99.97%", "99.96%", "99.98%", "99.97%"), "malaria": ("96.45%", "95.73%", "97.15%", "96.43%")}
CLAIMED_SENSITIVITY = {  # the heads' are the means of its five runs
    **dict(zip(METHODS, ("98.36%", "99.82%", "99.90%", "99.93%", "99.96%"), strict=True)),
    **{"resnet50": "99.96%", "resnet18": "99.80%", "mobilenetv2_100": "99.61%", "alexnet": "89.45%", "vgg16": "67.51%"},
}
CELLS = """\
The paper's set is not used here. It holds many augmented copies of each photo. Ours is made the same way, from the
eosinophils, lymphocytes and monocytes of `pbc`. Random folds, as in the paper, put copies of one cell on both sides.
Grouped folds do not.

Each figure averages the classes, so sensitivity is balanced accuracy. A constant guess scores 33.3%. Intervals are over
folds. The folds share training cells, so the intervals and the p values run small."""
MALARIA = """\
The set is `nih-malaria`. Its folds are drawn at random, or grouped by patient. A constant guess scores 50%."""

Folds = list[dict[str, Any]]


def section(stages: dict[str, Any]) -> str:
    backbones = _backbones(stages)
    main = backbones[0] if backbones else ""
    cells, malaria = ({way: _folds(stages, data, main, way) for way in PROTOCOLS} for data in ("cells", "malaria"))
    shipped = balanced(dig(stages, "shipped", "tests"), "three types")
    return "\n\n".join(
        [
            "### Claims",
            CELLS,
            _claims(cells, CLAIMS["cells"]),
            f"On the same `pbc` test cells the shipped model, which has more labels to choose from, scores {shipped}.",
            "### Each head against the vote",
            _heads(cells),
            "### Other backbones",
            _other_backbones(stages, backbones),
            "### Malaria",
            MALARIA,
            _claims(malaria, CLAIMS["malaria"]),
            "On the same test split the shipped parasite model, which trained on all the set's training cells, has a "
            f"balanced accuracy of {percent(dig(stages, 'shipped on malaria', 'sensitivity'))}.",
            film_section(stages, {"Its plain network, without the heads": dig(stages, "film model", "plain")}),
            "Here the heads' mean score settles a three-way split, which the paper gives to its first class. Grad-CAM "
            "follows the fine-tuned output layer, since a vote has no gradient.",
        ]
    )


def plot_heads(path: Path, stages: dict[str, Any]) -> None:
    for backbone in _backbones(stages)[:1]:
        with plot(path, 1, 2, (4.8, 3.2)) as panels:
            for axes, data in zip(panels, ("cells", "malaria"), strict=True):
                for shift, protocol in zip((-0.12, 0.12), PROTOCOLS, strict=True):
                    results = _folds(stages, data, backbone, protocol)
                    places = [place + shift for place in range(len(METHODS)) for _ in results]
                    values = [100 * value for method in METHODS for value in _values(results, method)]
                    axes.scatter(places, values, s=14, alpha=0.6, label=f"{protocol} folds")
                axes.set_xticks(range(len(METHODS)), METHODS)
                axes.set(title=data, ylabel="balanced accuracy of each fold, %")
                axes.legend()


def _backbones(stages: dict[str, Any]) -> list[str]:
    """The main one is measured first."""
    return list(dict.fromkeys(key.split("/")[1] for key in stages if key.startswith("cells/")))


def _folds(stages: dict[str, Any], *path: str) -> Folds:
    return [result for key, result in stages.items() if key.startswith("/".join(path) + "/")]


def _values(results: Folds, method: str = VOTE, figure: str = "sensitivity") -> list[float]:
    return [result["figures"][method][figure] for result in results]


def _mean(values: list[float]) -> str:
    if not values:
        return MISSING
    mean = mean_interval(values)
    return percent(mean["value"], mean["interval"] and [min(max(edge, 0), 1) for edge in mean["interval"]])


def _claims(by_protocol: dict[str, Folds], claims: tuple[str, ...]) -> str:
    rows = [["Paper", 25 if claims == CLAIMS["cells"] else None, *claims]]
    for protocol, results in by_protocol.items():
        figures = (_mean(_values(results, VOTE, figure)) for figure in FIGURES)
        rows.append([f"{protocol.capitalize()} folds", len(results), *figures])
    grouped = by_protocol["grouped"]
    fresh = (_mean([result["fresh"][figure] for result in grouped]) for figure in FIGURES)
    rows.append(["The grouped folds' models on the test split", len(grouped), *fresh])
    return table(["", "Folds", *(f"Average {name}" for name in FIGURES.values())], rows)


def _heads(by_protocol: dict[str, Folds]) -> str:
    rows = []
    for method in METHODS:
        row = [method, CLAIMED_SENSITIVITY[method]]
        for results in by_protocol.values():
            test = paired_t(_values(results), _values(results, method)) if results else {}
            row += [_mean(_values(results, method)), number(test.get("p"), ".2g")]
        rows.append(row)
    return table(["Balanced accuracy", "Paper", "Random folds", "p against the vote", "Grouped folds", "p"], rows)


def _other_backbones(stages: dict[str, Any], backbones: list[str]) -> str:
    rows = []
    for backbone in backbones:
        random, grouped = (_folds(stages, "cells", backbone, protocol, "0") for protocol in PROTOCOLS)
        name, start = backbone.partition(".")[0], start_of(dig(random + grouped, 0))
        figures = _mean(_values(random)), _mean(_values(grouped))
        rows.append([name, start, CLAIMED_SENSITIVITY.get(name), *figures, f"{len(random)}, {len(grouped)}"])
    return table(["Balanced accuracy of the vote", "From", "Paper", "Random folds", "Grouped folds", "Folds"], rows)
