"""Evaluation against boxes: on the toy world, whose things are all found, with labels that are made to disagree."""

import json

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import wordpatch
from service.search import searcher
from store import Collection
from store.errors import InvalidInputError
from tests.datasets.world import add_photo, instances_of, patches_of
from tests.waiting import job_at
from wordpatch import evaluate_boxes

CLASSES = ("cat", "dog", "kite")
ALL = {"include_seen": True, "context": 0}


def saved(document, folder):
    (folder / "labels.json").write_text(json.dumps(document))
    return folder / "labels.json"


@pytest.fixture(scope="module")
def sloppy(calibrated_template, tmp_path_factory):
    """Half of the photos, with boxes that are moved, doubled, left out, misnamed or flagged as crowds."""
    document, rng, boxes = instances_of(calibrated_template, CLASSES, 80), np.random.default_rng(1), []
    for true in document["annotations"]:
        for _ in range(rng.choice(3, p=[0.15, 0.7, 0.15])):
            bbox = np.add(true["bbox"], rng.integers(0, 6, 4)).tolist()
            category = true["category_id"] if rng.random() > 0.1 else int(rng.integers(1, 4))
            changes = {"bbox": bbox, "category_id": category, "iscrowd": int(rng.random() < 0.15), "area": 1}
            boxes.append(true | changes | {"id": len(boxes) + 1})
    return saved(document | {"annotations": boxes}, tmp_path_factory.mktemp("sloppy"))


def by_pycocotools(labels, found):
    truth = COCO(labels)
    images = {image["file_name"]: image["id"] for image in truth.dataset["images"]}
    hits = [
        {
            "image_id": images[match.image],
            "category_id": CLASSES.index(match.name) + 1,
            "bbox": [*match.box[:2], match.box[2] - match.box[0], match.box[3] - match.box[1]],
            "score": -place,
        }
        for place, match in enumerate(found)
        if match.image in images
    ]
    scores = COCOeval(truth, truth.loadRes(hits), "bbox")
    scores.params.areaRng, scores.params.areaRngLbl, scores.params.maxDets = [[0, 1e10]], ["all"], [100]
    scores.evaluate()
    scores.accumulate()
    return scores.eval["precision"][..., 0, 0], scores.eval["recall"][0, :, 0, 0]


def test_the_figures_are_what_pycocotools_gives_for_finds_sets(engine, sloppy):
    cuts = dict(zip(CLASSES, (0.5, 0.02, 0.9), strict=True))
    queries = [{"name": name, "caption": f"a [{name}]", "min_probability": cut} for name, cut in cuts.items()]
    result = evaluate_boxes(engine, sloppy, queries=queries, **ALL)
    everything = wordpatch.find(engine, [each | {"min_probability": 1e-4} for each in queries], context=0)
    precisions, reached = by_pycocotools(sloppy, everything)
    assert [each.ap for each in result.classes] == pytest.approx(precisions.mean(axis=(0, 1)), abs=1e-9)
    assert [each.ap50 for each in result.classes] == pytest.approx(precisions[0].mean(axis=0), abs=1e-9)
    assert [each.reached for each in result.classes] == pytest.approx(reached)
    assert 0.05 < result.mean.ap == pytest.approx(precisions.mean())
    assert result.mean.ap < result.mean.ap50 < 0.9
    recalls = by_pycocotools(sloppy, wordpatch.find(engine, queries, context=0))[1]
    assert [each.recall for each in result.classes] == pytest.approx(recalls)


def test_the_best_cut_gives_what_it_promises(engine, sloppy):
    result = evaluate_boxes(engine, sloppy, **ALL)
    for best, figures in [(result.mean.best, lambda r: r.mean), (result.classes[0].best, lambda r: r.classes[0])]:
        again = figures(evaluate_boxes(engine, sloppy, min_probability=best.min_probability, **ALL))
        assert (again.precision, again.recall, again.f1) == pytest.approx((best.precision, best.recall, best.f1))
        assert best.f1 >= figures(result).f1
    cat = result.classes[0]
    assert cat.best.f1 == pytest.approx(max(2 * p * r / (p + r) for _, p, r in cat.curve), abs=1e-3)


