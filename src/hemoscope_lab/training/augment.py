"""Other labs, simulated on batches of balanced images: their stain, light, lens, sensor and JPEG."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from hemoscope.film.reading import TYPICAL_RED_DENSITY
from hemoscope_lab.nets.blocks import to_density, to_light

TYPICAL_NUCLEUS = (0.9, 1.5, 0.6)  # optical density in R, G and B
TYPICAL_RED = tuple(TYPICAL_RED_DENSITY.tolist())


def uniform(like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """One draw for each image, shaped to broadcast over it."""
    return torch.empty(len(like), channels, 1, 1, device=like.device).uniform_(low, high)


def log_uniform(like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    return uniform(like, math.log(low), math.log(high), channels).exp()


def sometimes(like: Tensor, chance: float) -> Tensor:
    return (uniform(like, 0, 1) < chance).float()


def smooth_noise(like: Tensor, cells: int, channels: int = 1) -> Tensor:
    coarse = torch.randn(len(like), channels, cells, cells, device=like.device)
    place = torch.linspace(0, cells - 1, like.shape[-1], device=like.device)
    tents = (1 - (place[:, None] - torch.arange(cells, device=like.device)).abs()).clamp(min=0)
    return tents @ coarse @ tents.T


def as_images(batch: Tensor) -> Tensor:
    """Stored `(n, h, w, c)` bytes as `(n, c, h, w)` from 0 to 1."""
    return batch.permute(0, 3, 1, 2).float() / 255


def turned(images: Tensor, size_px: int, zoom: Tensor, shift_px: float, stretch: float = 0.0) -> Tensor:
    """The middle of each image at any angle and mirrored at random; its surroundings are mirrored outward."""
    angle = uniform(images, 0, 2 * math.pi).flatten()
    reach = (size_px / images.shape[-1] / zoom).flatten()
    wide = reach * uniform(images, 1 - stretch, 1 + stretch).flatten() * (1 - 2 * sometimes(images, 0.5).flatten())
    shift = torch.randn(len(images), 2, device=images.device) * 2 * shift_px / images.shape[-1]
    rows = [wide * angle.cos(), -reach * angle.sin(), shift[:, 0], wide * angle.sin(), reach * angle.cos(), shift[:, 1]]
    grid = functional.affine_grid(torch.stack(rows, 1).view(-1, 2, 3), [len(images), 1, size_px, size_px], False)
    return functional.grid_sample(images, grid, "bilinear", "reflection", align_corners=False)


def random_red(like: Tensor, unusual: float) -> Tensor:
    """Red-cell densities: pink to salmon, and with chance `unusual` gray, greenish, blue or purple, and deeper."""
    odd = sometimes(like, unusual)
    red = torch.lerp(uniform(like, 0.1, 0.8), uniform(like, 0.7, 1.25), odd)
    blue = torch.lerp(uniform(like, 0.45, 1.05), uniform(like, 0.3, 1.1), odd)
    depth = torch.lerp(log_uniform(like, 0.16, 0.85), log_uniform(like, 0.25, 1.6), odd)
    return (torch.cat([red, torch.ones_like(red), blue], 1) * depth).flatten(1)


def random_nucleus(like: Tensor) -> Tensor:
    """Nuclear densities from magenta through violet to blue-black, pale to very dark."""
    red = uniform(like, 0.3, 1.0)
    blue = uniform(like, 0.05, 0.85) * (0.45 + 0.55 * red).clamp(min=0.75)
    return (torch.cat([red, torch.ones_like(red), blue], 1) * log_uniform(like, 0.6, 2.3)).flatten(1)


def stain_matrix(red: Tensor, nucleus: Tensor, new_red: Tensor, new_nucleus: Tensor) -> Tensor:
    """The least change of density, as (n, 3, 3), that takes two anchor colors near two others."""
    old, new = torch.stack([red, nucleus], 2), torch.stack([new_red, new_nucleus], 2)
    length = old.norm(dim=1, keepdim=True).clamp(min=0.05)
    old, new = old / length, new / length
    gain = new.norm(dim=1).prod(1).sqrt()[:, None, None]
    # The ridge keeps the matrix tame where red cells and nuclei have nearly one hue.
    gram = old.mT @ old + 0.025 * torch.eye(2, device=red.device)
    fitted = (new - gain * old) @ torch.linalg.inv_ex(gram).inverse @ old.mT
    return gain * torch.eye(3, device=red.device) + fitted


def restained(images: Tensor, red: Tensor, nucleus: Tensor, unusual: float = 0.35) -> tuple[Tensor, Tensor]:
    """The density of each image under another stain and camera curve, and its red cells' new density."""
    amount = (uniform(images, -0.1, 1.9)).clamp(0, 1).flatten(1)
    new_red = torch.lerp(red, random_red(images, unusual), amount)
    new_nucleus = torch.lerp(nucleus, random_nucleus(images), amount)
    new_nucleus = new_nucleus * (1.3 * new_red[:, 1:2] / new_nucleus[:, 1:2]).clamp(min=1)  # always the darker
    matrix = stain_matrix(red, nucleus, new_red, new_nucleus)
    matrix = matrix + 0.02 * torch.randn_like(matrix)
    bend, saturation = uniform(images, -0.3, 0.35), log_uniform(images, 0.7, 1.25)

    def changed(density: Tensor) -> Tensor:
        density = (matrix @ density.flatten(2)).view(density.shape)
        gray = density.mean(1, keepdim=True)
        return (gray + (density - gray) * saturation) * (gray.clamp(min=0) + 0.3) ** bend

    return changed(to_density(images)), changed(red[:, :, None, None]).flatten(1)


