"""One cell's heat maps, drawn on demand from its original."""

import io
from typing import Literal

from fastapi import Response
from PIL import Image

from hemoscope.core.cells import Cells
from hemoscope.core.film import Field
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.evidence import cell_evidence, overlay
from hemoscope.images.picture import Picture
from hemoscope.store.errors import NotFound

Map = Literal["gradcam", "anomaly", "crop"]


def heat_map(analyzer: Analyzer, picture: Picture, field: Field, cell: Cells, which: Map) -> Response:
    """`gradcam` shows what the label rests on, `anomaly` where the cell departs from normal, `crop` the bare cell."""
    (evidence,) = cell_evidence(analyzer, picture, field, cell)
    pixels = evidence.crop
    if which != "crop":
        if (heat := getattr(evidence, which)) is None:
            raise NotFound("This cell has no such heat map.")
        pixels = overlay(pixels, heat)
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "PNG", compress_level=1)
    return Response(content.getvalue(), media_type="image/png")
