"""The analysis of one picture: its light and scale, whether it can be used, and its cells."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from hemoscope.core.arrays import Floats, Rgb, floats
from hemoscope.core.cells import Cells
from hemoscope.core.errors import InputError, Refusal
from hemoscope.core.film import WHOLE_FIELDS, ColorLoss, Field, Film, Scope
from hemoscope.core.labels import RED_CELL_UM
from hemoscope.film import quality
from hemoscope.film.color import color_loss, is_washed_out
from hemoscope.film.detection import detect, detect_at_own_scale, diameters, only_located, uncut
from hemoscope.film.dust import plainest, specks_in
from hemoscope.film.frame import photo_box
from hemoscope.film.ink import clear_of_ink, find_ink
from hemoscope.film.light import lit_outline, thumbnail_of
from hemoscope.film.platelets import told_from_red_cells, without_false_platelets
from hemoscope.film.reading import TYPICAL_RED_DENSITY, read_cells, reference_color, white_cells
from hemoscope.film.scale import guess_cell_scale, guess_scale
from hemoscope.film.tiles import Tile, merged_tiles, tiles_of
from hemoscope.film.view import View, squares_around
from hemoscope.images.picture import Picture
from hemoscope.images.window import Window
from hemoscope.models.slots import load_models
from hemoscope.sites.adaptation import adapted_models, fit_examples, kept_fit
from hemoscope.sites.examples import ORDINARY_SPREAD, Examples
from hemoscope.sites.profiles import load_profile

_SMALLEST_SIDE_PX = 24
_BELIEVABLE_RED_UM = (4.5, 11.0)  # a film's median red cell; outside this, the stated scale is not this photo's
_POSSIBLE_UM_PER_PX = (0.005, 2)
# How far a stated scale may lie from the guessed one, as a factor: a single cell's, and a site's usual one.
_BELIEVABLE_CELL_FOLD, _SAME_OBJECTIVE_FOLD = (0.4, 2.5), (0.75, 1.33)
_ORDINARY_FILM_FOLD = (1 - ORDINARY_SPREAD, 1 + ORDINARY_SPREAD)
_FEWEST_TO_RESCALE, _MOST_RESCALE_FOLD = 3, 1.3  # by the red cells around a single cell
# In red-cell widths.
_SMALLEST_CELL_IMAGE, _FARTHEST_FROM_MIDDLE, _USUAL_WHITE_CELL = 1.2, 1.0, 1.8


class Analyzer:
    """The models and settings of a run. It keeps nothing from one picture to the next, and threads may share it."""

    def __init__(
        self,
        models: Path | None = None,
        um_per_px: float | None = None,
        site: str | None = None,
        threads: int | None = None,
    ) -> None:
        if um_per_px is not None and not _POSSIBLE_UM_PER_PX[0] <= um_per_px <= _POSSIBLE_UM_PER_PX[1]:
            raise InputError(f"a scale of {um_per_px:g} µm per pixel is no microscope's; 0.03 to 0.4 is usual")
        self.models = load_models(models, threads)
        self.um_per_px = um_per_px
        self.stamps = {slot: model.card.stamp for slot, model in self.models.items()}
        self._site = Examples()
        if site is not None:
            profile = load_profile(site)
            self.models = adapted_models(self.models, kept_fit(self.models, profile))
            self.stamps["site"], self._site = profile.stamp, profile.examples

    def taught(self, examples: Examples) -> "Analyzer":
        """This analyzer, which has no profile, as it would be with one of these examples. Nothing is stored."""
        taught = copy.copy(self)
        taught.models, taught._site = adapted_models(self.models, fit_examples(self.models, examples)), examples
        return taught

    @property
    def _usual_red(self) -> Floats:
        seen = self._site.red_density
        return np.median(seen, axis=0) if len(seen) else TYPICAL_RED_DENSITY

    def film(self, fields: Sequence[Field], cells: Cells, scope: Scope = WHOLE_FIELDS) -> Film:
        rates = {name: rate for model in self.models.values() for name, rate in model.card.false_rates.items()}
        return Film(tuple(fields), cells, self.stamps, rates, scope)

    def field(self, picture: Picture, red_px: float | None = None, *, of_slide: bool = False) -> tuple[Field, Cells]:
        """One photo, or one tile of a slide. `red_px`, a red cell's width, saves looking for the scale."""
        size = picture.size_px
        if min(size) < _SMALLEST_SIDE_PX:
            return Field(picture.name, quality.TOO_SMALL, size), Cells.of()
        thumbnail = thumbnail_of(picture)
        if (box := photo_box(picture, thumbnail)) == (0, 0, *size):
            return self._photo(picture, thumbnail, red_px, of_slide)
        window = Window(picture, box)
        field, cells = self._photo(window, thumbnail_of(window), red_px, of_slide)
        specks = tuple(value + box[at % 2] for at, value in enumerate(field.specks))
        field = replace(field, size_px=size, photo_box=box, specks=specks)
        return field, cells.updated(slice(None), box=cells.box + box[:2] * 2)

    def _photo(self, picture: Picture, thumbnail: Rgb, red_px: float | None, of_slide: bool) -> tuple[Field, Cells]:
        size, whole_picture = picture.size_px, (0, 0, *picture.size_px)
        outline, center = lit_outline(thumbnail), (size[0] / 2, size[1] / 2)
        if red_px is None:
            guess = guess_scale(self.models["scale"], picture, thumbnail, outline)
            if guess.scene != "thin_film":
                return _refused(picture, quality.refusal_of_scene(guess.scene, thumbnail))
            red_px, center = guess.red_px, guess.center

        guessed_px, tiles = red_px, tiles_of(whole_picture, red_px)
        probe = _tile_at(tiles, center)
        view, cells, red_px = detect_at_own_scale(self.models["detector"], picture, red_px, probe.box, outline)
        if refusal := quality.refusal_of_field(view, cells, red_px):
            return _refused(picture, quality.BURNT_OUT if is_washed_out(thumbnail) else refusal)
        no_color, reference = color_loss(view, cells), reference_color(view, cells)
        reference = self._usual_red if reference is None else reference
        stated = self._stated_scale(picture, red_px)
        standard_px = self._standard_px(picture, red_px, stated)

        if probe.box != whole_picture and view.red_px != guessed_px:
            tiles = tiles_of(whole_picture, red_px)
        parts, specks = [], []
        for tile in tiles if probe.box != whole_picture else [probe]:
            part = view if tile == probe else View.of(picture, red_px, tile.box, outline)
            boxes = cells if tile == probe else detect(self.models["detector"], part)
            parts.append((tile, self._read(part, boxes, standard_px, reference, no_color)))
            specks += [] if of_slide else [specks_in(part)]
        found = merged_tiles(parts, red_px) if len(parts) > 1 else parts[0][1]
        field = replace(_usable(picture, red_px, stated, reference), no_color=no_color)
        if not of_slide:
            field = replace(field, specks=plainest(specks))
            found = clear_of_ink(found, find_ink(picture), red_px)
        return field, found.updated(slice(None), size=found.size * standard_px / red_px)

    def _read(self, view: View, cells: Cells, red_px: float, usual: Floats, no_color: ColorLoss | None) -> Cells:
        local = reference_color(view, cells)
        reference = usual if local is None else local
        if no_color:
            return only_located(read_cells(self.models, view, cells.where(cells.is_kind("red")), red_px, reference))
        cells = read_cells(self.models, view, without_false_platelets(view, cells, reference), red_px, reference)
        return told_from_red_cells(self.models, view, cells, red_px, reference)

    def single_cell(self, picture: Picture) -> tuple[Field, Cells]:
        """An image with one white cell in its middle."""
        size = picture.size_px
        if min(size) < _SMALLEST_SIDE_PX:
            return Field(picture.name, quality.TOO_SMALL, size), Cells.of()
        guess = guess_cell_scale(self.models["scale"], picture)
        stated = self.um_per_px or picture.um_per_px or _if_like(self._site.cell_um_per_px(), guess.red_px)
        if stated and not _agrees(stated, guess.red_px, _BELIEVABLE_CELL_FOLD):
            stated = None
        red_px = RED_CELL_UM / stated if stated else min(guess.red_px, min(size) / _SMALLEST_CELL_IMAGE)
        middle = floats(np.divide([size], 2))
        view = View.around(picture, middle[0], red_px)
        found = detect(self.models["detector"], view)
        reds = found.box[found.is_kind("red") & uncut(found.box, view)]
        if not stated and len(reds) >= _FEWEST_TO_RESCALE:  # a rough ruler, so the model's guess keeps a say
            measured = np.clip(np.median(diameters(reds)), red_px / _MOST_RESCALE_FOLD, red_px * _MOST_RESCALE_FOLD)
            red_px = float(np.sqrt(red_px * measured))
        cell = _middle_cell(found, middle, red_px)
        named, instead = white_cells(self.models, view, cell, red_px)
        refusal = quality.refusal_of_cell(view, cell, red_px, not_white=float(instead.sum()), not_blood=guess.not_blood)
        if refusal:
            return _refused(picture, refusal)
        return _usable(picture, red_px, stated, reference_color(view, found)), named

    def _standard_px(self, picture: Picture, red_px: float, stated: float | None) -> float:
        """The width of a normal red cell. An ordinary film keeps its own, so a site's scale moves no label on it."""
        is_the_sites = not (self.um_per_px or picture.um_per_px)
        if not stated or (is_the_sites and _agrees(stated, red_px, _ORDINARY_FILM_FOLD)):
            return red_px
        return RED_CELL_UM / stated

    def _stated_scale(self, picture: Picture, red_px: float) -> float | None:
        stated = self.um_per_px or picture.um_per_px or _if_like(self._site.photo_um_per_px(picture.size_px), red_px)
        return stated if stated and _BELIEVABLE_RED_UM[0] <= stated * red_px <= _BELIEVABLE_RED_UM[1] else None


