"""Pictures whose pixels fit in memory."""

from abc import ABC, abstractmethod

from hemoscope.core.arrays import Rgb
from hemoscope.images.picture import PixelBox
from hemoscope.images.resample import halved, halvings_for, resampled


class PyramidPicture(ABC):
    """Keeps each halving that a read has needed. A read may return a read-only view of one."""

    def __init__(self, name: str, size_px: tuple[int, int], um_per_px: float | None = None) -> None:
        self.name = name
        self.size_px = size_px
        self.um_per_px = um_per_px
        self._levels: dict[int, Rgb] = {}

    def read(self, size_px: tuple[int, int], box: PixelBox | None = None) -> Rgb:
        x0, y0, x1, y1 = box or (0, 0, *self.size_px)
        halvings = halvings_for((x0, y0, x1, y1), size_px)
        step = 2**halvings
        return resampled(self._level(halvings), (x0 / step, y0 / step, x1 / step, y1 / step), size_px)

    def _level(self, halvings: int) -> Rgb:
        if halvings not in self._levels:
            decoded = self._decoded(halvings)
            level = (halved(self._level(halvings - 1)) if decoded is None else decoded).view()
            level.flags.writeable = False
            self._levels[halvings] = level
        return self._levels[halvings]

    @abstractmethod
    def _decoded(self, halvings: int) -> Rgb | None:
        """The pixels halved this often, or None where halving the next larger level is the way to get them."""


class ArrayPicture(PyramidPicture):
    def __init__(self, rgb: Rgb, name: str = "image", um_per_px: float | None = None) -> None:
        super().__init__(name, (rgb.shape[1], rgb.shape[0]), um_per_px)
        self._rgb = rgb

    def _decoded(self, halvings: int) -> Rgb | None:
        return None if halvings else self._rgb
