"""A user's own folder of classes as a task."""

import hashlib
from collections import Counter
from collections.abc import Hashable
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedGroupKFold

from hemoscope.core.errors import InputError
from hemoscope.images.sources import find_sources, visible_entries
from hemoscope_lab.papers.classifier.examples import Example, at_most, read_crops
from hemoscope_lab.papers.classifier.tasks import Sample, Task

TEST_FOLDS = 5  # a fifth is held back
MIN_IMAGES = 5


def own_task(folder: Path, size_px: int, train_per_label: int | None = None) -> Task:
    """From `folder/CLASS/image`, or `folder/CLASS/PATIENT/image`, or `folder/train/CLASS/...` with `folder/test`."""
    if (folder / "train").is_dir() and (folder / "test").is_dir():
        train, test = _examples(folder / "train"), _examples(folder / "test")
    else:
        train, test = _split(_examples(folder), folder, size_px)
    counts = Counter(example.label for example in train)
    for label in sorted({example.label for example in train + test}):
        if counts[label] < MIN_IMAGES - 1:
            raise InputError(f"{folder}: class '{label}' has {counts[label]} images to train on; add more")
    tests = {"held back": Sample(test, size_px)}
    return Task(tuple(sorted(counts)), Sample(at_most(train, train_per_label), size_px), tests)


def _examples(folder: Path) -> list[Example]:
    classes = [Path(entry) for entry in visible_entries(folder) if entry.is_dir()] if folder.is_dir() else []
    if len(classes) < 2:
        raise InputError(f"{folder}: needs a subfolder of images for each of two or more classes")
    return [Example(source, path.name, red_px=None) for path in classes for source in find_sources(path)]


def _split(examples: list[Example], folder: Path, size_px: int) -> tuple[list[Example], list[Example]]:
    labels, groups = np.array([example.label for example in examples]), _groups(examples, folder, size_px)
    for label in np.unique(labels):
        if (count := (labels == label).sum()) < MIN_IMAGES:
            raise InputError(f"{folder / label}: {count} images; a class needs at least {MIN_IMAGES}")
    fewest, label = min((len(set(groups[labels == label])), label) for label in np.unique(labels))
    if fewest < 2:
        raise InputError(f"{folder / label}: all from one subfolder or one image, so no patient is left to test on")
    splitter = StratifiedGroupKFold(min(TEST_FOLDS, fewest), shuffle=True, random_state=0)
    train, test = max(splitter.split(labels, labels, groups), key=lambda rows: len(set(labels[rows[1]])))
    return [examples[row] for row in train], [examples[row] for row in test]


def _groups(examples: list[Example], folder: Path, size_px: int) -> np.ndarray:
    """Images that must stay on one side: those in subfolders of one name, and copies of one image."""
    first_with: dict[Hashable, int] = {}
    links = []
    for row, (example, crop) in enumerate(zip(examples, read_crops(examples, size_px), strict=True)):
        patient = Path(example.source.name).relative_to(folder).parts[1:-1][:1]
        links += [(row, first_with.setdefault(key, row)) for key in (*patient, hashlib.sha256(crop.tobytes()).digest())]
    graph = coo_array((np.ones(len(links)), tuple(np.transpose(links))), shape=(len(examples),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1])
