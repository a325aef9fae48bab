"""The recipe of the larger network that gives a second opinion on white cells."""

import re

from torch import Tensor

from hemoscope.film.white import CLASSES
from hemoscope_lab.nets.white import WhiteExpert
from hemoscope_lab.training.loop import Job, fit
from hemoscope_lab.training.white_lessons import WhiteLessons

BACKBONE = "vit_small_patch14_dinov2.lvd142m"


def train(job: Job) -> None:
    lessons, net = WhiteLessons(job), WhiteExpert(BACKBONE, len(CLASSES))

    def loss_at(_: float) -> Tensor:
        rows, image = lessons.batch(max(32, job.batch(192)))
        with job.autocast():
            return lessons.loss(net(image)[0], rows)

    steps = fit(job, "white_expert", net, loss_at, rate)
    lessons.export(net, "white_expert", ("logits", "embedding"), steps, backbone=BACKBONE)


def rate(name: str) -> float:
    """Early layers keep more of what pretraining taught them."""
    if block := re.search(r"blocks\.(\d+)", name):
        return 1e-4 * 0.87 ** (WhiteExpert.BLOCKS - 1 - int(block[1]))
    return 1e-3 if "head" in name else 1e-4
