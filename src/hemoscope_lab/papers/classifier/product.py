"""A paper's classifier as a model folder, and any model folder measured through the public API."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from hemoscope.core.labels import RED_CELL_UM
from hemoscope.film.view import Crops
from hemoscope.models.card import MODEL_FILE, Card, find_cards
from hemoscope.models.network import OnnxNetwork
from hemoscope.models.tensors import as_batch
from hemoscope_lab.papers.classifier.examples import CROP_RED_CELLS, Example
from hemoscope_lab.papers.classifier.tasks import Sample
from hemoscope_lab.papers.plots import plot
from hemoscope_lab.papers.run import Run

LICENCE = "Apache-2.0; fine-tuned from timm's ImageNet weights (Apache-2.0) where `trained.pretrained` is true"
DATA_CREDIT = "Acevedo et al. 2020 (CC BY 4.0); Matek et al. 2019 (CC BY 3.0); Matek et al. 2021 (CC BY 4.0)"
NOT_FOR = ["clinical use: this is a paper's method, reproduced for comparison", "smudge cells, which it never saw"]
EXPORT_TOLERANCE = 0.15  # ResNet50 magnifies the rounding of weights to half precision to several percent
FIELD_CROP_RED_CELLS = 4  # what is cut from a field to stand for an analyzer's single-cell image


def export_white(
    network: nn.Module, example: Crops, folder: Path, *, name: str, labels: list[str], color: str, **card: Any
) -> Card:
    from hemoscope_lab.nets.export import export_model

    size_px = example.shape[1]
    card.setdefault("not_for", NOT_FOR)
    return export_model(
        network,
        {"image": torch.from_numpy(as_batch(example[:4]))},
        ("logits", "maps"),
        folder,
        tolerance=EXPORT_TOLERANCE,
        slot="white",
        name=name,
        licence=LICENCE,
        input={"size_px": size_px, "red_px": size_px / CROP_RED_CELLS, "color": color},
        labels=labels,
        **card,
    )


def finish_film_model(run: Run[Any], network: nn.Module, tests: Mapping[str, Sample], color: str) -> None:
    """Exports the `film model` stage's network, draws its Grad-CAM, and measures it as a user would run it."""
    trained, folder, shown = run.stages["film model"], run.path("models", "white"), tests["pbc"]
    rows = np.unique(shown.labels, return_index=True)[1]
    example = (shown.filtered if color == "mef" else shown.crops)[rows]
    export_white(
        network,
        example,
        folder,
        name=run.name,
        labels=trained["classes"],
        color=color,
        trained={
            "data": "drawn cells" if run.smoke else DATA_CREDIT,
            "command": f"hemoscope-lab reproduce {run.name} --budget {run.budget}",
            "pretrained": trained["pretrained"],
        },
        measured=[
            {"data": f"{lab} test", "balanced_accuracy": score["balanced_accuracy"]}
            for lab, score in trained["tests"].items()
        ],
    )
    _draw_gradcam(run.path("pictures", "grad-cam.png"), folder, example, shown.crops[rows])
    run.stage("exported", lambda: measure_product(tests, folder), again=True)


def measure_product(tests: Mapping[str, Sample], models: Path | None = None) -> dict[str, Any]:
    """The shipped white-cell model, or the one in `models`, through `classify_cells`, told each set's scale."""
    import hemoscope

    scores = {}
    for lab, sample in tests.items():
        red_px = sample.examples[0].red_px
        result = hemoscope.classify_cells(
            [_as_exported(example) for example in sample.examples],
            um_per_px=RED_CELL_UM / red_px if red_px else None,
            models=models,
        )
        scores[lab] = sample.score([cell["label"] or "unidentified" for cell in result.to_dict()["cells"]])
    networks = [found for slot, found in find_cards(models).items() if slot in ("white", "white_expert")]
    return {
        "tests": scores,
        "model": ", ".join(card.stamp for card, _ in networks),
        "cpu_ms": sum(_cpu_ms(*network) for network in networks),
        "megabytes": sum((folder / MODEL_FILE).stat().st_size for _, folder in networks) / 1e6,
    }


def _as_exported(example: Example) -> Any:
    if example.center is None or example.red_px is None:
        return example.source
    return example.crop(round(FIELD_CROP_RED_CELLS * example.red_px), FIELD_CROP_RED_CELLS)


def _cpu_ms(card: Card, folder: Path, repeats: int = 5) -> float:
    """The network alone, for one cell on one thread."""
    session, size_px = OnnxNetwork(card, folder, threads=1).session, card.input["size_px"]
    feed = {
        given.name: np.ones((1, 3, size_px, size_px) if given.name == "image" else (1, *given.shape[1:]), np.float32)
        for given in session.get_inputs()
    }
    session.run(None, feed)
    started = time.process_time()
    for _ in range(repeats):
        session.run(None, feed)
    return 1000 * (time.process_time() - started) / repeats


def _draw_gradcam(path: Path, folder: Path, inputs: Crops, crops: Crops) -> None:
    card = Card.read(folder)
    outputs = OnnxNetwork(card, folder, threads=1).run(image=as_batch(inputs))
    with plot(path, 1, len(crops), (2.0, 2.2)) as panels:
        for axes, crop, logits, maps in zip(panels, crops, outputs["logits"], outputs["maps"], strict=True):
            extent = (0, 1, 0, 1)
            axes.imshow(crop, extent=extent)
            axes.imshow(maps[logits.argmax()].clip(0), cmap="jet", alpha=0.3, extent=extent, interpolation="bicubic")
            axes.set_title(card.labels[logits.argmax()], fontsize=9)
            axes.set_axis_off()