def _if_like(um_per_px: float | None, red_px: float) -> float | None:
    """A site's usual scale, unless the picture was plainly taken through another objective."""
    return um_per_px if um_per_px and _agrees(um_per_px, red_px, _SAME_OBJECTIVE_FOLD) else None


def _agrees(um_per_px: float, red_px: float, fold: tuple[float, float]) -> bool:
    return fold[0] < um_per_px * red_px / RED_CELL_UM < fold[1]


def _refused(picture: Picture, refusal: Refusal) -> tuple[Field, Cells]:
    no_color = next((loss for loss in get_args(ColorLoss) if loss == refusal.code), None)
    return Field(picture.name, refusal, picture.size_px, no_color=no_color), Cells.of()


def _usable(picture: Picture, red_px: float, stated: float | None, reference: Floats | None) -> Field:
    color = None if reference is None else (float(reference[0]), float(reference[1]), float(reference[2]))
    return Field(picture.name, None, picture.size_px, red_px, stated or RED_CELL_UM / red_px, not stated, color)


def _tile_at(tiles: Sequence[Tile], point: tuple[float, float]) -> Tile:
    return next(tile for tile in tiles if tile.core[2] >= point[0] and tile.core[3] >= point[1])


def _middle_cell(found: Cells, middle: Floats, red_px: float) -> Cells:
    """The white cell over the image's middle; where the detector saw none, a box of a usual size."""
    off_center = np.linalg.norm(found.centers() - middle, axis=1) / red_px
    rows = np.flatnonzero(found.is_kind("white") & (off_center < _FARTHEST_FROM_MIDDLE))
    usual = squares_around(middle, _USUAL_WHITE_CELL * red_px)
    box = found.box[rows[[off_center[rows].argmin()]]] if len(rows) else usual
    return Cells.of(
        1, box=box, kind="white", size=diameters(box) / red_px, detection=found.detection[rows].max(initial=0)
    )
