"""The pictures in a report, cut from the originals. Each photo is opened once and only small JPEGs are kept."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from hemoscope.core.arrays import Rgb
from hemoscope.core.errors import InputError
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.evidence import cell_evidence, overlay
from hemoscope.film.pool import in_order
from hemoscope.film.view import View, squares_around
from hemoscope.images.picture import Picture, size_within
from hemoscope.report import galleries
from hemoscope.report.overlay import draw_overlay
from hemoscope.screening.result import FilmResult

MOST_FIELDS = 1000
_FIELD_PIXELS = 40_000_000  # shared by all the overlays
_FIELD_SIDE_PX = (240, 900)
_CROP_PX = {"white": 144, "red": 96, "platelet": 96}
_CROP_RED_CELLS = {"white": 2.6, "red": 1.8, "platelet": 1.8}  # one magnification, so that sizes can be compared
_HUGE_PHOTO_PIXELS = 30_000_000


@dataclass(frozen=True)
class HeatMaps:
    crop: bytes
    gradcam: bytes | None
    anomaly: bytes | None


@dataclass(frozen=True)
class Pictures:
    """JPEG files. A photo that can no longer be opened has none."""

    cells: dict[int, bytes] = dataclasses.field(default_factory=dict)  # by row
    maps: dict[int, HeatMaps] = dataclasses.field(default_factory=dict)  # by row
    fields: dict[int, bytes] = dataclasses.field(default_factory=dict)  # by position in the film


def collect_pictures(
    result: FilmResult,
    open_field: Callable[[int], Picture],
    analyzer: Analyzer | None = None,
    *,
    brief: bool = False,
    workers: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Pictures:
    """`brief` takes only the first cells of each finding, as the PDF shows them. Heat maps need the `analyzer`."""
    film = result.film
    cropped = _by_field(result, _shown_rows(result, brief))
    mapped = _by_field(result, galleries.mapped_rows(result) if analyzer and not brief else ())
    overlaid = set() if brief else _overlaid_fields(result)
    side_px = int(np.clip(math.sqrt(_FIELD_PIXELS / max(1, len(overlaid))), *_FIELD_SIDE_PX))

    def of_field(index: int) -> Pictures:
        try:
            picture = open_field(index)
            if picture.size_px != film.fields[index].size_px and film.fields[index].usable:
                return Pictures()  # the file was replaced since the analysis
            rows, is_slide = cropped.get(index, ()), getattr(picture, "is_slide", False)
            crops = in_order(lambda row: _crop(result, picture, row), rows, workers if is_slide else 1)
            return Pictures(
                dict(zip(rows, crops, strict=True)),
                _heat_maps(result, analyzer, picture, mapped[index]) if analyzer and index in mapped else {},
                {index: _overview(result, picture, index, side_px)} if index in overlaid else {},
            )
        except InputError:
            return Pictures()

    wanted = sorted({*cropped, *mapped, *overlaid})
    is_huge = any(math.prod(field.size_px) > _HUGE_PHOTO_PIXELS for field in film.fields)
    pictures = Pictures()
    for done, part in enumerate(in_order(of_field, wanted, 1 if is_huge else workers), 1):
        pictures.cells.update(part.cells)
        pictures.maps.update(part.maps)
        pictures.fields.update(part.fields)
        if progress:
            progress(done, len(wanted))
    return pictures


def _shown_rows(result: FilmResult, brief: bool) -> set[int]:
    shown = [galleries.finding_gallery(finding, galleries.PER_BRIEF_FINDING) for finding in result.findings]
    if not brief:
        shown = [galleries.finding_gallery(finding) for finding in (*result.findings, *result.notes)]
        shown += [
            *galleries.white_galleries(result),
            *galleries.red_galleries(result),
            galleries.parasite_gallery(result),
        ]
    return {row for gallery in shown for row in gallery.rows}


def _by_field(result: FilmResult, rows: Iterable[int]) -> dict[int, list[int]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[int(result.film.cells.field[row])].append(row)
    return grouped


def _overlaid_fields(result: FilmResult) -> set[int]:
    film = result.film
    return {index for index, field in enumerate(film.fields[:MOST_FIELDS]) if film.scope.has_fields or not field.usable}


def _jpeg(image: Rgb, quality: int = 88) -> bytes:
    _, encoded = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, quality))
    return encoded.tobytes()


def _crop(result: FilmResult, picture: Picture, row: int) -> bytes:
    """Under even white light, since a dim or tinted photo hides what a reviewer looks for."""
    cell = result.film.cells.where(np.array([row]))
    kind, longest = cell.kind_names()[0], float((cell.box[0, 2:] - cell.box[0, :2]).max())
    red_px = result.film.fields[cell.field[0]].red_px or longest
    square = squares_around(cell.centers(), max(1.2 * longest, _CROP_RED_CELLS[kind] * red_px))
    return _jpeg(View.around(picture, cell.centers()[0], red_px).crops(square, _CROP_PX[kind])[0])


def _heat_maps(result: FilmResult, analyzer: Analyzer, picture: Picture, rows: list[int]) -> dict[int, HeatMaps]:
    cells = result.film.cells.where(np.array(rows))
    found = cell_evidence(analyzer, picture, result.film.fields[cells.field[0]], cells)
    return {
        row: HeatMaps(
            _jpeg(each.crop),
            *(None if heat is None else _jpeg(overlay(each.crop, heat)) for heat in (each.gradcam, each.anomaly)),
        )
        for row, each in zip(rows, found, strict=True)
        if each.gradcam is not None or each.anomaly is not None
    }


def _overview(result: FilmResult, picture: Picture, index: int, side_px: int) -> bytes:
    field, cells = result.film.fields[index], result.film.cells
    thumbnail = picture.read(size_within(picture.size_px, side_px if field.usable else _FIELD_SIDE_PX[0]))
    if field.usable:
        thumbnail = draw_overlay(thumbnail, field, cells.where(cells.field == index))
    return _jpeg(thumbnail, quality=72)
