import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.models import get_model
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.transforms.functional import to_tensor

from indexer.detectors import DetectorOptions, faster_rcnn, load_detector
from indexer.pictures import Picture, open_picture
from store.errors import InvalidInputError, UnavailableError
from store.files import sha256
from tests import tiny
from tests.indexer.feature_files import stored
from tests.indexer.local_site import serving

SMALL = "mobilenet_v3_large_320_fpn"
CATEGORIES = faster_rcnn._published(SMALL).meta["categories"]


def shrink(model):
    model.transform.min_size, model.transform.max_size = (96,), 160
    model.rpn._post_nms_top_n["testing"] = 24
    return model


def random_model(name, path, classes=91):
    """Its norms are fitted to one batch and its class head is sharpened, or it would detect nothing."""
    torch.manual_seed(0)
    model = get_model(f"fasterrcnn_{name}", weights=None, weights_backbone=None, num_classes=classes)
    for module in model.backbone.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        model.backbone(2 * torch.randn(4, 3, 96, 96))
        model.roi_heads.box_predictor.cls_score.weight *= 30
    torch.save(model.state_dict(), path)
    return model.eval()


def detector_with(weights, **options):
    return load_detector(DetectorOptions("faster-rcnn", str(weights), **options), "cpu")


@pytest.fixture(scope="module")
def small_weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / f"{SMALL}.pth"
    random_model(SMALL, path)
    return path


@pytest.mark.parametrize("name", faster_rcnn.MODELS)
@torch.inference_mode()
def test_detections_are_the_stock_models_with_their_own_features(name, tmp_path):
    stock = random_model(name, tmp_path / f"{name}.pth")
    detector = detector_with(tmp_path / f"{name}.pth", regions=100)
    (tmp_path / f"{name}.pth").unlink()
    assert detector.space.preprocessing == f"{name}, {stock.transform.min_size[0]} to {stock.transform.max_size} px"
    shrink(detector.model)
    picture = open_picture(tiny.draw_photo(tmp_path / "a.png", size=(150, 100)))

    (expected,) = shrink(stock)([to_tensor(picture.image)])
    (regions,) = detector.detect([detector.prepare(picture)])

    assert len(regions) >= 5
    assert regions.labels == tuple(CATEGORIES[number] for number in expected["labels"])
    np.testing.assert_allclose(regions.boxes, expected["boxes"], atol=1e-3)
    np.testing.assert_allclose(regions.confidences, expected["scores"], atol=1e-5)
    logits, _ = stock.roi_heads.box_predictor(torch.from_numpy(regions.features))
    scores = logits.softmax(dim=1)[torch.arange(len(regions)), expected["labels"]]
    np.testing.assert_allclose(scores, expected["scores"], atol=1e-4)


def test_index_stores_features_that_give_back_their_scores(cli, small_weights, tmp_path):
    tiny.draw_photo(tmp_path / "photos/large.jpg", size=(3000, 2000))
    Image.new("RGB", (3000, 1)).save(tmp_path / "photos/sliver.png")
    options = ["--detector", "faster-rcnn", "--weights", small_weights, "--regions", 7]
    assert cli("index", tmp_path / "photos", "-c", tmp_path / "c", *options, "--json").json()["photos"]["added"] == 2

    _, regions = stored(tmp_path / "c")["large.jpg"]
    assert regions.features.shape == (7, 1024)
    assert 640 < regions.boxes.max() <= 3000
    logits, _ = detector_with(small_weights).model.roi_heads.box_predictor(torch.tensor(regions.features).float())
    for scores, label, confidence in zip(logits.softmax(dim=1), regions.labels, regions.confidences, strict=True):
        assert min(abs(scores[n] - confidence) for n, name in enumerate(CATEGORIES) if name == label) < 5e-3


def test_a_name_and_its_file_are_one_space(small_weights, tmp_path, monkeypatch):
    published = shutil.copy(small_weights, tmp_path / f"model-{sha256(small_weights)[:8]}.pth")
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    with serving(tmp_path) as (url, asked):
        urls = dict.fromkeys(faster_rcnn.MODELS, f"{url}/missing-00000000.pth") | {SMALL: f"{url}/{published.name}"}
        meta = {"categories": CATEGORIES}
        monkeypatch.setattr(faster_rcnn, "_published", lambda name: SimpleNamespace(url=urls[name], meta=meta))
        assert detector_with(SMALL).space == detector_with(SMALL).space == detector_with(small_weights).space
        assert len(asked) == 1
        with pytest.raises(UnavailableError, match="--weights FILE"):
            detector_with("resnet50_fpn")


def test_the_first_published_model_keeps_its_frozen_norms(tmp_path, monkeypatch):
    """Its file has no batch counters, and torchvision runs it with an epsilon of 0."""
    stock = FasterRCNN(resnet_fpn_backbone(backbone_name="resnet50", weights=None), num_classes=91)
    norm, values = stock.backbone.body.bn1, torch.ones(1, 64, 2, 2)
    norm.running_var *= 1e-5
    norm.eps = 0.0
    torch.save(stock.state_dict(), path := tmp_path / "published.pth")
    monkeypatch.setattr(faster_rcnn, "_published_hash", lambda name: sha256(path)[:8])
    torch.testing.assert_close(detector_with(path).model.backbone.body.bn1(values), norm(values))
    path.unlink()


def test_fine_tuned_weights_need_their_own_names(tmp_path):
    path = tmp_path / f"{SMALL}.pth"
    torch.save({"model": random_model(SMALL, path, classes=3).state_dict(), "epoch": 9}, path)
    with pytest.raises(InvalidInputError, match=r"2 classes.*--vocabulary"):
        detector_with(path)
    picture, found = Picture(Image.effect_noise((90, 60), 80).convert("RGB"), 90, 60), []
    for names in (["cat", "dog"], ["__background__", "cat", "dog"]):
        detector = detector_with(path, vocabulary=names)
        found.append(detector.detect([detector.prepare(picture)])[0].labels)
    assert found[0] == found[1]
    assert set() < set(found[0]) <= {"cat", "dog"}


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "neither a file nor one of: resnet50_fpn_v2"),
        (lambda path: path.write_bytes(b""), "cut short"),
        (lambda path: path.write_text("<html>Not found</html>"), "no PyTorch"),
        (lambda path: torch.save([1], path), "no state dict"),
        (lambda path: torch.save({"fc.weight": torch.zeros(1)}, path), "does not hold a torchvision"),
    ],
)
def test_wrong_weights_are_explained(tmp_path, write, message):
    write(tmp_path / "weights.pth")
    with pytest.raises(InvalidInputError, match=message):
        detector_with(tmp_path / "weights.pth")
