"""A part of a picture, as a picture."""

from hemoscope.core.arrays import Rgb
from hemoscope.images.array import ArrayPicture
from hemoscope.images.picture import Picture, PixelBox


class Window:
    """Its coordinates start at the top left of `box`."""

    def __init__(self, picture: Picture, box: PixelBox) -> None:
        self.name = picture.name
        self.size_px = (box[2] - box[0], box[3] - box[1])
        self.um_per_px = picture.um_per_px
        self.box = box
        self._picture = picture

    def read(self, size_px: tuple[int, int], box: PixelBox | None = None) -> Rgb:
        x0, y0, x1, y1 = box or (0, 0, *self.size_px)
        left, top = self.box[:2]
        return self._picture.read(size_px, (left + x0, top + y0, left + x1, top + y1))

    def loaded(self) -> ArrayPicture:
        """Decoded once at full size, for many reads."""
        return ArrayPicture(self.read(self.size_px), self.name, self.um_per_px)
