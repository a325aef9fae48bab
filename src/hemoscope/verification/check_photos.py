"""What a few photos of a control slide and of bare glass say about a microscope, its camera and the stain."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import cast

import cv2
import numpy as np

from hemoscope.core.errors import InputError
from hemoscope.film import quality
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.light import lit_outline, thumbnail_of
from hemoscope.film.view import View
from hemoscope.images.picture import Picture, PixelBox, size_within
from hemoscope.images.sources import Source

MOST_PHOTOS = 20  # of each kind
_MOST_PIXELS = 120_000_000  # more is a scanned slide, which says nothing of a microscope
_GLASS_PX = 800  # bare glass is measured at this size
_SPECK_SIGMA_PX, _WIDEST_SPECK_PX, _SMALLEST_SPECK_AREA_PX = 1.5, 61, 8
_SPECK_BELOW = 0.94  # of the light around it
_NO_COLOR = {"gray": "The photo has no color.", "burnt_out": "Too much light. Turn the lamp or the exposure down."}


@dataclass(frozen=True)
class Measured:
    values: dict[str, float]  # by the keys of `daily_check.MEASURES`; one that could not be measured is absent
    faults: list[str]  # control photos that the analysis could not use


def measure(
    analyzer: Analyzer, control: Sequence[Source], blank: Sequence[Source], white_cells: int | None = None
) -> Measured:
    """Each value is the median of the photos. Without `white_cells`, each control photo holds at least one."""
    for photos, name in ((control, "the control slide"), (blank, "bare glass")):
        if not 1 <= len(photos) <= MOST_PHOTOS:
            raise InputError(f"A check takes 1 to {MOST_PHOTOS} photos of {name}, not {len(photos)}.")
    seen: defaultdict[str, list[float]] = defaultdict(list)
    faults, found = [], []

    def note(values: dict[str, float]) -> None:
        for key, value in values.items():
            seen[key].append(value)

    for source in blank:
        note(_of_glass(_photo(source)))
    for source in control:
        picture = _photo(source)
        field, cells = analyzer.field(picture)
        found.append(int(np.count_nonzero(cells.is_kind("white") & cells.whole)))
        if fault := field.refusal.detail if field.refusal else _NO_COLOR.get(field.no_color or ""):
            faults.append(f"{source.name}: {fault}")
        if field.red_px and field.red_density:
            box = field.photo_box and cast(PixelBox, tuple(map(round, field.photo_box)))
            view = View.of(picture, field.red_px, box, None if box else lit_outline(thumbnail_of(picture)))
            red, green, blue = field.red_density
            note({"focus": 100 * quality.blur_of(view), "scale": field.red_px, "stain_depth": green})
            note({"stain_hue": 100 * (red - blue) / max(green, 0.01)})
    share = min(sum(found) / white_cells, 1) if white_cells else np.count_nonzero(found) / len(found)
    return Measured(
        {key: float(median(values)) for key, values in seen.items()} | {"found": 100 * float(share)}, faults
    )


def _photo(source: Source) -> Picture:
    picture = source.open()
    if np.prod(picture.size_px, dtype=np.int64) > _MOST_PIXELS or min(picture.size_px) < _WIDEST_SPECK_PX:
        raise InputError(f"{source.name}: a check needs photos as the microscope's camera takes them.")
    return picture


def _of_glass(picture: Picture) -> dict[str, float]:
    image = picture.read(size_within(picture.size_px, _GLASS_PX))
    lit = np.ones(image.shape[:2], np.uint8)
    if (outline := lit_outline(thumbnail_of(picture))) is not None:
        inside = cv2.fillConvexPoly(np.zeros_like(lit), (outline * image.shape[1::-1]).astype(np.int32), (1,))
        inside = cv2.erode(inside, np.ones((_WIDEST_SPECK_PX,) * 2, np.uint8))  # an eyepiece's edge is soft
        lit = np.asarray(inside, np.uint8) if inside.any() else lit
    red, green, blue = np.median(image[lit > 0], axis=0).tolist()
    level = max((red + green + blue) / 3, 1)
    gray = image.mean(axis=2, dtype=np.float32)
    around = np.maximum(cv2.medianBlur(gray.round().astype(np.uint8), _WIDEST_SPECK_PX), 1)
    dark = (cv2.GaussianBlur(gray, (0, 0), _SPECK_SIGMA_PX) < _SPECK_BELOW * around) & (lit > 0)
    areas = cv2.connectedComponentsWithStats(dark.astype(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    dimmest, brightest = np.percentile(around[lit > 0], (2, 98)).tolist()
    return {
        "light": 100 * level / 255,
        "evenness": 100 * dimmest / brightest,
        "warmth": 100 * (red - blue) / level,
        "tint": 100 * (green - (red + blue) / 2) / level,
        "dust": np.count_nonzero(areas >= _SMALLEST_SPECK_AREA_PX),
    }
