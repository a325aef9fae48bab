"""Fields and crops as byte tensors, resampled by the runtime's own readers."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hemoscope.images.array import ArrayPicture
from hemoscope.images.picture import Picture, PixelBox
from hemoscope_lab.datasets.catalog import read_rgb

PADDING = 114  # the gray that the runtime pads a photo with


class Region(NamedTuple):
    path: Path
    box: Sequence[float]  # x0, y0, x1, y1


class Fitted(NamedTuple):
    images: Tensor  # (n, 3, side, side)
    zoom: NDArray[np.float32]  # (n,): its pixels for each of the original's


def whole_pixels(box: Sequence[float], size_px: tuple[int, int]) -> PixelBox:
    """A box inside the picture, at least one pixel wide."""
    x0, y0 = (min(max(round(box[axis]), 0), size_px[axis] - 1) for axis in (0, 1))
    return x0, y0, min(max(round(box[2]), x0 + 1), size_px[0]), min(max(round(box[3]), y0 + 1), size_px[1])


def crops(regions: Sequence[Region], side: int, device: torch.device) -> Tensor:
    """Each region stretched to a square."""
    images = np.empty((len(regions), side, side, 3), np.uint8)

    def cut(row: int, picture: Picture) -> None:
        images[row] = picture.read((side, side), whole_pixels(regions[row].box, picture.size_px))

    for_each([region.path for region in regions], cut)
    return _on(device, images)


def fitted(
    paths: Sequence[Path], side: int, device: torch.device, window: Callable[[int, Picture], PixelBox] | None = None
) -> Fitted:
    """Each picture, or its `window`, fitted into a square and padded at the right and bottom."""
    images = np.full((len(paths), side, side, 3), PADDING, np.uint8)
    zoom = np.empty(len(paths), np.float32)

    def fit(row: int, picture: Picture) -> None:
        x0, y0, x1, y1 = window(row, picture) if window else (0, 0, *picture.size_px)
        zoom[row] = side / max(x1 - x0, y1 - y0)
        width, height = (max(1, round(extent * float(zoom[row]))) for extent in (x1 - x0, y1 - y0))
        images[row, :height, :width] = picture.read((width, height), (x0, y0, x1, y1))

    for_each(paths, fit)
    return Fitted(_on(device, images), zoom)


def for_each(paths: Sequence[Path], work: Callable[[int, Picture], None]) -> None:
    """`work(row, picture)` on several threads; a run of rows with one path decodes it once."""

    def each_row(rows: list[int]) -> None:
        picture = ArrayPicture(read_rgb(paths[rows[0]]))
        for row in rows:
            work(row, picture)

    with ThreadPoolExecutor(min(torch.get_num_threads(), 6)) as threads:
        list(threads.map(each_row, [list(rows) for _, rows in groupby(range(len(paths)), paths.__getitem__)]))


def _on(device: torch.device, images: NDArray[Any]) -> Tensor:
    return torch.from_numpy(images).to(device).permute(0, 3, 1, 2)
