import csv
import json

import numpy as np
import pytest
from PIL import Image

import wordpatch
from probe.evaluation.instances import Annotation
from service.audit.suspicion import PhotoAudit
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


def test_a_class_that_a_photo_was_not_judged_for_is_never_a_fault_there(engine, labels, tmp_path):
    del labels["annotations"][:12]
    names = [patch.label for patch in engine.collection.patches(range(12))]
    ids = [10 + THINGS.index(name) for name in names]
    for image in labels["images"]:
        image["neg_category_ids"] = []
    labels["images"][1]["neg_category_ids"] = ids[4:5]
    labels["images"][2] |= {"neg_category_ids": ids[8:10], "not_exhaustive_category_ids": ids[9:10]}
    labels["annotations"][0]["category_id"] = labels["annotations"][1]["category_id"]
    audit = wordpatch.audit(engine, saved(labels, tmp_path))
    assert (sorted(finding.id for finding in audit.missing), audit.wrong_class) == ([4, 8], [])
