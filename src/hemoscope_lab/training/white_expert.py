"""The recipe of the larger network that gives a second opinion on white cells."""

from torch import Tensor

from hemoscope.film.white import CLASSES
from hemoscope_lab.nets.transformer import DINOV2
from hemoscope_lab.nets.white import WhiteExpert
from hemoscope_lab.training.loop import Job, fit
from hemoscope_lab.training.white_set import WhiteTrainingSet

BACKBONE = DINOV2
STEPS = 4200


def train(job: Job) -> None:
    net, examples = WhiteExpert(BACKBONE, len(CLASSES)), WhiteTrainingSet(job)

    def loss_at(_: float) -> Tensor:
        rows, image = examples.batch()
        with job.autocast():
            return examples.loss(net(image)[0], rows)

    steps = fit(job, "white_expert", net, loss_at, net.trunk.rate, STEPS)
    examples.export(net, "white_expert", ("logits", "embedding"), steps, backbone=BACKBONE)
