"""A small chart that goes into a PDF as it is, and onto a page as SVG."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from reportlab.graphics import renderSVG, shapes
from reportlab.lib.colors import HexColor, white

from hemoscope.report.pdf_parts import ALARM, INK, RULE, SOFT

POINT = HexColor("#35558c")
Span = tuple[float, float]
_LEFT, _BOTTOM, _RIGHT, _TOP = 36, 28, 10, 18
_FONT, _MOST_TICKS = "Helvetica", 6


class Plot:
    def __init__(self, title: str, x: Span, y: Span, size: Span = (245, 150)) -> None:
        self.drawing = shapes.Drawing(*size)
        self._x, self._y = x, y
        self._width, self._height = size[0] - _LEFT - _RIGHT, size[1] - _BOTTOM - _TOP
        self.drawing.add(shapes.Rect(0, 0, *size, fillColor=white, strokeColor=None))
        self._write(_LEFT, size[1] - 11, title, "start", size=8.5, color=INK, font=f"{_FONT}-Bold")
        for tick in ticks(y):
            self.line((x[0], tick), (x[1], tick), RULE, width=0.4)
            self._write(_LEFT - 4, self._at(x[0], tick)[1] - 2.4, f"{tick:zg}", "end")

    def axes(self, x_name: str, y_name: str, x_ticks: Iterable[tuple[float, str]] | None = None) -> None:
        for tick, text in ((tick, f"{tick:zg}") for tick in ticks(self._x)) if x_ticks is None else x_ticks:
            self._write(self._at(tick, 0)[0], _BOTTOM - 10, text, "middle")
        self._write(_LEFT + self._width / 2, _BOTTOM - 21, x_name, "middle")
        upright = shapes.Group(
            shapes.String(0, 0, y_name, fontName=_FONT, fontSize=7, fillColor=SOFT, textAnchor="middle")
        )
        upright.transform = (0, 1, -1, 0, 9, _BOTTOM + self._height / 2)
        self.drawing.add(upright)
        self.drawing.add(
            shapes.Rect(_LEFT, _BOTTOM, self._width, self._height, fillColor=None, strokeColor=SOFT, strokeWidth=0.5)
        )

    def line(self, start: Span, end: Span, color: Any = SOFT, *, width: float = 0.8, dashed: bool = False) -> None:
        dashes = [3, 2] if dashed else None
        ends = (*self._at(*start), *self._at(*end))
        self.drawing.add(shapes.Line(*ends, strokeColor=color, strokeWidth=width, strokeDashArray=dashes))

    def level(self, y: float, color: Any = SOFT, *, dashed: bool = False) -> None:
        self.line((self._x[0], y), (self._x[1], y), color, dashed=dashed)

    def slope(self, slope: float, intercept: float, color: Any = SOFT, *, dashed: bool = False) -> None:
        """The part of a straight line that lies inside the chart."""
        left, right = self._x
        if slope:
            low, high = sorted((bound - intercept) / slope for bound in self._y)
            left, right = max(left, low), min(right, high)
        if left < right:
            self.line((left, slope * left + intercept), (right, slope * right + intercept), color, dashed=dashed)

    def points(self, xs: Sequence[float], ys: Sequence[float], good: Sequence[bool]) -> None:
        """The others are crosses, so that a gray print tells them apart too."""
        for x, y, is_good in zip(xs, ys, good, strict=True):
            x, y = self._at(x, y)
            if is_good:
                self.drawing.add(shapes.Circle(x, y, 1.8, fillColor=POINT, strokeColor=white, strokeWidth=0.3))
                continue
            for lean in (-2.4, 2.4):
                self.drawing.add(shapes.Line(x - 2.4, y - lean, x + 2.4, y + lean, strokeColor=ALARM, strokeWidth=1.2))

    def svg(self) -> str:
        return str(renderSVG.drawToString(self.drawing))

    def _at(self, x: float, y: float) -> Span:
        (left, right), (bottom, top) = self._x, self._y
        return _LEFT + self._width * (x - left) / (right - left), _BOTTOM + self._height * (y - bottom) / (top - bottom)

    def _write(
        self, x: float, y: float, text: str, anchor: str, *, size: float = 7, color: Any = SOFT, font: str = _FONT
    ) -> None:
        self.drawing.add(shapes.String(x, y, text, fontName=font, fontSize=size, fillColor=color, textAnchor=anchor))


def span_of(values: Iterable[float], least: float = 1.0) -> Span:
    """An axis that holds the values with some room, and is at least this long."""
    low, *_, high = sorted([*values] * 2)
    room = max(0.06 * (high - low), (least - (high - low)) / 2)
    return low - room, high + room


def ticks(span: Span) -> list[float]:
    """Round numbers along an axis.

    >>> ticks((-1.2, 8.4))
    [0, 2, 4, 6, 8]
    """
    low, high = span
    unit = 10 ** math.floor(math.log10((high - low) / _MOST_TICKS))
    step = next(unit * fold for fold in (1, 2, 5, 10) if (high - low) / (unit * fold) <= _MOST_TICKS)
    return [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
