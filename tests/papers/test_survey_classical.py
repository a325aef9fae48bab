import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

pytest.importorskip("torch")

from hemoscope.core.errors import InputError
from hemoscope_lab.papers.classifier.tasks import Library
from hemoscope_lab.papers.survey import features, segmentation
from hemoscope_lab.papers.survey.classifiers import classical_classifiers
from hemoscope_lab.papers.survey.lymphoblasts import lymphoblast_task
from hemoscope_lab.papers.survey.own import own_task


def ellipse(across, down, center=(48, 48)):
    y, x = np.ogrid[:96, :96]
    return ((x - center[0]) / across) ** 2 + ((y - center[1]) / down) ** 2 <= 1


def test_otsu_maximizes_the_variance_between_classes():
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(70, 25, 900), rng.normal(170, 30, 2000)].clip(0, 255).astype(np.uint8)

    def between(threshold):
        dark = values <= threshold
        return dark.mean() * (1 - dark.mean()) * (values[dark].mean() - values[~dark].mean()) ** 2

    assert segmentation.otsu_threshold(values) == max(range(40, 220), key=between)


@pytest.mark.parametrize("name", segmentation.SEGMENTERS)
def test_each_segmenter_finds_the_middle_cell(name):
    image, cell, nucleus = np.full((96, 96, 3), 235.0), ellipse(27, 27), ellipse(16, 16)
    image[ellipse(11, 11, (12, 12))] = 215, 175, 175
    image[cell], image[nucleus] = (200, 170, 200), (80, 30, 130)
    noisy = (image + np.random.default_rng(0).normal(0, 3, image.shape)).clip(0, 255).astype(np.uint8)
    for found, true in zip(segmentation.SEGMENTERS[name](segmentation.denoise(noisy)), (cell, nucleus), strict=True):
        assert (found & true).sum() / (found | true).sum() > 0.8


def test_shape_of_an_ellipse():
    shape = features.shape_features(ellipse(40, 24))
    assert shape["area"] == pytest.approx(np.pi * 40 * 24 / 96**2, rel=0.01)
    assert shape["eccentricity"] == pytest.approx(0.8, abs=0.01)
    assert shape["hu1"] == pytest.approx((40**2 + 24**2) / (4 * np.pi * 40 * 24), rel=0.01)
    assert shape["solidity"] > 0.97
    assert features.shape_features(ellipse(9, 9, (20, 20)) | ellipse(9, 9))["parts"] == 2


def test_shape_of_a_square():
    square = np.pad(np.ones((41, 41), bool), 5)
    assert features.shape_features(square)["circularity"] == pytest.approx(np.pi / 4)


def test_texture_of_a_checkerboard_ignores_what_is_outside_the_mask():
    gray = np.pad((np.indices((6, 6)).sum(axis=0) % 2 * 32).astype(np.uint8), 2, constant_values=255)
    expected = {"contrast": 4, "homogeneity": 1 / 5, "energy": 0.5**0.5, "correlation": -1}
    assert features.haralick_features(gray, gray < 255) == pytest.approx(expected)


def test_color_by_hand():
    lab = np.array([[[10, 20, 30], [30, 20, 40], [255, 255, 255]]], np.uint8)
    values = features.color_features(lab, np.array([[True, True, False]]), np.array([5, 5, 5]))
    assert values == pytest.approx([15, 15, 30, 10, 0, 5])


@given(arrays(np.uint8, (24, 24, 3)), st.sampled_from(list(segmentation.SEGMENTERS)))
def test_any_crop_gives_finite_features(image, segmenter):
    values = features.cell_features(image, segmenter)
    assert values.shape == (57,)
    assert np.isfinite(values).all()


def test_the_penalties_differ_as_named():
    inputs = np.random.default_rng(0).normal(size=(80, 30))
    weights = {
        name.removeprefix("Logistic, "): model.fit(inputs, inputs[:, 0] > 0)[-1].coef_
        for name, model in classical_classifiers(5).items()
        if name.startswith("Logistic")
    }
    zeros = {name: (values == 0).sum() for name, values in weights.items()}
    assert zeros["lasso"] > zeros["elastic net"] > zeros["ridge"] == 0
    assert np.linalg.norm(weights["plain"]) > np.linalg.norm(weights["ridge"])


def write_images(folder, count, seed):
    folder.mkdir(parents=True)
    for number, image in enumerate(np.random.default_rng(seed).integers(0, 255, (count, 20, 24, 3), np.uint8)):
        cv2.imwrite(str(folder / f"{number}.png"), image)


def test_an_own_folder_is_split_by_patient(tmp_path):
    for seed, (label, patient) in enumerate((label, patient) for label in ("ALL", "AML") for patient in "abc"):
        write_images(tmp_path / label / f"{label}-{patient}", 4, seed)
    task = own_task(tmp_path, 16)
    train, test = ({e.source.origin.parent for e in part.examples} for part in (task.train, task.tests["held back"]))
    assert task.classes == ("ALL", "AML")
    assert (len(train), len(test), train & test) == (4, 2, set())


def test_copies_of_an_image_stay_on_one_side(tmp_path):
    for seed, label in enumerate("ab"):
        write_images(tmp_path / label, 10, seed)
        for path in list((tmp_path / label).iterdir()):
            path.with_stem(f"{path.stem} copy").write_bytes(path.read_bytes())
    task = own_task(tmp_path, 16)
    assert not {c.tobytes() for c in task.train.crops} & {c.tobytes() for c in task.tests["held back"].crops}


def test_a_bad_own_folder_names_the_cause(tmp_path):
    write_images(tmp_path / "a", 6, 0)
    with pytest.raises(InputError, match="two or more classes"):
        own_task(tmp_path, 16)
    write_images(tmp_path / "b", 2, 1)
    with pytest.raises(InputError, match="b: 2 images"):
        own_task(tmp_path, 16)
    (tmp_path / "b" / "broken.png").write_text("no image")
    with pytest.raises(InputError, match=r"broken\.png"):
        own_task(tmp_path, 16)


def test_no_person_is_on_both_sides_of_the_lymphoblast_task(tmp_path):
    assert lymphoblast_task(Library(tmp_path, 16)) is None
    for label, people in (("healthy", ("H1", "H2", "H3")), ("leukemia", range(1, 7))):
        folder = tmp_path / "cut-outs" / "c-nmc" / label
        folder.mkdir(parents=True)
        for person, image in itertools.product(people, (1, 2)):
            (folder / f"UID_{person}_{image}_1.webp").touch()
    task = lymphoblast_task(Library(tmp_path, 16))
    train, test = (
        {each.source.origin.name.split("_")[1] for each in part.examples} for part in (task.train, task.tests["c-nmc"])
    )
    assert (train, test) == ({"H1", "H3", "1", "3", "4", "6"}, {"H2", "2", "5"})
