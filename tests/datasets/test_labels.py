"""Label files as tools write them."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

from indexer.pictures.orientation import Header
from probe.evaluation.box_precision import true_boxes
from service.labels import read_instances
from store import Collection, FeatureSpace, Photo, Regions
from store.errors import InvalidInputError
from tests.tiny import fingerprint

HASH = "5e" * 16
BOX, BBOX = (10, 5, 110, 35), [10, 5, 100, 30]
PATHS = ["train/1.jpg", "val/1.jpg", "val/2.jpg", "train/3.jpg", "café.jpg", "000000000139.jpg", "my horse (2).jpeg"]
TURNED = {"six.jpg": 6, "eight.jpg": 8, "three.jpg": 3}


def picture(seed):
    blocks = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), np.uint8)
    return Image.fromarray(blocks).resize((120, 80), Image.Resampling.BICUBIC)


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    home = tmp_path_factory.mktemp("labelled")
    regions = Regions(np.zeros((1, 4), np.float32), np.ones(1, np.float32), ("x",), np.ones((1, 2), np.float16))
    with Collection.create(home / "collection", FeatureSpace("toy", "", "", 2), {}) as opened:
        with opened.writer("test") as writer:
            for seed, path in enumerate([*PATHS, *TURNED]):
                file, exif = home / "set" / path, Image.Exif()
                file.parent.mkdir(parents=True, exist_ok=True)
                exif[0x0112] = TURNED.get(path, 1)
                picture(seed).rotate({6: 90, 8: -90, 3: 180}.get(exif[0x0112], 0), expand=True).save(file, exif=exif)
                photo = Photo(writer.add_root(home / "set", "set"), path, 120, 80, path, fingerprint(file))
                writer.put([(photo, regions)])
        yield opened


@pytest.fixture
def read(collection, tmp_path):
    """Each image is a name or its fields, with those of its annotations under `boxes`."""

    def run(*images, file="labels.json", **document):
        listed = [{"file_name": each} if isinstance(each, str) else dict(each) for each in images]
        annotations = [
            {"id": 70 + row, "image_id": number, "category_id": 1} | fields
            for number, image in enumerate(listed)
            for row, fields in enumerate(image.pop("boxes", [{"bbox": BBOX}]))
        ]
        content = {
            "images": [{"id": number, "width": 120, "height": 80} | image for number, image in enumerate(listed)],
            "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}, {"id": 3, "name": "ox"}],
            "annotations": annotations,
        }
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text(json.dumps(content | document), encoding="utf-16")
        return read_instances(tmp_path / file, collection)

    return run


def boxes(labels):
    return {e.photo.path: [tuple(round(side) for side in each.box) for each in e.annotations] for e in labels.photos}


@pytest.mark.parametrize(
    ("image", "path"),
    [
        ("val\\1.jpg", "val/1.jpg"),
        ("set/train/1.jpg", "train/1.jpg"),
        ("./2.JPG", "val/2.jpg"),
        (" 2.jpg\u00a0", "val/2.jpg"),
        ("/data/val/2.jpg", "val/2.jpg"),
        ("cafe\u0301.jpg", "café.jpg"),
        ("COCO_val2014_000000000139.jpg", "000000000139.jpg"),
        ({"coco_url": "http://example.org/val2017/000000000139.jpg"}, "000000000139.jpg"),
        ("images/0a1b2c3d-2.jpg", "val/2.jpg"),
        ("/data/upload/7/0a1b2c3d-my_horse_2.jpeg", "my horse (2).jpeg"),
        ("images/9f8e7d6c__0a1b2c3d-2.jpg", "val/2.jpg"),
        (f"my-horse-2-_jpeg.rf.{HASH}.jpg", "my horse (2).jpeg"),
        (f"2_jpeg_jpg.rf.{HASH}.jpg", "val/2.jpg"),
        ({"file_name": f"cafe_jpg.rf.{HASH}.jpg", "extra": {"name": "café.jpg"}}, "café.jpg"),
        ({"file_name": "copy.jpg", "root": "set", "path": "val/1.jpg"}, "val/1.jpg"),
    ],
)
def test_a_file_may_name_a_photo_in_several_ways(read, image, path):
    assert boxes(read(image)) == {path: [BOX]}


@pytest.mark.parametrize(
    ("images", "reason"),
    [
        (["train/2.jpg"], "collection lacks"),
        (["20190615-2.jpg"], "collection lacks"),
        ([f"2_png.rf.{HASH}.jpg"], "collection lacks"),
        (["1.jpg"], "fits several"),
        (["0a1b2c3d-1.jpg"], "fits several"),
        (["0a1b2c3d-2.jpg", "0a1b2c3e-2.jpg"], "fits several"),
        ([f"2_jpg.rf.{HASH}.jpg", f"2_jpg.rf.{HASH[::-1]}.jpg"], "fits several"),
        ([{"file_name": "2.jpg", "height": 120}], "another shape"),
        ([{"file_name": "2.jpg", "width": 80, "height": 120, "boxes": [{"bbox": [0, 0, 9, 110]}]}], "swapped"),
        ([{"file_name": "six.jpg", "width": 80, "height": 120, "boxes": [{"bbox": [0, 0, 9, 9]}]}], "swapped"),
    ],
)
def test_labels_never_land_on_a_photo_that_they_may_not_mean(read, images, reason):
    labels = read("café.jpg", *images)
    assert (list(boxes(labels)), reason in labels.notes[0]) == (["café.jpg"], True)


def test_a_bare_name_of_one_split_is_not_the_photo_of_another(read):
    assert list(boxes(read("2.jpg", "3.jpg", file="instances_val.json"))) == ["val/2.jpg"]


def test_the_pictures_beside_the_file_decide(read, collection, tmp_path):
    (pictures := tmp_path / "images/default").mkdir(parents=True)
    shutil.copy(collection.root_folder("set") / "val/1.jpg", pictures / "frame_7.jpg")
    picture(0).resize((64, 64)).save(pictures / f"1_jpg.rf.{HASH}.jpg")
    ImageOps.mirror(picture(0)).resize((64, 64)).save(pictures / f"1_jpg.rf.{HASH[::-1]}.jpg")
    picture(99).save(pictures / "2.jpg")
    square = [
        {"file_name": f"1_jpg.rf.{code}.jpg", "width": 64, "height": 64, "boxes": [{"bbox": [x, 16, 32, 16]}]}
        for code, x in ((HASH, 0), (HASH[::-1], 32))
    ]
    labels = read("frame_7.jpg", *square, "2.jpg", file="annotations/instances_default.json")
    assert boxes(labels) == {"train/1.jpg": [(0, 20, 60, 40)], "val/1.jpg": [BOX]}


def swapped(name, *drawn):
    return {"file_name": name, "width": 80, "height": 120, "boxes": drawn}


def test_label_studio_gives_the_stored_size_with_upright_boxes(read):
    polygon = {"bbox": [40, 60, 40, 60], "segmentation": [[40, 60, 80, 60, 80, 120]]}
    labels = read(swapped("six.jpg", {"bbox": [1, 2, 9, 9]}, polygon), info={"contributor": "Label Studio"})
    assert boxes(labels) == {"six.jpg": [(1, 2, 10, 11), (60, 40, 120, 80)]}


def test_a_box_that_fits_one_way_up_tells_how_the_whole_file_was_drawn(read):
    corner = {"bbox": [0, 0, 10, 20]}
    others = swapped("eight.jpg", corner), {"file_name": "three.jpg", "boxes": [corner]}
    upright = boxes(read(swapped("six.jpg", {"bbox": BBOX}), *others))
    assert upright == {"six.jpg": [BOX], "eight.jpg": [(0, 0, 10, 20)], "three.jpg": [(0, 0, 10, 20)]}
    stored = boxes(read(swapped("six.jpg", {"bbox": [5, 10, 30, 100]}), *others))
    assert stored == {"six.jpg": [BOX], "eight.jpg": [(0, 70, 20, 80)], "three.jpg": [(110, 60, 120, 80)]}


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_turn_as_pillow_turns_the_pixels(orientation):
    image, header = Image.new("L", (30, 20)), Header("JPEG", (30, 20), orientation)
    image.paste(255, (1, 2, 8, 5))
    image.getexif()[0x0112] = orientation
    upright = ImageOps.exif_transpose(image).getbbox()
    assert (header.upright_box((1, 2, 8, 5), 30, 20), header.stored_box(upright)) == (upright, (1, 2, 8, 5))


def test_boxes_are_scaled_turned_and_taken_from_outlines_and_crowds_are_no_objects(read):
    drawn = [
        {"bbox": ["20", 10, 200, 60], "category_id": 1.0},
        {"bbox": [20, 10, 200, 60], "iscrowd": "true"},
        {"segmentation": [[2, 4, 20, 6, 8, 30]]},
        {"bbox": [40, 60, 80, 20], "attributes": {"rotation": 90}},
    ]
    labels = read({"file_name": "2.jpg", "width": 240, "height": 160, "boxes": drawn})
    assert np.allclose(true_boxes(labels)["cat"][2], [BOX, (1, 2, 10, 15), (35, 15, 45, 55)])


def test_each_photo_tells_which_classes_were_judged(read):
    def judged(**fields):
        labels = read({"file_name": "2.jpg"} | fields)
        return [labels.photos[0].is_judged(category) for category in range(3)], labels.notes

    assert judged() == ([True, True, True], [])
    assert judged(neg_category_ids=[3]) == ([True, False, True], [])
    assert judged(neg_category_ids=[], not_exhaustive_category_ids=[1]) == ([False, False, False], [])
    for odd in ({"keypoints": [1, 1, 2]}, {"bbox": []}, {"bbox": [3, 3, 0, 0]}, {"bbox": [500, 0, 9, 9]}):
        classes, (note,) = judged(boxes=[{"bbox": BBOX}, {"category_id": 2} | odd])
        assert (classes, "1 annotation without a box" in note, "71 in 2.jpg" in note) == ([True, False, True], 1, 1)


def test_an_object_that_two_people_boxed_counts_once(read):
    second = {"file_name": "2.jpg", "boxes": [{"bbox": [11, 5, 100, 30]}, {"bbox": [0, 50, 9, 9]}]}
    assert boxes(read("2.jpg", second)) == {"val/2.jpg": [BOX, (0, 50, 9, 59)]}


@pytest.mark.parametrize(
    ("image", "document", "message"),
    [
        ({"boxes": [{"bbox": [1, 2, 3]}]}, {}, r"annotation 70 has the bbox \[1, 2, 3\]"),
        ({"boxes": [{"bbox": [1, 2, "x", 4]}]}, {}, "annotation 70 has x in its bbox"),
        ({"boxes": [{"bbox": BBOX, "category_id": 9}]}, {}, "annotation 70 is of the category 9"),
        ({"boxes": [{"bbox": BBOX, "image_id": 9}]}, {}, "annotation 70 is of the image 9"),
        ({"boxes": [{"bbox": [0.1, 0.1, 0.5, 0.5]}]}, {}, "shares of the picture"),
        ({"file_name": None}, {}, "image 0 has no file_name"),
        ({"width": "wide"}, {}, "image 0 has wide in its width"),
        ({"file_name": "absent.jpg"}, {}, "labels no photo.*absent.jpg"),
        ({}, {"annotations": [None]}, "annotation number 1 is not an object"),
        ({}, {"categories": [{"id": 1}]}, "category 1 has no name"),
        ({}, {"categories": [{"id": 1, "name": name} for name in "aab"]}, "a and b share the id 1"),
        ({}, {"images": [{"id": 1, "file_name": name} for name in "aab"]}, "a and b share the id 1"),
        ({}, {"categories": None}, "not COCO instances"),
    ],
)
def test_a_refusal_names_the_entry(read, image, document, message):
    with pytest.raises(InvalidInputError, match=message):
        read({"file_name": "2.jpg"} | image, **document)
