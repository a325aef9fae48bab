"""The paper's folds and its four averaged figures."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import multilabel_confusion_matrix
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from torch import Tensor

from hemoscope.core.arrays import Rows
from hemoscope_lab.papers.classifier.pixels import as_bytes, as_input, moved


def augmented_copies(originals: Tensor, copies: int) -> Tensor:
    """Turned, mirrored, scaled and shifted copies, as the paper's data set was made. Row i copies original i % n."""
    torch.manual_seed(0)
    return torch.cat([as_bytes(moved(as_input(originals))) for _ in range(copies)])


def folds(targets: NDArray[np.int64], groups: ArrayLike | None, count: int, seed: int) -> Iterator[tuple[Rows, Rows]]:
    """Stratified training and test rows. With `groups`, no group is on both sides."""
    splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
    yield from splitter(count, shuffle=True, random_state=seed).split(targets, targets, groups)


def averaged_figures(truth: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    """Each class against the rest, averaged over classes. Sensitivity averaged so is balanced accuracy.

    With three classes, this accuracy counts each mistake as two thirds of one.
    """
    matrices = multilabel_confusion_matrix(truth, predicted, labels=np.unique(np.asarray(truth)))
    true_negative, false_positive, false_negative, true_positive = matrices.reshape(-1, 4).T
    figures = {
        "accuracy": (true_positive + true_negative) / matrices[0].sum(),
        "sensitivity": true_positive / (true_positive + false_negative),
        "precision": true_positive / np.maximum(true_positive + false_positive, 1),
        "f1": 2 * true_positive / (2 * true_positive + false_positive + false_negative),
    }
    return {name: float(values.mean()) for name, values in figures.items()}
