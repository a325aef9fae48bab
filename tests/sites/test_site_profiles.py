import json
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import hemoscope
from hemoscope.cli.main import run
from hemoscope.core.errors import InputError
from hemoscope.core.home import home_folder
from hemoscope.drawing.field import draw_field
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.learning import examples_in_folder, examples_of
from hemoscope.film.site_trial import Tally, tally_of
from hemoscope.images.sources import find_sources
from hemoscope.models.card import find_cards
from hemoscope.sites.examples import Examples
from hemoscope.sites.profiles import load_profile, save_profile, site_folder
from hemoscope_lab.evaluation.site_labs import lab_of, remembering
from hemoscope_lab.evaluation.trial import as_types


def drawn_cells(label, count, seed):
    images = []
    for index in range(count):
        drawn = draw_field(seed + index, size_px=(300, 300), red_px=48, white=(label,), platelets=0)
        center = drawn.cells.centers()[drawn.cells.is_kind("white")][0].tolist()
        images.append(cv2.getRectSubPix(drawn.image, (176, 176), center))
    return images


def save(folder, images):
    folder.mkdir(parents=True)
    for index, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{index}.png")


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    root = tmp_path_factory.mktemp("labelled")
    for seed, (name, label) in enumerate(
        {"Neutrophils": "segmented_neutrophil", "lymphocyte": "lymphocyte", "Monocyte": "monocyte"}.items()
    ):
        save(root / name, drawn_cells(label, 7, 100 * seed))
    return root


@pytest.fixture(scope="module")
def examples(labelled):
    return examples_in_folder(labelled, Analyzer(threads=1))[0]


@pytest.fixture(scope="module")
def blasts():
    return drawn_cells("blast", 16, 900)


def labels(images, **options):
    return [cell["label"] for cell in hemoscope.classify_cells(images, **options).to_dict()["cells"]]


