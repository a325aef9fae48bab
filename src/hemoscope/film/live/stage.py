"""Where the stage is and how it moves, followed from frame to frame."""

from collections import deque

from hemoscope.film.live.pattern import Pattern

# Speeds are in frames a second, each over a time in seconds. The first pair is quick; the second sees through tremor.
_HALTED, _AT_REST = (0.13, 0.025), (0.02, 0.5)
_ON_ITS_WAY = (0.2, 0.09)
_NEW_REFERENCE_AT = 0.08  # adding up each frame's own small shift would add up their errors


class Stage:
    """A position is x + iy, in frames. It means nothing across a break in the track."""

    def __init__(self) -> None:
        self.position = 0j
        self._track: deque[tuple[float, complex]] = deque()
        self._reference: tuple[Pattern, complex] | None = None
        self._mark: complex | None = None
        self._has_travelled = True

    def follow(self, pattern: Pattern, seconds: float) -> None:
        shift = None
        if self._reference is not None and (shift := pattern.shift_from(self._reference[0])) is not None:
            self.position = self._reference[1] + shift
        if shift is None or abs(shift) > _NEW_REFERENCE_AT:
            self._reference = pattern, self.position
        if shift is None:
            self._track.clear()
            self._mark = None
        self._track.append((seconds, self.position))
        while len(self._track) > 2 and self._track[1][0] <= seconds - _AT_REST[1]:
            self._track.popleft()
        self._has_travelled |= shift is None or abs(self.velocity) > _ON_ITS_WAY[0]

    def mark(self) -> None:
        """Remember this place."""
        self._mark, self._has_travelled = self.position, not self.is_still

    @property
    def since_mark(self) -> complex | None:
        """How far the picture has moved since the mark; None if the track has broken."""
        return None if self._mark is None else self.position - self._mark

    @property
    def is_lost(self) -> bool:
        """The latest frame has nothing in common with those before it."""
        return len(self._track) < 2

    @property
    def velocity(self) -> complex:
        return self._velocity_over(_ON_ITS_WAY[1]) or 0j

    @property
    def has_settled(self) -> bool:
        return self._is_slower(*_AT_REST)

    @property
    def is_still(self) -> bool:
        """A stage that creeps is as slow as one that has just halted, so it must prove its rest."""
        near_mark = self.since_mark is not None and abs(self.since_mark) < _AT_REST[0]
        return self.has_settled or ((self._has_travelled or near_mark) and self._is_slower(*_HALTED))

    def _is_slower(self, speed: float, over_s: float) -> bool:
        return (velocity := self._velocity_over(over_s)) is not None and abs(velocity) < speed

    def _velocity_over(self, least_s: float) -> complex | None:
        now = self._track[-1][0]
        earlier = ((now - then, place) for then, place in reversed(self._track) if now - then >= least_s)
        return next(((self.position - place) / elapsed for elapsed, place in earlier), None)
