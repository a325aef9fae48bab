import shutil
from dataclasses import replace

import numpy as np
import pytest

from hemoscope.core.errors import InputError
from hemoscope.drawing.field import draw_field
from hemoscope.film.view import View
from hemoscope.images.array import ArrayPicture
from hemoscope.models.card import find_cards
from hemoscope.models.slots import load_models
from hemoscope.models.tensors import as_batch


@pytest.fixture(scope="module")
def image():
    """A plain eosinophil, then a blast."""
    crops = []
    for label in ("eosinophil", "blast"):
        drawn = draw_field(3, size_px=(300, 300), red_px=48, white=(label,))
        center = drawn.cells.centers()[drawn.cells.is_kind("white")]
        crops.append(View.of(ArrayPicture(drawn.image), 48).crops_for(find_cards()["white"][0], center, 48)[0])
    return as_batch(np.stack(crops))


def test_only_a_cell_that_is_not_plainly_normal_gets_the_experts_vote(image):
    models = load_models()
    first, second = (model.run(image=image)["logits"] for model in (models["white"].alone, models["white_expert"]))
    together = models["white"].run(image=image)["logits"]
    assert together[0] == pytest.approx(first[0])
    assert together[1] == pytest.approx((first[1] + second[1]) / 2, abs=1e-3)


def test_a_profile_sees_both_embeddings_and_the_same_logits(image):
    white = load_models()["white"]
    usual, thorough = white.run(image=image), white.thorough.run(image=image)
    assert thorough["logits"] == pytest.approx(usual["logits"], abs=1e-3)
    assert len(thorough["expert_embedding"]) == len(thorough["embedding"]) == len(image)


def test_a_cells_logits_do_not_depend_on_its_batch(image):
    white = load_models()["white"]
    assert white.run(image=image[1:])["logits"] == pytest.approx(white.run(image=image)["logits"][1:], abs=1e-3)


def test_a_users_classifier_votes_alone(tmp_path):
    shutil.copytree(find_cards()["white"][1], tmp_path / "white")
    models = load_models(tmp_path)
    assert "white_expert" not in models
    assert models["white"].expert is None


def test_an_expert_with_other_labels_is_refused(tmp_path):
    card, folder = find_cards()["white_expert"]
    shutil.copytree(folder, tmp_path / "expert")
    replace(card, labels=card.labels[::-1]).write(tmp_path / "expert")
    with pytest.raises(InputError, match="input and labels"):
        load_models(tmp_path)
