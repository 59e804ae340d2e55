import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from transformers import Sam2ImageProcessor, Sam2Model, Sam2Processor

from indexer.segmenting import load_segmenter, sam2
from indexer.segmenting.tracing import trace
from indexer.segmenting.windows import plan_windows
from store.errors import InvalidInputError
from store.polygons import area, joined
from tests.tiny_sam import save_sam

PICTURE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)).resize((90, 60))


@pytest.fixture(scope="module")
def tiny_sam(tmp_path_factory):
    return save_sam(tmp_path_factory.mktemp("sam"))


@pytest.fixture(autouse=True)
def in_float32(monkeypatch):
    monkeypatch.setattr(sam2, "compute_type", lambda *_: torch.float32)


def test_masks_are_those_of_the_stock_code(tiny_sam):
    boxes = np.array([[5, 10, 40, 50], [30, 0, 90, 25], *[[1, 2, 30 + n, 40] for n in range(4)]], float)
    processor = Sam2Processor(Sam2ImageProcessor(size={"height": 64, "width": 64}))
    inputs = processor(images=PICTURE, input_boxes=[boxes.tolist()], return_tensors="pt")
    with torch.no_grad():
        stock = Sam2Model.from_pretrained(tiny_sam)(**inputs, multimask_output=False).pred_masks[0, :, 0].numpy()
    ours = sam2.Sam2(tiny_sam, torch.device("cpu")).masks(PICTURE, boxes / [90, 60, 90, 60], lambda: None)
    assert np.abs(ours - stock).max() < 0.1 * np.abs(stock[0] - stock[1]).max()


def test_a_gpu_gets_the_picture_once_and_the_boxes_in_batches(tiny_sam, monkeypatch):
    sent, to = [], torch.Tensor.to

    def stand_in(tensor, *arguments, **options):
        if arguments and isinstance(arguments[0], torch.device) and arguments[0].type == "cuda":
            sent.append(tuple(tensor.shape))
            return tensor
        return to(tensor, *arguments, **options)

    monkeypatch.setattr(torch.Tensor, "to", stand_in)
    segmenter = sam2.Sam2(tiny_sam, torch.device("cuda"))
    assert len(sent) >= len(list(Sam2Model.from_pretrained(tiny_sam).parameters()))
    sent.clear()
    assert len(segmenter.masks(PICTURE, np.tile([0.1, 0.1, 0.5, 0.5], (150, 1)), lambda: None)) == 150
    assert sent == [(64, 64, 3), (1, 64, 4), (1, 64, 4), (1, 22, 4)]


def test_another_kind_of_model_is_refused(tiny_bert, monkeypatch):
    monkeypatch.setenv("WORDPATCH_SEGMENTER", str(tiny_bert))
    with pytest.raises(InvalidInputError, match=r"must be a SAM 2 model.*bert"):
        load_segmenter("cpu")


@settings(max_examples=60)
@given(st.integers(8, 30_000), st.integers(8, 9000), st.lists(st.tuples(*[st.floats(0, 1)] * 4), min_size=1))
def test_every_box_lies_in_a_window_that_is_fine_enough(width, height, shares):
    boxes = []
    for x, y, across, down in shares:
        across, down = 1 + across**4 * (width - 1), 1 + down**4 * (height - 1)
        x, y = x * (width - across), y * (height - down)
        boxes.append((x, y, min(x + across, width), min(y + down, height)))
    windows = plan_windows(boxes, (width, height), 1024)
    assert sorted(row for rows in windows.values() for row in rows) == list(range(len(boxes)))
    for (left, top, right, bottom), rows in windows.items():
        for x1, y1, x2, y2 in (boxes[row] for row in rows):
            assert 0 <= left <= x1 < x2 <= right <= width and 0 <= top <= y1 < y2 <= bottom <= height
            assert 0.75 * max(right - left, bottom - top) <= max(1024, 32 * max(x2 - x1, y2 - y1))


def test_an_everyday_photo_is_one_window_and_small_things_share_theirs():
    assert plan_windows([(0, 0, 9, 9), (1200, 700, 1280, 720)], (1280, 720), 1024) == {(0, 0, 1280, 720): [0, 1]}
    assert len(plan_windows([(0, 0, 130, 99), (900, 0, 4032, 3024)], (4032, 3024), 1024)) == 1
    cars = [(x, y, x + 30, y + 20) for x in range(0, 3970, 97) for y in range(0, 2980, 101)]
    assert len(plan_windows(cars, (4000, 3000), 1024)) == 20


def test_a_mask_is_cut_at_its_box_and_keeps_its_holes_but_not_its_specks():
    logits = -np.ones((100, 100), np.float32)
    logits[10:60, 10:60], logits[20:40, 20:40], logits[25:35, 25:35] = 1, -1, 1  # A ring, with an island.
    logits[50, 50], logits[70, 70] = -1, 1
    ring, island = trace(logits, (1000, 0, 1200, 100), (1030, 0, 1200, 100))
    assert [*ring.min(axis=0), *ring.max(axis=0)] == pytest.approx([1030, 10, 1120, 60])
    assert [area(ring), area(island)] == pytest.approx([90 * 50 - 40 * 20, 20 * 10], abs=2)
    assert area(joined([ring, island])) == pytest.approx(area(ring) + area(island))
    assert trace(logits, (0, 0, 100, 100), (80, 80, 99, 99)) == []
