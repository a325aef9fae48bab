"""Gathering a lab's own cells for a site profile."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from hemoscope.core.arrays import Rows
from hemoscope.core.cells import Cells
from hemoscope.core.errors import InputError
from hemoscope.core.film import Field
from hemoscope.core.labels import REVIEWER_WHITE_LABELS, WHITE_LABELS
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.pool import in_order
from hemoscope.film.quality import NO_WHITE_CELL
from hemoscope.film.reading import TYPICAL_RED_DENSITY
from hemoscope.film.view import View, squares_around
from hemoscope.images.picture import Picture
from hemoscope.images.sources import Source, find_sources
from hemoscope.sites.examples import RED_RED_PX, RED_SIDE_PX, UNLABELLED, WHITE_RED_PX, WHITE_SIDE_PX, Examples

_PARASITE_LABELS = ("infected", "uninfected")
FOLDER_LABELS = (*WHITE_LABELS, *REVIEWER_WHITE_LABELS, "neutrophil", *_PARASITE_LABELS)
MOST_IMAGES = 2000
_RED_CELLS_A_FIELD = 8
_LEAST_SUSPECT = 0.1  # a cleared cell with a lower parasite score teaches nothing
_PARTS_BEFORE_THINNING = 400  # thinning as it goes bounds the memory
_WIDEST_SINGLE_CELL_IMAGE = 8.0  # red-cell widths


def examples_of(picture: Picture, field: Field, cells: Cells) -> Examples:
    """The examples in one analyzed photo. Cells marked `reviewed` carry their labels; the rest are unlabelled."""
    if not field.usable or not field.um_per_px:
        return Examples()
    white = np.flatnonzero(cells.is_kind("white") & cells.whole & cells.counted)
    reds = cells.is_kind("red") & cells.counted
    judged = reds & cells.reviewed & (cells.infected | (cells.parasite > _LEAST_SUSPECT))
    plain = np.flatnonzero(reds & cells.whole & ~judged)
    red = np.concatenate([np.flatnonzero(judged), plain[:: max(1, len(plain) // _RED_CELLS_A_FIELD)]])
    return Examples(
        white=_crops(picture, field, cells, white, WHITE_SIDE_PX, WHITE_RED_PX),
        white_labels=np.where(cells.reviewed, np.array(cells.label_names(), "U24"), UNLABELLED)[white],
        red=_crops(picture, field, cells, red, RED_SIDE_PX, RED_RED_PX),
        red_labels=np.where(judged, np.where(cells.infected, "infected", "uninfected"), UNLABELLED)[red],
        red_density=np.tile(np.array(field.red_density or TYPICAL_RED_DENSITY, np.float32), (len(red), 1)),
        photo_scales=np.array([[*field.size_px, field.um_per_px]], np.float32),
    )


def examples_in_folder(
    folder: Path, analyzer: Analyzer, progress: Callable[[int, int], None] | None = None
) -> tuple[Examples, list[str]]:
    """The examples in a folder of photos, of single cells, or of a subfolder of single cells for each label.

    Also returns a line for each image that was left out.
    """
    sources = find_sources([folder])
    if len(sources) > MOST_IMAGES:
        raise InputError(f"{folder}: {len(sources)} images; a profile takes {MOST_IMAGES} at most, and needs about 100")
    labels = [_label_of(Path(source.name), folder) for source in sources]
    if any(labels):
        for source, label in zip(sources, labels, strict=True):
            if not label and Path(source.name).parent != folder:
                raise InputError(f"{Path(source.name).parent}: not a label; use one of {', '.join(FOLDER_LABELS)}")
    parts, left_out = [], []
    jobs = zip(sources, labels, strict=True)
    for done, made in enumerate(in_order(lambda job: _of_source(analyzer, *job), jobs, workers=2), 1):
        if isinstance(made, str):
            left_out.append(made)
        else:
            parts.append(made)
        if len(parts) > _PARTS_BEFORE_THINNING:
            parts = [Examples.joined(parts)]
        if progress:
            progress(done, len(sources))
    if not parts:
        raise InputError(f"no image to learn from; {left_out[0]}")
    return Examples.joined(parts), left_out


def _label_of(path: Path, root: Path) -> str:
    """The label that a folder is named for, whatever its case, spacing or plural."""
    folders = path.parts[len(root.parts) - 1 : -1] if root.parts else path.parts[:-1]
    for name in reversed(folders):
        spelled = "_".join(name.lower().replace("-", " ").split())
        for label in (spelled, spelled.removesuffix("s")):
            if label in FOLDER_LABELS:
                return label
    return UNLABELLED


def _of_source(analyzer: Analyzer, source: Source, label: str) -> Examples | str:
    try:
        picture = source.open()
        field, cells = analyzer.single_cell(picture)
        is_field = not field.red_px or min(field.size_px) > _WIDEST_SINGLE_CELL_IMAGE * field.red_px
        if is_field and label and field.red_px:
            return f"{source.name}: a whole field, where a label's folder holds single cells"
        if is_field:
            field, cells = analyzer.field(picture)
        if label in _PARASITE_LABELS and field.refusal == NO_WHITE_CELL:
            field = replace(field, refusal=None)
        if field.refusal:
            return f"{source.name}: {field.refusal.detail}"
        return examples_of(picture, field, cells) if is_field else example_of_cell(picture, field, cells, label)
    except InputError as error:
        return str(error)


def example_of_cell(picture: Picture, field: Field, cell: Cells, label: str) -> Examples:
    """The example in an image that was analyzed as a single cell."""
    if not field.usable:
        return Examples()
    first, labels = np.zeros(1, np.intp), np.array([label], "U24")
    if label in _PARASITE_LABELS:
        cell = Cells.of(1, box=(0, 0, *field.size_px))
        color = np.array([field.red_density or TYPICAL_RED_DENSITY], np.float32)
        crops = _crops(picture, field, cell, first, RED_SIDE_PX, RED_RED_PX)
        return Examples(red=crops, red_labels=labels, red_density=color)
    crops = _crops(picture, field, cell, first, WHITE_SIDE_PX, WHITE_RED_PX)
    return Examples(white=crops, white_labels=labels, cell_scales=np.array([field.um_per_px], np.float32))


def _crops(picture: Picture, field: Field, cells: Cells, rows: Rows, side_px: int, red_px: int) -> np.ndarray:
    own_px = field.red_px or red_px
    crops = np.empty((len(rows), side_px, side_px, 3), np.uint8)
    for crop, center in zip(crops, cells.centers()[rows], strict=True):
        square = squares_around(center[None], side_px / red_px * own_px)
        crop[:] = View.around(picture, center, own_px).crops(square, side_px)[0]
    return crops
