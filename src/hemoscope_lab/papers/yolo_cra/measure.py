"""The measuring phase: every network is trained, and every test cell scored. The most telling stages come first."""

import traceback
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn

from hemoscope_lab.papers.checkpoints import load_weights, save_weights
from hemoscope_lab.papers.run import Run
from hemoscope_lab.papers.yolo_cra import baselines, cohorts, finding, kept, pixels
from hemoscope_lab.papers.yolo_cra.autoencoder import Autoencoder, autoencoder_loss, score_gradients
from hemoscope_lab.papers.yolo_cra.detector import Yolo
from hemoscope_lab.papers.yolo_cra.fitting import (
    Schedule,
    as_input,
    fit,
    in_chunks,
    mean_over_batches,
    placed,
    training_pass,
)
from hemoscope_lab.papers.yolo_cra.material import Material
from hemoscope_lab.papers.yolo_cra.settings import LATENT, Settings

TEST_COHORTS = ("txl_val", "txl_test", *cohorts.OUTSIDE)
VALIDATION_CELLS, STATISTICS_CELLS, SENSITIVITY_CELLS = 128, 4096, 48

# Under --seconds: each stage's share of the time, of which training takes TRAINING_PART and scoring the rest.
SHARES = {
    **{"detector": 36, "located": 3, "cra": 13, "sensitivity": 1, "no_wasserstein": 13},
    **{"spade": 1, "patchcore": 3, "deep_svdd": 2, "latent_32": 13, "latent_128": 13, "own_lab": 6},
}
TRAINING_PART = 0.9


def measure(run: Run[Settings]) -> None:
    stages = _Stages(run)
    for key, work in (("detector", stages.detector), ("located", stages.located), ("cra", stages.main_autoencoder)):
        stages.run_seeded(key, work)
    comparisons: dict[str, Callable[[], Any]] = {
        "sensitivity": stages.sensitivity,
        "no_wasserstein": partial(stages.ablation, "no_wasserstein", LATENT, 0.0),
        "spade": stages.spade,
        "patchcore": stages.patchcore,
        "deep_svdd": stages.deep_svdd,
        "latent_32": partial(stages.ablation, "latent_32", 32, run.settings.wasserstein_weight),
        "latent_128": partial(stages.ablation, "latent_128", 128, run.settings.wasserstein_weight),
        "own_lab": stages.own_lab,
    }
    failures = []
    for key, work in comparisons.items():
        try:
            stages.run_seeded(key, work)
        except Exception as error:  # they are independent, so one that fails should not cost a long run the others
            traceback.print_exc()
            failures.append(error)
    if failures:
        raise failures[0]


def trained_detector(run: Run[Settings]) -> Yolo:
    yolo = Yolo()
    load_weights(yolo, kept.weights_file(run, "detector"))
    return placed(yolo, run.device).eval()


def trained_autoencoder(run: Run[Settings]) -> Autoencoder:
    autoencoder = Autoencoder(LATENT, run.settings.crop_px)
    load_weights(autoencoder, kept.weights_file(run, "cra"))
    return placed(autoencoder, run.device).eval()


