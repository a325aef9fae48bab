"""Whether a day's measurements pass: against fixed limits, and against the lab's own earlier checks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean, stdev
from typing import Literal

from hemoscope.report.pdf_parts import ALARM, INK
from hemoscope.verification.check_photos import Measured
from hemoscope.verification.plot import Plot, span_of

BASELINE_CHECKS = 20
_WARN_AT, _FAIL_AT = 2, 3  # standard deviations
State = Literal["pass", "warn", "fail"]


@dataclass(frozen=True)
class Measure:
    name: str
    unit: str
    least_deviation: float  # a few checks that happen to agree must not make the limits tight
    remedy: str
    relative: bool = False  # `least_deviation` is a share of the mean
    low: float = -math.inf
    high: float = math.inf
    decimals: int = 1

    def text(self, value: float) -> str:
        return f"{value:z.{self.decimals}f}".replace("-", "−")

    @property
    def limit_text(self) -> str:
        return f"at least {self.low:g}" if self.low > -math.inf else f"at most {self.high:g}" * (self.high < math.inf)


_BALANCE, _STAIN = "Check the lamp and the camera's white balance.", "Check the stain, its buffer and its timing."
MEASURES = {
    "focus": Measure("Blur", "% of a red cell", 0.35, "Focus again, and clean the objective.", high=6.5),
    "light": Measure("Light", "% of white", 3, "Check the lamp, the condenser and the exposure.", low=35),
    "evenness": Measure("Evenness of light", "%", 3, "Center the condenser and the camera.", low=55),
    "warmth": Measure("Color of light, red over blue", "%", 2.5, _BALANCE),
    "tint": Measure("Color of light, green", "%", 2, _BALANCE),
    "stain_depth": Measure("Depth of stain", "optical density", 0.08, _STAIN, relative=True, decimals=2),
    "stain_hue": Measure("Blueness of stain", "%", 5, _STAIN),
    "scale": Measure("Scale", "px a red cell", 0.03, "Check the objective and the camera's zoom.", relative=True),
    "dust": Measure("Dust", "specks", 2, "Clean the camera, the lenses and the glass.", high=20, decimals=0),
    "found": Measure("White cells found", "%", 5, "Check the focus and the stain.", low=90, decimals=0),
}
_WORSE_WHEN = {"focus": 1, "dust": 1, "evenness": -1, "found": -1}  # for the others, any change is a drift


@dataclass(frozen=True)
class Check:
    at: datetime
    stain_lot: str
    values: Mapping[str, float]
    states: Mapping[str, State]
    passed: bool


@dataclass(frozen=True)
class Verdict:
    states: dict[str, State]
    faults: list[str]  # sentences; any one fails the check
    warnings: list[str]


def baseline(key: str, checks: Sequence[Check]) -> tuple[float, float] | None:
    """The mean and the standard deviation of the first checks that passed. `checks` are oldest first."""
    values = [each.values[key] for each in checks if each.passed][:BASELINE_CHECKS]
    if not values:
        return None
    measure, mean = MEASURES[key], fmean(values)
    least = measure.least_deviation * (mean if measure.relative else 1)
    return mean, max(stdev(values) if len(values) > 1 else 0, least, 1e-6)


def judge(measured: Measured, earlier: Sequence[Check]) -> Verdict:
    """By the fixed limits, and by Westgard's rules: once past 3 deviations, or twice in a row past 2 on one side."""
    states: dict[str, State] = {}
    remarks: dict[State, list[str]] = {"pass": [], "warn": [], "fail": list(measured.faults)}
    for key, measure in MEASURES.items():
        if (value := measured.values.get(key)) is None:
            states[key] = "fail"  # no control photo was usable, and each one's fault says why
            continue
        states[key], cause = _state(key, value, earlier)
        amount = f"{measure.text(value)} {measure.unit}".replace(" %", "%")
        remarks[states[key]].append(f"{measure.name}: {amount}, {cause}. {measure.remedy}")
    return Verdict(states, remarks["fail"], remarks["warn"])


def _state(key: str, value: float, earlier: Sequence[Check]) -> tuple[State, str]:
    measure = MEASURES[key]
    if not measure.low <= value <= measure.high:
        return "fail", f"where it must be {measure.limit_text}"
    if (usual := baseline(key, earlier)) is None:
        return "pass", ""
    mean, deviation = usual
    side = _WORSE_WHEN.get(key) or math.copysign(1, value - mean)
    now, last = (side * (each - mean) / deviation for each in (value, earlier[-1].values.get(key, mean)))
    cause = f"where {measure.text(mean)} is usual"
    if now > _FAIL_AT:
        return "fail", cause
    if now > _WARN_AT:
        return ("fail", f"{cause}, and was off last time too") if last > _WARN_AT else ("warn", cause)
    return "pass", ""


def levey_jennings(key: str, checks: Sequence[Check], most: int = 30) -> Plot | None:
    """The latest checks, with the mean, 2 deviations dashed, 3 in red, and an upright line at each new stain lot."""
    measure, usual = MEASURES[key], baseline(key, checks)
    shown = [each for each in checks if key in each.values][-most:]
    if not shown:
        return None
    values, places = [each.values[key] for each in shown], range(len(shown))
    sides = [_WORSE_WHEN[key]] if key in _WORSE_WHEN else [-1, 1]
    levels = {side * fold: usual[0] + side * fold * usual[1] for side in sides for fold in (0, 2, 3)} if usual else {}
    span = span_of([*values, *levels.values()], measure.least_deviation)
    plot = Plot(measure.name, (-0.6, max(len(shown), 8) - 0.4), span, (260, 125))
    for fold, level in levels.items():
        plot.level(level, ALARM if abs(fold) == _FAIL_AT else INK, dashed=abs(fold) == _WARN_AT)
    for place in places[1:]:
        plot.line((place - 1, values[place - 1]), (place, values[place]), width=0.5)
        if shown[place].stain_lot != shown[place - 1].stain_lot:
            plot.line((place - 0.5, span[0]), (place - 0.5, span[1]), dashed=True)
    plot.points(places, values, [each.states[key] != "fail" for each in shown])
    days = [(place, f"{shown[place].at.astimezone():%d %b}") for place in places[:: max(2, len(shown) // 6 + 1)]]
    plot.axes("", measure.unit, days)
    return plot
