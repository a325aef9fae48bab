"""Where cells come to lie. Places are complex numbers, in red-cell diameters from the top left."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hemoscope.drawing.outlines import Points, direction
from hemoscope.drawing.sprite import windows

_STEPS = 10  # of the map, per diameter
_REACH = 1.5  # free room beyond this is not told apart
_TRIES = 64


class Floor:
    """A map of the free room around each place, so that placing a cell takes the same time on a field of any size."""

    def __init__(self, rng: Generator, width: float, height: float, border: float) -> None:
        """Cells' centers lie up to `border` outside the picture."""
        self._border = border
        self._rng = rng
        self._size = np.array([width, height]) + 2 * self._border
        self._room = np.full(np.ceil(self._size[::-1] * _STEPS).astype(int) + 1, _REACH, np.float32)
        axis = np.arange(-4 * _STEPS, 4 * _STEPS + 1) / _STEPS
        self._distances = np.hypot(axis, axis[:, None]).astype(np.float32)

    @property
    def area(self) -> float:
        return float(self._size.prod())

    def anywhere(self, count: int = _TRIES) -> Points:
        return (self._rng.random((count, 2)) * self._size - self._border).view(np.complex128)[:, 0]

    def find(self, radius: float, *, among: Points | None = None, gap: float = 0, cling: bool = False) -> complex:
        """A place `gap` or more from all else (with `cling`, the closest such place), or failing that the roomiest."""
        places = self.anywhere() if among is None else among
        spare = self._room_at(places) - min(radius + gap, _REACH)
        if spare.max() < 0:
            return complex(places[spare.argmax()])
        return complex(places[np.where(spare < 0, np.inf, spare).argmin() if cling else (spare >= 0).argmax()])

    def next_in_stack(self, last: complex, heading: complex, radius: float) -> complex | None:
        """Where the next cell of a rouleau lies, unless something is in the way."""
        place = last + heading * self._rng.uniform(0.35, 0.7)
        ahead = place + heading * (radius + 0.25)
        inside = 0 <= ahead.real + self._border < self._size[0] and 0 <= ahead.imag + self._border < self._size[1]
        return place if inside and self._room_at(np.array([ahead]))[0] > 0.15 else None

    def occupy(self, place: complex, radius: float) -> None:
        cut = max(4 * _STEPS - math.ceil((radius + _REACH) * _STEPS), 0)
        near = self._distances[cut : -cut or None, cut : -cut or None]
        x, y = (place.real + self._border) * _STEPS + 0.5, (place.imag + self._border) * _STEPS + 0.5
        there, part = windows(self._room.shape, near.shape, x, y)
        np.minimum(self._room[there], near[part] - np.float32(radius), out=self._room[there])

    def _room_at(self, places: Points) -> NDArray[np.float32]:
        steps = (places + self._border * (1 + 1j)) * _STEPS + (0.5 + 0.5j)
        steps = steps.view(np.float64).reshape(-1, 2).astype(int)
        x, y = np.minimum(np.maximum(steps, 0), np.array(self._room.shape[::-1]) - 1).T
        return self._room[y, x]


def settle(floor: Floor, rng: Generator, radii: list[float], *, clustering: float, rouleaux: float) -> Points:
    """Places for red cells. `clustering` is the share that cling to another, and `rouleaux` the share in stacks."""
    places: list[complex] = []
    heading = direction(rng)
    for radius in radii:
        place = None
        if len(places) < rouleaux * len(radii) and places and rng.random() < 0.85:
            heading *= np.exp(1j * rng.normal(0, 0.3))
            place = floor.next_in_stack(places[-1], heading, radius)
        if place is None:
            cling = rng.random() < clustering
            place = floor.find(radius, gap=-rng.exponential(0.12) if cling else 0.03, cling=cling)
            heading = direction(rng)
        floor.occupy(place, radius)
        places.append(place)
    return np.array(places, complex)


def walls(places: Points, radii: NDArray[np.float64]) -> list[Points]:
    """For each cell, where it meets those that it slightly overlaps, from its own center."""
    order = np.argsort(places.real)
    starts, ends = np.searchsorted(places.real[order], [places.real - 2, places.real + 2])
    found = []
    for place, radius, start, end in zip(places, radii, starts, ends, strict=True):
        others = order[start:end]
        reach = (places[others] - place) / (radii[others] + radius)
        found.append(reach[(np.abs(reach) > 0.76) & (np.abs(reach) < 1.03)] * (radius - 0.012))
    return found
