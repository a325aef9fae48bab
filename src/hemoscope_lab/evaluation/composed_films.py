"""Alarms on films of 100 white cells, put together from held-out cells."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hemoscope.core.cells import Cells
from hemoscope.core.film import SINGLE_WHITE_CELLS, Field, Film
from hemoscope.screening.assess import assess
from hemoscope_lab.evaluation.trial import Figure, Row, Trial, as_types

SECTION = "Films of 100 white cells"
NORMAL_SHARES = {"neutrophil": 0.59, "lymphocyte": 0.3, "monocyte": 0.075, "eosinophil": 0.03, "basophil": 0.005}
_FILMS = 400


def measure(trial: Trial) -> Iterator[Row]:
    if not trial.has("lmu"):
        return
    truth, cells, _ = trial.white_cells("lmu")
    blasts = cells.where(truth == "blast")
    template = trial.film(np.zeros((64, 64, 3), np.uint8)).film
    for source in ("bcisc", "bccd", "jtsc", "pbc"):
        if trial.has(source):
            truth, cells, _ = trial.white_cells(source)
            normal, few, many = (levels(template, truth, cells, blasts, count) for count in (0, 5, 20))
            yield Row(SECTION, source, "normal: urgent", _share(normal == "urgent"), "at most 1%")
            yield Row(SECTION, source, "normal: sent to review", _share(normal == "review"), "at most 20%")
            yield Row(
                SECTION,
                source,
                "5% blasts from lmu: review or above",
                _share(np.isin(few, ("review", "urgent"))),
                "95%",
            )
            yield Row(SECTION, source, "20% blasts from lmu: urgent", _share(many == "urgent"), "99%")


def levels(template: Film, truth: np.ndarray, cells: Cells, blasts: Cells, blast_count: int) -> np.ndarray:
    """The levels of films drawn, with replacement, from one lab's normal cells in a healthy adult's proportions."""
    rng, types = np.random.default_rng(blast_count), as_types(truth)
    chances = np.array([NORMAL_SHARES.get(name, 0) / (types == name).sum() for name in types])
    found = []
    for _ in range(_FILMS):
        normal = cells.where(rng.choice(len(cells), 100 - blast_count, p=chances / chances.sum()))
        film = Cells.joined([normal, blasts.where(rng.integers(len(blasts), size=blast_count))])
        film = film.updated(slice(None), field=0, kind="white", repeat=False)
        found.append(assess(replace(template, fields=(Field("composed"),), cells=film, scope=SINGLE_WHITE_CELLS)).level)
    return np.array(found)


def _share(hits: np.ndarray) -> Figure:
    """Without an interval, since films drawn from the same few cells are not independent."""
    return {"value": float(hits.mean()), "n": len(hits)}
