"""Red-cell shapes and parasites."""

from collections.abc import Iterator

import numpy as np

from hemoscope.core.cells import Cells
from hemoscope.core.labels import RED_LABELS, STAGES
from hemoscope.film.red import graded, read_red
from hemoscope.film.view import View
from hemoscope.images.photo import open_photo
from hemoscope.models.slots import load_models
from hemoscope_lab.datasets.catalog import cell_images
from hemoscope_lab.datasets.nih import called_infected
from hemoscope_lab.datasets.red_examples import shape_of
from hemoscope_lab.evaluation.trial import Figure, Row, Trial, rows_at_marks
from hemoscope_lab.evaluation.white import confusion
from hemoscope_lab.metrics.classification import balanced_accuracy, proportion

SHAPES, PARASITES = "Red-cell shapes", "Parasites"
_LONE_RED_PX = 40  # a red cell's width in `red-cells/`


def measure(trial: Trial) -> Iterator[Row]:
    if trial.has("chula-rbc12"):
        marks, cells, _ = trial.marked_cells("chula-rbc12", "red")
        truth, named = np.array([shape_of(mark) for mark in marks]), np.array(cells.label_names())
        known = np.isin(truth, RED_LABELS)
        accuracy = balanced_accuracy(truth[known], named[known])
        yield Row(SHAPES, "chula-rbc12", "balanced accuracy over 12 shapes", accuracy, "82%")
        yield Row(
            SHAPES, "chula-rbc12", "normal cells left alone", proportion(named[truth == "normal"] == "normal"), "90%"
        )
        yield confusion("chula-rbc12", truth[known], named[known])
    if (trial.data / "red-cells" / "yale").is_dir():
        truth, named = _named_without_a_field(trial, "yale")
        yield Row(SHAPES, "yale", "balanced accuracy over 8 shapes", balanced_accuracy(truth, named), "75%")
        yield confusion("yale", truth, named)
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
        yield Row(PARASITES, "bbbc041", "unmarked cells flagged", false)
        yield from _against_other_labs(trial)
    if trial.has("nih-malaria"):
        yield Row(
            PARASITES,
            "nih-malaria",
            "accuracy of the parasite network alone, at even odds",
            _cut_out_accuracy(trial),
            "96%",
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


def _against_other_labs(trial: Trial) -> Iterator[Row]:
    labs = {name: trial.fields(name)[1].film.cells for name in ("bcisc", "rv-pbs") if trial.has(name)}
    searched = {name: cells.where(np.isfinite(cells.parasite) & cells.counted) for name, cells in labs.items()}
    for name, cells in searched.items():
        yield Row(PARASITES, name, "red cells flagged", proportion(cells.infected), "at most 0.1%")
    marks, cells, found = trial.marked_cells("bbbc041", "red")
    infected = np.isin(marks, STAGES)
    if searched:
        threshold = np.quantile(Cells.joined(list(searched.values())).parasite, 0.999)
        caught = proportion((cells.parasite > threshold)[infected])
        yield Row(PARASITES, "bbbc041", "caught at the score that flags 1 in 1,000 on those labs", caught, "85%")
    if (staged := infected & found & cells.infected).any():
        right = (marks == np.array(cells.stage_names()))[staged]
        yield Row(PARASITES, "bbbc041", "stage named as marked, of those caught", proportion(right))


def _named_without_a_field(trial: Trial, source: str) -> tuple[np.ndarray, np.ndarray]:
    """These crops go straight to the models, with the color of the set's normal cells as their reference."""
    paths = sorted((trial.data / "red-cells" / source / trial.split).glob("*/[!.]*.*"))
    truth, models = np.array([path.parent.name for path in paths]), load_models(trial.models)
    views = [View.of(open_photo(path), _LONE_RED_PX) for path in paths]
    cells = [Cells.of(1, box=view.box) for view in views]
    colors = np.concatenate([view.densities(cell.centers()) for view, cell in zip(views, cells, strict=True)])
    reference, screen = np.median(colors[truth == "normal"], axis=0), models["red"]
    named = [
        graded(screen, cell, read_red(screen, models["red_expert"], view, cell, _LONE_RED_PX, reference))
        for view, cell in zip(views, cells, strict=True)
    ]
    return truth, np.array(Cells.joined(named).label_names())


def _cut_out_accuracy(trial: Trial) -> Figure:
    images = cell_images(trial.data, "nih-malaria", trial.split)
    called = called_infected(load_models(trial.models)["parasite"], [image.path for image in images])
    return proportion(called == [image.label == "parasitized" for image in images])
