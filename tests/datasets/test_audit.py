import csv
import json

import numpy as np
import pytest
from PIL import Image

import wordpatch
from probe.evaluation.instances import Annotation, read_instances
from service.audit.suspicion import PhotoAudit
from store import StoredPhoto
from store.errors import InvalidInputError
from tests.tiny import THINGS


@pytest.fixture
def labels(engine):
    """The toy world's true boxes, drawn on photos of twice the size. An annotation's id is its patch's."""
    photos = list(engine.collection.photos())
    annotations = [
        {"id": patch.id, "image_id": patch.photo.id, "category_id": 10 + THINGS.index(patch.label)}
        | {"bbox": [2 * patch.box[0], 16, 44, 96]}
        for patch in engine.collection.patches(range(640))
    ]
    return {
        "images": [{"id": photo.id, "file_name": photo.path, "width": 192, "height": 128} for photo in photos],
        "categories": [{"id": 10 + number, "name": name.replace(" ", "_")} for number, name in enumerate(THINGS)],
        "annotations": annotations,
    }


def saved(labels, tmp_path):
    (tmp_path / "instances.json").write_text(json.dumps(labels), encoding="utf-16")
    return tmp_path / "instances.json"


def test_just_the_removed_and_the_relabelled_boxes_are_reported(engine, labels, tmp_path, cli):
    assert wordpatch.audit(engine, saved(labels, tmp_path)).summary().startswith("0 likely objects without a box and 0")
    for annotation in labels["annotations"][7::100]:
        annotation["category_id"] = 10 + (annotation["category_id"] + 1) % 8
    removed = [4, 5, 6, 300, *range(636, 640)]
    labels["annotations"] = [each for each in labels["annotations"] if each["id"] not in removed]
    labels["images"].append({"id": "x", "file_name": "absent.jpg"})
    audit = wordpatch.audit(engine, saved(labels, tmp_path))
    assert sorted(finding.id for finding in audit.missing) == removed
    assert sorted(finding.annotation_id for finding in audit.wrong_class) == list(range(7, 640, 100))
    assert all(finding.name.replace("_", " ") == finding.label for finding in audit.missing + audit.wrong_class)
    assert [f.suspicion for f in audit.missing] == sorted((f.suspicion for f in audit.missing), reverse=True)
    assert (audit.photos, audit.checked_boxes, "absent.jpg" in audit.notes[0]) == (160, 632, True)
    files = ["--out", tmp_path / "report.csv", "--sheet", tmp_path / "sheet.png"]
    said = cli("audit", tmp_path / "instances.json", "-c", engine.directory, *files).out
    assert audit.missing[0].file_name in said
    with (tmp_path / "report.csv").open() as file:
        assert [int(row["patch_id"]) for row in csv.DictReader(file)] == [
            f.id for f in audit.missing + audit.wrong_class
        ]
    assert Image.open(tmp_path / "sheet.png").size == audit.sheet().size


def test_a_class_without_a_telling_name_needs_a_query(engine, labels, tmp_path, cli):
    labels["categories"][0]["name"] = "0"
    del labels["annotations"][:8]
    path = saved(labels, tmp_path)
    with pytest.raises(InvalidInputError, match="class '0'"):
        wordpatch.audit(engine, path)
    (tmp_path / "q.csv").write_text("class,query\n0,cat\n")
    audit = cli("audit", path, "--queries", tmp_path / "q.csv", "-c", engine.directory, "--json").json()
    assert {finding["name"] for finding in audit["missing"] if finding["label"] == "cat"} == {"0"}


def test_crowds_duplicates_and_overlapping_objects_are_no_faults():
    boxes = np.array([[0, 0, 10, 10], [50, 50, 90, 90], [200, 0, 240, 40], [202, 0, 240, 42]], np.float32)
    chances = np.array([[0.9, 0.9, 0.8, 0.7], [0, 0.02, 0, 0]], np.float32)
    crowd, rider, mount = (
        Annotation(1, 0, (0, 0, 40, 40), True),
        Annotation(2, 0, (50, 50, 90, 90), False),
        Annotation(3, 1, (50, 55, 90, 95), False),
    )
    audit = PhotoAudit([crowd, rider, mount], boxes, chances)
    assert ([suspect.row for suspect in audit.missing(0.5)], list(audit.wrong_class())) == ([2], [])
    assert [suspect.annotation for suspect in PhotoAudit([mount], boxes, chances).wrong_class()] == [mount]


@pytest.mark.parametrize(
    ("own", "other", "listed"), [(0.001, 0.2, True), (0.4, 0.9, False), (0.00001, 0.005, False), (0.9, 0.001, False)]
)
def test_a_box_is_doubted_when_another_class_is_far_likelier_even_if_not_likely(own, other, listed):
    box, chances = (0, 0, 10, 10), np.array([[own], [other]], np.float32)
    audit = PhotoAudit([Annotation(1, 0, box, False)], np.array([box], np.float32), chances)
    assert [suspect.category for suspect in audit.wrong_class()] == [1] * listed


PATHS = ["train/1.jpg", "val/1.jpg", "val/2.jpg", "caf\u00e9.jpg", "000000000139.jpg"]
PHOTOS = [StoredPhoto("set", path, 60, 40, id=number, labels=()) for number, path in enumerate(PATHS)]


@pytest.mark.parametrize(
    ("file_name", "photo"),
    [
        ("val\\1.jpg", 1),
        ("set/train/1.jpg", 0),
        ("./2.jpg", 2),
        (" 2.jpg\u00a0", 2),
        ("/data/val/2.jpg", 2),
        ("train/2.jpg", None),
        ("cafe\u0301.jpg", 3),
        ("COCO_val2014_000000000139.jpg", 4),
    ],
)
def test_a_file_may_name_a_photo_in_several_ways(tmp_path, file_name, photo):
    labels = {"images": [{"id": 1, "file_name": file_name}], "categories": [], "annotations": []}
    found = read_instances(saved(labels, tmp_path), PHOTOS).photos
    assert [entry.photo.id for entry in found] == ([] if photo is None else [photo])


@pytest.mark.parametrize(("section", "key"), [("images", "file_name"), ("categories", "name")])
def test_an_id_that_joined_files_gave_twice_is_refused(tmp_path, section, key):
    labels = {"images": [], "categories": [], "annotations": [], section: [{"id": 1, key: name} for name in "aab"]}
    with pytest.raises(InvalidInputError, match="a and b share the id 1"):
        read_instances(saved(labels, tmp_path), PHOTOS)


def test_doubtful_names_rotated_photos_and_other_files_are_told(tmp_path):
    labels = {
        "images": [{"id": 1, "file_name": "2.jpg", "width": 40, "height": 60}],
        "categories": [],
        "annotations": [],
    }
    assert read_instances(saved(labels, tmp_path), PHOTOS).turned == ["2.jpg"]
    with pytest.raises(InvalidInputError, match="any of 2 photos"):
        read_instances(saved(labels | {"images": [{"id": 1, "file_name": "1.jpg"}]}, tmp_path), PHOTOS)
    with pytest.raises(InvalidInputError, match="not COCO instances"):
        read_instances(saved([labels], tmp_path), PHOTOS)
