import csv
import json
import zipfile

import numpy as np
import pytest
import yaml
from PIL import Image, ImageOps
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import wordpatch
from service.datasets import export
from service.datasets.formats import FORMATS
from service.datasets.formats import coco as coco_format
from service.labels import read_instances
from store import Collection
from store.errors import InvalidInputError, NotFoundError
from tests.datasets.world import add_photo, finished, is_red, patches_of

BOX = (10, 20, 40, 44)
CAT = [("cat", BOX)]
AWKWARD = '=SUM(1), "../é" 猫: #'


def cats_in(directory, name="cat"):
    """Those that a test has added."""
    return wordpatch.find(directory, {name: "cat"}, context=0, filter={"folder": "added"})


def opened_as_labelled(root, document):
    """How many files have their size and a red box, if they are opened as torchvision's CocoDetection does."""
    boxes, right = {each["image_id"]: each["bbox"] for each in document["annotations"]}, set()
    for entry in document["images"]:
        image, (x, y, width, height) = Image.open(root / entry["file_name"]), boxes[entry["id"]]
        if image.size == (entry["width"], entry["height"]) and is_red(image.crop((x, y, x + width, y + height))):
            right.add(entry["file_name"])
    return len(right)


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_pycocotools_scores_the_true_boxes_as_perfect(engine, tmp_path):
    wordpatch.find(engine, ["cat", "dog"], context=0).save(tmp_path / "set.json")
    coco, truth = COCO(tmp_path / "set.json"), []
    images = {image["file_name"]: image["id"] for image in coco.dataset["images"]}
    for category in coco.dataset["categories"]:
        for patch in engine.collection.patches(patches_of(engine.directory, category["name"])):
            bbox = [patch.box[0], patch.box[1], 22, 48]
            truth.append(
                {"image_id": images[patch.photo.path], "category_id": category["id"], "bbox": bbox, "score": 1}
            )
    evaluation = COCOeval(coco, coco.loadRes(truth), "bbox")
    evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
    assert (len(coco.anns), evaluation.stats[0]) == (len(truth), pytest.approx(1))


@pytest.fixture
def namesakes(calibrated, tmp_path):
    """Photos of one name in several folders, roots, letter cases and formats. One is rotated by its metadata."""
    for root, path in (("a", "x/p.jpg"), ("a", "y/p.jpg"), ("a", "y/p.heic"), ("b", "x/p.jpg"), ("b", "z/P.png")):
        add_photo(calibrated, tmp_path / root, f"added/{path}", CAT, orientation=6 if path == "y/p.jpg" else 1)
    return cats_in(calibrated, AWKWARD)


def test_yolo_labels_lie_on_their_objects(namesakes, tmp_path):
    namesakes.save(tmp_path / "set", "yolo")
    data = yaml.safe_load((tmp_path / "set/data.yaml").read_bytes())
    listed = {line for split in ("train", "val") for line in (tmp_path / "set" / data[split]).read_text().split()}
    assert (data["names"], len({line.casefold() for line in listed})) == ([AWKWARD], 5)
    assert list(data) == ["train", "val", "names"]  # CVAT refuses other keys, and photos outside a subset's folder.
    for line in listed:
        assert line.split("/")[2] in ("train", "val")
        image = Image.open(tmp_path / "set" / line)
        label = (tmp_path / "set" / line.replace("images", "labels")).with_suffix(".txt").read_text()
        assert list(map(float, label.split())) == pytest.approx([0, 25 / 60, 0.32, 0.5, 0.24], abs=1e-5)
        assert (image.size, is_red(image.crop(BOX)), dict(image.getexif())) == ((60, 100), True, {})


def test_coco_names_each_original_or_its_upright_copy(namesakes, tmp_path):
    namesakes.save(tmp_path / "set.json")
    coco = COCO(tmp_path / "set.json")
    assert coco.cats[1]["name"] == AWKWARD
    names = [image["file_name"] for image in coco.imgs.values()]
    assert [names[0], *names[3:]] == ["a/added/x/p.jpg", "b/added/x/p.jpg", "b/added/z/P.png"]
    assert {tmp_path / name for name in names[1:3]} == set(tmp_path.glob("set-images/*"))
    assert opened_as_labelled(tmp_path, coco.dataset) == 5
    namesakes.save(tmp_path / "set.json", overwrite=True)
    assert len(list(tmp_path.glob("set-images*/*"))) == 4
    namesakes.save(tmp_path / "set", "coco-folder")
    for images, file in (("images", "instances.json"), ("images/default", "annotations/instances_default.json")):
        assert opened_as_labelled(tmp_path / "set" / images, COCO(tmp_path / "set" / file).dataset) == 5


def test_a_coco_download_fits_the_stored_pixels_and_is_read_back(calibrated, tmp_path, server):
    add_photo(calibrated, tmp_path / "a", "added/p.jpg", CAT, orientation=6)
    api = server(calibrated)
    address = f"/v1/finds/{finished(api, {'caption': 'cat', 'filter': {'folder': 'added'}})['id']}/download"
    (tmp_path / "set.json").write_bytes(api.get(address).content)
    assert opened_as_labelled(tmp_path / "a", COCO(tmp_path / "set.json").dataset) == 1
    with Collection(calibrated) as collection:
        assert read_instances(tmp_path / "set.json", collection).photos[0].annotations[0].box == BOX
    (tmp_path / "a/added/p.jpg").write_bytes(b"another")
    assert [api.get(address, params={"format": format}).status_code for format in FORMATS] == [404] * 5