def blurred(images: Tensor, sigma: Tensor, radius: int) -> Tensor:
    """A Gaussian blur of its own width for each image, as one convolution over all their channels."""
    count, channels, side, _ = images.shape
    reach = torch.arange(-radius, radius + 1, device=images.device)
    bell = torch.softmax(-0.5 * (reach / sigma.view(count, 1).clamp(min=0.05)).square().clamp(max=30), 1)
    kernel = bell.repeat_interleave(channels, 0)[:, None, None]
    planes = functional.pad(images.reshape(1, -1, side, side), (radius,) * 4, "replicate")
    for each in (kernel, kernel.mT):
        planes = functional.conv2d(planes, each.contiguous(), groups=count * channels)
    return planes.reshape(images.shape)


def noise_like(images: Tensor) -> Tensor:
    """`randn_like` is several times slower on images that are not contiguous."""
    return torch.randn(images.shape, device=images.device)


def with_outlines(density: Tensor, red_px: float, chance: float) -> Tensor:
    """Pale cells with dark rims and bright halos, as a closed condenser or a dry objective shows them."""
    gray = density.mean(1, keepdim=True)
    sigma = uniform(density, 0.035, 0.08) * red_px
    rim = gray - blurred(gray, sigma, math.ceil(0.24 * red_px))
    on = sometimes(density, chance)
    return density * (1 - on * uniform(density, 0, 0.7)) + on * uniform(density, 0.3, 2.2) * rim


def vivid(density: Tensor, chance: float) -> Tensor:
    """As a phone renders it: more contrast and color, until the darkest channel gives out."""
    on, light = sometimes(density, chance), to_light(density)
    gray = light.mean(1, keepdim=True)
    light = gray + (light - gray) * log_uniform(light, 1, 2.0) ** on
    return to_density((1 - (1 - light) * log_uniform(light, 0.9, 1.3) ** on).clamp(min=0))


def photographed(density: Tensor, red_px: float, most_blur: float) -> Tensor:
    """Light from 0 to 1 after the lens and camera. `most_blur` is the widest blur, in red-cell diameters."""
    light = to_light(density)
    flare = uniform(light, 0, 0.3) * sometimes(light, 0.3) * (1 + 0.3 * uniform(light, -1, 1, 3))
    light = torch.lerp(light, torch.ones_like(light), flare)
    light = light * (1 + uniform(light, 0, 0.025) * (smooth_noise(light, 3) + 0.6 * smooth_noise(light, 3, 3)))
    light = light * (uniform(light, 0.94, 1.04) + uniform(light, -0.025, 0.025, 3))
    radius = math.ceil(3 * most_blur * red_px)
    light = blurred(light, uniform(light, 0, 1) ** 1.7 * most_blur * red_px, radius)
    gray = light.mean(1, keepdim=True)
    color = blurred(light - gray, uniform(light, 0, 0.05 * red_px) * sometimes(light, 0.5), radius)
    grain = noise_like(gray) + 0.6 * noise_like(light)
    light = gray + color + blurred(grain, uniform(light, 0, 1.0), 3) * uniform(light, 0, 1) ** 2.5 * 0.04
    halo = light - blurred(light, uniform(light, 0.7, 0.05 * red_px + 0.7), radius + 2)
    light = light + halo * uniform(light, 0, 1.6) * sometimes(light, 0.3)
    return compressed(light, log_uniform(light, 0.004, 0.05) * sometimes(light, 0.5) + 1e-4).clamp(0, 1)


def compressed(images: Tensor, step: Tensor) -> Tensor:
    """JPEG's loss: cosine coefficients of 8 × 8 blocks rounded, the fine ones more coarsely."""
    index = torch.arange(8, device=images.device)
    basis = torch.cos((2 * index + 1) * index[:, None] * math.pi / 16)
    side = images.shape[-1]
    images, blocks = functional.pad(images, (0, -side % 8) * 2, "replicate"), math.ceil(side / 8)
    cosine = torch.kron(*[basis / basis.norm(dim=1, keepdim=True)] * 2)
    steps = step[..., None] * (1 + 0.45 * (index[:, None] + index)).flatten()
    gray = images.mean(1, keepdim=True)
    tiles = torch.cat([gray, images - gray], 1).unflatten(3, (blocks, 8)).unflatten(2, (blocks, 8)).transpose(3, 4)
    tiles = ((tiles.flatten(4) @ cosine.T / steps).round() * steps) @ cosine
    planes = tiles.unflatten(4, (8, 8)).transpose(3, 4).flatten(4).flatten(2, 3)
    return (planes[:, :1] + planes[:, 1:])[..., :side, :side]


def cut_by_the_edge(images: Tensor, nearest_px: float, chance: float) -> Tensor:
    """Now and then the photo ends beside the cell, and the runtime shows bare glass beyond."""
    side = images.shape[-1]
    axis = torch.arange(side, device=images.device) - (side - 1) / 2
    toward = uniform(images, 0, 4).floor() * math.pi / 2
    edge = torch.lerp(uniform(images, side, side), uniform(images, nearest_px, side / 2), sometimes(images, chance))
    return torch.where(axis * toward.cos() + axis[:, None] * toward.sin() < edge, images, 1.0)
