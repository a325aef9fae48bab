"""What users see: the verdict on films drawn from real photos, each with what it must and must not raise."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hemoscope.core.arrays import Rows
from hemoscope.core.cells import Cells
from hemoscope.core.film import Film
from hemoscope.core.findings import Level, most_pressing
from hemoscope.core.labels import IMMATURE_GRANULOCYTES, LEUKEMIC, STAGES
from hemoscope.screening.assess import assess
from hemoscope_lab.datasets.catalog import MarkedField
from hemoscope_lab.datasets.red_examples import shape_of
from hemoscope_lab.evaluation import composed_films
from hemoscope_lab.evaluation.trial import Row, Trial, rows_at_marks

MUST, MUST_NOT = "Must raise", "Must not raise"
PHOTOS = (10, 30, 100)
_FILMS = 100
_PARASITES, _SHAPES = ("parasites",), ("sickle", "schistocyte", "spherocyte")
_ONE_PARASITE_IN = 2000
_RICH_SHARE, _RICH_MARKS = 0.25, 8  # of a photo's marks, for it to stand for a disease of that shape
_DISEASES = {
    "spherocyte": "spherocytosis",
    "elliptocyte": "elliptocytosis",
    "target": "target cells, as in thalassemia",
    "hypochromic": "hypochromia, as in iron deficiency",
}
Draw = Callable[[int, np.random.Generator], Film]


@dataclass(frozen=True, eq=False)
class Photos:
    """Some of one set's photos, each analyzed once."""

    source: str
    film: Film
    marked: Sequence[MarkedField]
    chosen: Rows

    @classmethod
    def of(cls, trial: Trial, source: str) -> "Photos":
        marked, analysis = trial.fields(source)
        return cls(source, analysis.film, marked, np.arange(len(marked)))

    def where(self, wanted: Callable[[Sequence[str]], bool]) -> "Photos":
        return replace(self, chosen=self.chosen[[wanted(self.marked[index].labels) for index in self.chosen]])

    def picked(self, count: int, rng: np.random.Generator) -> Rows:
        """No photo comes again until all have come once."""
        return np.resize(rng.permutation(self.chosen), count)

    def film_of(self, photos: Rows) -> Film:
        cells = self.film.cells
        rows = [np.flatnonzero(cells.field == photo) for photo in photos]
        fields = np.repeat(np.arange(len(photos)), [len(each) for each in rows])
        cells = cells.where(np.concatenate(rows)).updated(slice(None), field=fields, repeat=False)
        return replace(self.film, fields=tuple(self.film.fields[photo] for photo in photos), cells=cells)

    def draw(self, count: int, rng: np.random.Generator) -> Film:
        return self.film_of(self.picked(count, rng))


def measure(trial: Trial) -> Iterator[Row]:
    for source, on in (("bbbc041", trial), ("iml", replace(trial, split="val"))):  # iml has no `test`
        if trial.has(source):
            yield from _malaria(Photos.of(on, source))
    if trial.has("rv-pbs"):
        yield from _leukemia(Photos.of(trial, "rv-pbs"))
    for source in ("bcisc", "bio-net"):
        if trial.has(source):
            yield from _quiet(Photos.of(trial, source), "all photos", _PARASITES, LEUKEMIC, _SHAPES)
    if trial.has("bcisc"):
        lymphocytes = Photos.of(trial, "bcisc").where(lambda marks: "lymphocyte" in marks)
        yield from _quiet(lymphocytes, "lymphocytes only", LEUKEMIC)
    if trial.has("uganda-sickle") and trial.split == "test":
        yield _raises(Photos.of(trial, "uganda-sickle"), "sickle-cell disease", ("sickle",), "review")
        film = trial.film(trial.data / "fields" / "uganda-sickle" / "negative").film
        negatives = Photos("uganda-sickle", film, (), np.arange(len(film.fields)))
        yield from _quiet(negatives, "negative photos", _SHAPES)
    if trial.has("chula-rbc12"):
        yield from _shapes(Photos.of(trial, "chula-rbc12"))
    yield from composed_films.measure(trial)


def _malaria(photos: Photos) -> Iterator[Row]:
    yield _raises(photos, "malaria", _PARASITES, "urgent")
    if photos.source == "bbbc041":  # iml marks some plain parasites as uninfected, so it gives no clean film
        yield _raises(photos, f"1 parasite in {_ONE_PARASITE_IN:,} cells", _PARASITES, "review", _thinned(photos, 1))
        yield from _quiet(photos, "only cells marked as uninfected", _PARASITES, draw=_thinned(photos, 0))
    yield from _quiet(photos, "malaria", LEUKEMIC, _SHAPES)


