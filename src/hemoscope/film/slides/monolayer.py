"""Which tiles lie in the monolayer, from how much of the glass the red cells cover."""

from collections.abc import Sequence

import cv2
import numpy as np

from hemoscope.core.arrays import Floats
from hemoscope.images.picture import PixelBox

_IDEAL_COVER = 0.4  # red cells lie close, and few touch
_MONOLAYER_COVER = (0.25, 0.58)
_USABLE_COVER = (0.03, 0.9)  # from bare glass to piles
_BLOCK_RED_CELLS = 8  # diameters; enough cells for a steady mean
_GRADE = 0.6  # of misfit
_LEAST_SHARE = 0.15  # of the film; an anemic or thickly spread film has a best part too


def monolayer_first(cover: Floats, slide_px: tuple[int, int], red_px: float, boxes: Sequence[PixelBox]) -> list[int]:
    """Positions in `boxes` of those in the monolayer, the best grade first. `cover` is a small map of the slide."""
    blocks_wide, blocks_high = (
        max(1, min(round(side / (_BLOCK_RED_CELLS * red_px)), known))
        for side, known in zip(slide_px, cover.shape[::-1], strict=True)
    )
    blocks = cv2.resize(cover, (blocks_wide, blocks_high), interpolation=cv2.INTER_AREA)
    typical, evenness = np.zeros(len(boxes)), np.zeros(len(boxes))
    for position, box in enumerate(boxes):
        under = part_of(np.asarray(blocks, np.float32), slide_px, box)
        stained = under[under > _USABLE_COVER[0]]
        if len(stained) >= under.size / 8:
            typical[position], evenness[position] = np.median(stained), _misfit(under).mean()
    film = typical > 0
    if not film.any():
        return []
    misfit = _misfit(typical)
    allowed = max(1.0, float(np.quantile(misfit[film], _LEAST_SHARE)) + 0.5)
    chosen = np.flatnonzero(film & (typical < _USABLE_COVER[1]) & (misfit <= allowed))
    # White cells darken a tile, so a fine ranking would choose by their number. Sample within coarse grades instead.
    grade = (evenness - evenness[film].min()) // _GRADE
    shuffled = np.random.default_rng(0).permutation(chosen)
    return [int(position) for position in shuffled[np.argsort(grade[shuffled], kind="stable")]]


def part_of(small_map: Floats, slide_px: tuple[int, int], box: PixelBox) -> Floats:
    """The pixels of a map of the whole slide that lie under a box of level 0; at least one."""
    height, width = small_map.shape
    left, top = box[0] * width // slide_px[0], box[1] * height // slide_px[1]
    right, bottom = round(box[2] * width / slide_px[0]), round(box[3] * height / slide_px[1])
    return small_map[top : max(bottom, top + 1), left : max(right, left + 1)]


def _misfit(cover: np.ndarray) -> np.ndarray:
    """0 at the ideal cover, and 1 at either end of the monolayer's range."""
    ratio = np.log(np.maximum(cover, _USABLE_COVER[0]) / _IDEAL_COVER)
    thin, thick = np.log(np.array(_MONOLAYER_COVER) / _IDEAL_COVER)
    return np.asarray(np.maximum(ratio / thin, ratio / thick))
