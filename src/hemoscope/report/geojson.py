"""A slide's cells as GeoJSON that QuPath imports, in pixels of level 0 from the scanned area's corner."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from hemoscope.core.errors import InputError
from hemoscope.images.sources import Source
from hemoscope.screening.document import cell_columns
from hemoscope.screening.names import label_name
from hemoscope.screening.result import FilmResult

_COLORS = {"white": (20, 80, 220), "red": (235, 130, 0), "platelet": (0, 125, 70)}
_NORMAL_RED, _INFECTED, _REGION = (150, 150, 150), (215, 25, 35), (0, 170, 200)
_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)
_MEASUREMENTS = ("confidence", "anomaly", "parasite", "flagged", "doubtful")


def geojson_files(result: FilmResult, sources: Sequence[Source]) -> dict[str, bytes]:
    """One file for each slide that was read, by file name."""
    slides = {index: Path(field.file).stem[:50] for index, field in enumerate(result.film.fields) if field.regions}
    uses = Counter(stem.casefold() for stem in slides.values())
    columns = cell_columns(result.film, result.flagged) if slides else {}
    files = {}
    for index, stem in slides.items():
        name = stem if uses[stem.casefold()] == 1 else f"{stem}.{index + 1}"
        found = _features(result, columns, index, _scanned_corner(sources[index]))
        features = ",\n".join(map(_ENCODER.encode, found))
        files[f"{name}.hemoscope.geojson"] = f'{{"type":"FeatureCollection","features":[\n{features}\n]}}\n'.encode()
    return files


def _scanned_corner(source: Source) -> Sequence[int]:
    """QuPath crops a slide to its scanned area, and measures from there."""
    try:
        return getattr(source.open(), "scanned_corner", (0, 0))
    except InputError:
        return 0, 0


def _features(
    result: FilmResult, columns: dict[str, list[Any]], index: int, corner: Sequence[int]
) -> Iterator[dict[str, Any]]:
    film = result.film
    for region in film.fields[index].regions:
        yield _feature(region, corner, "annotation", "Region read", _REGION)
    for row in ((film.cells.field == index) & film.cells.listed).nonzero()[0].tolist():
        kind, label = columns["kind"][row], columns["label"][row]
        name, color = label_name(label), _NORMAL_RED if label == "normal" else _COLORS[kind]
        if kind == "red":
            name, color = (
                ("Red cell: Parasite", _INFECTED) if columns["infected"][row] else (f"Red cell: {name}", color)
            )
        numbers = {key: float(columns[key][row]) for key in _MEASUREMENTS if columns[key][row] is not None}
        yield _feature(columns["box"][row], corner, "detection", name, color, measurements=numbers)


def _feature(
    box: Sequence[float], corner: Sequence[int], role: str, name: str, color: Sequence[int], **more: Any
) -> dict[str, Any]:
    x0, y0, x1, y1 = (edge - corner[at % 2] for at, edge in enumerate(box))
    return {
        "type": "Feature",
        "geometry": {"type": "Polygon", "coordinates": [[[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0]]]},
        "properties": {"objectType": role, "classification": {"name": name, "color": color}, **more},
    }
