"""The shipped models on a few real images. The floors lie a little under the measured figures, to catch a drop."""

import numpy as np
import pytest

import hemoscope
from hemoscope_lab.evaluation.detection import red_counts
from hemoscope_lab.evaluation.red import parasite_figures
from hemoscope_lab.evaluation.trial import Trial
from hemoscope_lab.evaluation.white import type_accuracy


@pytest.fixture(scope="module")
def trial(data):
    return Trial(data, split="val")


def test_red_cells_and_parasites_of_an_unseen_lab(trial):
    hits, found, marked = red_counts(trial).sum(axis=0)
    assert 2 * hits / (found + marked) > 0.95
    caught, false = parasite_figures(trial)
    assert caught["value"] > 0.55
    assert false["value"] < 0.012  # most of them hold parasites that the publisher left unmarked
    assert trial.fields("bbbc041")[1].findings[0].code == "parasites"


def test_white_cells_of_an_unseen_lab(trial):
    truth, cells, found = trial.white_cells("bcisc")
    assert found.all()
    assert type_accuracy(truth, cells)["value"] > 0.85
    assert trial.fields("bcisc")[1].level != "urgent"


def test_blasts_are_caught(trial):
    blasts = sorted((trial.data / "cells/lmu/val/blast").iterdir())[:50]
    assert trial.single_cells(blasts)[0].has_label("blast").mean() > 0.84


def test_a_sickle_film_leads_with_sickle_cells(data):
    photos = sorted((data / "fields/uganda-sickle/images").iterdir())[::25]
    assert hemoscope.analyze_film(photos).findings[0].code == "sickle"


def test_a_few_ruined_photos_make_no_hemolysis(data):
    codes = {finding.code for finding in hemoscope.analyze_film(data / "fields/uganda-sickle/negative").findings}
    assert not codes & {"sickle", "schistocyte", "spherocyte"}


@pytest.mark.parametrize("name", ["camera-1.jpg", "camera-2.jpg"])
def test_a_camera_photo_shows_its_one_white_cell(data, name):
    assert hemoscope.analyze_film(data / "originals" / name).differential.total == 1


@pytest.mark.parametrize("name", ["phone-sickle.jpg", "phone-thin-film.jpg"])
def test_a_phone_photo_is_read_inside_its_round_field(data, name):
    result = hemoscope.analyze_film(data / "originals" / name)
    picture, centers = result.sources[0].open(), result.film.cells.centers().astype(int)
    assert len(centers) > 100
    assert np.min(picture.read(picture.size_px)[centers[:, 1], centers[:, 0]].max(axis=1)) > 40


@pytest.mark.parametrize("name", ["phone-thick-film.jpg", "tissue-not-blood.svs", "boxes.tiff", "boxes_0.dcm"])
def test_what_is_no_thin_film_is_refused(data, name):
    result = hemoscope.analyze_film(data / "originals" / name)
    assert result.film.fields[0].refusal.code != "unreadable"
    assert result.level == "insufficient"
