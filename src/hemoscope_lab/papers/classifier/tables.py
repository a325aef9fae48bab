"""Tables and plots of balanced accuracy by lab, always with the constant guess."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hemoscope_lab.metrics.tables import MISSING, dig, number, percent, table
from hemoscope_lab.papers.plots import plot

TYPE_LABS = ("pbc", "bccd", "jtsc", "bcisc")
FILM_LABS = (*TYPE_LABS, "lmu")
Scores = Mapping[str, Any] | None  # each lab's summary; None where the stage has not run


def balanced(scores: Scores, lab: str, *, interval: bool = True) -> str:
    figure = dig(scores, lab, "balanced_accuracy") or {}
    return percent(figure.get("value"), figure.get("interval") if interval else None)


def constant_guess(rows: Sequence[Scores], lab: str) -> str:
    """Its balanced accuracy, and its plain accuracy, which unequal classes raise."""
    score = next((scores[lab] for scores in rows if scores and lab in scores), None)
    if score is None:
        return MISSING
    return f"{percent(1 / len(score['recall']))} (plain {percent(score['constant_guess'])} of {score['accuracy']['n']})"


def lab_table(rows: Mapping[str, Scores], labs: Sequence[str]) -> str:
    lines = [[name, *(balanced(scores, lab) for lab in labs)] for name, scores in rows.items()]
    guess = ["Constant guess", *(constant_guess(list(rows.values()), lab) for lab in labs)]
    return table(["Balanced accuracy", *(f"`{lab}`" for lab in labs)], [*lines, guess])


def start_of(stage: Any) -> str:
    """What a stage's network was trained from."""
    return {True: "ImageNet", False: "random weights", None: MISSING}[dig(stage, "pretrained")]


def film_section(stages: Mapping[str, Any], more: Mapping[str, Scores]) -> str:
    """The exported model beside the shipped one."""
    through_api = {"Exported, through `classify_cells`": "exported", "Shipped, through `classify_cells`": "shipped"}
    rows = {
        "As trained": dig(stages, "film model", "tests"),
        **more,
        **{name: dig(stages, key, "tests") for name, key in through_api.items()},
    }
    costs = [
        [key.capitalize(), number(dig(stages, key, "cpu_ms"), ".1f"), number(dig(stages, key, "megabytes"), ".1f")]
        for key in through_api.values()
    ]
    return (
        "### As a model for films\n\nThe model in `models/` learns every white label of `pbc`, `lmu` and `mll-marrow`. "
        f"It starts from {start_of(stages.get('film model'))}. Any label but the true type is a mistake, and so is "
        "`unidentified`. `lmu` is scored as blast against normal.\n\n"
        f"{lab_table(rows, FILM_LABS)}\n\n{table(['Model', 'CPU ms a cell, one thread', 'MB'], costs)}\n\n"
        "The shipped model's cost is that of both its networks. A plainly normal cell needs only the smaller."
    )


def plot_labs(path: Path, rows: Mapping[str, Scores], labs: Sequence[str]) -> None:
    """A panel of bars for each lab, with intervals, and the constant guess as a dashed line."""
    measured = {name: scores for name, scores in rows.items() if scores and set(labs) <= set(scores)}
    if not measured:
        return
    with plot(path, 1, len(labs), (2.0 + 2.4 / len(labs), 0.9 + 0.27 * len(measured))) as panels:
        for position, (axes, lab) in enumerate(zip(np.atleast_1d(panels), labs, strict=True)):
            figures = [scores[lab]["balanced_accuracy"] for scores in measured.values()]
            colors = ["tab:orange" if name.startswith("Shipped") else "tab:blue" for name in measured]
            places = range(len(figures))
            axes.barh(places, [100 * figure["value"] for figure in figures], color=colors)
            axes.hlines(places, *(100 * np.array([figure["interval"] for figure in figures]).T), color="black")
            axes.axvline(100 / len(next(iter(measured.values()))[lab]["recall"]), color="gray", linestyle="--")
            axes.set_yticks(places, list(measured) if position == 0 else [""] * len(figures))
            axes.set(title=lab, xlim=(0, 100), ylim=(len(figures) - 0.4, -0.6), xlabel="balanced accuracy, %")
