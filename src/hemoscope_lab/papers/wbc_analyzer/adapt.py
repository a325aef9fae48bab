"""WBC Analyzer's MEF and TENT on a user's own unlabelled photos, giving a model folder."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hemoscope.core.errors import InputError
from hemoscope.core.labels import RED_CELL_UM
from hemoscope.images.sources import find_sources
from hemoscope_lab.papers.classifier.examples import Example, at_most
from hemoscope_lab.papers.classifier.product import NOT_FOR, export_white
from hemoscope_lab.papers.classifier.tasks import Sample
from hemoscope_lab.papers.classifier.trainer import infer, place
from hemoscope_lab.papers.run import Run
from hemoscope_lab.papers.wbc_analyzer.network import ExplainedWbcNet
from hemoscope_lab.papers.wbc_analyzer.paper import adapted_to, film_network
from hemoscope_lab.papers.wbc_analyzer.settings import BUDGETS, Settings
from hemoscope_lab.papers.wbc_analyzer.tent import KeepingBlasts

MIN_CELLS = 32  # fewer give batch statistics that describe those cells rather than the lab
MAX_CELLS = 2000


@dataclass(frozen=True)
class Adaptation:
    """How the cells that it adapted to are labelled, before and after."""

    before: Counter[str]
    after: Counter[str]


def open_source_run(folder: Path, device: str | None = None) -> Run[Settings]:
    how = "make one with `hemoscope-lab reproduce wbc-analyzer`, or give --from"
    if not (folder / "wbc-analyzer.json").is_file():
        raise InputError(f"{folder}: no wbc-analyzer run here; {how}")
    run = Run.reopen("wbc-analyzer", BUDGETS, folder, data=Path(), device=device)
    if "film model" not in run.stages or not (folder / "kept").is_dir():
        raise InputError(f"{folder}: this run has no trained film model; {how}")
    return run


def white_cells(photos: Path, *, single_cells: bool, um_per_px: float | None) -> tuple[list[Example], list[str]]:
    """The whole white cells that the shipped models find, and a line for each image that they cannot use."""
    from hemoscope.film.analyzer import Analyzer
    from hemoscope.film.stream import read_film, read_single_cells

    sources = find_sources(photos)
    film = (read_single_cells if single_cells else read_film)(sources, Analyzer(um_per_px=um_per_px))
    cells = film.cells.where(film.cells.is_kind("white") & film.cells.whole & ~film.cells.repeat)
    examples = []
    for row, (x, y) in zip(cells.field.tolist(), cells.centers().tolist(), strict=True):
        field = film.fields[row]
        examples.append(Example(sources[row], "", RED_CELL_UM / field.um_per_px if field.um_per_px else None, (x, y)))
    if len(examples) < MIN_CELLS:
        hint = "" if single_cells else "; if each image shows one cell, add --single-cells"
        raise InputError(f"{photos}: {len(examples)} white cells found, and adapting needs {MIN_CELLS}{hint}")
    return examples, [f"{field.file}: {field.refusal.detail}" for field in film.fields if field.refusal]


def adapt_model(run: Run[Settings], examples: list[Example], out: Path) -> Adaptation:
    trained, sample = run.stages["film model"], Sample(at_most(examples, MAX_CELLS), run.settings.size_px)
    classes, images, original = trained["classes"], sample.images(run.device, mef=True), film_network(run)
    place(original, run.device)
    adapted = adapted_to(images, original, run.settings)
    model = KeepingBlasts(
        original=ExplainedWbcNet(original, trained["temperature"]),
        adapted=ExplainedWbcNet(adapted, trained["temperature"]),
        blast=classes.index("blast"),
    ).eval()
    export_white(
        model,
        sample.filtered,
        out,
        name="wbc-analyzer-adapted",
        labels=classes,
        color="mef",
        trained={
            "data": f"a wbc-analyzer run of budget {run.budget}, then {len(images)} unlabelled cells",
            "command": "hemoscope-lab adapt",
            "pretrained": trained["pretrained"],
        },
        not_for=[*NOT_FOR, "other labs", "reading its confidence as a probability: TENT raises it, right or wrong"],
    )
    before, after = (
        Counter(np.array(classes)[logits.argmax(dim=1).cpu().numpy()].tolist())
        for logits in (infer(original, images), infer(lambda image: model(image)[0], images))
    )
    return Adaptation(before, after)
