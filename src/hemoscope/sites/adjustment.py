"""What a site's fit does to one model. It can never make a cell less likely to be a blast or a promyelocyte."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from hemoscope.core.arrays import Floats
from hemoscope.core.labels import LEUKEMIC
from hemoscope.models.card import Card
from hemoscope.models.tensors import Outputs, softmax
from hemoscope.sites.heads import Head

Fit = dict[str, Floats]  # "SLOT.PART" -> values
_MOST_PARASITE_SHIFT = 2.0  # logits: a profile can neither hide a plain parasite nor infect a plain cell
_HOPELESS = -6  # logits below the best


@dataclass(frozen=True, eq=False)
class SiteAdjustment:
    card: Card
    head: Head | None
    score_shift: Floats | None  # an anomaly scorer's

    @classmethod
    def of(cls, card: Card, fit: Fit) -> Self:
        own = {key.partition(".")[2]: values for key, values in fit.items() if key.startswith(f"{card.slot}.")}
        shift = own.pop("shift", None)
        return cls(card, Head(**own) if own else None, shift)

    def outputs(self, outputs: Outputs) -> Outputs:
        return outputs if self.score_shift is None else outputs | {"score": outputs["score"] - self.score_shift}

    def logits(self, logits: Floats, outputs: Mapping[str, Floats]) -> Floats:
        if self.head is None or self.card.slot != "white":
            return logits
        before, after = softmax(logits), softmax(floored(logits) + self.head(embedding_of(outputs)))
        leukemic = np.isin(self.card.labels, LEUKEMIC)
        kept = np.maximum(before, after) * leukemic
        others = np.where(leukemic, 0, np.maximum(after, 1e-9))
        others *= np.maximum(1 - kept.sum(axis=1, keepdims=True), 0) / others.sum(axis=1, keepdims=True)
        return np.asarray(np.log(kept + others + 1e-9), np.float32)

    def parasite_logit(self, logit: Floats, outputs: Mapping[str, Floats]) -> Floats:
        if self.head is None:
            return logit
        return logit + np.clip(self.head(embedding_of(outputs))[:, 0], -_MOST_PARASITE_SHIFT, _MOST_PARASITE_SHIFT)


def embedding_of(outputs: Mapping[str, Floats]) -> Floats:
    return outputs["embedding"] if "embedding" in outputs else outputs["features"].mean(axis=(2, 3))


def floored(logits: Floats) -> Floats:
    """Logits from the best one down; how far below it a hopeless label lies is noise, and not worth fitting."""
    return np.asarray(np.maximum(logits - logits.max(axis=1, keepdims=True), _HOPELESS), np.float32)
