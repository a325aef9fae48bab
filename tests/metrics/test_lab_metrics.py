import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from hemoscope_lab.metrics import classification, paired
from hemoscope_lab.metrics.detection import Boxes, match, mean_average_precision, overlaps


@given(st.integers(0, 1000))
def test_balanced_accuracy_and_auc_agree_with_sklearn(seed):
    rng = np.random.default_rng(seed)
    truth, guess, score = rng.integers(3, size=90), rng.integers(3, size=90), rng.integers(8, size=90)
    balanced = classification.balanced_accuracy(truth, guess)
    assert balanced["value"] == pytest.approx(balanced_accuracy_score(truth, guess))
    assert balanced["interval"][0] <= balanced["value"] <= balanced["interval"][1]
    assert classification.auc(truth == 0, score)["value"] == pytest.approx(roc_auc_score(truth == 0, score))


def test_delong_interval_worked_by_hand():
    # The positives beat 1/2 and 2/2 of the negatives, and likewise the other way: the variance is 2 * 0.125 / 2.
    result = classification.auc([0, 1, 0, 1], [1, 2, 3, 4])
    assert result["interval"] == pytest.approx([0.75 - 1.959964 * 0.125**0.5, 1])


def test_a_constant_guess_shows_in_the_summary():
    result = classification.summary(["a"] * 9 + ["b"], ["a"] * 10)
    assert (result["accuracy"]["value"], result["constant_guess"]) == (0.9, 0.9)
    assert result["balanced_accuracy"]["value"] == 0.5
    assert classification.kappa([0, 0, 1, 1], [0, 1, 1, 1]) == pytest.approx((0.75 - 0.5) / (1 - 0.5))


def test_paired_tests_worked_by_hand():
    assert paired.paired_t([2, 4, 6], [1, 2, 3])["t"] == pytest.approx(2 * 3**0.5)
    assert paired.paired_t([1, 1, 1], [1, 1, 1])["p"] is None
    assert paired.mcnemar([1] * 6, [0] * 5 + [1])["p"] == pytest.approx(2 / 32)
    assert paired.mean_interval([1, 2, 3])["interval"][1] == pytest.approx(2 + 4.302653 / 3**0.5)


def test_three_hundred_perfect_boxes_score_one():
    corners = np.arange(300.0)[:, None] * [20, 0]
    boxes = Boxes(np.hstack([corners, corners + 10]), np.zeros(300, int))
    result = mean_average_precision([boxes], [boxes], ["red", "white"])
    assert result == {"map50": pytest.approx(1), "map50_95": pytest.approx(1), "ap50": {"red": pytest.approx(1)}}
    assert mean_average_precision([boxes.where(np.arange(0))], [boxes], ["red"])["map50"] == 0


def test_a_marked_box_is_taken_once_by_the_surest():
    marked = Boxes(np.array([[0.0, 0, 10, 10]]), np.zeros(1, int))
    found = Boxes(np.array([[0.0, 0, 10, 10], [0, 0, 10, 8], [5, 0, 15, 10]]), np.zeros(3, int), np.array([2, 3, 9]))
    assert overlaps(found.xyxy, marked.xyxy)[:, 0] == pytest.approx([1, 0.8, 1 / 3])
    assert match(found, marked).tolist() == [-1, 0, -1]
