"""What the person at the microscope should do about a view."""

import math
from dataclasses import dataclass

from hemoscope.core.cells import Cells
from hemoscope.core.film import Field
from hemoscope.film.live.glance import Glance

_DARK_BELOW, _DIM_BELOW = 25, 70  # gray levels
_BURNT_FROM = 0.7  # of the lit part; white glass alone does no harm
_THIN_BELOW, _THICK_FROM = 0.07, 0.7  # the share of the glass under red cells
_FEWEST_FREE = 0.2  # of the red cells
_FEWEST_TO_JUDGE = 30  # red cells; most of a close-up's touch its edge


@dataclass(frozen=True)
class Advice:
    code: str
    text: str


FOCUS = Advice("focus", "Out of focus: turn the fine focus until the red cells are sharp.")
TOO_THICK = Advice("too_thick", "Too thick: move toward the feathered edge, until the red cells lie side by side.")
PAST_THE_EDGE = Advice("past_the_edge", "Past the edge: move back to where the red cells lie side by side.")
TOO_BRIGHT = Advice("too_bright", "Too bright: turn the lamp down, or shorten the camera's exposure.")
TOO_DARK = Advice("too_dark", "Too dark: turn the lamp up, and send the light to the camera.")
GRAY = Advice("gray", "No color: set the camera to color. Without it, only red cells can be counted.")
_OF_REFUSAL = {
    "blurred": FOCUS,
    "empty": PAST_THE_EDGE,
    "thick_film": TOO_THICK,
    "too_small": Advice("too_small", "The cells are too small: use a higher objective, or zoom in."),
    "not_blood": Advice("not_blood", "No blood film in view: check the slide, the focus and the choice of camera."),
}


def can_be_kept(field: Field, advice: Advice | None) -> bool:
    """A badly lit view would take the place of the good one that follows when the lamp is set right."""
    return field.usable and advice not in (TOO_BRIGHT, TOO_DARK)


def advice_on(glance: Glance, field: Field, cells: Cells) -> Advice | None:
    if field.no_color == "burnt_out" or (field.refusal and glance.clipped > _BURNT_FROM):
        return TOO_BRIGHT
    if glance.brightness < (_DIM_BELOW if field.refusal else _DARK_BELOW):
        return TOO_DARK
    if field.refusal:
        return _OF_REFUSAL.get(field.refusal.code, Advice(field.refusal.code, field.refusal.detail))
    if field.no_color:
        return GRAY
    red = cells.is_kind("red")
    cover = red.sum() * math.pi / 4 * (field.red_px or 0) ** 2 / (math.prod(field.size_px) * glance.pattern.lit.mean())
    if cover > _THICK_FROM or (red.sum() >= _FEWEST_TO_JUDGE and cells.whole[red].mean() < _FEWEST_FREE):
        return TOO_THICK
    return PAST_THE_EDGE if cover < _THIN_BELOW else None
