"""What a site's fit does to one model. It can never make a cell less likely to be a blast or a promyelocyte."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hemoscope.core.arrays import Floats, Mask
from hemoscope.core.labels import LEUKEMIC
from hemoscope.models.card import Card
from hemoscope.models.tensors import Outputs, softmax
from hemoscope.sites.discriminant import Discriminant
from hemoscope.sites.heads import Head

Fit = dict[str, NDArray[Any]]  # "SLOT.PART.FIELD" -> values
_MOST_PARASITE_SHIFT = 2.0  # logits: a profile can neither hide a plain parasite nor infect a plain cell
_LONGEST_LEAD = 6.0  # logits; how far a hopeless label lies behind is noise, and not worth fitting
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class SiteAdjustment:
    card: Card
    taught: Mask | None = None  # the labels that the lab has given examples of
    pull: Head | None = None  # lowers another label around the examples that the model mistook for it
    discriminants: tuple[Discriminant, ...] = ()  # among those labels
    parasite: Head | None = None
    score_shift: Floats | None = None  # an anomaly scorer's

    @classmethod
    def of(cls, card: Card, fit: Fit) -> Self:
        def part(name: str) -> dict[str, Any]:
            prefix = f"{card.slot}.{name}."
            return {key.removeprefix(prefix): values for key, values in fit.items() if key.startswith(prefix)}

        pull, parasite = (Head(**fields) if (fields := part(name)) else None for name in ("pull", "parasite"))
        discriminants = tuple(Discriminant(**fields) for name in ("types", "maturity") if (fields := part(name)))
        return cls(card, fit.get(f"{card.slot}.taught"), pull, discriminants, parasite, fit.get(f"{card.slot}.shift"))

    def outputs(self, outputs: Outputs) -> Outputs:
        return outputs if self.score_shift is None else outputs | {"score": outputs["score"] - self.score_shift}

    def logits(self, logits: Floats, outputs: Mapping[str, Floats]) -> Floats:
        if self.taught is None or self.pull is None:
            return logits
        before, embedding = softmax(logits) + _TINY, np.hstack(layers_of(outputs))
        cuts = np.maximum(self.pull(embedding), 0)
        rivals = np.exp(leads(before, self.taught) - cuts) * ~self.taught
        after = _scaled(before, self.taught, 1.0) + rivals
        after /= after.sum(axis=1, keepdims=True)
        for discriminant in self.discriminants:
            after = discriminant.reshared(after + _TINY, embedding)
        leukemic = np.isin(self.card.labels, LEUKEMIC)
        kept = np.maximum(before, after) * leukemic
        others = _scaled(after, ~leukemic, np.maximum(1 - kept.sum(axis=1, keepdims=True), 0))
        return np.asarray(np.log(kept + others + _TINY), np.float32)

    def parasite_logit(self, logit: Floats, outputs: Mapping[str, Floats]) -> Floats:
        if self.parasite is None:
            return logit
        shift = self.parasite(np.hstack(layers_of(outputs)))[:, 0]
        return logit + np.clip(shift, -_MOST_PARASITE_SHIFT, _MOST_PARASITE_SHIFT)


def layers_of(outputs: Mapping[str, Floats]) -> list[Floats]:
    """What a profile is fitted on: the layers that training changed least, which still tell one lab's cells apart."""
    if "embedding" not in outputs:
        return [outputs["features"].mean(axis=(2, 3))]
    embedding = outputs["embedding"]
    if "maps" not in outputs:
        return [embedding]
    # The white-cell classifier's is its early stage, a later one of twice the width, and its pooled features.
    early = embedding[:, : (embedding.shape[1] - outputs["features"].shape[1]) // 3]
    if "expert_embedding" not in outputs:
        return [early]
    token = np.hsplit(outputs["expert_embedding"], 2)[0]  # the transformer's class token comes first
    return [early, token / (np.linalg.norm(token, axis=1, keepdims=True) + _TINY)]


def leads(chances: Floats, taught: Mask) -> Floats:
    """The logits by which each label leads the taught ones together."""
    together = np.maximum(chances[:, taught].sum(axis=1), chances.max(axis=1) * np.exp(-_LONGEST_LEAD))
    return np.asarray(np.log(chances / together[:, None] + _TINY), np.float32)


def _scaled(chances: Floats, labels: Mask, total: Floats | float) -> Floats:
    """The chances of these labels alone, adding up to `total`."""
    own = chances * labels
    return own * total / np.maximum(own.sum(axis=1, keepdims=True), _TINY)
