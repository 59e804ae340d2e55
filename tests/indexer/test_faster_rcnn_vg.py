import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from indexer.detectors import DetectorOptions, faster_rcnn_vg, load_detector, vg_names
from indexer.detectors.faster_rcnn_vg import choose_boxes, load_network
from indexer.importing import FeatureSource, ImportOptions
from indexer.pictures import Picture, open_picture
from store.errors import InvalidInputError, UnavailableError
from store.files import sha256
from tests.indexer.local_site import serving
from tests.indexer.vg_weights import CLASS_NAMES, hollow_state, synthetic_picture, synthetic_state


def detector_with(weights, vocabulary=CLASS_NAMES, regions=36):
    return load_detector(DetectorOptions("faster-rcnn-vg", str(weights), vocabulary, regions), "cpu")


@pytest.fixture(scope="module")
def hollow(tmp_path_factory):
    path = tmp_path_factory.mktemp("hollow") / "weights.bin"
    torch.save(hollow_state(), path)
    return detector_with(path)


def test_matches_the_reference_implementation(data, tmp_path, monkeypatch):
    expected, weights = np.load(data / "vg-check/expected.npz"), tmp_path / "pytorch_model.bin"
    torch.save(synthetic_state(data / "vg-check/keys.tsv"), weights)
    (tmp_path / "attributes_vocab.txt").symlink_to(data / "features/attributes_vocab.txt")
    for name, value in {"SHORT_SIDE": 160, "PROPOSALS": 40}.items():
        monkeypatch.setattr(faster_rcnn_vg, name, value)
    detector, seen = detector_with(weights, regions=10), {}
    weights.unlink()
    for name, module in detector.network.named_children():
        module.register_forward_hook(lambda _module, _inputs, output, name=name: seen.update({name: output}))

    # As if the photo had been decoded at half its size.
    (regions,) = detector.detect([detector.prepare(Picture(Image.fromarray(synthetic_picture()), 448, 320))])

    (proposals, logits), features = seen["proposal_generator"], seen["roi_heads"]
    predictor = detector.network.roi_heads.box_predictor
    scores, classes, attribute_scores, attributes = predictor(features)
    boxes = predictor.refine(features, proposals, classes).clamp(min=0).minimum(torch.tensor([224, 160] * 2))
    source = choose_boxes(boxes, scores, 10)
    for name, ours, tolerance in [
        ("res4", seen["backbone"][0, ::16], 1e-3),
        ("proposals", proposals, 1e-2),
        ("proposal_logits", logits, 1e-3),
        ("proposal_features", features[:, ::16], 1e-3),
        ("source", source, 0),
        ("source_27", choose_boxes(boxes, scores, 27), 0),
        ("boxes", regions.boxes / 2, 1e-2),
        ("features", regions.features, 1e-3),
        ("class_ids", np.array([CLASS_NAMES.index(label) for label in regions.labels]), 0),
        ("class_scores", regions.confidences, 1e-4),
        ("attr_ids", attributes[source], 0),
        ("attr_scores", attribute_scores[source], 1e-4),
    ]:
        np.testing.assert_allclose(np.asarray(ours), expected[name], rtol=0, atol=tolerance, err_msg=name)
    adjectives = vg_names.ATTRIBUTES.find([tmp_path])
    assert regions.attributes == tuple(adjectives[number] for number in expected["attr_ids"])


@pytest.mark.skipif("WORDPATCH_VG_WEIGHTS" not in os.environ, reason="WORDPATCH_VG_WEIGHTS does not name the weights")
@torch.inference_mode()
def test_real_weights_give_the_published_features(data):
    """The published boxes are proposals, so pooling them checks everything but the proposal network."""
    folder = data / "features"
    detector = detector_with(Path(os.environ["WORDPATCH_VG_WEIGHTS"]))
    source = FeatureSource([folder / "train2014_obj36.tsv"], ImportOptions(folder / "objects_vocab.txt"))
    cosines, agreements = [], []
    for row in source.rows():
        published, photo = row.decode(), detector.prepare(open_picture(folder / f"images/{row.key}.jpg"))
        boxes = torch.tensor(published.boxes) * photo.pixels.shape[-1] / photo.width
        features = detector.network.roi_heads(detector.network.backbone(photo.pixels), boxes)
        cosines += torch.cosine_similarity(features, torch.tensor(published.features)).tolist()
        agreements += (detector.network.roi_heads.box_predictor(features)[1].numpy() == published.classes).tolist()
    assert len(cosines) == 360
    assert np.mean(cosines) > 0.97
    assert np.mean(agreements) > 0.8


