"""What the white-cell networks learn from: which examples are drawn how often, and the loss on them."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from hemoscope.core.labels import WHITE_LABELS
from hemoscope.film.white import CLASSES
from hemoscope_lab.datasets.white_examples import RESHAPED, WhiteExample, white_examples
from hemoscope_lab.nets.export import export_model
from hemoscope_lab.training.loop import LICENCE, Job, any_of_loss
from hemoscope_lab.training.sampling import column, draw, group_weights
from hemoscope_lab.training.white_views import RED_PX, SIZE_PX, WhiteViews

_CLASS_SHARES = {
    "lymphocyte": 2.4,
    "monocyte": 1.7,
    "blast": 1.6,
    "segmented_neutrophil": 1.3,
    "eosinophil": 1.2,
    "basophil": 0.8,
    "neutrophil": 0.2,
    "platelet_clump": 0.2,
    "smudge": 0.6,
}  # any other class has 0.45
_DRAWN_SHARE = 0.05  # of a white class: enough to read the demo, too little to learn the drawer's habits
_ABSENT_CLASS_LOGIT = -1.0


class WhiteLessons:
    def __init__(self, job: Job) -> None:
        examples, surroundings = white_examples(job.data, job.models, job.size, job.seed, job.leave_out)
        self._job, self._sources = job, {example.source for example in examples}
        self._views = WhiteViews(examples, surroundings, job.device)
        self._allowed = column(examples, "allowed", job.device)
        self._weights, self._priors = _weights(examples, job.device), _source_priors(examples, self._allowed)

    def batch(self, count: int) -> tuple[Tensor, Tensor]:
        """Some examples' rows, and a fresh view of each."""
        rows = draw(self._weights, count)
        return rows, self._views(rows)

    def loss(self, logits: Tensor, rows: Tensor) -> Tensor:
        return any_of_loss(logits + self._priors[rows], self._allowed[rows]).mean()

    def export(self, net: nn.Module, slot: str, outputs: Sequence[str], steps: int, **trained: Any) -> None:
        """Both networks get the same input and labels, which the runtime needs to pair them."""
        export_model(
            net,
            {"image": self.batch(2)[1]},
            outputs,
            self._job.out / slot,
            slot=slot,
            name=f"{slot}_v1",
            licence=LICENCE,
            input={"size_px": SIZE_PX, "red_px": RED_PX, "color": "balanced"},
            labels=list(CLASSES),
            trained=self._job.provenance(slot, self._sources, steps) | trained,
            not_for=["bone marrow", "lymphoma cells and reactive lymphocytes", "diagnosis without review"],
        )


def _weights(examples: Sequence[WhiteExample], device: torch.device) -> Tensor:
    """Classes get fixed shares; within a class, a small source counts for nearly as much as a large one."""
    groups = [(example.label, example.source) for example in examples]
    within = group_weights(
        groups,
        lambda group, n: _DRAWN_SHARE * 20 if group[1] == "drawn" and group[0] in WHITE_LABELS else n**0.35,
        device,
    )
    within[torch.tensor([group == ("lymphocyte", RESHAPED) for group in groups], device=device)] *= 2
    for label in {label for label, _ in groups}:
        rows = torch.tensor([group[0] == label for group in groups], device=device)
        within[rows] *= _CLASS_SHARES.get(label, 0.45) / within[rows].sum()
    return within


def _source_priors(examples: Sequence[WhiteExample], allowed: Tensor) -> Tensor:
    """Logits that tell the loss which classes each source lacks, so that the net gains little by knowing the stain."""
    priors = torch.zeros(allowed.shape, device=allowed.device)
    for source in {example.source for example in examples} - {"composed", "drawn", "fields", RESHAPED}:
        rows = torch.tensor([example.source == source for example in examples], device=allowed.device)
        absent = ~allowed[rows].any(0)
        absent[CLASSES.index("smudge") :] = False  # made under every stain
        priors[rows] = _ABSENT_CLASS_LOGIT * absent.float()
    return priors
