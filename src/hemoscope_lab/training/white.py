"""The white-cell classifier's recipe."""

import re

from torch import Tensor

from hemoscope.film.white import CLASSES
from hemoscope_lab.nets.white import WhiteNet
from hemoscope_lab.training.loop import Job, fit
from hemoscope_lab.training.white_set import WhiteTrainingSet

BACKBONE = "convnext_pico.d1_in1k"
STEPS = 5600
_FROZEN = r"conv_dw|body\.[01]\."  # these layers take half the time of a step and have little to learn


def train(job: Job) -> None:
    net, examples = WhiteNet(BACKBONE, len(CLASSES)), WhiteTrainingSet(job)
    for name, parameter in net.named_parameters():
        parameter.requires_grad_(not re.search(_FROZEN, name))

    def loss_at(_: float) -> Tensor:
        rows, image = examples.batch()
        with job.autocast():
            logits, _maps, features, _embedding = net(image)
        # Sparse features stay silent on bare glass, which keeps the heat maps legible.
        return examples.loss(logits, rows) + 0.05 * features.float().mean()

    steps = fit(job, "white", net, loss_at, lambda name: 3e-4 if name.startswith("body.") else 1e-3, STEPS)
    examples.export(net, "white", ("logits", "maps", "features", "embedding"), steps, backbone=BACKBONE)
