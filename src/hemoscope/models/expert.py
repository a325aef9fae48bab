"""A larger network that votes with the white-cell classifier on each cell that is not plainly normal."""

from dataclasses import dataclass

import numpy as np

from hemoscope.core.arrays import Floats, Mask
from hemoscope.core.labels import NEUTROPHILS, NORMAL_WHITE
from hemoscope.models.card import Card
from hemoscope.models.network import Network
from hemoscope.models.tensors import Outputs, calibrated, softmax

_NORMAL_TYPES = (NEUTROPHILS, *((label,) for label in NORMAL_WHITE))


@dataclass(frozen=True, eq=False)
class Expert:
    card: Card
    network: Network

    def consulted(self, classifier: Card, first: Outputs, image: Floats, *, embed_all: bool) -> Outputs:
        """The classifier's outputs after the vote. With `embed_all`, every cell gets both networks' embeddings."""
        asked = _plainness(classifier, first["logits"]) < self.card.thresholds.get("asked_below", 1.0)
        shown: Mask = asked | embed_all
        if not shown.any():
            return first
        second, logits = self.network.run(image=image[shown]), first["logits"].copy()
        logits[asked] = (logits[asked] + second["logits"][asked[shown]]) / 2
        outputs = first | {"logits": logits}
        if embed_all:
            outputs["expert_embedding"] = second["embedding"]
        return outputs


def _plainness(classifier: Card, logits: Floats) -> Floats:
    """Each cell's chance of being its likeliest normal type."""
    types = np.array([[label in labels for label in classifier.labels] for labels in _NORMAL_TYPES])
    return (softmax(calibrated(classifier, logits)) @ types.T).max(axis=1)
