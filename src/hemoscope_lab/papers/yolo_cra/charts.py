"""Plots of the figures, and pictures of what the networks see."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.patches import Rectangle
from torch import Tensor

from hemoscope_lab.datasets.catalog import read_rgb
from hemoscope_lab.metrics.classification import roc_points
from hemoscope_lab.papers.plots import plot
from hemoscope_lab.papers.run import Run
from hemoscope_lab.papers.yolo_cra import cohorts, figures, kept, rules
from hemoscope_lab.papers.yolo_cra.autoencoder import Autoencoder, reconstruction_error
from hemoscope_lab.papers.yolo_cra.fitting import as_input
from hemoscope_lab.papers.yolo_cra.material import Material
from hemoscope_lab.papers.yolo_cra.measure import trained_autoencoder
from hemoscope_lab.papers.yolo_cra.section import COHORT_NAMES, COMPARISON_NAMES
from hemoscope_lab.papers.yolo_cra.settings import CONFIDENCE, K_SIGMA, Settings

KIND_COLORS = ("tab:green", "tab:blue", "tab:cyan")


def draw_plots(run: Run[Settings], scored: kept.Arrays) -> None:
    with plot(run.path("plots", "training.png"), 1, 3, (3.6, 3.0)) as (detector, autoencoder, sensitivity):
        _loss_curves(detector, run.stages["detector"]["history"], "Detector")
        _loss_curves(autoencoder, run.stages["cra"]["history"], "Autoencoder")
        if "sensitivity" in run.stages:
            order = np.argsort(run.stages["sensitivity"]["abnormal"])[::-1]
            for group, gradients in run.stages["sensitivity"].items():
                sensitivity.plot(np.array(gradients)[order], label=f"{group} cells")
            sensitivity.set(title="Latent sensitivity", xlabel="dimension, by rank", ylabel="mean |∂S/∂z|")
            sensitivity.legend()
    sigmas = rules.sigmas(scored, "standardized")
    with plot(run.path("plots", "anomaly-scores.png"), 1, 2, (5.4, 3.8)) as (spread, roc):
        spread.boxplot([sigmas[cohort] for cohort in COHORT_NAMES], orientation="horizontal", showfliers=False)
        spread.set_yticks(range(1, len(COHORT_NAMES) + 1), COHORT_NAMES.values())
        spread.axvline(K_SIGMA, color="tab:red", linestyle="--")
        spread.set(title="Standardized joint score", xlabel="standard deviations (dashed: threshold)")
        spread.invert_yaxis()
        for name, (normal, abnormal) in figures.comparisons(sigmas).items():
            curve = roc_points(np.repeat([0, 1], [len(normal), len(abnormal)]), np.concatenate([normal, abnormal]))
            roc.plot(curve["false_rate"], curve["true_rate"], label=COMPARISON_NAMES[name])
        roc.plot([0, 1], [0, 1], color="gray", linestyle=":")
        roc.set(title="ROC", xlabel="false positive rate", ylabel="true positive rate")
        roc.legend(fontsize="small", loc="lower right")


@torch.no_grad()
def draw_pictures(material: Material) -> None:
    run = material.run
    autoencoder = trained_autoencoder(run)
    _reconstructions(material, autoencoder, run.path("pictures", "heat-maps.png"))
    _detections(material, run.path("pictures", "hybrid-decisions.png"))
    if "sensitivity" in run.stages:
        most_sensitive = np.argsort(run.stages["sensitivity"]["abnormal"])[::-1][:4].tolist()
        _latent_walks(autoencoder, most_sensitive, run.path("pictures", "sensitive-dimensions.png"))


def _loss_curves(axes: Any, history: list[dict[str, float]], title: str) -> None:
    for part in ("training", "validation"):
        axes.semilogy([epoch["steps"] for epoch in history], [epoch[part] for epoch in history], ".-", label=part)
    axes.set(title=title, xlabel="steps", ylabel="loss")
    axes.legend()


def _reconstructions(material: Material, autoencoder: Autoencoder, path: Path) -> None:
    cells = as_input(torch.cat([material.few_crops(cohort, 1) for cohort in COHORT_NAMES]))
    rebuilt = autoencoder(cells)[1]
    heat = reconstruction_error(cells, rebuilt)[1].cpu().numpy()
    with plot(path, 3, len(cells), (1.6, 1.6)) as grid:
        for column, name in enumerate(COHORT_NAMES.values()):
            _show(grid[0, column], cells[column], name.replace(", ", "\n"))
            _show(grid[1, column], rebuilt[column])
            grid[2, column].imshow(heat[column], cmap="inferno", vmin=0, vmax=np.quantile(heat, 0.995))
            grid[2, column].set_axis_off()


def _detections(material: Material, path: Path) -> None:
    fields = material.fields("test")
    found = [boxes.where(boxes.scores >= CONFIDENCE) for boxes in kept.load_boxes(material.run, "found")]
    sigmas = rules.sigmas(kept.load(material.run, "scores-cra"), "standardized").get("txl_found", np.zeros(0))
    by_field = np.split(sigmas, np.cumsum([len(boxes.label) for boxes in found])[:-1])
    with plot(path, 1, 4, (3.0, 3.2)) as row:
        row[0].figure.suptitle("Green: red cell. Blue: white cell. Cyan: platelet. Red: anomalous.")
        for axes, at in zip(row, cohorts.sample(range(len(fields)), len(row)), strict=False):
            axes.imshow(read_rgb(fields[at].path))
            axes.set_axis_off()
            for (x0, y0, x1, y1), kind, sigma in zip(found[at].xyxy, found[at].label, by_field[at], strict=True):
                color = "red" if sigma > K_SIGMA else KIND_COLORS[kind]
                axes.add_patch(Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, color=color))


def _latent_walks(autoencoder: Autoencoder, dimensions: list[int], path: Path) -> None:
    """The mean normal cell, decoded after steps along one dimension: what that dimension stands for."""
    steps = (-4, -2, 0, 2, 4)
    with plot(path, len(dimensions), len(steps), (1.4, 1.5)) as grid:
        for row, dimension in zip(grid, dimensions, strict=True):
            latents = autoencoder.mean.repeat(len(steps), 1)
            latents[:, dimension] += latents.new_tensor(steps)
            for axes, image, step in zip(row, autoencoder.decode(latents), steps, strict=True):
                _show(axes, image, f"z{dimension} {step:+d}")


def _show(axes: Any, image: Tensor, title: str = "") -> None:
    axes.imshow(image.permute(1, 2, 0).cpu().numpy())
    axes.set_title(title, fontsize="small")
    axes.set_axis_off()
