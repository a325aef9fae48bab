"""What a site profile gains on each unseen lab, and that it hides no blasts."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from hemoscope.core.cells import Cells
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.learning import example_of_cell, examples_of
from hemoscope.images.photo import open_photo
from hemoscope.sites.examples import UNLABELLED, Examples
from hemoscope.sites.profiles import save_profile
from hemoscope_lab.datasets.catalog import cell_images
from hemoscope_lab.evaluation.red import parasite_figures, parasite_rows
from hemoscope_lab.evaluation.trial import Figure, Row, Trial, flagged
from hemoscope_lab.evaluation.white import type_accuracy
from hemoscope_lab.metrics.classification import proportion

SECTION = "With a site profile"
UNLABELLED_ACCURACY, LABELLED_ACCURACY = "balanced accuracy, unlabelled profile", "balanced accuracy, 10 cells a type"
_TARGETS = {"bcisc": "96%", "bccd": "88%", "jtsc": "92%"}
_DRAWS = 5


def measure(trial: Trial) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, HEMOSCOPE_HOME=home):
        for source in _TARGETS:
            if trial.has(source):
                yield from _white_lab(trial, source)
        if trial.has("bbbc041"):
            caught, false = parasite_figures(_with(trial, _judged_suspects(trial)))
            yield Row(SECTION, "bbbc041", "infected cells caught, after 40 suspects are judged", caught, "90%")
            yield Row(SECTION, "bbbc041", "uninfected cells flagged, likewise", false, "at most 0.2%")
        if trial.has("lmu"):
            yield from _blasts_after_learning(trial)


def _white_lab(trial: Trial, source: str) -> Iterator[Row]:
    """bcisc learns from its `val` part. The others have none, so the labelled cells are left out of the score."""
    apart = source == "bcisc"
    labels, examples = _cell_examples(replace(trial, split="val") if apart else trial, source)

    def scored(rows: np.ndarray) -> tuple[np.ndarray, Cells]:
        truth, cells, _ = _with(trial, _labelled(examples, rows, labels)).white_cells(source)
        rest = np.arange(len(truth)) if apart else np.setdiff1d(np.arange(len(truth)), rows)
        return truth[rest], cells.where(rest)

    some = np.random.default_rng(0).permutation(len(labels))[:100]
    truth, cells, _ = _with(trial, _labelled(examples, some, np.full(len(labels), UNLABELLED))).white_cells(source)
    yield Row(SECTION, source, UNLABELLED_ACCURACY, type_accuracy(truth, cells))
    yield Row(
        SECTION,
        source,
        "normal cells flagged at k = 3, unlabelled profile",
        proportion(flagged(cells)),
        "at most 3%",
    )
    draws = range(1 if apart else _DRAWS)  # bcisc has ten cells of a type at most, so every draw is the same
    figures = [type_accuracy(*scored(_ten_a_type(labels, seed))) for seed in draws]
    yield Row(SECTION, source, LABELLED_ACCURACY, _mean(figures), _TARGETS[source])


def _blasts_after_learning(trial: Trial) -> Iterator[Row]:
    labels, examples = _cell_examples(replace(trial, split="val"), "lmu")
    rng = np.random.default_rng(0)
    swapped = np.where(rng.random(len(labels)) < 0.1, np.where(labels == "blast", "lymphocyte", "blast"), labels)
    for name, rows, given in (
        ("normal cells alone", np.flatnonzero(labels != "blast"), labels),
        ("cells with a tenth of their labels wrong", np.arange(len(labels)), swapped),
    ):
        truth, cells, _ = _with(trial, _labelled(examples, rows, given)).white_cells("lmu")
        caught = proportion(cells.has_label("blast")[truth == "blast"])
        yield Row(SECTION, "lmu", f"blasts caught, profile from {name}", caught, "within 2 points")


def _cell_examples(trial: Trial, source: str) -> tuple[np.ndarray, list[Examples]]:
    if (trial.data / "fields" / source).is_dir():
        labels, cells, found = trial.white_cells(source)
        fields = trial.fields(source)[1].film.fields
        one_each = [cells.where(np.array([row])) for row in np.flatnonzero(found)]
        return labels[found], [
            examples_of(open_photo(Path(fields[c.field[0]].file)), fields[c.field[0]], c) for c in one_each
        ]
    analyzer, images = Analyzer(trial.models), cell_images(trial.data, source, trial.split)
    pictures = [open_photo(image.path) for image in images]
    examples = [example_of_cell(picture, *analyzer.single_cell(picture), UNLABELLED) for picture in pictures]
    return np.array([image.label for image in images]), examples


def _labelled(examples: Sequence[Examples], rows: np.ndarray, labels: np.ndarray) -> Examples:
    return Examples.joined(
        [replace(examples[row], white_labels=np.full(len(examples[row].white), labels[row], "U24")) for row in rows]
    )


def _judged_suspects(trial: Trial) -> Examples:
    """Twenty infected cells of `val` and the twenty uninfected ones that score highest, as a reviewer meets them."""
    val = replace(trial, split="val")
    infected, others = parasite_rows(val)
    film = val.fields("bbbc041")[1].film
    confirmed = np.random.default_rng(0).permutation(infected[infected >= 0])[:20]
    dismissed = others[np.argsort(-film.cells.parasite[others])[:20]]
    cells = film.cells.updated(confirmed, reviewed=True, infected=True).updated(
        dismissed, reviewed=True, infected=False
    )
    cells = cells.where(cells.reviewed)
    return Examples.joined(
        [
            examples_of(
                open_photo(Path(film.fields[index].file)), film.fields[index], cells.where(cells.field == index)
            )
            for index in np.unique(cells.field)
        ]
    )


def _ten_a_type(labels: np.ndarray, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    return np.concatenate([rng.permutation(np.flatnonzero(labels == name))[:10] for name in np.unique(labels)])


def _with(trial: Trial, examples: Examples) -> Trial:
    return replace(trial, site=save_profile("trial", examples).name)


def _mean(figures: Sequence[Figure]) -> Figure:
    return {key: np.mean([figure[key] for figure in figures], axis=0).tolist() for key in ("value", "interval")} | {
        "n": figures[0]["n"]
    }
