"""A white cell as another lab would show it: other surroundings, stain, optics and framing."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from hemoscope_lab.datasets.catalog import CELL_SET_RED_PX
from hemoscope_lab.datasets.white_examples import RESHAPED, SIDE_PX, TWO_LOBED, WhiteExample
from hemoscope_lab.nets.blocks import to_density, to_light
from hemoscope_lab.training import augment
from hemoscope_lab.training.augment import log_uniform, sometimes, uniform
from hemoscope_lab.training.sampling import column

SIZE_PX, RED_PX = 128, 40
# The training sets' lymphocytes are mostly small and their blasts large. Other labs have large lymphocytes and small
# blasts, so size alone must not tell them apart.
_SWELLING = {"lymphocyte": 0.3, "monocyte": 0.12, "blast": -0.18}
# How often a type gets dark granules added. Some stains show primary granules more coarsely than the training labs'.
_COARSE_GRANULES = {"promyelocyte": 0.35, "myelocyte": 0.45, "metamyelocyte": 0.35, "band_neutrophil": 0.15}
_COARSE_GRANULES |= {"segmented_neutrophil": 0.12, "neutrophil": 0.12}


class WhiteViews:
    def __init__(self, examples: Sequence[WhiteExample], surroundings: np.ndarray, device: torch.device) -> None:
        names = ("planes", "red_density", "nucleus_density", "alone")
        self.planes, self.red, self.nucleus, self.alone = (column(examples, name, device) for name in names)
        swelling = [_SWELLING.get(each.label, 0.0) * (each.source not in (RESHAPED, TWO_LOBED)) for each in examples]
        self.swelling = torch.tensor(swelling, device=device)
        self.granules = torch.tensor([_COARSE_GRANULES.get(example.label, 0.0) for example in examples], device=device)
        self.surroundings = torch.from_numpy(surroundings).to(device)
        self.anchors = torch.tensor([augment.TYPICAL_RED, augment.TYPICAL_NUCLEUS], device=device)

    def __call__(self, rows: Tensor, framed: bool = True) -> Tensor:
        planes = augment.as_images(self.planes[rows])
        zoom = RED_PX / CELL_SET_RED_PX * log_uniform(planes, 0.9, 1.11) * log_uniform(planes, 0.85, 1.17)
        swell = 1 + self.swelling[rows, None, None, None] * uniform(planes, -0.4, 1).clamp(min=0)
        swell = swell * log_uniform(planes, 0.95, 1.2)  # on a thin film, white cells spread more than red ones
        planes = augment.turned(planes, SIZE_PX, zoom * swell, shift_px=4, stretch=0.06)
        cell, nucleus = planes[:, 3:4], planes[:, 4:]
        density = _retouched(to_density(planes[:, :3]), cell, nucleus)
        density = _regranulated(density, (cell - nucleus).clamp(min=0), self.nucleus[rows], self.granules[rows])
        density, red = augment.restained(to_light(density), self.red[rows], self.nucleus[rows], unusual=0.2)

        alone = self.alone[rows].float()[:, None, None, None]
        swapped = torch.maximum(sometimes(planes, 0.55), alone)
        lysed = sometimes(planes, 0.22)  # some rapid stains leave no red cells, and tint the glass instead
        around = self._around(rows, zoom) * torch.lerp(log_uniform(planes, 0.6, 1.4), uniform(planes, 0, 0.2), lysed)
        tint = (
            lysed
            * sometimes(planes, 0.6)
            * uniform(planes, 0, 0.3)
            * uniform(planes, 0, 1, 3)
            * (red / red.amax(1, True))[..., None, None]
        )
        composed = (density - tint * cell) * torch.maximum(cell, alone) + around * (1 - cell)
        image = augment.photographed(augment.vivid(torch.lerp(density, composed, swapped), 0.35), RED_PX, 0.055)
        return (_framed(image) if framed else image).contiguous(memory_format=torch.channels_last)

    def _around(self, rows: Tensor, zoom: Tensor) -> Tensor:
        """Red cells, or now and then a crowd of other nucleated cells, so that neighbors tell nothing."""
        count, device = len(rows), rows.device
        fields = self.surroundings[torch.randint(len(self.surroundings), (count,), device=device)]
        others = self.planes[torch.randint(len(self.planes), (count // 6,), device=device), ..., :3]
        fields[: len(others)] = others.roll((SIDE_PX // 2, SIDE_PX // 3), (1, 2))
        images = augment.turned(augment.as_images(fields), SIZE_PX, zoom, shift_px=10)
        red, nucleus = self.anchors[:, None].expand(2, count, 3)
        return augment.restained(images, red, nucleus, unusual=0.2)[0]


def _retouched(density: Tensor, cell: Tensor, nucleus: Tensor) -> Tensor:
    """Labs differ in how crisp chromatin looks and how deeply cytoplasm stains; neither must tell a cell's type."""
    grain = density - augment.blurred(density, uniform(density, 1.2, 3.0), 8)
    crispness = log_uniform(density, 0.45, 1.7) ** sometimes(density, 0.7)
    density = density + grain * (crispness - 1) * (nucleus * 2 - 1).clamp(min=0)
    cytoplasm = (cell - nucleus).clamp(min=0)
    gain = log_uniform(density, 0.6, 1.7) * uniform(density, 0.88, 1.12, 3)
    return density * (1 + (gain - 1) * cytoplasm * sometimes(density, 0.7))


def _regranulated(density: Tensor, cytoplasm: Tensor, nucleus: Tensor, coarse_chance: Tensor) -> Tensor:
    """Granules fainter or bolder, and of another color: under many stains an eosinophil is not orange."""
    dye = torch.lerp(nucleus / nucleus.mean(1, keepdim=True), torch.ones_like(nucleus), 0.3)[..., None, None]
    grain = density - augment.blurred(density, uniform(density, 1.5, 2.5), 6)
    changed = density + grain * (log_uniform(density, 0.6, 2.0) - 1)
    changed = torch.lerp(
        changed, changed.mean(1, keepdim=True) * dye, uniform(density, 0.3, 1) * sometimes(density, 0.3)
    )
    dots = augment.blurred(augment.noise_like(cytoplasm), uniform(density, 0.7, 1.4), 4)
    dots = (dots / dots.std((2, 3), keepdim=True) - uniform(density, 0.3, 1.4)).clamp(0, 1)
    added = uniform(density, 0.15, 0.7) * (uniform(density, 0, 1) < coarse_chance[:, None, None, None])
    stained = (density.mean(1, keepdim=True) / 0.15).clamp(0, 1)  # the mask takes in some glass
    return torch.lerp(density, changed + dots * added * stained * dye, (2 * cytoplasm - 1).clamp(min=0))


def _framed(image: Tensor) -> Tensor:
    """Tight exports and the edge of a field, beyond which the runtime shows bare glass."""
    axis = torch.arange(SIZE_PX, device=image.device) - (SIZE_PX - 1) / 2
    x, y = axis[None, :], axis[:, None]
    half = torch.lerp(uniform(image, 64, 65), uniform(image, 34, 66), sometimes(image, 0.3))
    side = (uniform(image, 0, 4).floor()) * math.pi / 2
    edge = torch.lerp(uniform(image, 64, 65), uniform(image, 16, 50), sometimes(image, 0.08))
    inside = (x.abs() < half) & (y.abs() < half) & (x * side.cos() + y * side.sin() < edge)
    return torch.where(inside, image, 1.0)
