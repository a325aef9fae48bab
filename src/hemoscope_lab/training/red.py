"""The red-cell recipe: an expert for suspects, and a small screen that learns beside it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hemoscope.core.labels import RED_LABELS
from hemoscope_lab.datasets.catalog import CUT_OUT_SETS
from hemoscope_lab.datasets.infections import infection_examples
from hemoscope_lab.datasets.red_examples import RedExample, drawn_red, real_red
from hemoscope_lab.nets.export import export_model
from hemoscope_lab.nets.red import red_expert, red_screen
from hemoscope_lab.training.loop import LICENCE, Job, any_of_loss, distilled_loss, fit
from hemoscope_lab.training.red_views import mixed_views, resized
from hemoscope_lab.training.sampling import column, draw, group_weights

SIZES_PX, RED_PX = {"red_expert": 64, "red": 40}, 36  # a red cell's width in the expert's crop
STEPS, _BATCH = 8300, 128
# Real sickle cells come from one lab, so drawn ones must show that the shape, and not that lab's look, is what counts.
_DRAWN_SHARES = {"other": 2.2, "normal": 1.4, "sickle": 0.8, "schistocyte": 0.35, "teardrop": 0.35, "burr": 0.4}
Group = tuple[str, str, bool]  # source, shape, infected


def train(job: Job) -> None:
    real = real_red(job.data, job.models, job.size, job.leave_out)
    made = drawn_red(job.size / 2, job.seed) + infection_examples(job.data, real, job.size, job.seed, job.leave_out)
    examples = real + job.kept(made)
    names = ("image", "reference", "allowed", "infected")
    images, references, allowed, infected = (column(examples, name, job.device) for name in names)
    base = group_weights([_group(example) for example in examples], _share, job.device)
    # Uninfected cells that fool the expert are drawn more often: platelets on cells, crenation, deposits.
    hardness = torch.zeros_like(base)
    minable = ~infected & torch.tensor([example.source not in CUT_OUT_SETS for example in examples], device=job.device)
    nets = nn.ModuleDict({"red_expert": red_expert(), "red": red_screen()})

    def loss_at(progress: float) -> Tensor:
        rows = draw(base * (1 + 3 * hardness * minable * (progress > 0.25)), _BATCH)
        image, reference = mixed_views(images[rows], references[rows], SIZES_PX["red_expert"], RED_PX)
        with job.autocast():
            expert, screen = (nets[name](resized(image, size), reference) for name, size in SIZES_PX.items())
        hardness[rows] = expert[1].detach().sigmoid()
        truth = infected[rows].float()
        losses = [
            any_of_loss(shapes, allowed[rows]).mean() + 1.5 * functional.binary_cross_entropy_with_logits(sick, truth)
            for shapes, sick, _ in (expert, screen)
        ]
        return losses[0] + losses[1] + min(1.0, 3 * progress) * distilled_loss(screen[0], expert[0])

    steps = fit(job, "red", nets, loss_at, lambda _: 4e-3, STEPS, muon=True)
    image, reference = mixed_views(images[:2], references[:2], SIZES_PX["red_expert"], RED_PX)
    for slot, size_px in SIZES_PX.items():
        export_model(
            nets[slot],
            {"image": resized(image, size_px), "reference": reference},
            ("logits", "parasite", "features"),
            job.out / slot,
            slot=slot,
            name=f"{slot}_v2",
            licence=LICENCE,
            input={"size_px": size_px, "red_px": RED_PX * size_px / SIZES_PX["red_expert"], "color": "balanced"},
            labels=list(RED_LABELS),
            thresholds={"parasite": 0.1 if slot == "red" else 0.9},
            trained=job.provenance("red", (example.source for example in examples), steps),
            not_for=["thick films", "naming the species of a parasite", "ruling malaria out"],
        )


def _group(example: RedExample) -> Group:
    return example.source, example.shape if example.shape in (*RED_LABELS, "usual") else "other", example.infected


def _share(group: Group, count: int) -> float:
    source, shape, infected = group
    if source == "drawn":
        return 4.5 if infected else _DRAWN_SHARES.get(shape, 0.2)
    if source == "composed":
        return 4.5 if infected else 5.5
    if source in CUT_OUT_SETS or infected:
        return 1.0
    return 0.7 if shape in ("other", "usual") else 2.4 if shape == "normal" else (count / 600) ** 0.2
