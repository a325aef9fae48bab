"""The sample case: photos of a made-up patient's film, and a blood count that agrees with them."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from hemoscope.drawing.field import DrawnField, draw_field
from hemoscope.drawing.optics import as_jpeg

SPECIMEN_ID = "DRAWN-1"
# Blasts with anemia and few platelets, as in acute leukemia.
WHITE_CELLS = {
    "segmented_neutrophil": 46,
    "band_neutrophil": 4,
    "lymphocyte": 27,
    "monocyte": 7,
    "eosinophil": 4,
    "basophil": 1,
    "myelocyte": 3,
    "blast": 25,
    "erythroblast": 3,
}
_SHAPES = {"teardrop": 0.1, "ovalocyte": 0.02, "target": 0.01}
_PHOTOS = 24
# Each photo has about 190 red cells, 5 white cells and 4 platelets, and the counts are in those proportions.
_CBC = f"""\
Sample ID,Age,Sex,WBC (10^9/L),RBC (10^12/L),Hb (g/L),HCT (%),MCV (fL),PLT (10^9/L)
{SPECIMEN_ID},58,F,76.0,2.90,88,26.7,92,61
"""


def sample_fields() -> Iterator[DrawnField]:
    white = np.random.default_rng(0).permutation([label for label, count in WHITE_CELLS.items() for _ in range(count)])
    for photo in range(_PHOTOS):
        yield draw_field(
            photo,
            size_px=(960, 720),
            red_px=44,
            crowding=0.4,
            white=white[photo::_PHOTOS].tolist(),
            shapes=_SHAPES,
            platelets=4,
            dirt=1,
        )


def write_sample(folder: Path, progress: Callable[[int, int], None] | None = None) -> tuple[list[Path], Path]:
    """Gives the photos and the CBC file. Their names say "drawn", so that they replace nothing of a real case."""
    (folder / "drawn-film").mkdir(parents=True, exist_ok=True)
    photos = [folder / "drawn-film" / f"drawn-{number:02}.jpg" for number in range(1, _PHOTOS + 1)]
    for done, (photo, field) in enumerate(zip(photos, sample_fields(), strict=True), 1):
        photo.write_bytes(as_jpeg(field.image, 92))
        if progress:
            progress(done, _PHOTOS)
    cbc = folder / "drawn-cbc.csv"
    cbc.write_text(_CBC)
    return photos, cbc
