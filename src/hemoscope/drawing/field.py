"""A field of a thin film, with its known cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from hemoscope.core.arrays import Mask, Rgb
from hemoscope.core.cells import Cells
from hemoscope.core.errors import InputError
from hemoscope.core.labels import RED_LABELS, STAGES, WHITE_LABELS, Kind
from hemoscope.drawing.dirt import artifact
from hemoscope.drawing.malaria import infection, paint_infected
from hemoscope.drawing.marks import marked
from hemoscope.drawing.optics import Optics, expose
from hemoscope.drawing.outlines import Points, pressed
from hemoscope.drawing.packing import Floor, settle, walls
from hemoscope.drawing.platelets import platelet
from hemoscope.drawing.red import TYPICAL_LOOK, paint_red
from hemoscope.drawing.red_forms import RedLook, red_form
from hemoscope.drawing.scene import Scene
from hemoscope.drawing.sprite import Sprite
from hemoscope.drawing.stain import Stain
from hemoscope.drawing.white import white_cell

TYPICAL_STAIN, TYPICAL_OPTICS = Stain(), Optics()
_RED_CELLS_PER_PLATELET = 16
_PLATELETS_ANYWHERE = 0.2  # the share that may lie on a red cell
_KEEP_THEIR_SHAPE = ("spherocyte", "elliptocyte", "teardrop", "burr", "schistocyte", "sickle")


@dataclass(frozen=True, eq=False)
class DrawnField:
    image: Rgb
    cells: Cells  # every cell of which a third or more shows, with its box clipped to what shows


def draw_field(
    seed: int,
    *,
    size_px: tuple[int, int] = (1280, 960),
    red_px: float = 64,
    crowding: float = 0.28,
    clustering: float = 0.1,
    rouleaux: float = 0,
    white: Sequence[str] = ("segmented_neutrophil",),
    cut_white: Sequence[str] = (),
    shapes: Mapping[str, float] | None = None,
    infected: float = 0,
    stages: Sequence[str] = STAGES,
    platelets: int | None = None,
    giant_platelets: int = 0,
    clumps: int = 0,
    dirt: int = 0,
    marks: int = 0,
    contained: bool = False,
    stain: Stain = TYPICAL_STAIN,
    look: RedLook = TYPICAL_LOOK,
    optics: Optics = TYPICAL_OPTICS,
) -> DrawnField:
    """The defaults give a clean, normal, well-focused field of about 110 red cells.

    `size_px` is width and height. `crowding` is the red cells' area over the field's: they touch from about 0.5.
    `clustering`, `rouleaux`, `shapes` and `infected` are shares of the red cells. Each label in `white` gives one cell
    inside the field, and each in `cut_white` one across its edge. `dirt` and `marks` are numbers of things.
    With `contained`, nothing crosses the edges, so that fields can be laid side by side.
    """
    shapes = shapes or {}
    _check(shapes, [*white, *cut_white], stages)
    rng = np.random.default_rng(seed)
    view = optics.view(size_px)
    scene = Scene(view, red_px, contained=contained)
    floor = Floor(rng, size_px[0] / red_px, size_px[1] / red_px, border=-0.25 if contained else 0.5)

    # The large cells go first, so that the red cells make way for them.
    large: list[tuple[Kind, str]] = [("white", label) for label in (*cut_white, *white)]
    large += [("platelet", label) for label in ["platelet_clump"] * clumps + ["giant_platelet"] * giant_platelets]
    for index, (kind, label) in enumerate(large):
        sprite = (white_cell if kind == "white" else platelet)(rng, red_px, stain, label)
        radius = _radius(sprite, red_px)
        places = _near_edge(rng, size_px) if index < len(cut_white) else _well_inside(rng, view, sprite)
        place = floor.find(radius, among=places / red_px, gap=0.2)
        floor.occupy(place, radius)
        scene.add_cell(sprite, place, kind, label)

    count = round(crowding * floor.area / (np.pi / 4))
    shares = [*shapes.values(), max(1 - sum(shapes.values()), 0)]
    labels = rng.choice([*shapes, "normal"], count, p=np.divide(shares, sum(shares))).tolist()
    infections = [infection(rng, str(rng.choice(stages)), look) if rng.random() < infected else None for _ in labels]
    forms = [sick.host if sick else red_form(rng, label, look) for label, sick in zip(labels, infections, strict=True)]
    radii = [form.diameter / 2 for form in forms]
    places = settle(floor, rng, radii, clustering=clustering, rouleaux=rouleaux)
    neighbors = walls(places, np.array(radii))
    for label, sick, form, place, touching in zip(labels, infections, forms, places, neighbors, strict=True):
        if len(touching) and label not in _KEEP_THEIR_SHAPE and rng.random() < look.molding:
            form = replace(form, outline=pressed(form.outline, touching))
        if sick:
            sprite, label = paint_infected(rng, red_px, stain, replace(sick, host=form), look), "normal"
        else:
            sprite = paint_red(rng, red_px, stain, form, look)
        scene.add_cell(sprite, place, "red", label, infected=sick is not None, merge=look.merge)

    for _ in range(rng.poisson(count / _RED_CELLS_PER_PLATELET) if platelets is None else platelets):
        sprite = platelet(rng, red_px, stain)
        inside = _well_inside(rng, view, sprite) / red_px
        place = inside[0] if rng.random() < _PLATELETS_ANYWHERE else floor.find(0.2, among=inside)
        floor.occupy(place, 0.2)
        scene.add_cell(sprite, place, "platelet", "platelet", merge=0.5)
    for place in floor.anywhere(dirt):
        scene.add(artifact(rng, red_px, stain), place)

    image = expose(scene.density, rng, red_px, optics)
    for _ in range(marks):
        image = marked(image, rng, red_px)
    return DrawnField(image, scene.cells())


def _check(shapes: Mapping[str, float], white: Sequence[str], stages: Sequence[str]) -> None:
    for given, known in ((shapes, RED_LABELS), (white, WHITE_LABELS), (stages, STAGES)):
        if unknown := sorted(set(given) - set(known)):
            raise InputError(f"Cannot draw {', '.join(unknown)}: choose from {', '.join(known)}.")
    if min(shapes.values(), default=0) < 0 or sum(shapes.values()) > 1 + 1e-6:
        raise InputError("The shares of the shapes must not be negative or add up to more than 1.")


def _radius(sprite: Sprite, red_px: float) -> float:
    return float(np.sqrt(sprite.mask.sum() / np.pi)) / red_px


def _well_inside(rng: Generator, view: Mask, sprite: Sprite) -> Points:
    """Places, in pixels, where all of a sprite shows; the middle if there is no room for it."""
    size, half = np.array(view.shape[::-1]), np.array(sprite.mask.shape[::-1]) / 2
    centers = size / 2 + rng.uniform(-1, 1, (128, 2)) * np.maximum(size / 2 - half - 1, 0)
    corners = np.clip(centers[:, None] + half * [(-1, -1), (-1, 1), (1, -1), (1, 1)], 0, size - 1).astype(int)
    centers = centers[view[corners[..., 1], corners[..., 0]].all(1)]
    return (centers if len(centers) else size[None] / 2) @ np.array([1, 1j])


def _near_edge(rng: Generator, size_px: tuple[int, int]) -> Points:
    shares = rng.random((16, 2))
    shares[np.arange(16), rng.integers(2, size=16)] = rng.choice([0.004, 0.996], 16)
    return (shares * size_px) @ np.array([1, 1j])