class _Stages:
    def __init__(self, run: Run[Settings]) -> None:
        self.run, self.settings, self.material = run, run.settings, Material(run)

    def run_seeded(self, key: str, work: Callable[[], Any]) -> None:
        torch.manual_seed(self.settings.seed)
        self.run.stage(key, work)

    def detector(self) -> dict[str, Any]:
        chosen, device = self.settings, self.run.device
        sets = [finding.FieldSet(self.material.fields(split), chosen.detector_px, device) for split in ("train", "val")]
        yolo = placed(Yolo(), device)
        seconds = self._seconds_for("detector")
        schedule = Schedule(chosen.detector_epochs, chosen.detector_batch, chosen.detector_rate, 0.05, seconds=seconds)
        record = finding.train_detector(yolo, sets[0], sets[1], schedule, self.run.path("checkpoints", "detector.pt"))
        save_weights(yolo, kept.weights_file(self.run, "detector"))
        return record | {"parameters": _parameters(yolo)}

    def located(self) -> dict[str, Any]:
        paths = [field.path for field in self.material.fields("test")]
        fields = pixels.fitted(paths, self.settings.detector_px, self.run.device)
        kept.save_boxes(self.run, "found", finding.detect(self._yolo, fields))
        return self._locate(cohorts.OUTSIDE)

    def main_autoencoder(self) -> dict[str, Any]:
        autoencoder, record = self._train_autoencoder("cra", LATENT, self.settings.wasserstein_weight)
        save_weights(autoencoder, kept.weights_file(self.run, "cra"))
        load_weights(autoencoder, kept.weights_file(self.run, "cra"))  # measure the weights as they are kept
        self._score_autoencoder("cra", autoencoder, "txl_train", (*TEST_COHORTS, "txl_found"))
        save_weights(autoencoder, kept.weights_file(self.run, "cra"))
        return record

    def ablation(self, key: str, latent: int, wasserstein_weight: float) -> dict[str, Any]:
        steps = self.run.stages["cra"]["steps"]  # as many as the main one had time for
        autoencoder, record = self._train_autoencoder(key, latent, wasserstein_weight, max_steps=steps)
        self._score_autoencoder(key, autoencoder, "txl_train", TEST_COHORTS)
        return record

    def own_lab(self) -> dict[str, Any]:
        """The method's best case: trained on normal red cells from the lab whose shapes it is tested on."""
        self._locate(cohorts.OWN_LAB)
        autoencoder, record = self._train_autoencoder("own_lab", LATENT, self.settings.wasserstein_weight, lab="chula")
        scored = ("chula_val", "chula_normal", "chula_shapes", "txl_test")
        self._score_autoencoder("own_lab", autoencoder, "chula_train", scored)
        return record

    def sensitivity(self) -> dict[str, Any]:
        """The mean size of the joint score's gradient along each latent dimension."""
        autoencoder = trained_autoencoder(self.run)

        def gradients(cohort: str) -> Tensor:
            cells = self._some(cohort, SENSITIVITY_CELLS)
            return torch.cat([score_gradients(autoencoder, as_input(part)) for part in cells.split(16)]).abs()

        abnormal = torch.cat([gradients(cohort) for _, cohort in cohorts.NORMAL_AND_ABNORMAL.values()])
        normal = torch.cat([gradients(cohort) for cohort, _ in cohorts.NORMAL_AND_ABNORMAL.values()])
        return {"abnormal": abnormal.mean(0), "normal": normal.mean(0)}

    def spade(self) -> dict[str, Any]:
        normal = in_chunks(self._features.whole, self._some("txl_train", self.settings.memory_cells))
        self._score("spade", lambda cells: baselines.spade_score(self._features.whole(cells), normal), TEST_COHORTS)
        return {"pretrained": self._features.pretrained, "parameters": _parameters(self._features)}

    def patchcore(self) -> dict[str, Any]:
        patches = self._features.patches
        memory = baselines.patchcore_memory(in_chunks(patches, self._some("txl_train", self.settings.memory_cells)))
        self._score("patchcore", lambda cells: baselines.patchcore_score(patches(cells), memory), TEST_COHORTS)
        return {"pretrained": self._features.pretrained, "parameters": _parameters(self._features)}

    def deep_svdd(self) -> dict[str, Any]:
        svdd = placed(baselines.DeepSvdd(), self.run.device)
        svdd.fix_center(in_chunks(svdd.embed, self._some("txl_train", self.settings.memory_cells)))
        schedule = Schedule(self.settings.svdd_epochs, 128, 1e-4, 0.01, seconds=self._seconds_for("deep_svdd"))
        record = self._fit("deep_svdd", svdd, lambda cells: training_pass(svdd, cells).mean(), "txl", schedule)
        self._score("deep_svdd", svdd, TEST_COHORTS)
        return record

    @cached_property
    def _yolo(self) -> Yolo:
        return trained_detector(self.run)

    @cached_property
    def _features(self) -> baselines.Features:
        return placed(baselines.Features(pretrained=not self.run.smoke), self.run.device)

    def _locate(self, names: Iterable[str]) -> dict[str, Any]:
        record = {}
        for cohort in names:
            spots = self.material.spots(cohort)
            boxes, found = finding.locate(self._yolo, spots, self.settings.detector_px, self.run.device)
            kept.save(self.run, f"boxes-{cohort}", {"boxes": boxes})
            record[cohort] = {"cells": len(spots), "found": found}
        return record

    def _train_autoencoder(
        self, key: str, latent: int, wasserstein_weight: float, *, lab: str = "txl", max_steps: float = torch.inf
    ) -> tuple[Autoencoder, dict[str, Any]]:
        chosen = self.settings
        autoencoder = placed(Autoencoder(latent, chosen.crop_px), self.run.device)
        self.material.crops(f"{lab}_train")  # before the time left is shared out

        def loss(cells: Tensor) -> Tensor:
            images = as_input(cells)
            latents, rebuilt = training_pass(autoencoder, images)
            return autoencoder_loss(images, latents, rebuilt, wasserstein_weight)

        schedule = Schedule(
            *(chosen.autoencoder_epochs, chosen.autoencoder_batch, chosen.autoencoder_rate),
            seconds=self._seconds_for(key),
            max_steps=max_steps,
        )
        return autoencoder, self._fit(key, autoencoder, loss, lab, schedule)

    def _fit(
        self, key: str, model: nn.Module, loss: Callable[[Tensor], Tensor], lab: str, schedule: Schedule
    ) -> dict[str, Any]:
        training, validation = self.material.crops(f"{lab}_train"), self._some(f"{lab}_val", VALIDATION_CELLS)
        record = fit(
            model,
            lambda rows: loss(training[rows]),
            lambda: mean_over_batches(lambda rows: loss(validation[rows]), validation, schedule.batch),
            examples=len(training),
            schedule=schedule,
            checkpoint=self.run.path("checkpoints", f"{key}.pt"),
        )
        return record | {"parameters": _parameters(model)}

    def _score_autoencoder(self, key: str, autoencoder: Autoencoder, normal: str, names: Iterable[str]) -> None:
        autoencoder.learn_normal(in_chunks(autoencoder.encoder, self._some(normal, STATISTICS_CELLS)))
        self._score(key, lambda cells: autoencoder.terms(cells, autoencoder.encoder(cells))[0], names)

    def _score(self, key: str, terms_of: Callable[[Tensor], Tensor], names: Iterable[str]) -> None:
        """Keeps a row for each cell: its kind, then the terms of its score."""
        rows = {}
        for cohort in names:
            kinds = torch.from_numpy(self.material.kinds(cohort)).float()
            if len(kinds):  # an untrained detector finds nothing
                terms = in_chunks(terms_of, self.material.crops(cohort)).cpu()
                rows[cohort] = torch.column_stack([kinds, terms]).numpy()
        kept.save(self.run, f"scores-{key}", rows)

    def _some(self, cohort: str, count: int) -> Tensor:
        """The same cells each time, in an order that mixes the fields."""
        crops = self.material.crops(cohort)
        rows = torch.randperm(len(crops), generator=torch.Generator().manual_seed(0))[:count]
        return crops[rows.to(crops.device)]

    def _seconds_for(self, key: str) -> float:
        to_do = sum(share for stage, share in SHARES.items() if stage not in self.run.stages)
        return max(self.run.seconds_left() * TRAINING_PART * SHARES[key] / to_do, 1.0)


def _parameters(model: nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())
