"""A canvas that remembers the cells laid on it."""

from dataclasses import dataclass

import cv2
import numpy as np

from hemoscope.core.arrays import Floats, Mask
from hemoscope.core.cells import Cells
from hemoscope.core.labels import Kind
from hemoscope.drawing.sprite import Sprite, Window, stamp, windows

_LEAST_VISIBLE = 1 / 3  # a cell of which less shows is not listed
_MOST_COVERED = 0.04  # a red cell with more under or over another is not whole


@dataclass(frozen=True, eq=False)
class _Laid:
    kind: Kind
    label: str
    infected: bool
    area_px: int
    window: Window
    shown: Mask  # within the window


class Scene:
    def __init__(self, view: Mask, red_px: float, *, contained: bool = False) -> None:
        """With `contained`, whatever would cross an edge is pushed inside."""
        self._contained = contained
        self.density: Floats = np.zeros((*view.shape, 3), np.float32)
        self._view = view
        self._red_px = red_px
        self._layers = np.zeros(view.shape, np.uint8)  # how many red and white cells cover each pixel
        self._laid: list[_Laid] = []

    def add(self, sprite: Sprite, place: complex, merge: float = 0) -> None:
        """Something that is no cell, at a place in red-cell diameters."""
        stamp(self.density, sprite.density, *self._center_px(sprite, place), merge=merge)

    def add_cell(
        self, sprite: Sprite, place: complex, kind: Kind, label: str, *, infected: bool = False, merge: float = 0
    ) -> None:
        self.add(sprite, place, merge)
        body = sprite.mask >= 0.5
        there, part = windows(self._view.shape, body.shape, *self._center_px(sprite, place))
        shown = body[part] & self._view[there]
        if kind != "platelet":
            self._layers[there] += shown
        area_px = int(np.count_nonzero(body))
        if np.count_nonzero(shown) >= max(_LEAST_VISIBLE * area_px, 1):
            self._laid.append(_Laid(kind, label, infected, area_px, there, shown))

    def cells(self) -> Cells:
        if not self._laid:
            return Cells.of()
        return Cells.of(
            len(self._laid),
            box=[self._box(cell) for cell in self._laid],
            kind=[cell.kind for cell in self._laid],
            label=[cell.label for cell in self._laid],
            confidence=1,
            infected=[cell.infected for cell in self._laid],
            whole=[self._is_whole(cell) for cell in self._laid],
            size=[2 * (cell.area_px / np.pi) ** 0.5 / self._red_px for cell in self._laid],
        )

    def _center_px(self, sprite: Sprite, place: complex) -> tuple[float, float]:
        center = np.array([place.real, place.imag]) * self._red_px
        if self._contained:
            corner, size = np.reshape(cv2.boundingRect((sprite.mask > 0).view(np.uint8)), (2, 2))
            least = np.array(sprite.mask.shape[::-1]) / 2 - corner
            center = np.clip(center, least, least + self._view.shape[::-1] - size)
        return center[0], center[1]

    @staticmethod
    def _box(cell: _Laid) -> tuple[int, int, int, int]:
        x, y, width, height = cv2.boundingRect(cell.shown.view(np.uint8))
        x, y = x + cell.window[1].start, y + cell.window[0].start
        return x, y, x + width, y + height

    def _is_whole(self, cell: _Laid) -> bool:
        if np.count_nonzero(cell.shown) < cell.area_px:
            return False
        covered = np.count_nonzero(self._layers[cell.window][cell.shown] > 1)
        return cell.kind != "red" or bool(covered <= _MOST_COVERED * cell.area_px)