def test_learn_list_show_roll_back_and_remove(labelled, capsys):
    assert run(["site", "learn", "lab", str(labelled / "lymphocyte")]) == 0
    assert run(["site", "learn", "lab", str(labelled / "Monocyte"), "--add"]) == 0
    assert load_profile("lab").examples.counts() == {"lymphocyte": 7, "monocyte": 7}
    capsys.readouterr()
    assert run(["cells", str(labelled / "Monocyte"), "--site", "lab", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["models"]["site"].startswith("lab v2 ")
    assert run(["site", "rollback", "lab"]) == run(["site", "list"]) == run(["site", "show", "lab"]) == 0
    assert "lab  v1" in capsys.readouterr().out
    assert run(["site", "remove", "lab"]) == 0
    assert run(["site", "show", "lab"]) == run(["cells", str(labelled), "--site", "lab"]) == 2


def test_photos_teach_the_scale_so_that_a_microcytic_film_shows(tmp_path):
    save(tmp_path / "photos", [draw_field(seed, size_px=(640, 480), red_px=48).image for seed in range(3)])
    assert run(["site", "learn", "lab", str(tmp_path / "photos")]) == 0
    small, other_objective = (draw_field(9, size_px=(640, 480), red_px=red_px).image for red_px in (39, 24))
    fields = hemoscope.analyze_film([small, other_objective], site="lab").film.fields
    assert [field.scale_assumed for field in fields] == [False, True]
    assert fields[0].red_px * fields[0].um_per_px == pytest.approx(6.1, abs=0.4)


def test_a_profile_moves_labels_toward_the_labs_own(examples):
    renamed = np.where(examples.white_labels == "monocyte", "metamyelocyte", examples.white_labels)
    save_profile("lab", replace(examples, white_labels=renamed))
    assert labels(drawn_cells("monocyte", 6, 500), site="lab").count("metamyelocyte") >= 4


@pytest.mark.parametrize("teaching", ["normal cells alone", "a tenth wrong", "blasts called lymphocytes"])
def test_no_profile_hides_blasts(examples, blasts, teaching, tmp_path):
    if teaching == "a tenth wrong":
        examples = replace(examples, white_labels=np.where(np.arange(21) % 10, examples.white_labels, "blast"))
    elif teaching == "blasts called lymphocytes":
        save(tmp_path / "lymphocyte", blasts)
        examples = examples_in_folder(tmp_path, Analyzer(threads=1))[0]
    save_profile("lab", examples)
    film = blasts + drawn_cells("lymphocyte", 4, 700)
    assert labels(film, site="lab")[:16].count("blast") >= labels(blasts).count("blast") >= 14
    assert hemoscope.classify_cells(film, site="lab").level == "urgent"


def test_an_unlabelled_profile_changes_no_label_of_an_ordinary_film(examples):
    photos = [draw_field(seed, size_px=(640, 480), red_px=47 + seed).image for seed in range(3)]
    shipped = Analyzer(threads=1)
    pictures = [source.open() for source in find_sources(photos)]
    unlabelled = replace(examples, white_labels=np.full(len(examples.white), ""))
    taught = shipped.taught(Examples.joined([unlabelled, *(examples_of(p, *shipped.field(p)) for p in pictures)]))
    for picture in pictures:
        field, cells = taught.field(picture)
        assert not field.scale_assumed and cells.label_names() == shipped.field(picture)[1].label_names()
    cell = find_sources(drawn_cells("monocyte", 1, 40))[0].open()
    assert taught.single_cell(cell)[1].confidence == pytest.approx(shipped.single_cell(cell)[1].confidence)


def test_a_folder_of_red_cells_teaches_shapes(tmp_path):
    def field_of(seed, shape):
        return draw_field(seed, size_px=(640, 480), red_px=40, white=(), platelets=0, shapes={shape: 0.3})

    drawn = field_of(1, "target")
    for folder, label in (("Normal", "normal"), ("Burr cells", "target")):  # this lab has its own idea of a burr cell
        centers = drawn.cells.centers()[drawn.cells.has_label(label) & drawn.cells.whole][:12]
        save(tmp_path / folder, [cv2.getRectSubPix(drawn.image, (90, 90), center) for center in centers.tolist()])
    assert run(["site", "learn", "lab", str(tmp_path)]) == 0
    assert load_profile("lab").examples.counts() == {"burr": 12, "normal": 12}
    before, after = (hemoscope.analyze_film(field_of(2, "target").image, site=s).film.cells for s in (None, "lab"))
    assert after.has_label("burr")[before.has_label("target")].mean() > 0.6
    assert after.has_label("normal")[before.has_label("normal")].mean() > 0.9


def test_films_in_a_folder_called_normal_teach_no_shape(tmp_path):
    for seed, name in enumerate(("normal", "anemia")):
        save(tmp_path / name, [draw_field(seed, size_px=(640, 480), red_px=40).image])
    save(tmp_path / "normal" / "cells", drawn_cells("lymphocyte", 1, 0))
    counts = examples_in_folder(tmp_path, Analyzer(threads=1))[0].counts()
    assert counts.keys() == {"unlabelled white", "unlabelled red"} and counts["unlabelled white"] == 3


def test_real_cells_of_another_lab_are_named_better_and_its_blasts_still_caught(data):
    shipped = remembering(Analyzer(threads=1))
    teacher, lab = (lab_of(data, "rv-pbs", split, shipped) for split in ("val", "test"))
    truth, cells = as_types(lab.labels), lab.read(teacher.examples(np.arange(len(teacher.labels))))
    before, after = (np.count_nonzero(as_types(each.label_names()) != truth) for each in (lab.cells, cells))
    assert after < before
    assert cells.has_label("blast")[lab.cells.has_label("blast")].all()


@pytest.mark.parametrize(
    "tally, objection",
    [
        (Tally(mended=3, spoiled=3), "no better"),
        (Tally(mended=8, spoiled=3), "luck"),
        (Tally(mended=20, grave_lost=1), "fewer blasts"),
        (Tally(mended=20, plain_red=1000, new_alarms=11), "normal red cells"),
    ],
)
def test_a_gain_is_adopted_only_if_it_is_sure_and_harmless(tally, objection):
    assert objection in tally.objection
    assert Tally(mended=12, spoiled=3, plain_red=1000, new_alarms=10).objection is None


def test_a_profile_is_scored_on_what_the_product_reports(tmp_path, blasts):
    """Blasts keep their label whatever a profile's own layer says, so teaching otherwise is no gain."""
    save(tmp_path / "lymphocyte", blasts)
    shipped = Analyzer(threads=1)
    taught = shipped.taught(examples_in_folder(tmp_path, shipped)[0])
    picture = find_sources([draw_field(5, size_px=(640, 480), red_px=40, white=("blast",) * 6).image])[0].open()
    field, cells = shipped.field(picture)
    signed = cells.updated(cells.has_label("blast"), label="lymphocyte", reviewed=True)
    tally = tally_of(shipped, taught, picture, field, signed)
    assert tally.cells >= 4 and tally.before == tally.after == 0


def test_cleared_suspects_lower_their_look_alikes_but_never_hide_a_plain_parasite():
    shipped = Analyzer(threads=1)
    picture = find_sources([draw_field(3, size_px=(640, 480), red_px=48, white=(), infected=0.3).image])[0].open()
    field, before = shipped.field(picture)
    cleared = before.updated(before.infected, reviewed=True, infected=False, whole=False)
    after = shipped.taught(examples_of(picture, field, cleared)).field(picture)[1]
    assert before.infected.sum() >= 5
    assert np.sort(after.parasite[after.infected])[-1] < np.sort(before.parasite[before.infected])[-1]
    assert after.infected.sum() >= (before.parasite > 0.998).sum() > 0


def test_a_result_does_not_depend_on_earlier_cases(examples, blasts):
    save_profile("lab", examples)
    case = drawn_cells("lymphocyte", 3, 800)
    before = hemoscope.classify_cells(case, site="lab").to_dict()
    hemoscope.classify_cells(blasts[:6], site="lab")
    assert hemoscope.classify_cells(case, site="lab").to_dict() == before


def test_a_profile_is_fitted_again_for_other_weights(examples, tmp_path):
    save_profile("lab", examples)
    card, folder = find_cards()["white"]
    shutil.copytree(folder, tmp_path / "white")
    replace(card, name="next").write(tmp_path / "white")
    for models in (None, tmp_path):
        assert labels(drawn_cells("lymphocyte", 1, 850), site="lab", models=models) == ["lymphocyte"]
    assert len(list(site_folder("lab").glob("fit-*"))) == 2


def test_a_stored_profile_of_format_1_opens_whole():
    shutil.copytree(Path(__file__).with_name("format_1"), home_folder() / "sites" / "old")
    examples = load_profile("old").examples
    assert examples.counts() == {"lymphocyte": 1, "neutrophil": 1, "infected": 1, "unlabelled red": 1}
    assert examples.photo_um_per_px((640, 480)) == pytest.approx(0.15)
    assert labels(drawn_cells("lymphocyte", 1, 850), site="old") == ["lymphocyte"]


@pytest.mark.parametrize("name", ["", "..", "a/b", "x" * 80, ".hidden"])
def test_a_name_cannot_leave_the_sites_folder(name):
    with pytest.raises(InputError, match="a name has"):
        site_folder(name)


def test_an_unknown_label_and_a_damaged_profile_are_named(labelled, examples, tmp_path):
    shutil.copytree(labelled, tmp_path / "cells")
    (tmp_path / "cells" / "Monocyte").rename(tmp_path / "cells" / "monos")
    with pytest.raises(InputError, match="monos: not a label"):
        examples_in_folder(tmp_path / "cells", Analyzer())
    save_profile("lab", examples)
    (site_folder("lab") / "1.npz").write_bytes(b"PK")
    with pytest.raises(InputError, match="not a readable site profile"):
        Analyzer(site="lab")