def test_figures_and_misses_that_were_worked_out_by_hand(calibrated, tmp_path):
    def square(n, side=20):
        return [30 * n, 0, side, side]

    things = [(name, (30 * n, 0, 30 * n + 20, 20)) for n, name in enumerate(["cat", "cat", "dog", "cat", "cat"])]
    ids = add_photo(calibrated, tmp_path / "new", "a.png", things, (300, 60))
    add_photo(calibrated, tmp_path / "new", "unjudged.png", things[:1], (300, 60))
    drawn = [(1, square(0)), (1, square(2)), (1, square(3, 10)), (1, square(7, 50)), (2, square(4))]
    document = {
        "images": [{"id": 1, "file_name": "a.png"}, {"id": 2, "file_name": "unjudged.png", "neg_category_ids": []}],
        "categories": [{"id": number, "name": name} for number, name in enumerate(CLASSES, start=1)],
        "annotations": [{"id": n, "image_id": 1, "category_id": c, "bbox": box} for n, (c, box) in enumerate(drawn)],
    }
    result = evaluate_boxes(calibrated, saved(document, tmp_path), context=0, ks=[4])
    cat, dog, kite = result.classes
    assert (cat.boxes, cat.hits, cat.precision, cat.recall, cat.f1) == (4, 4, 1 / 4, 1 / 4, 1 / 4)
    assert (cat.stored, cat.reached, cat.recall_at) == (2 / 4, 1 / 4, {"4": 1 / 4})
    assert (dog.precision, dog.best, kite.ap, kite.precision) == (0, None, None, None)
    assert (result.mean.boxes, result.mean.recall, result.photos) == (5, 1 / 8, 2)
    missed = [(each.annotation_id, each.reason) for each in result.missed]
    assert missed == [(3, "no_region"), (1, "other_class"), (4, "other_class"), (2, "loose")]
    assert (result.missed[1].explanation, result.missed[1].id) == ("taken as dog", ids[2])
    wrong = {ids.index(each.id): each.reason for each in result.wrong}
    assert wrong == {1: "background", 2: "other_class", 3: "loose", 4: "other_class"}
    strict = evaluate_boxes(calibrated, tmp_path / "labels.json", context=0, min_probability=1)
    assert {each.annotation_id: each.reason for each in strict.missed}[0] == "unlikely"
    assert list(result.to_dataframe()["boxes"]) == [4, 1, 0]


def test_a_crowded_photo_is_not_cut_off_at_a_hundred_hits(calibrated, tmp_path):
    boxes = [(10 * n, 0, 10 * n + 8, 8) for n in range(120)]
    add_photo(calibrated, tmp_path / "new", "many.png", [("cat", box) for box in boxes], (1200, 8))
    labels = {"images": [{"id": 1, "file_name": "many.png"}], "categories": [{"id": 1, "name": "cat"}]}
    labels["annotations"] = [{"image_id": 1, "category_id": 1, "bbox": [box[0], 0, 8, 8]} for box in boxes]
    result = evaluate_boxes(calibrated, saved(labels, tmp_path), context=0)
    assert (result.mean.ap, "over 100 boxes" in result.notes[-1]) == (1, True)


