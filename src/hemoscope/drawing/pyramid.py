"""A mosaic of repeated square tiles, written as a pyramidal TIFF."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray

from hemoscope.core.arrays import Rgb
from hemoscope.drawing.optics import as_jpeg

_LEVEL_STEP = 4
_QUALITY = 88


def write_pyramid(path: Path, pool: Sequence[Rgb], layout: NDArray[np.intp], *, um_per_px: float) -> None:
    """`layout` holds a position in `pool` for each tile of level 0.

    Level 0 stores each tile of the pool once and points to it from every place where it is used, which keeps
    ten gigapixels to a few hundred megabytes.
    """
    side = len(pool[0])
    _, first_uses, distinct = np.unique(layout.ravel(), return_index=True, return_inverse=True)
    stored = {int(place): as_jpeg(pool[layout.flat[place]], _QUALITY) for place in first_uses}
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        reduction = 1
        while reduction == 1 or (reduction <= side and max(layout.shape) >= reduction / 2):
            full = (stored.get(place, b"") for place in range(layout.size))
            tiff.write(
                full if reduction == 1 else _reduced_tiles(pool, layout, reduction),
                shape=(layout.shape[0] * side // reduction, layout.shape[1] * side // reduction, 3),
                dtype=np.uint8,
                tile=(side, side),
                compression="jpeg",
                photometric="ycbcr",
                subsampling=(2, 2),
                subfiletype=int(reduction > 1),
                resolution=(1e4 / um_per_px / reduction,) * 2,
                resolutionunit="centimeter",
                description="A blood film drawn by hemoscope",
                metadata=None,
            )
            reduction *= _LEVEL_STEP
    with tifffile.TiffFile(path, mode="r+") as written:
        for name in ("TileOffsets", "TileByteCounts"):
            tag = written.pages.first.tags[name]
            tag.overwrite(np.array(tag.value)[first_uses][distinct].tolist())


def _reduced_tiles(pool: Sequence[Rgb], layout: NDArray[np.intp], reduction: int) -> Iterator[bytes]:
    side = len(pool[0])
    small = np.array([cv2.resize(tile, (side // reduction,) * 2, interpolation=cv2.INTER_AREA) for tile in pool], "B")
    padded = np.pad(layout, [(0, -length % reduction) for length in layout.shape], "edge")
    for top in range(0, len(padded), reduction):
        for left in range(0, padded.shape[1], reduction):
            pieces = small[padded[top : top + reduction, left : left + reduction]]
            yield as_jpeg(pieces.swapaxes(1, 2).reshape(side, side, 3), _QUALITY)
