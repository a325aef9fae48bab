"""Whether a new site profile is better than the one in use: both analyze photos whose cells people have judged."""

from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass
from typing import Self

import numpy as np

from hemoscope.core.arrays import Mask
from hemoscope.core.cells import Cells
from hemoscope.core.film import Field
from hemoscope.core.labels import INFECTED, LEUKEMIC
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.detection import diameters
from hemoscope.images.picture import Picture
from hemoscope.images.window import Window

_BY_LUCK = 0.05  # the chance of so good a balance from a profile that is no better
_MOST_NEW_ALARMS = 0.01  # of the red cells that were signed as normal
_MOST_TILES = 40  # of one slide
_NOT_FOUND = "not found"


@dataclass(frozen=True)
class Tally:
    """Judged cells, by what the analysis reported for them under the two profiles."""

    cells: int = 0
    before: int = 0  # right
    mended: int = 0
    spoiled: int = 0
    grave_lost: int = 0  # blasts, promyelocytes and parasites that were caught before, less those caught after
    plain_red: int = 0  # signed as normal, and not judged one by one
    new_alarms: int = 0  # among those: called abnormal after, less called so before

    def __add__(self, other: Self) -> Self:
        return type(self)(*(own + others for own, others in zip(astuple(self), astuple(other), strict=True)))

    @property
    def after(self) -> int:
        return self.before + self.mended - self.spoiled

    @property
    def objection(self) -> str | None:
        """Why the new profile should not be used, if it should not.

        >>> [Tally(cells=100, mended=mended).objection for mended in (4, 5)]
        ['So small a gain could be luck.', None]
        """
        from scipy.special import bdtr

        if self.after <= self.before:
            return "It was no better."
        if bdtr(self.spoiled, self.mended + self.spoiled, 0.5) > _BY_LUCK:  # the exact sign test
            return "So small a gain could be luck."
        if self.grave_lost > 0:
            return "It caught fewer blasts or parasites."
        if self.new_alarms > _MOST_NEW_ALARMS * self.plain_red:
            return "It called more normal red cells abnormal."
        return None

    def to_dict(self) -> dict[str, object]:
        return asdict(self) | {"after": self.after, "objection": self.objection}


def tally_of(in_use: Analyzer, new: Analyzer, picture: Picture, field: Field, signed: Cells) -> Tally:
    """For one photo or slide. Of its `signed` cells, those marked `reviewed` are judged."""
    tally = Tally()
    for part, cells in _parts(picture, field, signed.where(signed.counted & ~signed.is_kind("platelet"))):
        truth, judged = _answers(cells), cells.reviewed
        red_px = field.red_px if field.regions else None
        before, after = (
            _reported_for(cells, analyzer.field(part, red_px, of_slide=bool(field.regions))[1])
            for analyzer in (in_use, new)
        )
        was_right, is_right = judged & (before == truth), judged & (after == truth)
        grave = judged & _is_grave(truth)
        plain = ~judged & (truth == "normal")
        tally += Tally(
            cells=_count(judged),
            before=_count(was_right),
            mended=_count(is_right & ~was_right),
            spoiled=_count(was_right & ~is_right),
            grave_lost=_count(grave & _is_grave(before)) - _count(grave & _is_grave(after)),
            plain_red=_count(plain),
            new_alarms=_count(plain & (after != truth)) - _count(plain & (before != truth)),
        )
    return tally


def _parts(picture: Picture, field: Field, cells: Cells) -> Iterator[tuple[Picture, Cells]]:
    """A photo whole, or a slide's tiles that hold a judged cell."""
    if not field.regions:
        yield picture, cells
    tiles = 0
    for region in field.regions:
        x0, y0, x1, y1 = map(round, region)
        inside = np.asarray(((cells.box[:, :2] >= (x0, y0)) & (cells.box[:, 2:] <= (x1, y1))).all(axis=1))
        if (inside & cells.reviewed).any() and (tiles := tiles + 1) <= _MOST_TILES:
            own, cells = cells.where(inside), cells.where(~inside)
            yield Window(picture, (x0, y0, x1, y1)).loaded(), own.updated(slice(None), box=own.box - (x0, y0, x0, y0))


def _reported_for(cells: Cells, found: Cells) -> np.ndarray:
    """What was reported for the found cell at each one's place."""
    if not len(found):
        return np.full(len(cells), _NOT_FOUND)
    from scipy.spatial import KDTree

    distances, nearest = KDTree(found.centers()).query(cells.centers())
    return np.where(distances < diameters(cells.box) / 2, _answers(found)[nearest], _NOT_FOUND)


def _answers(cells: Cells) -> np.ndarray:
    return np.where(cells.infected, INFECTED, np.array(cells.label_names(), str))


def _is_grave(answers: np.ndarray) -> Mask:
    return np.isin(answers, (*LEUKEMIC, INFECTED))


def _count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))
