import shutil

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer, OwlViTForObjectDetection, OwlViTImageProcessorPil

from indexer.detectors import DetectorOptions, load_detector
from indexer.detectors.owlvit_choice import FEWEST, Candidates, chosen
from indexer.pictures import open_picture
from indexer.vocabulary import DEFAULT_VOCABULARY, read_vocabulary
from store.boxes import overlaps
from store.errors import InvalidInputError
from tests.tiny import THINGS, draw_photo
from tests.tiny_siglip import save_siglip


def detector_of(weights, **options):
    return load_detector(DetectorOptions(weights=str(weights), vocabulary=THINGS, **options), "cpu")


@torch.inference_mode()
def test_regions_are_the_stock_models(tiny_owlvit, tmp_path):
    picture = open_picture(draw_photo(tmp_path / "a.png"))
    detector = detector_of(tiny_owlvit, precision="float32", regions=5)
    (regions,) = detector.detect([detector.prepare(picture)])

    prompts = AutoTokenizer.from_pretrained(tiny_owlvit)([f"a photo of a {t}" for t in THINGS], padding=True)
    pixels = OwlViTImageProcessorPil(size={"height": 64, "width": 64})(picture.image, return_tensors="pt").pixel_values
    stock = OwlViTForObjectDetection.from_pretrained(tiny_owlvit).eval()(
        input_ids=torch.tensor(prompts.input_ids),
        attention_mask=torch.tensor(prompts.attention_mask),
        pixel_values=pixels,
    )
    confidences, names = stock.logits[0].sigmoid().max(dim=1)
    tokens = stock.image_embeds.flatten(0, 2).numpy()
    rows = np.abs(regions.features[:, None] - tokens[None]).sum(axis=2).argmin(axis=1)
    centres, sizes = stock.pred_boxes[0, rows].split(2, dim=1)
    boxes = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=1).clamp(0, 1).numpy() * [96, 64, 96, 64]

    assert (len(regions), rows[0]) == (5, confidences.argmax())
    assert np.allclose(regions.features, tokens[rows], atol=5e-3)
    assert np.allclose(regions.confidences, confidences[rows], atol=1e-4)
    assert np.allclose(regions.boxes, boxes, atol=0.02)
    assert regions.labels == tuple(THINGS[name] for name in names[rows])
    assert np.triu(overlaps(regions.boxes, regions.boxes), 1).max() <= 0.7


def test_precision_vocabulary_and_place_do_not_change_the_space(tiny_owlvit, tmp_path):
    moved = shutil.copytree(tiny_owlvit, tmp_path / "moved")
    first = detector_of(tiny_owlvit, precision="float32")
    second = load_detector(DetectorOptions(weights=str(moved), vocabulary=["cat"]), "cpu")
    batch = [first.prepare(open_picture(draw_photo(tmp_path / f"{seed}.png", seed))) for seed in range(2)]
    assert first.space == second.space
    for exact, quick in zip(first.candidates(batch), second.candidates(batch), strict=True):
        assert torch.cosine_similarity(exact.tokens, quick.tokens).min() > 0.99


def test_another_architecture_is_refused(tmp_path):
    with pytest.raises(InvalidInputError, match="type siglip"):
        detector_of(save_siglip(tmp_path))


def test_the_default_vocabulary():
    names = read_vocabulary(DEFAULT_VOCABULARY)
    assert 1400 < len(set(names)) == len(names) < 1600
    assert {"bat", "baseball bat", "glasses", "wine glass"} <= set(names)


def candidates(boxes, logits):
    cells = torch.arange(len(boxes))
    return Candidates(boxes, cells, boxes, logits, cells, int(len(boxes) ** 0.5))


@pytest.mark.parametrize(("things", "kept"), [(5, FEWEST), (120, 120)])
def test_a_picture_keeps_as_many_boxes_as_it_needs(things, kept):
    corners = torch.cartesian_prod(torch.arange(24), torch.arange(24)).flip(1) / 24
    boxes, logits = torch.cat([corners, corners + 1 / 24], dim=1), torch.linspace(-8, -9, 576)
    logits[-things:] = -2
    rows = chosen(candidates(boxes, logits), None).tolist()
    assert len(rows) == kept
    assert set(rows[:things]) == set(range(576 - things, 576))


def test_a_box_of_its_own_is_kept_before_a_surer_one_that_repeats_another():
    boxes = torch.tensor([[0, 0, 0.5, 0.5], [0.1, 0, 0.6, 0.5], [0, 0.5, 0.5, 1], [0.5, 0.5, 1, 1]])
    assert chosen(candidates(boxes, torch.tensor([0, -2, -2.5, -9])), 2).tolist() == [0, 2]
