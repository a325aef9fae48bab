"""The white-cell classifier's temperature and offsets, fitted on labs that it did not train on."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp

from hemoscope.core.cells import Cells
from hemoscope.core.labels import WHITE_LABELS
from hemoscope_lab.datasets.catalog import TEST_ONLY
from hemoscope_lab.evaluation.trial import as_types

# Training shows every class about equally often; a film does not. The fit weighs each type as here, which is how often
# it is met, raised for those that must not be missed.
_WEIGHTS = {"neutrophil": 3, "lymphocyte": 3, "monocyte": 1.5, "eosinophil": 1, "basophil": 0.6, "blast": 1}
_OTHER_WEIGHT = 0.4
_SEEN_LAB_WEIGHT = 0.15  # they keep the fit sane for labels that no unseen lab has
_RIDGE = 0.015  # with less, ten lymphocytes of one lab turn a tenth of the blasts of `val` into lymphocytes


def fitted_calibration(sets: Mapping[str, tuple[np.ndarray, Cells]]) -> dict[str, float]:
    """`sets` holds each lab's true labels, and its cells as read with no calibration."""
    truth = as_types(np.concatenate([labels for labels, _ in sets.values()]))
    chances = np.concatenate([cells.probabilities for _, cells in sets.values()]).astype(float)
    unseen = np.concatenate([np.full(len(labels), name in TEST_ONLY) for name, (labels, _) in sets.items()])
    types, type_of_label = np.unique(as_types(WHITE_LABELS), return_inverse=True)
    allowed = np.equal.outer(truth, types[type_of_label])
    known = allowed.any(axis=1) & (chances.sum(axis=1) > 0)
    logits, allowed = np.log(chances[known].clip(1e-9)), allowed[known]
    groups = list(zip(truth[known].tolist(), unseen[known].tolist(), strict=True))
    counts = Counter(groups)
    weights = np.array([_weight(*group) / counts[group] for group in groups])

    def loss(settings: np.ndarray) -> float:
        calibrated = log_softmax(logits / settings[0] + settings[1:][type_of_label], axis=1)
        return float(
            -weights @ logsumexp(calibrated, 1, b=allowed) / weights.sum() + _RIDGE * settings[1:] @ settings[1:]
        )

    # The temperature is never below 1: a few hundred cells are no ground for being surer on the next lab.
    start, bounds = [1.0] + [0.0] * len(types), [(1, 3)] + [(-3, 3)] * len(types)
    temperature, *offsets = minimize(loss, start, bounds=bounds).x.round(3).tolist()
    return {label: offsets[kind] for label, kind in zip(WHITE_LABELS, type_of_label, strict=True)} | {
        "temperature": temperature
    }


def _weight(cell_type: str, is_unseen: bool) -> float:
    return _WEIGHTS.get(cell_type, _OTHER_WEIGHT) * (1 if is_unseen else _SEEN_LAB_WEIGHT)
