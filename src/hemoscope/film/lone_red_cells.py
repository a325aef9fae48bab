"""Images of one red cell each. One alone tells neither scale nor stain, so a folder's normal cells give both."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from hemoscope.core.arrays import Floats, floats
from hemoscope.core.errors import InputError
from hemoscope.core.labels import RED_CELL_UM
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.detection import detect, diameters
from hemoscope.film.reading import reference_color
from hemoscope.film.scale import guess_cell_scale
from hemoscope.film.view import View
from hemoscope.images.picture import Picture
from hemoscope.images.sources import Source

_MOST_MEASURED = 30


@dataclass(frozen=True, eq=False)
class UsualRedCell:
    width_px: float
    density: Floats

    @classmethod
    def of(cls, analyzer: Analyzer, sources: Sequence[Source]) -> Self | None:
        """The median of the cells in the middle of these images; None if no red cell shows in any."""
        widths, densities = [], []
        for source in sources[:: len(sources) // _MOST_MEASURED + 1]:
            with suppress(InputError):  # it is named when its turn comes to be learned from
                picture = source.open()
                red_px = guess_cell_scale(analyzer.models["scale"], picture).red_px
                for _ in range(2):  # the second time at the scale that the first has measured
                    view = View.around(picture, middle_of(picture), red_px)
                    cells = detect(analyzer.models["detector"], view)
                    offsets = np.linalg.norm(cells.centers() - middle_of(picture), axis=1)
                    own = cells.where(cells.is_kind("red") & (offsets < diameters(cells.box) / 2))
                    red_px = float(diameters(own.box).max()) if len(own) else red_px
                if len(own):
                    widths.append(red_px)
                    densities.append(view.red_density(own.centers()))
        if not widths:
            return None
        width_px = RED_CELL_UM / analyzer.um_per_px if analyzer.um_per_px else float(np.median(widths))
        return cls(width_px, floats(np.median(densities, axis=0)))

    def reference_in(self, analyzer: Analyzer, picture: Picture) -> Floats:
        """The color of the image's own red cells where it shows several, and else the folder's."""
        view = View.around(picture, middle_of(picture), self.width_px)
        own = reference_color(view, detect(analyzer.models["detector"], view))
        return self.density if own is None else own


def middle_of(picture: Picture) -> Floats:
    return floats(np.divide(picture.size_px, 2))
