"""A red cell as another lab would show it: other stain, optics and framing."""

import torch
from torch import Tensor
from torch.nn import functional

from hemoscope_lab.datasets.red_examples import RED_PX
from hemoscope_lab.nets.blocks import to_density, to_light
from hemoscope_lab.training import augment


def red_views(images: Tensor, reference: Tensor, size_px: int, red_px: float) -> tuple[Tensor, Tensor]:
    """Stored crops at another size and scale, and their fields' red-cell color, under a random stain and camera."""
    image = _turned(images, size_px, red_px, 1.04)
    image = _with_contrast(image, reference)
    nucleus = torch.tensor(augment.TYPICAL_NUCLEUS, device=image.device).expand_as(reference)
    density, reference = augment.restained(image, reference, nucleus, unusual=0.35)
    # Where cells are thick, a camera's darkest channel gives out first, and the hue shifts with no parasite there.
    excess = (density.mean(1, keepdim=True) - reference.mean(1)[:, None, None, None]).clamp(0, 0.6)
    density = density + excess * augment.uniform(image, -0.35, 0.35, 3) * augment.sometimes(image, 0.4)
    outlined = augment.with_outlines(density, red_px, 0.07)
    reference = reference * (outlined.mean((1, 2, 3)) / density.mean((1, 2, 3)).clamp(min=0.01)).clamp(0.3, 1)[:, None]
    reference = reference * (augment.log_uniform(image, 0.9, 1.1) * augment.uniform(image, 0.96, 1.04, 3)).flatten(1)
    return augment.photographed(outlined, red_px, 0.033), reference


def mixed_views(images: Tensor, reference: Tensor, size_px: int, red_px: float) -> tuple[Tensor, Tensor]:
    """A third of the views keep their own stain and sharpness, in which faint rings and shapes show best."""
    count = max(1, len(images) // 3)
    others, colors = red_views(images[count:], reference[count:], size_px, red_px)
    return torch.cat([_turned(images[:count], size_px, red_px, 1.02), others]), torch.cat([reference[:count], colors])


def resized(image: Tensor, size_px: int) -> Tensor:
    if image.shape[-1] != size_px:
        image = functional.interpolate(image, (size_px, size_px), mode="bilinear", antialias=True)
    return image.contiguous(memory_format=torch.channels_last)


def _with_contrast(image: Tensor, reference: Tensor) -> Tensor:
    """Stains differ in how far a parasite or a speck stands out from its cell."""
    density, hue = to_density(image), functional.normalize(reference)[:, :, None, None]
    departure = density - (density * hue).sum(1, keepdim=True) * hue
    faint = 1 / (1 + 3 * departure.abs().amax((1, 2, 3), keepdim=True))
    return to_light(density + departure * faint * augment.uniform(image, -0.2, 2.5)).clamp(min=0)


def _turned(images: Tensor, size_px: int, red_px: float, most_zoom: float) -> Tensor:
    image = augment.as_images(images)
    image = resized(image, round(image.shape[-1] * red_px / RED_PX))
    return augment.turned(image, size_px, augment.log_uniform(image, 1 / most_zoom, most_zoom), shift_px=red_px / 30)
