"""A whole slide of any size, composed from a pool of drawn tiles."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hemoscope.core.arrays import Box
from hemoscope.core.cells import Cells
from hemoscope.core.labels import RED_CELL_UM
from hemoscope.drawing.field import TYPICAL_STAIN, DrawnField, draw_field
from hemoscope.drawing.optics import Optics
from hemoscope.drawing.pyramid import write_pyramid
from hemoscope.drawing.red_forms import RedLook
from hemoscope.drawing.stain import Stain

TILE_PX = 512
NORMAL_DIFFERENTIAL = {
    "segmented_neutrophil": 0.56,
    "band_neutrophil": 0.02,
    "lymphocyte": 0.31,
    "monocyte": 0.07,
    "eosinophil": 0.03,
    "basophil": 0.01,
}
# In the order that the spreader leaves them: where each ends along the slide, and how its red cells lie.
_ZONES: dict[str, tuple[float, dict[str, Any]]] = {
    "thick": (0.25, {"crowding": 1.5, "rouleaux": 0.6, "look": RedLook(pallor_depth=0.3, molding=0, merge=0.2)}),
    "crowded": (0.4, {"crowding": 0.8, "rouleaux": 0.4, "look": RedLook(pallor_depth=0.6, molding=0.2)}),
    "monolayer": (0.76, {"crowding": 0.4}),
    "feathered": (0.94, {"crowding": 0.13, "clustering": 0.7, "look": RedLook(pallor_depth=0, molding=1)}),
    "glass": (math.inf, {"crowding": 0}),
}
ZONES = tuple(_ZONES)
_SCANNER = Optics(vignette=0, haze=0.002, noise=1, lamp=(243, 241, 242))


@dataclass(frozen=True, eq=False)
class DrawnSlide:
    path: Path
    um_per_px: float
    zones: NDArray[np.intp]  # (rows, columns) of tiles: positions in ZONES
    layout: NDArray[np.intp]  # the same shape: positions in `pool`
    pool: tuple[Cells, ...]  # the cells of each distinct tile

    @property
    def size_px(self) -> tuple[int, int]:
        return self.layout.shape[1] * TILE_PX, self.layout.shape[0] * TILE_PX

    def zone_at(self, x: float, y: float) -> str:
        return ZONES[self.zones[int(y // TILE_PX), int(x // TILE_PX)]]

    def counts(self, zone: str | None = None) -> Counter[str]:
        """The cells of each label in one of `ZONES`, or on the whole slide."""
        tiles = self.layout if zone is None else self.layout[self.zones == ZONES.index(zone)]
        total: Counter[str] = Counter()
        for tile, uses in Counter(tiles.ravel().tolist()).items():
            total.update({label: count * uses for label, count in Counter(self.pool[tile].label_names()).items()})
        return total

    def cells_in(self, box: Box) -> Cells:
        """The cells whose centers lie in a box, in the pixels of level 0."""
        left, top = (max(int(edge // TILE_PX), 0) for edge in box[:2])
        right, bottom = (max(math.ceil(edge / TILE_PX), 0) for edge in box[2:])
        parts = []
        for (row, column), tile in np.ndenumerate(self.layout[top:bottom, left:right]):
            corner = np.tile([left + column, top + row], 2) * TILE_PX
            parts.append(self.pool[tile].updated(slice(None), box=self.pool[tile].box + corner))
        cells = Cells.joined(parts)
        return cells.where(np.flatnonzero(((cells.centers() >= box[:2]) & (cells.centers() < box[2:])).all(1)))


def draw_slide(
    path: Path,
    seed: int,
    *,
    size_px: tuple[int, int],
    red_px: float = 30,
    differential: dict[str, float] = NORMAL_DIFFERENTIAL,
    red_per_white: float = 300,
    variety: int = 96,
    stain: Stain = TYPICAL_STAIN,
) -> DrawnSlide:
    """Writes a pyramidal TIFF: a thick end on the left, then a monolayer and a feathered edge, with glass around.

    `size_px` is rounded up to whole tiles. The monolayer has up to `variety` distinct tiles, each other zone an eighth
    of that, and drawing them takes most of the time.
    """
    rng = np.random.default_rng(seed)
    zones = _zone_map(rng, math.ceil(size_px[1] / TILE_PX), math.ceil(size_px[0] / TILE_PX))
    layout = np.zeros_like(zones)
    pool: list[DrawnField] = []
    for position, (zone, (_, settings)) in enumerate(_ZONES.items()):
        uses = int(np.count_nonzero(zones == position))
        distinct = min(uses, variety if zone == "monolayer" else max(variety // 8, 1))
        if not distinct:
            continue
        layout[zones == position] = len(pool) + rng.permutation(uses) % distinct
        red_cells = distinct * settings["crowding"] * (TILE_PX / red_px) ** 2 / (np.pi / 4)
        white = rng.permutation(_in_proportion(differential, round(red_cells / red_per_white)))
        pool += [
            draw_field(
                int(rng.integers(2**32)),
                size_px=(TILE_PX, TILE_PX),
                red_px=red_px,
                white=white[tile::distinct].tolist(),
                contained=True,
                stain=stain,
                optics=_SCANNER,
                **settings,
            )
            for tile in range(distinct)
        ]
    write_pyramid(path, [tile.image for tile in pool], layout, um_per_px=RED_CELL_UM / red_px)
    return DrawnSlide(path, RED_CELL_UM / red_px, zones, layout, tuple(tile.cells for tile in pool))


def _zone_map(rng: Generator, rows: int, columns: int) -> NDArray[np.intp]:
    """A tongue, whose tip is more ragged than its base."""
    along, across = (np.arange(columns) + 0.5) / columns, 2 * (np.arange(rows)[:, None] + 0.5) / rows - 1
    spread = along * (1 + 0.25 * across**2) + along**4 * rng.normal(0, 0.03, (rows, 1))
    zones = np.searchsorted([end for end, _ in _ZONES.values()], spread)
    return np.where((np.abs(across) > 0.9) | (along < 0.03), ZONES.index("glass"), zones)


def _in_proportion(shares: dict[str, float], total: int) -> list[str]:
    ends = np.cumsum(list(shares.values())) / sum(shares.values())
    return [list(shares)[position] for position in np.searchsorted(ends, (np.arange(total) + 0.5) / total)]
