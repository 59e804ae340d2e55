import io
import json
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageDraw
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO

import wordpatch
from service.datasets import export, outlining
from tests.datasets.world import RED, add_photo, finished
from tests.tiny_sam import RedSegmenter, save_sam

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
ADDED = {"context": 0, "filter": {"folder": "added"}}


@pytest.fixture
def segmenter(monkeypatch):
    monkeypatch.setattr(outlining, "load_segmenter", lambda device: made)
    return (made := RedSegmenter())


def add_rings(directory, folder, name, size, boxes, **options):
    """Each box holds a ring, and a square in one corner that does not touch it."""
    picture = Image.new("RGB", size, "white")
    for x1, y1, x2, y2 in boxes:
        fifth = (x2 - x1) // 5
        ImageDraw.Draw(picture).ellipse((x1 + fifth, y1 + fifth, x2 - 1, y2 - 1), outline=RED, width=fifth)
        picture.paste(RED, (x1, y1, x1 + fifth, y1 + fifth))
    things = [("cat", box) for box in boxes]
    return add_photo(directory, folder, f"added/{name}", things, size, picture=picture, **options)


def red(image):
    pixels = np.asarray(image.convert("RGB"))
    return (pixels[..., 0] > 127) & (pixels[..., 1] < 128)


def agreement(mask, other):
    return (mask & other).sum() / (mask | other).sum()


def assert_masks_fit(document, folder, photos):
    """As pycocotools draws them, on the pixels that a loader gets."""
    coco = COCO()
    coco.dataset = document
    coco.createIndex()
    assert len(coco.imgs) == photos
    for image_id, entry in coco.imgs.items():
        masks = [coco.annToMask(each).astype(bool) for each in coco.imgToAnns[image_id]]
        for mask, each in zip(masks, coco.imgToAnns[image_id], strict=True):
            assert (len(each["segmentation"]), each["area"]) == (2, pytest.approx(mask.sum(), rel=0.03))
        assert agreement(np.any(masks, axis=0), red(Image.open(folder / entry["file_name"]))) > 0.9


def test_every_format_has_holes_and_parts_in_turned_uploaded_and_reduced_photos(
    calibrated, tmp_path, segmenter, monkeypatch
):
    boxes = [(10, 20, 110, 120), (60, 170, 180, 290)]
    add_rings(calibrated, tmp_path / "new", "plain.png", (200, 300), boxes)
    add_rings(calibrated, tmp_path / "new", "turned.png", (200, 300), boxes[:1], orientation=6)
    add_rings(calibrated, calibrated / "uploads", "sent.png", (200, 300), boxes[1:])
    add_rings(calibrated, tmp_path / "new", "huge.png", (600, 900), [(300, 500, 550, 750)])
    monkeypatch.setattr(export, "COPIED_PIXELS", 200_000)
    found = wordpatch.find(calibrated, "cat", masks=True, **ADDED)
    for name, format in [("set.json", "coco"), *((each, each) for each in ("coco-folder", "yolo", "crops"))]:
        found.save(tmp_path / name, format)
    assert segmenter.calls == [2, 1, 1, 1]

    assert_masks_fit(json.loads((tmp_path / "set.json").read_text()), tmp_path / "new", 4)
    document = json.loads((tmp_path / "coco-folder/instances.json").read_text())
    assert_masks_fit(document, tmp_path / "coco-folder/images", 4)
    assert document["images"][-1]["width"] < 600

    labels = list(tmp_path.glob("yolo/labels/*/*.txt"))
    crops = {int(file.stem.rpartition("-")[2]): file for file in tmp_path.glob("crops/cat/*.png")}
    assert (len(labels), len(crops)) == (4, 5)
    for file in labels:
        image = Image.open(str(file.with_suffix(".jpg")).replace("/labels/", "/images/"))
        lines = [np.array(line.split()[1:], float).reshape(-1, 2) for line in file.read_text().splitlines()]
        drawn = coco_masks.frPyObjects([(line * image.size).ravel().tolist() for line in lines], *image.size[::-1])
        assert agreement(coco_masks.decode(coco_masks.merge(drawn)).astype(bool), red(image)) > 0.9

    for match in found:
        pixels = np.asarray(Image.open(crops[match.id]))
        assert agreement(pixels[..., 3] > 127, red(match.crop())) > 0.95
        assert not pixels[pixels[..., 3] == 0].any()


