"""The recipe of the larger network that gives a second opinion on white cells."""

import re

from torch import Tensor

from hemoscope.film.white import CLASSES
from hemoscope_lab.nets.export import export_model
from hemoscope_lab.nets.white import WhiteExpert
from hemoscope_lab.training.loop import LICENCE, Job, fit
from hemoscope_lab.training.white_lessons import NOT_FOR, WhiteLessons
from hemoscope_lab.training.white_views import RED_PX, SIZE_PX

BACKBONE = "vit_small_patch14_dinov2.lvd142m"


def train(job: Job) -> None:
    lessons, net = WhiteLessons(job), WhiteExpert(BACKBONE, len(CLASSES))

    def loss_at(_: float) -> Tensor:
        rows, image = lessons.batch(max(32, job.batch(192)))
        with job.autocast():
            return lessons.loss(net(image)[0], rows)

    steps = fit(job, "white_expert", net, loss_at, rate)
    export_model(
        net,
        {"image": lessons.batch(2)[1]},
        ("logits", "embedding"),
        job.out / "white_expert",
        slot="white_expert",
        name="white_expert_v1",
        licence=LICENCE,
        input={"size_px": SIZE_PX, "red_px": RED_PX, "color": "balanced"},
        labels=list(CLASSES),
        trained=job.provenance("white_expert", lessons.sources, steps) | {"backbone": BACKBONE},
        not_for=NOT_FOR,
    )


def rate(name: str) -> float:
    """Early layers keep more of what pretraining taught them."""
    if block := re.search(r"blocks\.(\d+)", name):
        return 1e-4 * 0.87 ** (WhiteExpert.BLOCKS - 1 - int(block[1]))
    return 1e-3 if "head" in name else 1e-4
