"""The red-cell recipe: an expert for suspects, and a small screen that learns beside it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hemoscope.core.labels import RED_LABELS
from hemoscope_lab.datasets.infections import infection_examples
from hemoscope_lab.datasets.red_examples import RED_PX, RedExample, drawn_red, real_red
from hemoscope_lab.datasets.surveys import CUT_OUT_SETS
from hemoscope_lab.nets.export import export_model
from hemoscope_lab.nets.red import red_expert, red_screen
from hemoscope_lab.training import augment
from hemoscope_lab.training.loop import LICENCE, Job, any_of_loss, distilled_loss, fit
from hemoscope_lab.training.sampling import column, draw, group_weights

SIZES_PX = {"red_expert": 64, "red": 40}
# Real sickle cells come from one lab, so drawn ones must show that the shape, and not that lab's look, is what counts.
_DRAWN_SHARES = {"other": 2.2, "normal": 1.4, "sickle": 0.8, "schistocyte": 0.35, "teardrop": 0.35, "burr": 0.4}
Group = tuple[str, str, bool]  # source, shape, infected


def train(job: Job) -> None:
    real = real_red(job.data, job.models, job.size)
    examples = real + drawn_red(job.size, job.seed) + infection_examples(job.data, real, job.size, job.seed)
    examples = [example for example in examples if not {example.shape, example.source} & set(job.leave_out)]
    names = ("image", "reference", "allowed", "infected")
    images, references, allowed, infected = (column(examples, name, job.device) for name in names)
    base = group_weights([_group(example) for example in examples], _share, job.device)
    # Uninfected cells that fool the expert are drawn more often: platelets on cells, crenation, deposits.
    hardness = torch.zeros_like(base)
    minable = ~infected & torch.tensor([example.source not in CUT_OUT_SETS for example in examples], device=job.device)
    nets = nn.ModuleDict({"red_expert": red_expert(), "red": red_screen()})

    def loss_at(progress: float) -> Tensor:
        rows = draw(base * (1 + 3 * hardness * minable * (progress > 0.25)), job.batch(1536))
        image, reference = _mixed_views(images[rows], references[rows])
        with job.autocast():
            expert, screen = (nets[name](resized(image, size), reference) for name, size in SIZES_PX.items())
        hardness[rows] = expert[1].detach().sigmoid()
        truth = infected[rows].float()
        losses = [
            any_of_loss(shapes, allowed[rows]).mean() + 1.5 * functional.binary_cross_entropy_with_logits(sick, truth)
            for shapes, sick, _ in (expert, screen)
        ]
        return losses[0] + losses[1] + min(1.0, 3 * progress) * distilled_loss(screen[0], expert[0])

    steps = fit(job, "red", nets, loss_at, lambda _: 4e-3, muon=True)
    image, reference = red_views(images[:2], references[:2])
    for slot, size_px in SIZES_PX.items():
        export_model(
            nets[slot],
            {"image": resized(image, size_px), "reference": reference},
            ("logits", "parasite", "features"),
            job.out / slot,
            slot=slot,
            name=f"{slot}_v1",
            licence=LICENCE,
            input={"size_px": size_px, "red_px": RED_PX * size_px / SIZES_PX["red_expert"], "color": "balanced"},
            labels=list(RED_LABELS),
            thresholds={"parasite": 0.1 if slot == "red" else 0.9},
            trained=job.provenance("red", (example.source for example in examples), steps),
            not_for=["thick films", "naming the species of a parasite", "ruling malaria out"],
        )


def red_views(images: Tensor, reference: Tensor) -> tuple[Tensor, Tensor]:
    """Stored crops and their fields' red-cell color, as another lab would show them."""
    image = augment.as_images(images)
    image = augment.turned(image, SIZES_PX["red_expert"], augment.log_uniform(image, 0.97, 1.03), shift_px=1.2)
    nucleus = torch.tensor(augment.TYPICAL_NUCLEUS, device=image.device).expand_as(reference)
    density, reference = augment.restained(image, reference, nucleus, unusual=0.35)
    # Where cells are thick, a camera's darkest channel gives out first, and the hue shifts with no parasite there.
    excess = (density.mean(1, keepdim=True) - reference.mean(1)[:, None, None, None]).clamp(0, 0.6)
    density = density + excess * augment.uniform(image, -0.35, 0.35, 3) * augment.sometimes(image, 0.4)
    outlined = augment.with_outlines(density, RED_PX, 0.07)
    reference = reference * (outlined.mean((1, 2, 3)) / density.mean((1, 2, 3)).clamp(min=0.01)).clamp(0.3, 1)[:, None]
    reference = reference * (augment.log_uniform(image, 0.9, 1.1) * augment.uniform(image, 0.96, 1.04, 3)).flatten(1)
    return augment.photographed(outlined, RED_PX, 0.042), reference


def _mixed_views(images: Tensor, reference: Tensor) -> tuple[Tensor, Tensor]:
    """A third of the views keep their own stain and sharpness, in which faint rings and shapes show best."""
    count = len(images) // 3
    plain = augment.as_images(images[:count])
    plain = augment.turned(plain, SIZES_PX["red_expert"], augment.log_uniform(plain, 0.98, 1.02), shift_px=1.0)
    others, colors = red_views(images[count:], reference[count:])
    return torch.cat([plain, others]), torch.cat([reference[:count], colors])


def resized(image: Tensor, size_px: int) -> Tensor:
    if image.shape[-1] != size_px:
        image = functional.interpolate(image, (size_px, size_px), mode="bilinear", antialias=True)
    return image.contiguous(memory_format=torch.channels_last)


def _group(example: RedExample) -> Group:
    return example.source, example.shape if example.shape in (*RED_LABELS, "usual") else "other", example.infected


def _share(group: Group, count: int) -> float:
    source, shape, infected = group
    if source == "drawn":
        return 4.5 if infected else _DRAWN_SHARES.get(shape, 0.2)
    if source == "composed":
        return 4.5 if infected else 5.5
    if source in CUT_OUT_SETS:
        return 1.0
    return 0.7 if shape in ("other", "usual") else 2.4 if shape == "normal" else (count / 600) ** 0.2