def test_an_upload_and_a_huge_photo_are_copied_at_a_size_that_loaders_take(calibrated, tmp_path, monkeypatch):
    add_photo(calibrated, tmp_path / "a", "added/small.png", CAT)
    add_photo(calibrated, tmp_path / "a", "added/huge.png", CAT, size=(200, 160))
    add_photo(calibrated, calibrated / "uploads", "added/sent.png", CAT)
    for module in (export, coco_format):
        monkeypatch.setattr(module, "COPIED_PIXELS", 10_000)
    cats_in(calibrated).save(tmp_path / "set.json")
    document = COCO(tmp_path / "set.json").dataset
    assert opened_as_labelled(tmp_path / "a", document) == 3
    assert [image["width"] for image in document["images"]] == [60, 100, 60]


def test_copies_and_near_copies_fall_on_one_side(calibrated, tmp_path):
    changes = (
        lambda image: image,
        lambda image: image.copy(),
        lambda image: image.resize((60, 45)).point(lambda value: 0.8 * value),
        ImageOps.mirror,
        lambda image: image.crop((10, 8, 120, 90)),
    )
    for seed in range(8):
        blocks = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
        for number, change in enumerate(changes):
            image = change(Image.fromarray(blocks).resize((120, 90)))
            add_photo(calibrated, tmp_path / "a", f"added/{seed}-{number}.jpg", CAT, image.size, picture=image)
    cats_in(calibrated).save(tmp_path / "set", "yolo")
    train, val = ([file.name[0] for file in tmp_path.glob(f"set/images/{side}/*")] for side in ("train", "val"))
    assert (len(train + val), bool(train and val), set(train) & set(val)) == (40, True, set())


def test_crops_stay_in_their_folder_and_text_stays_text(namesakes, tmp_path):
    namesakes.save(tmp_path / "set.zip", "crops")
    zipfile.ZipFile(tmp_path / "set.zip").extractall(tmp_path / "set")
    rows = table(tmp_path / "set/matches.csv")
    assert {tmp_path / "set" / row["file"] for row in rows} == set(tmp_path.glob("set/*/*.jpg"))
    crops = [Image.open(tmp_path / "set" / row["file"]) for row in rows]
    assert [(crop.size, is_red(crop)) for crop in crops] == [((30, 24), True)] * 5
    namesakes.save(tmp_path / "set.csv")
    assert [(row["class"], row["x2"]) for row in table(tmp_path / "set.csv")] == [(f"'{AWKWARD}", "40.0")] * 5


def test_a_box_past_the_edge_is_clipped(calibrated, tmp_path):
    add_photo(calibrated, tmp_path / "a", "added/p.png", [("cat", (-5, 80, 70, 104))])
    cats_in(calibrated).save(tmp_path / "set.json")
    assert json.loads((tmp_path / "set.json").read_bytes())["annotations"][0]["bbox"] == [0, 80, 60, 20]


def test_missing_and_changed_photos_are_left_out_and_named(calibrated, tmp_path):
    for name in ("kept", "missing", "changed", "later"):
        add_photo(calibrated, tmp_path / "a", f"added/{name}.png", CAT)
    (tmp_path / "a/added/missing.png").unlink()
    Image.new("RGB", (60, 100)).save(tmp_path / "a/added/changed.png")
    found = cats_in(calibrated)
    assert (len(found), ["1 photo" in note for note in found.result.notes]) == (3, [True, True])
    Image.new("RGB", (60, 100)).save(tmp_path / "a/added/later.png")
    assert found.save(tmp_path / "set.json").photos == 2
    saved = found.save(tmp_path / "set", "yolo")
    assert (saved.photos, [file.stem for file in sorted(tmp_path.glob("set/*/*/*"))]) == (1, ["kept", "kept"])
    assert all(name in (tmp_path / "set/left-out.txt").read_text() for name in ("missing.png", "later.png"))
    (tmp_path / "a/added/kept.png").unlink()
    with pytest.raises(NotFoundError, match="Nothing was saved"):
        found.save(tmp_path / "none", "crops")
    assert not (tmp_path / "none").exists()


def test_an_empty_result_is_a_valid_set(engine, tmp_path):
    for format in FORMATS:
        assert cats_in(engine).save(tmp_path / format, format).patches == 0
    assert (COCO(tmp_path / "coco").anns, COCO(tmp_path / "coco").cats[1]["name"]) == ({}, "cat")
    assert (
        table(tmp_path / "csv") == table(tmp_path / "crops/matches.csv") == list(tmp_path.glob("yolo/images/*")) == []
    )


def test_nothing_of_the_users_is_overwritten(engine, tmp_path, monkeypatch):
    found = wordpatch.find(engine, "cat", filter={"folder": "night"})
    (tmp_path / "mine.json").write_text("mine")
    for out, format, overwrite in (("mine.json", "coco", False), ("mine.json", "yolo", True), (".", "crops", True)):
        with pytest.raises(InvalidInputError):
            found.save(tmp_path / out, format, overwrite=overwrite)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
    found.save(tmp_path / "mine.json", overwrite=True)
    assert len(COCO(tmp_path / "mine.json").anns) == len(found)
    (tmp_path / "here/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "here")
    found.save(".", "crops")
    assert sorted(file.name for file in tmp_path.cwd().iterdir()) == [".git", "cat", "matches.csv"]


@pytest.mark.parametrize("format", FORMATS)
def test_an_interrupted_export_leaves_nothing(engine, tmp_path, format):
    def interrupt(stage, done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        wordpatch.find(engine, "cat").save(tmp_path / "new/set", format, progress=interrupt)
    assert list(tmp_path.iterdir()) == []