def test_photos_that_the_search_learned_from_are_left_out(calibrated, tmp_path, server):
    labels = saved(instances_of(calibrated, CLASSES), tmp_path)
    with wordpatch.Engine(calibrated) as engine:
        fitted = engine.searcher().probe.card.seen_photos
        unseen = [each for each in engine.collection.photos() if each.identity not in fitted]
        plain = evaluate_boxes(engine, labels)
        assert (plain.photos, plain.left_out) == (len(unseen), len(fitted))
        marks = {"right": [patch for patch in patches_of(calibrated, "cat") if patch // 4 * 4 >= unseen[-9].id]}
        marked = {patch // 4 * 4 for patch in marks["right"]} & {each.id for each in unseen}
        assert evaluate_boxes(engine, labels, queries="cat", **marks).photos == len(unseen) - len(marked) < len(unseen)

        change = {"patch_id": unseen[0].id, "add": [{"name": "kite", "box": [0, 8, 22, 56], "right": False}]}
        taught = {"set": "toys", "concepts": [{"name": "kite", "caption": "a [kite]"}], "changes": [change]}
        server(calibrated, write_key="w").post(
            "/v1/concepts", json=taught, headers={"X-API-Key": "w"}
        ).raise_for_status()
        assert evaluate_boxes(engine, labels).photos == len(unseen) - 1
        assert evaluate_boxes(engine, labels, queries="cat").photos == len(unseen)
        with pytest.raises(InvalidInputError, match="learned from every photo"):
            evaluate_boxes(engine, labels, queries="cat", wrong=[each.id for each in unseen])


def test_only_the_labelled_photos_are_ranked(engine, calibrated_template, tmp_path, monkeypatch):
    photos, ranking = set(), searcher.ranking
    monkeypatch.setattr(searcher, "ranking", lambda *plan: (photos.add(hit.photo) or hit for hit in ranking(*plan)))
    assert evaluate_boxes(engine, saved(instances_of(calibrated_template, CLASSES, 5), tmp_path), **ALL).mean.ap == 1
    assert set() < photos <= {0, 4, 8, 12, 16}


def test_the_command_takes_a_table_and_draws(cli, calibrated_template, sloppy, tmp_path):
    (tmp_path / "classes.csv").write_text("class;query\nCAT;a [cat]\nbird;a [kite]\n")
    command = ("evaluate", "-c", calibrated_template, "--boxes", sloppy, "--queries", tmp_path / "classes.csv")
    run = cli(*command, "--plot", tmp_path / "plot.png", "--sheet", tmp_path / "sheet.png")
    (cat,) = cli(*command, "--json").json()["classes"]
    assert all(text in run.out for text in (f"{cat['ap50']:.1%}", "query: 'dog', 'kite'.", "label file: 'bird'."))
    colours = {colour for _, colour in Image.open(tmp_path / "plot.png").crop((0, 0, 700, 600)).getcolors(1 << 20)}
    assert (0x1F, 0x77, 0xB4) in colours
    assert Image.open(tmp_path / "sheet.png").height > 400
    (tmp_path / "classes.csv").write_text("a [chair]\n")
    assert "No query is named after a class of the label file, which has 'cat', 'dog'" in cli(*command).err
    assert "need --boxes" in cli("evaluate", "--plot", tmp_path / "other.png").err


def test_a_job_answers_as_python_does_and_opens_no_file_of_the_servers(calibrated, sloppy, tmp_path, server):
    api, marks = (
        server(calibrated),
        {"right": patches_of(calibrated, "cat")[-2:], "wrong": patches_of(calibrated, "dog")[-1:]},
    )
    queries = [{"caption": "a red [cat]", "context": 2, **marks}, {"caption": "a [dog]"}]

    def run(labels, **files):
        form = {"include_seen": "true", "ks": ["5", "20"], "context": "0"}
        answer = api.post("/v1/evaluations/boxes", files={"instances": ("mine.json", labels), **files}, data=form)
        return job_at(api, answer.headers["location"]) if answer.is_success else answer.json()

    job = run(sloppy.read_text().encode("utf-16"), queries=("queries.json", json.dumps(queries)))
    assert job.get("status") == "done", job
    report = api.get(f"/v1/evaluations/{job['id']}/report").json()
    assert report == evaluate_boxes(calibrated, sloppy, queries=queries, ks=[5, 20], **ALL).model_dump(mode="json")
    assert (job["boxes"], job["result"]) == (report["mean"], None)
    assert api.get(f"/v1/evaluations/{job['id']}/ranks").status_code == 404
    with Collection(calibrated) as collection, collection.writer("test") as writer:
        writer.remove([("photos", report["wrong"][0]["image"])])
    assert report["wrong"][0] not in api.get(f"/v1/evaluations/{job['id']}/report").json()["wrong"]

    assert run(b"{")["error"]["message"].startswith("mine.json, line 1")
    add_photo(calibrated, tmp_path / "new", "a.png", [("cat", (0, 0, 20, 20))])
    (copy := tmp_path / "copy.png").write_bytes((tmp_path / "new/a.png").read_bytes())
    labels = instances_of(calibrated, CLASSES, 0) | {"images": [{"id": 1, "file_name": str(copy)}]}
    assert evaluate_boxes(calibrated, saved(labels, tmp_path)).photos == 1
    assert run(json.dumps(labels))["error"].startswith("mine.json labels no photo")
