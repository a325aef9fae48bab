"""What is learned from which cells, and on which cells it is tested."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from hemoscope.core.errors import InputError
from hemoscope.core.labels import NORMAL_WHITE, WHITE_LABELS
from hemoscope.film.view import Crops
from hemoscope_lab.metrics.classification import summary
from hemoscope_lab.papers.classifier.examples import (
    Example,
    at_most,
    drawn_examples,
    filtered_crops,
    public_examples,
    read_crops,
)
from hemoscope_lab.papers.classifier.pixels import on_device
from hemoscope_lab.papers.run import Run

FOUR_TYPES = ("eosinophil", "lymphocyte", "monocyte", "neutrophil")
FIVE_TYPES = (*FOUR_TYPES, "basophil")
THREE_TYPES = FOUR_TYPES[:3]
TRAINING_LABS = ("pbc", "lmu", "mll-marrow")
DRAWN_PER_LABEL = 4

Naming = Callable[[str], str]


def cell_type(label: str) -> str:
    return "neutrophil" if label.endswith("neutrophil") else label


def blast_or_normal(label: str) -> str:
    return "normal" if label in (*NORMAL_WHITE, "neutrophil") else label


def blast_or_not(label: str) -> str:
    return "blast" if label == "blast" else "normal"


@dataclass(frozen=True, eq=False)
class Sample:
    """Cells with their true classes. `naming` turns a model's label into one of those classes."""

    examples: list[Example]
    size_px: int
    naming: Naming = str

    @cached_property
    def labels(self) -> NDArray[np.str_]:
        return np.array([example.label for example in self.examples])

    @cached_property
    def crops(self) -> Crops:
        return read_crops(self.examples, self.size_px)

    @cached_property
    def filtered(self) -> Crops:
        return filtered_crops(self.crops)

    def images(self, device: torch.device, *, mef: bool = False) -> Tensor:
        return on_device(self.filtered if mef else self.crops, device)

    def targets(self, classes: tuple[str, ...]) -> Tensor:
        return torch.tensor([classes.index(example.label) for example in self.examples])

    def score(self, predicted: ArrayLike) -> dict[str, Any]:
        return summary(self.labels, [self.naming(label) for label in np.asarray(predicted).tolist()])


@dataclass(frozen=True, eq=False)
class Task:
    classes: tuple[str, ...]
    train: Sample
    tests: Mapping[str, Sample]

    def named(self, scores: Tensor) -> NDArray[np.str_]:
        return np.array(self.classes)[scores.argmax(dim=1).cpu().numpy()]


@dataclass(eq=False)
class Library:
    """The tasks, from the data folder or, without one, from drawn cells. Crops are read when first needed."""

    data: Path | None
    size_px: int
    train_per_label: int | None = None
    test_per_label: int | None = None
    _listed: dict[tuple[str, str], list[Example]] = field(default_factory=dict)

    @classmethod
    def of(cls, run: Run[Any]) -> Self:
        settings = run.settings
        return cls(None if run.smoke else run.data, settings.size_px, settings.train_per_label, settings.test_per_label)

    def sample(self, sources: tuple[str, ...], split: str, classes: tuple[str, ...], naming: Naming = str) -> Sample:
        named = (replace(cell, label=naming(cell.label)) for source in sources for cell in self.examples(source, split))
        chosen = [example for example in named if example.label in classes]
        if not chosen:
            raise InputError(f"{self.data}: no {split} cells of {', '.join(sources)}")
        limit = self.train_per_label if split == "train" else self.test_per_label
        return Sample(at_most(chosen, limit), self.size_px, blast_or_not if naming is blast_or_normal else naming)

    @cached_property
    def type_tests(self) -> dict[str, Sample]:
        """The training lab, then the unseen ones. Two of those have too few basophils to score."""
        types = {"pbc": FIVE_TYPES, "bccd": FOUR_TYPES, "jtsc": FOUR_TYPES, "bcisc": FIVE_TYPES}
        return {lab: self.sample((lab,), "test", classes, cell_type) for lab, classes in types.items()}

    @cached_property
    def blast_tests(self) -> dict[str, Sample]:
        return {lab: self.sample((lab,), "test", ("blast", "normal"), blast_or_normal) for lab in ("mll-marrow", "lmu")}

    @cached_property
    def cell_types(self) -> Task:
        return Task(FIVE_TYPES, self.sample(("pbc",), "train", FIVE_TYPES, cell_type), self.type_tests)

    @cached_property
    def blasts(self) -> Task:
        """Trained on the one set that has blasts and several normal types under one stain."""
        classes = ("blast", "normal")
        return Task(classes, self.sample(("mll-marrow",), "train", classes, blast_or_normal), self.blast_tests)

    @cached_property
    def film(self) -> Task:
        """Every white label of the training labs: a model for real films must be able to name a blast."""
        train = self.sample(TRAINING_LABS, "train", WHITE_LABELS)
        classes = tuple(label for label in WHITE_LABELS if label in train.labels)
        return Task(classes, train, self.film_tests)

    @cached_property
    def film_tests(self) -> dict[str, Sample]:
        return {**self.type_tests, "lmu": self.blast_tests["lmu"]}

    @cached_property
    def blast_validation(self) -> Sample:
        return self.sample(("lmu",), "val", ("blast", "normal"), blast_or_normal)

    @cached_property
    def film_validation(self) -> Sample:
        return self.sample(TRAINING_LABS, "val", self.film.classes)

    def examples(self, source: str, split: str) -> list[Example]:
        if (source, split) not in self._listed:
            self._listed[source, split] = (
                public_examples(self.data, source, split)
                if self.data
                else drawn_examples(source, split, DRAWN_PER_LABEL)
            )
        return self._listed[source, split]
