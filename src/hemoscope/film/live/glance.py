"""What a small copy of a frame tells without any model: its pattern, its sharpness and its light."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from hemoscope.film.live.pattern import Pattern
from hemoscope.images.array import ArrayPicture
from hemoscope.images.picture import Picture, size_within

PREVIEW_PX = 480
_CLIPPED_FROM = 253


@dataclass(frozen=True, eq=False)
class Glance:
    pattern: Pattern
    sharpness: float  # fine slopes over coarse ones; it compares frames of one camera and film, however bright
    roundness: float  # of the fine detail: 1 where it is alike in all directions, and less where motion smears it
    brightness: float  # the mean green of the lit part, to 255
    clipped: float  # the share of the lit part that is burnt out

    @classmethod
    def of(cls, frame: Picture) -> Self:
        """Only the green channel is judged, so the frame may be RGB or BGR."""
        preview = frame.read(size_within(frame.size_px, PREVIEW_PX))
        pattern, green = Pattern.of(ArrayPicture(preview)), cv2.extractChannel(preview, 1)
        lit = cv2.resize(pattern.lit.view(np.uint8), green.shape[::-1], interpolation=cv2.INTER_NEAREST)
        xx, yy, xy = _slopes(green, lit)
        quarter = (
            cv2.resize(green, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA) if min(green.shape) > 8 else green
        )
        coarse = _slopes(quarter, cv2.resize(lit, quarter.shape[::-1], interpolation=cv2.INTER_NEAREST))
        spread = float(np.hypot(xx - yy, 2 * xy))
        return cls(
            pattern,
            sharpness=(xx + yy) / (coarse[0] + coarse[1] + 1),
            roundness=(xx + yy - spread) / (xx + yy + spread + 1),
            brightness=cv2.mean(green, lit)[0],
            clipped=cv2.mean((green >= _CLIPPED_FROM).view(np.uint8), lit)[0],
        )


def _slopes(gray: np.ndarray, mask: np.ndarray) -> tuple[float, float, float]:
    """The means of the slopes' squares along x and y, and of their product."""
    along_x, along_y = cv2.Sobel(gray, cv2.CV_32F, 1, 0), cv2.Sobel(gray, cv2.CV_32F, 0, 1)
    return cv2.mean(along_x**2, mask)[0], cv2.mean(along_y**2, mask)[0], cv2.mean(along_x * along_y, mask)[0]
