"""What the analysis needs of an image, whether it is a photo, an array or a slide."""

from typing import Protocol

from hemoscope.core.arrays import Rgb

PixelBox = tuple[int, int, int, int]  # x0, y0, x1, y1


class Picture(Protocol):
    @property
    def name(self) -> str:
        """The path as given, or as found under the given folder."""

    @property
    def size_px(self) -> tuple[int, int]:
        """Width and height as a viewer shows it."""

    @property
    def um_per_px(self) -> float | None:
        """The scale that a slide's file states, where that is plausible."""

    def read(self, size_px: tuple[int, int], box: PixelBox | None = None) -> Rgb:
        """The pixels of `box` (default: all), resampled to `size_px` without aliasing. The box lies inside."""


def size_within(size_px: tuple[int, int], longest_px: int) -> tuple[int, int]:
    """`size_px` reduced, never enlarged, so that neither side exceeds `longest_px`."""
    zoom = min(1.0, longest_px / max(size_px))
    return max(1, round(size_px[0] * zoom)), max(1, round(size_px[1] * zoom))
