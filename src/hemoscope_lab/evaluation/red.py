"""Red-cell shapes and parasites."""

from collections.abc import Iterator

import numpy as np

from hemoscope.core.labels import RED_LABELS, STAGES
from hemoscope.models.slots import load_models
from hemoscope_lab.datasets.catalog import cell_images
from hemoscope_lab.datasets.nih import called_infected
from hemoscope_lab.datasets.red_examples import shape_of
from hemoscope_lab.evaluation.trial import Figure, Row, Trial, rows_at_marks
from hemoscope_lab.metrics.classification import balanced_accuracy, proportion

SHAPES, PARASITES = "Red-cell shapes", "Parasites"


def measure(trial: Trial) -> Iterator[Row]:
    if trial.has("chula-rbc12"):
        marks, cells, _ = trial.marked_cells("chula-rbc12", "red")
        truth, named = np.array([shape_of(mark) for mark in marks]), np.array(cells.label_names())
        known = np.isin(truth, RED_LABELS)
        accuracy = balanced_accuracy(truth[known], named[known])
        yield Row(SHAPES, "chula-rbc12", "balanced accuracy over 12 shapes", accuracy, "87%")
        yield Row(
            SHAPES, "chula-rbc12", "normal cells left alone", proportion(named[truth == "normal"] == "normal"), "90%"
        )
    if trial.has("uganda-sickle") and trial.split == "test":
        sickles = trial.marked_cells("uganda-sickle", "red")[1].has_label("sickle")
        yield Row(SHAPES, "uganda-sickle", "marked sickle cells caught", proportion(sickles), "85%")
        negatives = sorted((trial.data / "fields" / "uganda-sickle" / "negative").iterdir())
        alarms = [any(finding.code == "sickle" for finding in trial.film(path).findings) for path in negatives]
        yield Row(
            SHAPES, "uganda-sickle", "negative photos with a sickle finding", proportion(alarms), "at most 2 of 40"
        )
    if trial.has("bbbc041"):
        caught, false = parasite_figures(trial)
        yield Row(PARASITES, "bbbc041", "infected cells caught", caught, "85%")
        yield Row(PARASITES, "bbbc041", "uninfected cells flagged", false, "at most 0.3%")
    if trial.has("nih-malaria"):
        yield Row(
            PARASITES, "nih-malaria", "accuracy of the expert alone, at even odds", _cut_out_accuracy(trial), "96%"
        )


def parasite_rows(trial: Trial) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the film's cells at bbbc041's infected marks (-1: not found), and of all its other red cells."""
    marked, analysis = trial.fields("bbbc041")
    cells = analysis.film.cells
    at_marks = np.concatenate([rows_at_marks(each, cells, index, "red") for index, each in enumerate(marked)])
    infected = at_marks[np.isin([label for each in marked for label in each.labels], STAGES)]
    return infected, np.setdiff1d(np.flatnonzero(cells.is_kind("red")), infected)


def parasite_figures(trial: Trial) -> tuple[Figure, Figure]:
    infected, others = parasite_rows(trial)
    flagged = trial.fields("bbbc041")[1].film.cells.infected
    return proportion(flagged[infected] & (infected >= 0)), proportion(flagged[others])


def _cut_out_accuracy(trial: Trial) -> Figure:
    images = cell_images(trial.data, "nih-malaria", trial.split)
    called = called_infected(load_models(trial.models)["red_expert"], [image.path for image in images])
    return proportion(called == [image.label == "parasitized" for image in images])
