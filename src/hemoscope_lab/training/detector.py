"""The detector's recipe."""

import torch
from torch import Tensor
from torch.nn import functional

from hemoscope.core.labels import KINDS
from hemoscope.film.view import WORKING_RED_PX
from hemoscope_lab.datasets.field_tiles import NO_BOX, THICK_FILM, TILE_PX, UNSURE, field_tiles
from hemoscope_lab.nets.detector import Detector, grid_points
from hemoscope_lab.nets.export import export_model
from hemoscope_lab.training import augment
from hemoscope_lab.training.loop import LICENCE, Job, fit
from hemoscope_lab.training.sampling import column, draw, group_weights

# Any other set has 0.7.
_SHARES = {"composed": 4.5, "txl-pbc": 2.6, "lmu": 0.3, "pbc": 0.3, "not blood": 0.2, "empty": 0.1, THICK_FILM: 0.3}
STEPS, _BATCH, _WINDOW_PX = 5500, 160, 160


def train(job: Job) -> None:
    tiles = field_tiles(job.data, job.models, job.size, job.seed, job.leave_out)
    images, boxes, extents, reds = (
        column(tiles, name, job.device) for name in ("image", "boxes", "extent", "red_density")
    )
    weights = group_weights([tile.source for tile in tiles], lambda source, _: _SHARES.get(source, 0.7), job.device)
    nucleus = torch.tensor(augment.TYPICAL_NUCLEUS, device=job.device)
    taught = torch.tensor([[1, *[tile.source != THICK_FILM] * 2] for tile in tiles], device=job.device)
    net = Detector()

    def loss_at(_: float) -> Tensor:
        rows = draw(weights, _BATCH)
        image, marks = _windows(augment.as_images(images[rows]), boxes[rows], extents[rows], _WINDOW_PX)
        density = augment.restained(image, reds[rows], nucleus.expand(len(rows), 3))[0]
        density = density * (1 + augment.sometimes(image, 0.15) * augment.uniform(image, 0, 1.2))  # overstained
        density = augment.with_outlines(density, WORKING_RED_PX, 0.15)
        image = augment.photographed(density, WORKING_RED_PX, 0.06)
        with job.autocast():
            logits, shape = net.maps(image.contiguous(memory_format=torch.channels_last))
        return center_loss(logits, shape, marks, taught[rows])

    steps = fit(job, "detector", net, loss_at, lambda _: 4e-3, STEPS)
    export_model(
        net,
        {"image": augment.as_images(images[:1])},
        ("boxes", "scores"),
        job.out / "detector",
        any_size=True,
        tolerance=0.1,  # rounding can move a peak to the next point
        slot="detector",
        name="detector_v1",
        licence=LICENCE,
        input={"red_px": WORKING_RED_PX, "color": "balanced"},
        labels=list(KINDS),
        thresholds={"red": 0.42, "white": 0.25, "platelet": 0.3},
        trained=job.provenance("detector", (tile.source for tile in tiles), steps),
        not_for=["thick films", "bone marrow"],
    )


def _windows(images: Tensor, boxes: Tensor, extents: Tensor, size_px: int) -> tuple[Tensor, Tensor]:
    """A zoomed and mirrored window of each tile, with its boxes."""
    count, device = len(images), images.device
    zoom = (augment.log_uniform(images, 0.8, 1.25) * augment.uniform(images, 0.94, 1.06, 2)).flatten(1)
    slack = extents - size_px / zoom
    middle = extents / 2 + (torch.rand(count, 2, device=device) - 0.5) * (slack.abs() + 16)
    zoom = zoom * (1 - 2 * (torch.rand(count, 2, device=device) < 0.5))
    theta = torch.cat([torch.diag_embed(size_px / TILE_PX / zoom), (2 * middle / TILE_PX - 1)[..., None]], 2)
    grid = functional.affine_grid(theta, [count, 1, size_px, size_px], False)
    windows = 1 - functional.grid_sample(1 - images, grid, align_corners=False)
    corners = (boxes[..., :4].unflatten(2, (2, 2)) - middle[:, None, None]) * zoom[:, None, None] + size_px / 2
    if torch.rand(()) < 0.5:
        windows, corners = windows.mT, corners.flip(3)
    low, high = corners.amin(2), corners.amax(2)
    whole = (high - low).prod(2)
    low, high = low.clamp(0, size_px), high.clamp(0, size_px)
    shown, kinds = (high - low).prod(2) / whole.clamp(min=1e-3), boxes[..., 4]
    kinds = torch.where((shown < 0.1) | (kinds == NO_BOX), NO_BOX, torch.where(shown < 0.35, UNSURE, kinds))
    return windows.contiguous(), torch.cat([low, high, kinds[..., None]], 2)


def center_loss(logits: Tensor, shape: Tensor, boxes: Tensor, taught: Tensor) -> Tensor:
    """Focal loss on a bell around each center ("Objects as Points", Zhou et al.), and L1 on the boxes near it.

    `taught` says which kinds each image has all boxed.
    """
    order = (boxes[..., 4] == NO_BOX).byte().argsort(dim=1, stable=True)[:, :112]
    boxes = boxes.gather(1, order[..., None].expand(-1, -1, 5))
    centers, sides, kinds = (boxes[..., :2] + boxes[..., 2:4]) / 2, boxes[..., 2:4] - boxes[..., :2], boxes[..., 4]
    points = grid_points(logits)
    offsets = (points[0, 0, 0] - centers[..., None]) / (sides / 7).clamp(min=1.8)[..., None]  # (n, boxes, xy, side)
    profile = -0.5 * offsets.square()
    profile = (profile - profile.amax(3, keepdim=True)).exp()  # the nearest point is the peak
    bells = profile[:, :, 1, :, None] * profile[:, :, 0, None, :]

    def highest(wanted: Tensor) -> tuple[Tensor, Tensor]:
        return tuple((bells * wanted[..., None, None]).max(1))  # type: ignore[return-value]

    target = torch.stack([highest(kinds == kind)[0] for kind in range(len(KINDS))], 1)
    peak, chance = target == 1, logits.sigmoid()
    judged = highest(kinds == UNSURE)[0][:, None] < 0.05
    hit = -functional.logsigmoid(logits) * (1 - chance) ** 2 * peak
    false = -functional.logsigmoid(-logits) * chance**2 * (1 - target) ** 4 * judged
    per_kind = ((hit + false).sum((2, 3)) * taught).sum(0)
    focal = (per_kind[0] + 3 * per_kind[1] + 1.5 * per_kind[2]) / peak.sum().clamp(min=1)

    closeness, owner = highest(kinds >= 0)
    owned = torch.cat([centers, sides], 2).gather(1, owner.flatten(1)[..., None].expand(-1, -1, 4))
    center, side = owned.mT.unflatten(2, owner.shape[1:]).split(2, 1)
    side = side.clamp(min=2)
    offset_error = (points + shape[:, :2] * WORKING_RED_PX / 2 - center).abs() / side
    size_error = (shape[:, 2:] - (side / WORKING_RED_PX).log()).abs()
    weight = closeness.square() * (closeness > 0.3)
    return focal + 2 * ((2 * offset_error + size_error).sum(1) * weight).sum() / weight.sum().clamp(min=1)