def _thinned(photos: Photos, times: int) -> Draw:
    """Films of the cells marked as uninfected, with a few of the same lab's marked parasites, found or not."""
    cells = photos.film.cells
    at_marks = np.concatenate([rows_at_marks(each, cells, index, "red") for index, each in enumerate(photos.marked)])
    marks = np.concatenate([each.labels for each in photos.marked])
    infected = at_marks[np.isin(marks, STAGES)]
    uninfected = np.setdiff1d(at_marks[marks == "red blood cell"], [-1, *infected])
    clean = replace(photos, film=replace(photos.film, cells=cells.where(uninfected)))

    def draw(count: int, rng: np.random.Generator) -> Film:
        film = clean.draw(count, rng)
        added = rng.choice(infected, times * max(1, round(len(film.cells) / _ONE_PARASITE_IN)), replace=False)
        parasites = cells.where(added[added >= 0]).updated(slice(None), field=0, repeat=False)
        return replace(film, cells=Cells.joined([film.cells, parasites]))

    return draw


def _leukemia(photos: Photos) -> Iterator[Row]:
    normal = photos.where(lambda marks: not {"blast", *IMMATURE_GRANULOCYTES} & set(marks))
    blasts = photos.where(lambda marks: "blast" in marks)
    immature = photos.where(lambda marks: bool({"myelocyte", "metamyelocyte"} & set(marks)))

    def mixed(abnormal: Photos, share: float) -> Draw:
        def draw(count: int, rng: np.random.Generator) -> Film:
            few = max(1, round(share * count))
            return photos.film_of(np.concatenate([abnormal.picked(few, rng), normal.picked(count - few, rng)]))

        return draw

    yield _raises(blasts, "blasts in 5% of photos", LEUKEMIC, "review", mixed(blasts, 0.05))
    yield _raises(blasts, "blasts in 20% of photos", LEUKEMIC, "urgent", mixed(blasts, 0.2))
    codes = ("immature_granulocytes", "promyelocyte")
    yield _raises(immature, "myelocytes in 20% of photos", codes, "review", mixed(immature, 0.2))
    yield from _quiet(photos, "all photos", _PARASITES, _SHAPES)
    yield from _quiet(normal, "photos of normal types", LEUKEMIC)


def _shapes(photos: Photos) -> Iterator[Row]:
    for shape, disease in _DISEASES.items():

        def is_rich(marks: Sequence[str], shape: str = shape) -> bool:
            return sum(shape_of(mark) == shape for mark in marks) >= max(_RICH_MARKS, _RICH_SHARE * len(marks))

        if len((rich := photos.where(is_rich)).chosen):
            yield _raises(rich, disease, (shape,), "review")
    yield from _quiet(photos, "all photos", _PARASITES)


def _raises(photos: Photos, what: str, codes: Sequence[str], level: Level, draw: Draw | None = None) -> Row:
    (levels,) = _levels(draw or photos.draw, codes)
    shares = np.isin(levels, ("urgent", level)).mean(axis=1).tolist()
    figure = {"value": shares[PHOTOS.index(30)], "shares": shares, "n": len(photos.chosen)}
    return Row(MUST, photos.source, what, figure, f"{codes[0].replace('_', ' ')}: {level}")


def _quiet(photos: Photos, what: str, *groups: Sequence[str], draw: Draw | None = None) -> Iterator[Row]:
    for codes, levels in zip(groups, _levels(draw or photos.draw, *groups), strict=True):
        urgent, review = ((levels == level).mean(axis=1).tolist() for level in ("urgent", "review"))
        figure = {"value": review[PHOTOS.index(30)], "urgent": urgent, "review": review, "n": len(photos.chosen)}
        yield Row(MUST_NOT, photos.source, what, figure, ", ".join(codes))


def _levels(draw: Draw, *groups: Sequence[str]) -> np.ndarray:
    """For each group of codes, each of PHOTOS and each film: the most pressing level among those findings."""
    rng = np.random.default_rng(0)
    findings = [[assess(draw(count, rng)).findings for _ in range(_FILMS)] for count in PHOTOS]
    return np.array(
        [
            [
                [most_pressing(each.level for each in found if each.code in codes) for found in films]
                for films in findings
            ]
            for codes in groups
        ]
    )
