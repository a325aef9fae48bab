"""The recipe of the network that decides parasites."""

import torch
from torch import Tensor
from torch.nn import functional

from hemoscope.core.labels import STAGES
from hemoscope_lab.datasets.catalog import CUT_OUT_SETS
from hemoscope_lab.datasets.infections import infection_examples
from hemoscope_lab.datasets.red_examples import NOT_RED, RED_PX, RedExample, drawn_red, real_red
from hemoscope_lab.nets.export import export_model
from hemoscope_lab.nets.parasite import SIZE_PX, ParasiteNet
from hemoscope_lab.nets.transformer import DINOV2
from hemoscope_lab.training import augment
from hemoscope_lab.training.loop import LICENCE, Job, fit
from hemoscope_lab.training.red_views import mixed_views
from hemoscope_lab.training.sampling import column, draw, group_weights

BACKBONE = DINOV2
STEPS, _BATCH = 5000, 32
_UNKNOWN = -1
Group = tuple[str, bool]  # kind, infected
# In percent of a batch. Real parasites come from one lab, so the made ones must show that its look is no evidence.
_SHARES: dict[Group, float] = {
    ("real", True): 12,
    ("cut out", True): 3,
    ("composed", True): 26,
    ("drawn", True): 7,
    ("real", False): 11,
    (NOT_RED, False): 6,
    ("cut out", False): 2,
    ("composed", False): 22,
    ("drawn", False): 4,
}


def examples_for(job: Job) -> list[RedExample]:
    real = real_red(job.data, job.models, job.size, job.leave_out, with_others=True)
    made = drawn_red(job.size / 5, job.seed) + infection_examples(job.data, real, job.size / 2, job.seed, job.leave_out)
    return real + job.kept(made)


def train(job: Job) -> None:
    net, examples = ParasiteNet(BACKBONE), examples_for(job)
    images, references, infected = (column(examples, name, job.device) for name in ("image", "reference", "infected"))
    stages = [STAGES.index(example.stage) if example.stage else _UNKNOWN for example in examples]
    stage, sources = torch.tensor(stages, device=job.device), {example.source for example in examples}
    # Among real uninfected cells, the stained ones teach the most.
    emphasis = torch.tensor([4.0 if example.stained else 1.0 for example in examples], device=job.device)
    groups = [_group(example) for example in examples]
    base = group_weights(groups, lambda group, _: _SHARES[group], job.device, emphasis)
    minable = ~infected & torch.tensor([kind != "cut out" for kind, _ in groups], device=job.device)
    hardness = torch.zeros_like(base)
    del examples

    def loss_at(progress: float) -> Tensor:
        rows = draw(base * (1 + 12 * hardness * minable * (progress > 0.1)), _BATCH)
        image, reference = mixed_views(images[rows], references[rows], SIZE_PX, RED_PX)
        with job.autocast():
            stage_logits, logit, _ = net(augment.cut_by_the_edge(image, 0.3 * RED_PX, 0.08), reference)
        hardness[rows] = logit.detach().sigmoid()
        named = functional.cross_entropy(stage_logits, stage[rows], ignore_index=_UNKNOWN, reduction="sum") / _BATCH
        return functional.binary_cross_entropy_with_logits(logit, infected[rows].float()) + 0.4 * named

    steps = fit(job, "parasite", net, loss_at, net.trunk.rate, STEPS)
    image, reference = mixed_views(images[:2], references[:2], SIZE_PX, RED_PX)
    export_model(
        net,
        {"image": image, "reference": reference},
        ("logits", "parasite", "embedding"),
        job.out / "parasite",
        slot="parasite",
        name="parasite_v1",
        licence=LICENCE,
        input={"size_px": SIZE_PX, "red_px": RED_PX, "color": "balanced"},
        labels=list(STAGES),
        thresholds={"parasite": 0.9},
        trained=job.provenance("parasite", sources, steps) | {"backbone": BACKBONE},
        not_for=["thick films", "naming the species of a parasite", "ruling malaria out"],
    )


def _group(example: RedExample) -> Group:
    if example.source in ("composed", "drawn"):
        return example.source, example.infected
    kind = "cut out" if example.source in CUT_OUT_SETS else NOT_RED if example.shape == NOT_RED else "real"
    return kind, example.infected
