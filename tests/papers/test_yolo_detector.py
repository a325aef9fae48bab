import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision import ops

from hemoscope_lab.papers.yolo_cra import augment
from hemoscope_lab.papers.yolo_cra.detector import BINS, Prediction, Yolo
from hemoscope_lab.papers.yolo_cra.detector_loss import (
    NO_CELL,
    assign,
    complete_iou,
    detection_loss,
    distribution_focal_loss,
    iou,
)

seeds = st.integers(0, 10_000)


def random_boxes(count):
    corners = torch.rand(count, 2) * 30
    return torch.cat([corners, corners + 2 + torch.rand(count, 2) * 30], 1)


def test_it_has_the_size_of_yolov8n():
    # The published 3,157,200 for 80 classes include the 16 fixed weights that sum the distance bins.
    assert sum(parameter.numel() for parameter in Yolo(classes=80).parameters()) == 3_157_200 - BINS


def test_anchors_cover_three_grids_row_by_row():
    prediction = Yolo().eval()(torch.zeros(1, 3, 32, 64))
    assert prediction.logits.shape == (1, 4 * 8 + 2 * 4 + 2, 3)
    assert prediction.anchors[[0, 1, 8, 32, -1]].tolist() == [[4, 4], [12, 4], [4, 12], [8, 8], [48, 16]]


def test_a_box_is_the_expected_distance_on_each_side():
    sides = torch.full((1, 1, 4, BINS), -50.0)
    sides[0, 0, [0, 1, 2, 3, 3], [1, 2, 3, 4, 5]] = 0
    prediction = Prediction(torch.zeros(1, 1, 3), sides, torch.tensor([[100.0, 100]]), torch.tensor([[8.0]]))
    assert prediction.boxes()[0, 0].tolist() == pytest.approx([92, 84, 124, 136])


@given(seeds)
def test_overlaps_agree_with_torchvision(seed):
    torch.manual_seed(seed)
    first, second = random_boxes(9), random_boxes(7)
    assert torch.allclose(iou(first[:, None], second), ops.box_iou(first, second), atol=1e-5)
    assert torch.allclose(complete_iou(first[:, None], second), ops.complete_box_iou(first, second), atol=1e-4)


def test_focal_loss_worked_by_hand():
    chances = torch.full((BINS,), 0.2 / 14)
    chances[2], chances[3] = 0.5, 0.3
    expected = -(0.75 * math.log(0.5) + 0.25 * math.log(0.3))
    assert distribution_focal_loss(chances.log(), torch.tensor(2.25)).item() == pytest.approx(expected)


def test_assignment_worked_by_hand():
    marked = torch.tensor([[[0.0, 0, 10, 10], [6, 0, 16, 10], [0, 0, 99, 99]]])
    anchors = torch.tensor([[2.0, 5], [4, 5], [8, 5], [50, 50]])
    boxes = torch.tensor([[[0.0, 0, 10, 8], [0, 0, 10, 4], [6, 0, 16, 9], [0, 0, 99, 99]]])
    scores = torch.tensor([0.16, 0.64, 0.5, 0.9])[None, :, None].expand(1, 4, 3)
    targets = assign(scores, boxes, anchors, marked, torch.tensor([[0, 2, NO_CELL]]))
    # The second anchor aligns (0.64 / 0.16)^0.5 × (0.4 / 0.8)^6 = 1/32 as well as the first. The third lies in both
    # cells and goes to the one it overlaps more; the fourth lies only in the padding row.
    expected = torch.tensor([[0.8, 0, 0], [0.8 / 32, 0, 0], [0, 0, 0.9], [0, 0, 0]])
    assert torch.allclose(targets.scores[0], expected, atol=1e-6)
    assert torch.equal(targets.boxes[0, :3], marked[0, [0, 0, 1]])


def test_a_field_without_cells_has_a_finite_gradient():
    yolo = Yolo()
    detection_loss(yolo(torch.rand(2, 3, 32, 32)), torch.zeros(2, 1, 4), torch.full((2, 1), NO_CELL)).backward()
    assert all(parameter.grad.isfinite().all() for parameter in yolo.parameters())


@given(seeds)
def test_augmented_boxes_stay_on_their_cells(seed):
    torch.manual_seed(seed)
    images = torch.zeros(4, 3, 64, 64, dtype=torch.uint8)
    labels = torch.tensor([[0], [1], [2], [NO_CELL]])
    for row in range(3):
        images[row, row, 10:30, 20:56] = 255
    boxes = torch.tensor([20.0, 10, 56, 30]).expand(4, 1, 4)
    for view, moved, kinds in zip(*augment.random_view(*augment.mosaic(images, boxes, labels)), strict=True):
        for box, kind in zip(moved[kinds != NO_CELL], kinds[kinds != NO_CELL], strict=True):
            painted = ops.masks_to_boxes(view[None, kind] > 0.5)[0] + torch.tensor([0, 0, 1, 1])
            assert (painted - box).abs().max() <= 1