def test_a_small_thing_in_a_large_photo_keeps_its_shape(calibrated, tmp_path, segmenter):
    boxes = [(3900, 1900, 3960, 1960), (3700, 1800, 3760, 1860)]
    add_rings(calibrated, tmp_path / "new", "wide.bmp", (4000, 2000), boxes)
    wordpatch.find(calibrated, "cat", masks=True, **ADDED).save(tmp_path / "set.json")
    assert_masks_fit(json.loads((tmp_path / "set.json").read_text()), tmp_path / "new", 1)
    assert segmenter.calls == [2]


def test_what_cannot_be_outlined_is_said(calibrated, tmp_path, segmenter):
    blank = Image.new("RGB", (60, 100), "white")
    for name in ("blank", "lost"):
        add_photo(calibrated, tmp_path / "new", f"added/{name}.png", [("cat", (10, 20, 70, 44))], picture=blank)
    (tmp_path / "new/added/lost.png").unlink()
    found = wordpatch.find(calibrated, "cat", masks=True, **ADDED)
    assert "1 photo could not be outlined. The photo added/lost.png is missing" in found.result.notes[-2]
    assert "No shape was seen in 1 box" in found.result.notes[-1]
    assert "added/lost.png could not be read" in found.save(tmp_path / "set.json").notes[0]
    (annotation,) = json.loads((tmp_path / "set.json").read_text())["annotations"]
    assert annotation["segmentation"] == [[10, 20, 60, 20, 60, 44, 10, 44]]


def test_a_job_outlines_once_for_every_download(calibrated, tmp_path, segmenter, server):
    add_rings(calibrated, tmp_path / "new", "turned.png", (200, 300), [(10, 20, 110, 120)], orientation=6)
    api = server(calibrated)
    job = finished(api, {"caption": "cat", **ADDED}, masks=True)
    address = f"/v1/finds/{job['id']}"
    assert job["progress"] == {"stage": "Outlining", "done": 1, "total": 1}
    assert_masks_fit(api.get(f"{address}/download").json(), tmp_path / "new", 1)  # Before EXIF turns it.
    crops = zipfile.ZipFile(io.BytesIO(api.get(f"{address}/download?format=crops").content))
    assert crops.namelist()[0].endswith(".png")
    assert len(api.get(f"{address}/matches").json()["matches"][0]["outline"]) == 2
    assert segmenter.calls == [1]


def test_the_command_loads_the_model_only_when_it_is_needed(calibrated, tmp_path, cli, monkeypatch):
    add_rings(calibrated, tmp_path / "new", "ring.png", (200, 300), [(10, 20, 110, 120)])
    find = ("find", "cat", "-c", calibrated, "--context", 0, "--folder")
    monkeypatch.setenv("WORDPATCH_SEGMENTER", str(tmp_path / "sam"))
    assert cli(*find, "added", "--json").json()["matches"][0]["outline"] is None
    assert cli(*find, "empty", "--json", "--masks").json()["matches"] == []
    assert "Say where the outlines should go" in cli(*find, "added", "--masks").err
    assert "CSV holds no outlines" in cli(*find, "added", "--masks", "--out", tmp_path / "set.csv").err
    assert "no such folder" in cli(*find, "added", "--masks", "--out", tmp_path / "set.json").err

    save_sam(tmp_path / "sam")
    run = cli(*find, "added", "--masks", "--out", tmp_path / "set.json", "--sheet", tmp_path / "sheet.png")
    assert (run.code, "Outlining: 1/1" in run.err) == (0, True)
    (annotation,) = json.loads((tmp_path / "set.json").read_text())["annotations"]
    points = np.concatenate(annotation["segmentation"]).reshape(-1, 2)
    assert ((points >= (10, 20)) & (points <= (110, 120))).all()