@pytest.mark.parametrize(
    ("size", "resized"),
    [((640, 480), (600, 800)), ((500, 333), (600, 901)), ((300, 900), (1000, 333)), ((4000, 1), (63, 1000))],
)
def test_input_is_resized_bgr_less_the_mean(hollow, size, resized):
    pixels = hollow.prepare(Picture(Image.new("RGB", size, (200, 100, 0)), *size)).pixels
    assert np.allclose(pixels.shape[2:], resized, atol=1 if 1 in size else 0)
    assert pixels[0, :, 5, 5].tolist() == pytest.approx([-102.9801, -15.9465, 77.2283], abs=1e-3)


def test_a_photo_without_proposals_has_no_regions(hollow):
    photo = hollow.prepare(Picture(Image.new("RGB", (64, 64)), 64, 64))
    (regions,) = hollow.detect([replace(photo, pixels=photo.pixels[..., :32, :32])])
    regions.validate(2048)
    assert len(regions) == 0


def test_too_few_distinct_boxes_gives_those_there_are():
    boxes = torch.tensor([[0, 0, 10, 10], [0, 0, 10, 10], [20, 20, 30, 30.0]])
    assert choose_boxes(boxes, torch.tensor([0.2, 0.9, 0.5]), 36).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: state.pop("backbone.res4.22.conv3.norm.bias"), "1 missing, such as backbone.res4.22"),
        (lambda state: state.update(extra=torch.zeros(1)), "1 unknown, such as extra"),
        (lambda state: state.update({"backbone.stem.conv1.weight": torch.zeros(3)}), "size mismatch"),
    ],
)
def test_weights_load_strictly(tmp_path, change, message):
    state = hollow_state()
    change(state)
    torch.save(state, tmp_path / "weights.bin")
    with pytest.raises(InvalidInputError, match=message):
        load_network(tmp_path / "weights.bin")


def test_pickled_code_is_not_run(tmp_path):
    class Code:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"weight": Code()}, tmp_path / "weights.bin")
    with pytest.raises(InvalidInputError, match="never run"):
        load_network(tmp_path / "weights.bin")
    assert not (tmp_path / "ran").exists()


def test_weights_are_required():
    with pytest.raises(InvalidInputError, match="--weights FILE"):
        load_detector(DetectorOptions("faster-rcnn-vg"), "cpu")


def test_names_are_downloaded_once_and_checked(tmp_path, monkeypatch):
    for constant, count in (("OBJECTS", 1600), ("ATTRIBUTES", 400)):
        listing = getattr(vg_names, constant)
        (tmp_path / listing.file).write_text("\n".join(CLASS_NAMES[:count]))
        monkeypatch.setattr(vg_names, constant, replace(listing, sha256=sha256(tmp_path / listing.file)))
    monkeypatch.setenv("WORDPATCH_CACHE", str(tmp_path / "cache"))
    with serving(tmp_path) as (url, asked):
        monkeypatch.setattr(vg_names, "SOURCE", url)
        for _ in range(2):
            assert vg_names.visual_genome_names(None, None, []) == (CLASS_NAMES, CLASS_NAMES[:400])
        assert len(asked) == 2

        monkeypatch.setenv("WORDPATCH_CACHE", str(tmp_path / "other"))
        (tmp_path / "objects_vocab.txt").write_text("changed")
        with pytest.raises(UnavailableError, match=r"SHA256.*--vocabulary FILE"):
            vg_names.visual_genome_names(None, None, [])


def test_the_pinned_checksums_are_those_of_the_published_lists(data):
    objects, attributes = vg_names.OBJECTS.find([data / "features"]), vg_names.ATTRIBUTES.find([data / "features"])
    assert (len(objects), len(attributes)) == (1600, 400)
    assert [objects[number] for number in (0, 53, 72, 529, 1599)] == ["yolk", "cat", "sky", "carrot", "buoy"]


def test_a_list_that_would_shift_the_classes_is_refused():
    assert vg_names.OBJECTS.fit(["__background__", *CLASS_NAMES]) == CLASS_NAMES
    for names in (["My classes", *CLASS_NAMES], CLASS_NAMES[1:]):
        with pytest.raises(InvalidInputError, match="1,600"):
            vg_names.OBJECTS.fit(names, any_length=True)
