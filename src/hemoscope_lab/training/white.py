"""The white-cell classifier's recipe."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from hemoscope.core.labels import WHITE_LABELS
from hemoscope.film.white import CLASSES
from hemoscope_lab.datasets.white_examples import RESHAPED, WhiteExample, white_examples
from hemoscope_lab.nets.export import export_model
from hemoscope_lab.nets.white import Teacher, WhiteNet
from hemoscope_lab.training.loop import LICENCE, Job, any_of_loss, distilled_loss, fit
from hemoscope_lab.training.sampling import column, draw, group_weights
from hemoscope_lab.training.white_views import RED_PX, SIZE_PX, WhiteViews

BACKBONE = "convnext_pico.d1_in1k"
TEACHER = "vit_small_patch14_dinov2.lvd142m"
TEACHING_DEVICES = ("cuda",)  # on a CPU the teacher would take four fifths of the time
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


def train(job: Job) -> None:
    examples, surroundings = white_examples(job.data, job.models, job.size, job.seed)
    examples = [example for example in examples if not {example.label, example.source} & set(job.leave_out)]
    views = WhiteViews(examples, surroundings, job.device)
    allowed = column(examples, "allowed", job.device)
    weights, priors = _weights(examples, job.device), _source_priors(examples, allowed)
    nets = nn.ModuleDict({"white": WhiteNet(BACKBONE, len(CLASSES))})
    if job.device.type == "cpu":  # these layers take half the time of a step and have little to learn
        for name, parameter in nets.named_parameters():
            parameter.requires_grad_(not re.search(r"conv_dw|body\.[01]\.", name))
    if job.device.type in TEACHING_DEVICES:
        nets["teacher"] = Teacher(TEACHER, len(CLASSES))

    def loss_at(progress: float) -> Tensor:
        rows = draw(weights, max(32, job.batch(192)))
        image = views(rows)
        with job.autocast():
            logits, _maps, features, _embedding = nets["white"](image)
            taught = nets["teacher"](image) if "teacher" in nets else None
        # Sparse features stay silent on bare glass, which keeps the heat maps legible.
        loss = any_of_loss(logits + priors[rows], allowed[rows]).mean() + 0.05 * features.float().mean()
        if taught is not None:
            loss += any_of_loss(taught + priors[rows], allowed[rows]).mean()
            loss += min(1.0, 3 * progress) * distilled_loss(logits, taught)
        return loss

    steps = fit(job, "white", nets, loss_at, _rate)
    export_model(
        nets["white"],
        {"image": views(draw(weights, 2))},
        ("logits", "maps", "features", "embedding"),
        job.out / "white",
        slot="white",
        name="white_v1",
        licence=LICENCE,
        input={"size_px": SIZE_PX, "red_px": RED_PX, "color": "balanced"},
        labels=list(CLASSES),
        trained=job.provenance("white", (example.source for example in examples), steps)
        | {"backbone": BACKBONE, "teacher": TEACHER if "teacher" in nets else None},
        not_for=["bone marrow", "lymphoma cells and reactive lymphocytes", "diagnosis without review"],
    )


def _rate(name: str) -> float:
    if ".body." not in name:
        return 1e-3
    if not name.startswith("teacher"):
        return 3e-4
    block = re.search(r"blocks\.(\d+)", name)  # early layers keep more of what pretraining taught them
    return 1e-4 * 0.85 ** (11 - int(block[1]) if block else 0 if ".norm." in name else 12)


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
