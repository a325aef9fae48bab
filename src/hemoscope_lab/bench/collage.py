"""Photos by the thousand, pasted together from a stock of drawn cells.

Copies of one photo would not do: they are found to be repeats, which spares most of the work.
"""

import numpy as np

from hemoscope.core.arrays import Rgb
from hemoscope.core.labels import Kind
from hemoscope.drawing.field import draw_field
from hemoscope.drawing.optics import Optics

_EVEN_LIGHT = Optics(vignette=0, haze=0)
_WHITE = ("segmented_neutrophil",) * 4 + ("lymphocyte",) * 2 + ("monocyte",)
_STOCK_SIDE = 30  # red-cell widths
_MARGIN_PX = 3
_TRIES = 60


class Collage:
    def __init__(self, red_px: int) -> None:
        side = _STOCK_SIDE * red_px
        drawn = draw_field(
            0, size_px=(side, side), red_px=red_px, crowding=0.06, clustering=0, white=_WHITE, platelets=12,
            contained=True, optics=_EVEN_LIGHT,
        )  # fmt: skip
        boxes = (drawn.cells.box + np.repeat([-_MARGIN_PX, _MARGIN_PX], 2)).round().astype(int).clip(0, side)
        starts_before_end = (boxes[:, None, :2] < boxes[None, :, 2:]).all(axis=2)
        alone = (starts_before_end & starts_before_end.T).sum(axis=1) == 1
        kinds: tuple[Kind, ...] = ("white", "red", "platelet")
        self._stock = [
            [drawn.image[y0:y1, x0:x1] for x0, y0, x1, y1 in boxes[alone & drawn.cells.is_kind(kind)]] for kind in kinds
        ]
        self._glass = draw_field(0, size_px=(side, side), crowding=0, white=(), platelets=0, optics=_EVEN_LIGHT).image

    def paste(self, seed: int, size_px: tuple[int, int], red: int, white: int, platelets: int) -> Rgb:
        """Each cell goes to the first of some random places where it touches no other, or else to the clearest."""
        rng = np.random.default_rng(seed)
        photo = self._glass[: size_px[1], : size_px[0]].copy()
        cells = [
            np.rot90(stock[rng.integers(len(stock))], int(rng.integers(4)))
            for stock, count in zip(self._stock, (white, red, platelets), strict=True)
            for _ in range(count)
        ]
        radii = np.array([max(cell.shape[:2]) / 2 - _MARGIN_PX for cell in cells])
        centers = np.zeros(len(cells), complex)
        for index, cell in enumerate(cells):
            height, width = cell.shape[:2]
            lefts, tops = rng.integers(size_px[0] - width, size=_TRIES), rng.integers(size_px[1] - height, size=_TRIES)
            places = lefts + width / 2 + 1j * (tops + height / 2)
            gaps = np.abs(places[:, None] - centers[:index]) - radii[:index] - radii[index]
            best = gaps.min(axis=1, initial=0).argmax()
            centers[index] = places[best]
            under = photo[tops[best] : tops[best] + height, lefts[best] : lefts[best] + width]
            np.minimum(under, cell, out=under)
        return photo
