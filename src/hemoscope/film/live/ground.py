"""The part of the film that the kept views cover."""

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from hemoscope.core.place import Place
from hemoscope.film.live.pattern import Pattern

REMEMBERED_VIEWS = 200  # a return to an older one is kept again, and then found to be a repeat like any photo
_LEAST_NEW = 0.035  # of a frame; about half a red cell along one side
_TRIED_FOR_A_STRIP = 2  # of the latest views


class Ground:
    def __init__(self, views: Iterable[tuple[Pattern, Place | None]] = ()) -> None:
        self._views: deque[tuple[Pattern, Place]] = deque(maxlen=REMEMBERED_VIEWS)  # the latest first
        for pattern, place in views:
            self.add(pattern, place or _new_stretch(pattern))

    def add(self, pattern: Pattern, place: Place) -> None:
        self._views.appendleft((pattern, place))

    def gains_from(self, pattern: Pattern, *besides: Pattern) -> bool:
        """Whether a frame shows enough that neither a kept view nor one of `besides` does."""
        unseen, least = pattern.inner.copy(), _LEAST_NEW * pattern.inner.sum()
        for earlier in chain(besides, (known for known, _ in self._views)):
            if (shift := pattern.shift_from(earlier)) is not None:
                unseen &= ~pattern.shown_by(earlier, shift)
                if unseen.sum() < least:
                    return False
        return True

    def place_of(self, pattern: Pattern, *besides: tuple[Pattern, Place]) -> Place:
        def shifts() -> Iterator[tuple[Place, complex | None]]:
            views = [*besides, *self._views]
            for earlier, place in islice(views, _TRIED_FOR_A_STRIP):
                yield place, pattern.shift_from(earlier)
                yield place, pattern.shift_along_a_strip(earlier)
            for earlier, place in islice(views, _TRIED_FOR_A_STRIP, None):
                yield place, pattern.shift_from(earlier)

        found = (Place(place.stretch, place.corner - shift) for place, shift in shifts() if shift is not None)
        return next(found, None) or _new_stretch(pattern)


def _new_stretch(first: Pattern) -> Place:
    return Place(hashlib.sha256(first.detail.tobytes()).hexdigest()[:12], 0j)
