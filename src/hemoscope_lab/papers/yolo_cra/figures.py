"""The paper's figures of merit, from detections and from each cell's score in standard deviations."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from hemoscope.core.labels import KINDS
from hemoscope_lab.metrics import classification, paired
from hemoscope_lab.metrics.detection import Boxes, match, mean_average_precision, precision_recall
from hemoscope_lab.papers.yolo_cra.cohorts import NORMAL_AND_ABNORMAL, sample
from hemoscope_lab.papers.yolo_cra.settings import K_SIGMA

Sigmas = Mapping[str, NDArray[Any]]  # by cohort

# The paper's 158 abnormal cells, with red cells in place of its platelets. Pooled figures depend on this mix.
PAPER_MIX = (63, 95)
OTHER_LAB_NORMAL = ("lmu_normal", "chula_normal")
OTHER_LAB_ABNORMAL = ("lmu_blasts", "chula_shapes")
BACKGROUND = len(KINDS)


def confusion(found: Sequence[Boxes], marked: Sequence[Boxes]) -> NDArray[np.int_]:
    """Marked kind by found kind; the last row and column are for no cell."""
    counts = np.zeros((BACKGROUND + 1, BACKGROUND + 1), int)
    for ours, theirs in zip(found, marked, strict=True):
        taken = match(ours, theirs)
        np.add.at(counts, (np.append(theirs.label, BACKGROUND)[taken], ours.label), 1)
        np.add.at(counts[:, BACKGROUND], np.delete(theirs.label, taken[taken >= 0]), 1)
    return counts


def detection(found: Sequence[Boxes], marked: Sequence[Boxes], confidence: float) -> dict[str, Any]:
    """Equations 9 to 13."""
    counts = confusion([boxes.where(boxes.scores >= confidence) for boxes in found], marked)
    hits = counts.diagonal()[:BACKGROUND]
    false, missed = counts.sum(0)[:BACKGROUND] - hits, counts.sum(1)[:BACKGROUND] - hits
    return (
        mean_average_precision(found, marked, KINDS)
        | precision_recall(hits=hits.sum(), false=false.sum(), missed=missed.sum())
        | {"fields": len(marked), "confusion": counts}
    )


def flagged(sigmas: NDArray[Any]) -> dict[str, Any]:
    return classification.proportion(sigmas > K_SIGMA)


def separation(normal: NDArray[Any], abnormal: NDArray[Any]) -> dict[str, Any]:
    """AUC, and at the k-sigma threshold equations 15, 16, 21 and 22."""
    scores = np.concatenate([normal, abnormal])
    truth, above = np.arange(len(scores)) >= len(normal), scores > K_SIGMA
    counts = {"hits": above & truth, "false": above & ~truth, "missed": ~above & truth}
    return precision_recall(**{name: int(rows.sum()) for name, rows in counts.items()}) | {
        "auc": classification.auc(truth, scores),
        "kappa": classification.kappa(truth, above),
        "false_rate": flagged(normal),
        "caught": flagged(abnormal),
    }


def paper_mix(sigmas: Sigmas, cohorts: Sequence[str] = OTHER_LAB_ABNORMAL) -> NDArray[Any]:
    """White and red cells in the paper's numbers."""
    return np.concatenate([sample(sigmas[name].tolist(), n) for name, n in zip(cohorts, PAPER_MIX, strict=True)])


def comparisons(sigmas: Sigmas) -> dict[str, tuple[NDArray[Any], NDArray[Any]]]:
    """Normal and abnormal scores: by the paper's protocol, its control, and within each set."""
    return {
        "protocol": (sigmas["txl_test"], paper_mix(sigmas)),
        "other_lab": (sigmas["txl_test"], paper_mix(sigmas, OTHER_LAB_NORMAL)),
        **{name: (sigmas[normal], sigmas[abnormal]) for name, (normal, abnormal) in NORMAL_AND_ABNORMAL.items()},
    }


def anomaly(sigmas: Sigmas) -> dict[str, Any]:
    return {name: separation(*groups) for name, groups in comparisons(sigmas).items()}


def domain_control(sigmas: Sigmas) -> dict[str, Any]:
    """The paper's ANOVA of three groups, and the t-tests that say which of them differ."""
    same, other, abnormal = sigmas["txl_test"], paper_mix(sigmas, OTHER_LAB_NORMAL), paper_mix(sigmas)
    tests = {
        "anova": stats.f_oneway(same, other, abnormal),
        "abnormal_against_same_lab": stats.ttest_ind(abnormal, same, equal_var=False),
        "other_lab_against_same_lab": stats.ttest_ind(other, same, equal_var=False),
        "abnormal_against_other_lab": stats.ttest_ind(abnormal, other, equal_var=False),
    }
    return {name: {"statistic": float(test.statistic), "p": float(test.pvalue)} for name, test in tests.items()}


def hybrid(
    found: Sequence[Boxes],
    marked: Sequence[Boxes],
    found_flagged: NDArray[np.bool_],
    abnormal_flagged: NDArray[np.bool_],
) -> dict[str, Any]:
    """Equations 17 to 20, and the paired test against the detector alone, which can flag nothing.

    `found_flagged` runs through the boxes of `found`. As in the paper, a box around no marked cell is not an error.
    """
    taken = [match(ours, theirs) for ours, theirs in zip(found, marked, strict=True)]
    truth = np.concatenate(
        [np.append(theirs.label, BACKGROUND)[rows] for theirs, rows in zip(marked, taken, strict=True)]
    )
    matched, right = truth != BACKGROUND, truth == np.concatenate([ours.label for ours in found])
    undetected = sum(len(theirs.label) for theirs in marked) - int(matched.sum())

    alone = np.concatenate([right[matched], np.zeros(undetected + len(abnormal_flagged), bool)])
    both = np.concatenate([(right & ~found_flagged)[matched], np.zeros(undetected, bool), abnormal_flagged])
    hits, missed = int(both.sum()), undetected + int((~abnormal_flagged).sum())
    return precision_recall(hits=hits, false=len(both) - hits - missed, missed=missed) | {
        "accuracy": classification.proportion(both),
        "detector_alone": classification.proportion(alone),
        "lac": classification.proportion(np.concatenate([~found_flagged[right], abnormal_flagged])),
        "paired_t": paired.paired_t(both, alone),
        "mcnemar": paired.mcnemar(both, alone),
    }
