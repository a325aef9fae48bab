"""What the white-cell networks learn from: which examples are drawn how often, and the loss on them."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from hemoscope.core.labels import WHITE_LABELS
from hemoscope.film.white import CLASSES
from hemoscope_lab.datasets.made_white import white_examples
from hemoscope_lab.datasets.white_examples import CLUSTERED, RESHAPED, TWO_LOBED, WhiteExample
from hemoscope_lab.nets.export import export_model
from hemoscope_lab.training.loop import LICENCE, Job, any_of_loss
from hemoscope_lab.training.sampling import column, draw, group_weights
from hemoscope_lab.training.white_views import RED_PX, SIZE_PX, WhiteViews

_CLASS_SHARES = {
    "lymphocyte": 2.3,
    "monocyte": 1.6,
    "blast": 1.8,
    "segmented_neutrophil": 0.9,
    "eosinophil": 1.1,
    "basophil": 0.6,
    "neutrophil": 0.7,
    "promyelocyte": 0.8,
    "myelocyte": 0.9,
    "metamyelocyte": 0.6,
    "band_neutrophil": 0.4,
    "erythroblast": 0.35,
    "platelet": 0.25,
    "platelet_clump": 0.2,
    "smudge": 0.5,
}  # any other class has 0.45
_BATCH = 32
_DRAWN_SHARE = 0.05  # of a white class: enough to read the demo, too little to learn the drawer's habits
_MADE_EMPHASIS = {TWO_LOBED: 0.5, CLUSTERED: 0.8, RESHAPED: 1.1}
_ABSENT_CLASS_LOGIT = -1.0


class WhiteTrainingSet:
    def __init__(self, job: Job) -> None:
        examples, surroundings = white_examples(job.data, job.models, job.size, job.seed, job.leave_out)
        self._job, self._sources = job, {example.source for example in examples}
        self._views = WhiteViews(examples, surroundings, job.device)
        self._allowed = column(examples, "allowed", job.device)
        self._weights, self._priors = _weights(examples, job.device), _source_priors(examples, self._allowed)

    def batch(self, count: int = _BATCH) -> tuple[Tensor, Tensor]:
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
            name=f"{slot}_v2",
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
    within *= torch.tensor([_MADE_EMPHASIS.get(source, 1.0) for _, source in groups], device=device)
    for label in {label for label, _ in groups}:
        rows = torch.tensor([group[0] == label for group in groups], device=device)
        within[rows] *= _CLASS_SHARES.get(label, 0.45) / within[rows].sum()
    return within


def _source_priors(examples: Sequence[WhiteExample], allowed: Tensor) -> Tensor:
    """Logits that tell the loss which classes each source lacks, so that the net gains little by knowing the stain."""
    priors = torch.zeros(allowed.shape, device=allowed.device)
    for source in {example.source for example in examples} - {"composed", "drawn", "fields", *_MADE_EMPHASIS}:
        rows = torch.tensor([example.source == source for example in examples], device=allowed.device)
        absent = ~allowed[rows].any(0)
        absent[CLASSES.index("smudge") :] = False  # made under every stain
        priors[rows] = _ABSENT_CLASS_LOGIT * absent.float()
    return priors
