"""A drawn stretch of film, and what a camera sees of it."""

from functools import cache

from hemoscope.drawing.field import draw_field
from hemoscope.drawing.optics import Optics
from hemoscope.drawing.video import Filming

FRAME_PX = (480, 360)
FILMING = Filming(size_px=FRAME_PX, fps=15, stop_s=0.4, move_s=0.3, dust=2)
WHITE = ("segmented_neutrophil",) * 4 + ("lymphocyte", "eosinophil", "blast")


@cache
def stretch(seed=0, size_px=(1200, 640)):
    return draw_field(seed, size_px=size_px, red_px=36, crowding=0.35, white=WHITE, optics=Optics(vignette=0)).image


def window(x, y, seed=0):
    return stretch(seed)[y : y + FRAME_PX[1], x : x + FRAME_PX[0]]
