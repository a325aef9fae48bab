"""The white-cell classifier's recipe."""

import re

from torch import Tensor, nn

from hemoscope.film.white import CLASSES
from hemoscope_lab.nets.white import WhiteExpert, WhiteNet
from hemoscope_lab.training import white_expert
from hemoscope_lab.training.loop import Job, distilled_loss, fit
from hemoscope_lab.training.white_lessons import WhiteLessons

BACKBONE = "convnext_pico.d1_in1k"
TEACHING_DEVICES = ("cuda",)  # on a CPU the teacher would take most of the time


def train(job: Job) -> None:
    lessons = WhiteLessons(job)
    nets = nn.ModuleDict({"white": WhiteNet(BACKBONE, len(CLASSES))})
    if job.device.type == "cpu":  # these layers take half the time of a step and have little to learn
        for name, parameter in nets.named_parameters():
            parameter.requires_grad_(not re.search(r"conv_dw|body\.[01]\.", name))
    if job.device.type in TEACHING_DEVICES:
        nets["teacher"] = WhiteExpert(white_expert.BACKBONE, len(CLASSES))

    def loss_at(progress: float) -> Tensor:
        rows, image = lessons.batch(max(32, job.batch(192)))
        with job.autocast():
            logits, _maps, features, _embedding = nets["white"](image)
            taught = nets["teacher"](image)[0] if "teacher" in nets else None
        # Sparse features stay silent on bare glass, which keeps the heat maps legible.
        loss = lessons.loss(logits, rows) + 0.05 * features.float().mean()
        if taught is not None:
            loss += lessons.loss(taught, rows) + min(1.0, 3 * progress) * distilled_loss(logits, taught)
        return loss

    steps = fit(job, "white", nets, loss_at, _rate)
    teacher = white_expert.BACKBONE if "teacher" in nets else None
    outputs = ("logits", "maps", "features", "embedding")
    lessons.export(nets["white"], "white", outputs, steps, backbone=BACKBONE, teacher=teacher)


def _rate(name: str) -> float:
    if name.startswith("teacher"):
        return white_expert.rate(name)
    return 3e-4 if ".body." in name else 1e-3
