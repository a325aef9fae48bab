"""A slot's model: a network and its card, with an expert and a site's adjustment where it has them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, Self

from hemoscope.core.arrays import Floats
from hemoscope.models.card import Card
from hemoscope.models.expert import Expert
from hemoscope.models.network import Network, OnnxNetwork
from hemoscope.models.tensors import Outputs, calibrated


class Adjustment(Protocol):
    """What a site profile changes in a model's answers."""

    def outputs(self, outputs: Outputs) -> Outputs: ...

    def logits(self, logits: Floats, outputs: Mapping[str, Floats]) -> Floats: ...

    def parasite_logit(self, logit: Floats, outputs: Mapping[str, Floats]) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Model:
    card: Card
    network: Network
    expert: Expert | None = None
    site: Adjustment | None = None
    embeds_all: bool = False  # the expert sees every cell, for its embedding

    @classmethod
    def open(cls, card: Card, folder: Path, threads: int | None = None) -> Self:
        return cls(card, OnnxNetwork(card, folder, threads))

    @property
    def unadapted(self) -> Self:
        """Without a site profile."""
        return replace(self, site=None)

    @property
    def alone(self) -> Self:
        """Without the expert too, for when only maps and features are wanted."""
        return replace(self, expert=None, site=None)

    @property
    def thorough(self) -> Self:
        """With the same logits and the richest embedding."""
        return replace(self, embeds_all=True)

    def run(self, **inputs: Floats) -> Outputs:
        outputs = self.network.run(**inputs)
        if self.expert:
            outputs = self.expert.consulted(self.card, outputs, inputs["image"], embed_all=self.embeds_all)
        return self.site.outputs(outputs) if self.site else outputs

    def logits(self, outputs: Mapping[str, Floats]) -> Floats:
        """The calibrated logits of the card's labels."""
        logits = calibrated(self.card, outputs["logits"])
        return self.site.logits(logits, outputs) if self.site else logits

    def parasite_logit(self, outputs: Mapping[str, Floats]) -> Floats:
        return self.site.parasite_logit(outputs["parasite"], outputs) if self.site else outputs["parasite"]
