"""Which frames to analyze, and which of those to keep: the sharp, still ones that add new area."""

import math
from collections import deque
from dataclasses import dataclass
from statistics import median
from typing import Generic, TypeVar

from hemoscope.core.place import Place
from hemoscope.film.live.glance import Glance
from hemoscope.film.live.ground import Ground
from hemoscope.film.live.stage import Stage

Payload = TypeVar("Payload")

_SAME_PLACE, _SHAKEN, _LEFT_BEHIND, _NEXT_IN_PASSING = 0.025, 0.06, 0.25, 0.65  # frames
_TURN = 0.5  # the cosine between the way so far and the way now
_ROUND_WHEN_HALTED, _ROUND_IN_PASSING = 0.68, 0.78
_SHARPER, _SOFT, _SOFT_IN_PASSING = 1.04, 0.85, 0.65  # against other views; sharpness differs with what is in view
_OTHER_LIGHT = 1.15
_WHILE_FOCUSING_S, _RETRY_S = 0.25, 1.0
_PATIENCE_WHEN_SOFT = 4


@dataclass(frozen=True)
class _Look:
    glance: Glance
    seconds: float
    still: bool
    usable: bool


@dataclass(frozen=True)
class _Held(Generic[Payload]):
    look: _Look
    payload: Payload
    place: Place


class Picker(Generic[Payload]):
    """Show it each frame with `wants`, and `offer` it those that it wants, once they are analyzed.

    The best view of a place is held until the stage leaves, or for `patience_s`, since a sharper one may follow.
    With `every_stop`, it also wants the stops that add nothing, so that their cells can be shown.
    """

    def __init__(self, ground: Ground, *, patience_s: float = math.inf, every_stop: bool = False) -> None:
        self.stage = Stage()
        self._patience_s, self._every_stop = patience_s, every_stop
        self._ground = ground
        self._sharpness: deque[float] = deque(maxlen=9)  # of the latest views kept
        self._glances: deque[Glance] = deque(maxlen=2)
        self._seconds = 0.0
        self._looked: _Look | None = None
        self._held: _Held[Payload] | None = None
        self._kept: list[tuple[Payload, Place]] = []

    def wants(self, glance: Glance, seconds: float, *, last: bool = False) -> bool:
        """Whether this frame is worth analyzing. `last` says that no better one will come."""
        self._glances.append(glance)
        self._seconds = seconds
        self.stage.follow(glance.pattern, seconds)
        if self._held and self._has_waited_enough(self._held.look):
            self.release()
        if not (self._is_due_at_rest(glance) if self.stage.is_still else self._is_due_in_passing(glance, last)):
            return False
        if (self._every_stop and self.stage.is_still) or self._would_hold(glance):
            return True
        self._note(usable=True)
        return False

    def offer(self, payload: Payload, *, usable: bool) -> Place | None:
        """Take the verdict on the latest frame. Gives its place if its view is now the one held."""
        look = self._note(usable)
        if not usable or not self._would_hold(look.glance):
            return None
        if self._held and not self._replaces(look.glance, self._held.look):
            self.release()
        bridge = [(self._held.look.glance.pattern, self._held.place)] if self._held else []
        self._held = _Held(look, payload, self._ground.place_of(look.glance.pattern, *bridge))
        return self._held.place

    @property
    def is_holding(self) -> bool:
        return self._held is not None

    def release(self) -> None:
        """Keep the view that is held."""
        if self._held:
            held, self._held = self._held, None
            self._ground.add(held.look.glance.pattern, held.place)
            self._sharpness.append(held.look.glance.sharpness)
            self._kept.append((held.payload, held.place))

    def take_kept(self) -> list[tuple[Payload, Place]]:
        """The views kept since the last call."""
        kept, self._kept = self._kept, []
        return kept

    def _note(self, usable: bool) -> _Look:
        self._looked = _Look(self._glances[-1], self._seconds, self.stage.is_still, usable)
        self.stage.mark()
        return self._looked

    def _has_waited_enough(self, held: _Look) -> bool:
        moved = self.stage.since_mark
        if held.still and moved is not None and abs(moved) > _LEFT_BEHIND:
            return True
        patience_s = self._patience_s * (_PATIENCE_WHEN_SOFT if self._is_softer(held.glance, _SOFT) else 1)
        return self._seconds - held.seconds > patience_s

    def _is_due_at_rest(self, glance: Glance) -> bool:
        if glance.roundness < _ROUND_WHEN_HALTED and not self.stage.has_settled:  # a camera may repeat a smeared frame
            return False
        moved, before = self.stage.since_mark, self._looked
        if before is None or moved is None or abs(moved) > _SAME_PLACE or not before.still:
            return True
        waited_s = self._seconds - before.seconds
        if glance.sharpness > _SHARPER * before.glance.sharpness:
            return waited_s > _WHILE_FOCUSING_S or glance.sharpness < _SHARPER * self._glances[0].sharpness
        other_light = abs(math.log((glance.brightness + 1) / (before.glance.brightness + 1))) > math.log(_OTHER_LIGHT)
        return waited_s > _WHILE_FOCUSING_S if other_light else not before.usable and waited_s > _RETRY_S

    def _is_due_in_passing(self, glance: Glance, last: bool) -> bool:
        """A stage that never stops is read too, as long as its frames are as sharp as still ones."""
        if glance.roundness < _ROUND_IN_PASSING:
            return False
        moved = self.stage.since_mark
        if self._is_softer(glance, _SOFT_IN_PASSING):  # with too little to follow, only a look can say what is wrong
            return self.stage.is_lost and self._seconds - (self._looked.seconds if self._looked else 0) > _RETRY_S
        if moved is None or last:
            return True
        if self._looked and abs(moved) < _SHAKEN:  # a hand-held phone is focused without ever being still
            is_sharper = _SOFT * glance.sharpness > self._looked.glance.sharpness
            return is_sharper and self._seconds - self._looked.seconds > _WHILE_FOCUSING_S
        velocity = self.stage.velocity
        has_turned = (velocity * moved.conjugate()).real < _TURN * abs(velocity) * abs(moved)
        return abs(moved) > (_LEFT_BEHIND / 2 if has_turned else _NEXT_IN_PASSING)

    def _is_softer(self, glance: Glance, fold: float) -> bool:
        return bool(self._sharpness) and glance.sharpness < fold * median(self._sharpness)

    def _would_hold(self, glance: Glance) -> bool:
        if self._held is None:
            return self._ground.gains_from(glance.pattern)
        held = self._held.look
        return self._ground.gains_from(glance.pattern, held.glance.pattern) or self._replaces(glance, held)

    def _replaces(self, glance: Glance, held: _Look) -> bool:
        least = held.glance.sharpness * (1 if held.still or not self.stage.is_still else _SOFT)
        return glance.sharpness > least and not self._ground.gains_from(held.glance.pattern, glance.pattern)
