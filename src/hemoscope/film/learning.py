"""Gathering a lab's own cells for a site profile."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from hemoscope.core.arrays import Floats
from hemoscope.core.cell_types import cell_type
from hemoscope.core.cells import Cells
from hemoscope.core.errors import InputError
from hemoscope.core.film import Field
from hemoscope.core.labels import INFECTED, RED_CELL_UM, RED_LABELS, REVIEWER_WHITE_LABELS, WHITE_LABELS
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.lone_red_cells import UsualRedCell, middle_of
from hemoscope.film.pool import in_order
from hemoscope.film.quality import NO_WHITE_CELL, TOO_SMALL
from hemoscope.film.reading import TYPICAL_RED_DENSITY
from hemoscope.film.scale import guess_cell_scale
from hemoscope.film.view import Crops, View, squares_around
from hemoscope.images.picture import Picture
from hemoscope.images.sources import Source, find_sources
from hemoscope.sites.examples import (
    PARASITE_LABELS,
    RED_RED_PX,
    RED_SIDE_PX,
    UNINFECTED,
    UNLABELLED,
    WHITE_RED_PX,
    WHITE_SIDE_PX,
    Examples,
)

_RED_FOLDERS = (*RED_LABELS, *PARASITE_LABELS)
FOLDER_LABELS = (*WHITE_LABELS, *REVIEWER_WHITE_LABELS, "neutrophil", *_RED_FOLDERS)
_LABEL_OF_FOLDER = {label: label for label in FOLDER_LABELS} | {
    cell_type(label).name.replace(" ", "_"): label for label in (*WHITE_LABELS, *RED_LABELS)
}
MOST_IMAGES = 2000
_RED_CELLS_A_FIELD = 8
_LEAST_SUSPECT = 0.1  # a cleared cell with a lower parasite score teaches nothing
_PARTS_BEFORE_THINNING = 400  # thinning as it goes bounds the memory
_WIDEST_SINGLE_CELL_IMAGE = 8.0  # red-cell widths
_SURE_WHITE = 0.5  # the detector's score


def examples_of(picture: Picture, field: Field, cells: Cells) -> Examples:
    """The examples in one analyzed photo. Cells marked `reviewed` carry their labels; the rest are unlabelled."""
    if not field.usable or not field.um_per_px:
        return Examples()
    names, red_px = np.array(cells.label_names(), "U24"), RED_CELL_UM / field.um_per_px
    white = np.flatnonzero(cells.is_kind("white") & cells.whole & cells.counted)
    reds = cells.is_kind("red") & cells.counted
    judged = np.flatnonzero(reds & cells.reviewed & (cells.infected | (cells.parasite > _LEAST_SUSPECT)))
    shaped = np.flatnonzero(reds & cells.reviewed & cells.whole & ~cells.infected & cells.has_label(*RED_LABELS))
    plain = np.flatnonzero(reds & cells.whole & ~cells.reviewed)
    plain = plain[:: max(1, len(plain) // _RED_CELLS_A_FIELD)]
    red = np.concatenate([judged, shaped, plain])  # a cleared suspect teaches twice
    verdicts = np.where(cells.infected[judged], INFECTED, UNINFECTED)
    return Examples(
        white=_crops(picture, cells.centers()[white], red_px, WHITE_SIDE_PX, WHITE_RED_PX),
        white_labels=np.where(cells.reviewed, names, UNLABELLED)[white],
        red=_crops(picture, cells.centers()[red], red_px, RED_SIDE_PX, RED_RED_PX),
        red_labels=np.concatenate([verdicts, names[shaped], np.full(len(plain), UNLABELLED)]),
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
    jobs = [(source, _label_of(Path(source.name), folder)) for source in sources]
    strays = [Path(source.name).parent for source, label in jobs if not label and Path(source.name).parent != folder]
    if any(label and label not in RED_LABELS for _, label in jobs):
        _refuse_strays(strays)
    plain_reds = [source for source, label in jobs if label in ("normal", UNINFECTED)]
    usual = UsualRedCell.of(analyzer, plain_reds or [source for source, label in jobs if label in _RED_FOLDERS])
    parts, left_out = [], []
    for done, made in enumerate(in_order(lambda job: _of_source(analyzer, usual, *job), jobs, workers=2), 1):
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
    examples = Examples.joined(parts)
    if np.isin(examples.red_labels, RED_LABELS).any():  # only now is it known that those folders hold red cells
        _refuse_strays(strays)
    return examples, left_out


def _refuse_strays(folders: list[Path]) -> None:
    """Beside labels' folders, another is most likely a label that is misspelled."""
    if folders:
        raise InputError(f"{folders[0]}: not a label; use one of {', '.join(FOLDER_LABELS)}")


