import json
import os
import shutil

import pytest

from hemoscope.core.errors import InputError
from hemoscope.drawing.field import draw_field
from hemoscope.film.analyzer import Analyzer
from hemoscope.images.array import ArrayPicture
from hemoscope.models.card import SHIPPED, find_cards
from hemoscope.models.slots import FILM_SLOTS


@pytest.fixture
def own(tmp_path):
    shutil.copytree(find_cards()["detector"][1], tmp_path / "mine")
    return tmp_path


def analyze(models):
    return Analyzer(models, threads=1).field(ArrayPicture(draw_field(0, size_px=(400, 300), red_px=40).image))


def test_the_shipped_weights_fill_every_slot_within_50_megabytes():
    assert set(FILM_SLOTS) <= set(find_cards())
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 50e6


def test_the_anomaly_scorers_belong_to_the_shipped_classifiers():
    cards = find_cards()
    for kind in ("white", "red"):
        assert cards[f"{kind}_anomaly"][0].input["features_of"] == cards[kind][0].sha256


def test_telemetry_is_off_before_onnxruntime_loads():
    analyze(None)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_a_folder_replaces_only_the_slots_that_it_fills(own):
    card = own / "mine" / "card.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"name": "mine"}))
    stamps, shipped = Analyzer(own).stamps, Analyzer().stamps
    assert stamps.pop("detector").startswith("mine ")
    assert stamps.items() < shipped.items()


def test_a_changed_model_file_is_refused(own):
    with (own / "mine" / "model.onnx").open("ab") as model:
        model.write(b"!")
    with pytest.raises(InputError, match="hash differs"):
        Analyzer(own)


def test_bad_folders_are_named(own):
    with pytest.raises(InputError, match=r"no card\.json"):
        Analyzer(own / "nothing")
    shutil.copytree(own / "mine", own / "twin")
    with pytest.raises(InputError, match="two models"):
        Analyzer(own)
    (own / "twin" / "card.json").write_text("[1]")
    with pytest.raises(InputError, match="not a model card"):
        Analyzer(own)
