"""The scale model's recipe."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hemoscope.film.scale import OTHER_SCENES, PATCH_PX, PATCH_RED_PX
from hemoscope_lab.datasets.scale_patches import scale_patches
from hemoscope_lab.nets.blocks import to_light
from hemoscope_lab.nets.export import export_model
from hemoscope_lab.nets.scale import ScaleNet
from hemoscope_lab.training import augment
from hemoscope_lab.training.augment import sometimes, uniform
from hemoscope_lab.training.loop import LICENCE, Job, fit
from hemoscope_lab.training.sampling import column, draw, group_weights

_SHARES = {"drawn": 3.5, "not_blood": 2.2, "empty": 0.5, "thick_film": 0.8, "single pbc": 1.4}  # any other has 1
_OCTAVE_STEPS = 6
STEPS, _BATCH = 8000, 32


def train(job: Job) -> None:
    patches = scale_patches(job.data, job.models, job.size, job.seed, job.leave_out)
    images, red_px = column(patches, "image", job.device), column(patches, "red_px", job.device).float()
    scenes = torch.tensor([(*OTHER_SCENES, "thin_film").index(patch.scene) for patch in patches], device=job.device)
    weights = group_weights([patch.source for patch in patches], lambda source, _: _SHARES.get(source, 1.0), job.device)
    anchors = torch.tensor([augment.TYPICAL_RED, augment.TYPICAL_NUCLEUS], device=job.device)
    net = ScaleNet(len(PATCH_RED_PX) + len(OTHER_SCENES))

    def loss_at(_: float) -> Tensor:
        rows = draw(weights, _BATCH)
        image = augment.as_images(images[rows])
        zoom = augment.log_uniform(image, 0.95, 1.2)
        image, width = augment.turned(image, PATCH_PX, zoom, shift_px=3), red_px[rows] * zoom.flatten()
        density = augment.restained(image, *anchors[:, None].expand(2, len(rows), 3))[0]
        density = augment.with_outlines(density, 16, 0.12) * augment.log_uniform(image, 0.7, 1.3)
        image = _under_a_lamp(to_light(density), width.nan_to_num(12))
        with job.autocast():
            logits = net(image.contiguous(memory_format=torch.channels_last))
        return functional.cross_entropy(logits, _targets(width, scenes[rows]))

    steps = fit(job, "scale", net, loss_at, lambda _: 3e-3, STEPS, muon=True)
    export_model(
        net,
        {"image": augment.as_images(images[:2])},
        ("logits",),
        job.out / "scale",
        slot="scale",
        name="scale_v1",
        licence=LICENCE,
        input={"size_px": PATCH_PX, "color": "raw"},
        labels=[*np.char.mod("%.1f px", PATCH_RED_PX).tolist(), *OTHER_SCENES],
        trained=job.provenance("scale", (patch.source.removeprefix("single ") for patch in patches), steps),
    )


def _under_a_lamp(image: Tensor, red_px: Tensor) -> Tensor:
    """The model sees raw photos: dim, tinted, unevenly lit and at times far out of focus, yet still to be scaled."""
    defocus = uniform(image, 0, 0.05) * (1 + 3 * sometimes(image, 0.15)) * red_px.clamp(max=40)[:, None, None, None]
    image = augment.blurred(image, defocus, 24)
    shading = augment.smooth_noise(image, 3) + 0.4 * augment.smooth_noise(image, 6, 3)
    lamp = uniform(image, 0.3, 1.1) * (1 - uniform(image, 0, 0.55, 3) * sometimes(image, 0.7))
    image = image * lamp * (shading * uniform(image, 0, 1) ** 2 * 0.18).exp()
    noise = torch.randn_like(image) * uniform(image, 0, 1) ** 3 * 0.012
    return ((image + noise).clamp(0, 1) * 255).round() / 255


def _targets(red_px: Tensor, scenes: Tensor) -> Tensor:
    """A bell over the widths, whose tails beyond either end mean too fine and too coarse."""
    beyond, count = 12, len(PATCH_RED_PX)
    steps = torch.arange(-beyond, count + beyond, device=red_px.device)
    position = torch.log2(red_px.nan_to_num(20) / float(PATCH_RED_PX[0])) * _OCTAVE_STEPS
    bell = torch.softmax(-0.5 * ((steps - position[:, None]) / 0.7) ** 2, 1)
    tails = torch.stack([bell[:, :beyond].sum(1), bell[:, -beyond:].sum(1)], 1)
    film = functional.pad(torch.cat([bell[:, beyond:-beyond], tails], 1), (0, len(OTHER_SCENES) - 2))
    other = functional.one_hot(scenes + count, count + len(OTHER_SCENES) + 1)[:, :-1].float()
    return torch.where((scenes == len(OTHER_SCENES))[:, None], film, other)