def _label_of(path: Path, root: Path) -> str:
    """The label that a folder is named for, whatever its case, spacing or plural."""
    folders = path.parts[len(root.parts) - 1 : -1] if root.parts else path.parts[:-1]
    for name in reversed(folders):
        spelled = "_".join(name.lower().replace("-", " ").split())
        if label := _LABEL_OF_FOLDER.get(spelled) or _LABEL_OF_FOLDER.get(spelled.removesuffix("s")):
            return label
    return UNLABELLED


def _of_source(analyzer: Analyzer, usual: UsualRedCell | None, source: Source, label: str) -> Examples | str:
    try:
        picture = source.open()
        field, cells = analyzer.single_cell(picture)
        red_px = field.red_px or guess_cell_scale(analyzer.models["scale"], picture).red_px
        is_field = field.refusal != TOO_SMALL and min(field.size_px) > _WIDEST_SINGLE_CELL_IMAGE * red_px
        # A folder of films, or of white cells, may also be called "normal" or "sickle".
        if label in RED_LABELS and (is_field or (cells.detection > _SURE_WHITE).any()):
            label = UNLABELLED
        if is_field and label:
            return f"{source.name}: a whole field, where a label's folder holds single cells"
        if label in _RED_FOLDERS and field.refusal in (None, NO_WHITE_CELL):
            return _example_of_red_cell(analyzer, usual, picture, label) if usual else f"{source.name}: no red cell"
        if is_field := is_field or (not label and not field.usable):  # a close-up need not have a white cell
            field, cells = analyzer.field(picture)
        if field.refusal:
            return f"{source.name}: {field.refusal.detail}"
        return examples_of(picture, field, cells) if is_field else example_of_cell(picture, field, cells, label)
    except InputError as error:
        return str(error)


def example_of_cell(picture: Picture, field: Field, cell: Cells, label: str) -> Examples:
    """The example in an image that was analyzed as a single white cell."""
    if not field.usable or not field.red_px:
        return Examples()
    return Examples(
        white=_crops(picture, cell.centers(), field.red_px, WHITE_SIDE_PX, WHITE_RED_PX),
        white_labels=np.array([label], "U24"),
        cell_scales=np.array([field.um_per_px], np.float32),
    )


def _example_of_red_cell(analyzer: Analyzer, usual: UsualRedCell, picture: Picture, label: str) -> Examples:
    return Examples(
        red=_crops(picture, middle_of(picture)[None], usual.width_px, RED_SIDE_PX, RED_RED_PX),
        red_labels=np.array([label], "U24"),
        red_density=usual.reference_in(analyzer, picture)[None],
    )


def _crops(picture: Picture, centers: Floats, own_px: float, side_px: int, red_px: int) -> Crops:
    """`own_px` and `red_px` are a red cell's width in the picture and in the crops."""
    crops = np.empty((len(centers), side_px, side_px, 3), np.uint8)
    for crop, center in zip(crops, centers, strict=True):
        square = squares_around(center[None], side_px / red_px * own_px)
        crop[:] = View.around(picture, center, own_px).crops(square, side_px)[0]
    return crops
