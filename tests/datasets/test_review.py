"""Teaching and reviewing over the API, on the toy world."""

import json
import shutil

import pytest

from store import Collection
from tests.serving import serving

KEY = {"Authorization": "Bearer secret"}
CLASSES = [{"name": "moggy", "caption": "a [cat]"}, {"name": "pooch", "caption": "a [dog]"}]


@pytest.fixture(scope="module")
def running(calibrated_template, tmp_path_factory):
    directory = shutil.copytree(calibrated_template, tmp_path_factory.mktemp("review") / "collection")
    with serving(directory, write_key="secret") as client:
        client.directory = directory
        yield client


@pytest.fixture
def api(running):
    running.post("/v1/concepts", json={"set": "pets", "concepts": CLASSES}, headers=KEY).raise_for_status()
    yield running
    for each in running.get("/v1/concepts").json()["sets"]:
        running.delete(f"/v1/sets/{each['name']}", headers=KEY).raise_for_status()


def ask(api, route="", **fields):
    return api.post(f"/v1/review{route}", json={"set": "pets", **fields}).raise_for_status().json()


def store(api, *changes):
    return api.post("/v1/concepts", json={"set": "pets", "changes": changes}, headers=KEY)


def photo_with(api, *things, without=()):
    with Collection(api.directory) as collection:
        return next(p for p in collection.photos() if {*things} <= {*p.labels} and not {*without} & {*p.labels})


def judged(proposal, **fields):
    return {"name": proposal["name"], "box": proposal["box"], "right": True} | fields


def exported(api, **fields):
    address = api.post("/v1/finds", json={"review": {"set": "pets"}} | fields).raise_for_status().headers["location"]
    while (job := api.get(address).json())["status"] in ("queued", "running"):
        pass
    assert job["status"] == "done", job
    return job["result"], api.get(f"{address}/download").json()


def test_a_photo_is_accepted_corrected_finished_and_exported_as_drawn(api):
    photo, empty = photo_with(api, "cat", "dog"), photo_with(api, without=("cat", "dog"))
    seen = ask(api, "/photo", photo={"patch_id": photo.id + 2}, min_probability=0.5)
    cat, dog = sorted(seen["proposals"], key=lambda each: each["name"])
    assert (cat["patch_id"], dog["name"], seen["done"]) == (photo.id + photo.labels.index("cat"), "pooch", False)
    moved, drawn = [dog["box"][0] + 1, 10, dog["box"][2], 50], [1.5, 0, 90, 6]
    added = [judged(cat), judged(dog, box=moved), {"name": "Moggy", "box": drawn}]
    answer = store(api, {"patch_id": photo.id, "add": added, "done": True}, {"patch_id": empty.id, "done": True}).json()
    assert ([each["right"] for each in answer["concepts"]], answer["done"], answer["photos"]) == ([2, 1], 2, 160)
    after, state = ask(api, "/photo", photo={"patch_id": photo.id}), ask(api, k=1000)
    assert (after["proposals"], after["done"], len(after["boxes"])) == ([], True, 3)
    assert (state["done"], state["unfinished"], len(state["photos"])) == (2, 158, 158)
    doubts = [each["doubt"] for each in state["photos"]]
    assert doubts == sorted(doubts, reverse=True) and doubts[0] > doubts[-1]

    result, coco = exported(api, finished_only=True)
    assert (result["photos"], result["unfinished"], result["background"]) == (2, 158, [empty.id])
    assert {image["path"] for image in coco["images"]} == {photo.path, empty.path}
    x, y = cat["box"][:2]
    assert sorted((each["category_id"], each["bbox"], each["patch_id"]) for each in coco["annotations"]) == sorted(
        [(1, [1.5, 0, 88.5, 6], None), (1, [x, y, 22, 48], cat["patch_id"]), (2, [moved[0], 10, 21, 40], None)]
    )
    result, coco = exported(api)
    assert result["unfinished"] == result["photos"] - 2 > 100 and "background" in result["notes"][-1]
    (image,) = (each["id"] for each in coco["images"] if each["path"] == photo.path)
    assert sum(each["image_id"] == image for each in coco["annotations"]) == 3

    store(api, {"patch_id": photo.id, "remove": added, "done": False}).raise_for_status()
    assert len(ask(api, "/photo", photo={"patch_id": photo.id}, min_probability=0.5)["proposals"]) == 2


def test_two_reviewers_keep_each_others_verdicts(api):
    photo = photo_with(api, "cat", "dog")
    cat, dog = sorted(ask(api, "/photo", photo={"patch_id": photo.id})["proposals"][:2], key=lambda each: each["name"])
    nearly = [cat["box"][0] + 2, *cat["box"][1:]]
    for added in ([judged(cat)], [judged(dog), judged(cat, box=nearly)]):
        store(api, {"patch_id": photo.id, "add": added}).raise_for_status()
    for contrary in (judged(cat, right=False), judged(cat, name="pooch")):
        refused = store(api, {"patch_id": 0, "done": True}, {"patch_id": photo.id, "add": [contrary]})
        assert (refused.status_code, refused.json()["error"]["code"]) == (409, "conflict")
    assert ask(api, "/photo", photo={"patch_id": photo.id})["boxes"] == [judged(cat), judged(dog)]
    assert ask(api)["done"] == 0
    change = {"patch_id": photo.id, "remove": [judged(cat)], "add": [judged(cat, name="pooch")]}
    assert [each["right"] for each in store(api, change).json()["concepts"]] == [0, 2]


def test_a_request_that_brings_its_judgements_gets_the_same_answers_and_stores_nothing(api):
    patches = ask(api, "/patches", k=6)["patches"]
    assert [hit["name"] for hit in patches] == ["moggy", "pooch"] * 3
    changes = [
        {"patch_id": 10**9, "key": hit["key"], "add": [judged(hit, right=bool(at % 3))], "done": at == 1}
        for at, hit in enumerate(patches)
    ]
    asked = [("", {}), ("/patches", {"order": "likely"}), ("/photo", {"photo": {"patch_id": patches[0]["id"]}})]
    before = [ask(api, route, **fields) for route, fields in asked]
    brought = [ask(api, route, changes=changes, **fields) for route, fields in asked]
    assert before == [ask(api, route, **fields) for route, fields in asked]
    assert api.post("/v1/concepts", json={"set": "pets", "changes": changes}).status_code == 401
    store(api, *changes).raise_for_status()
    assert brought == [ask(api, route, **fields) for route, fields in asked]
    assert all(first != second for first, second in zip(before, brought, strict=True))
    api.delete("/v1/sets/pets", headers=KEY).raise_for_status()
    assert brought == [ask(api, route, concepts=CLASSES, changes=changes, **fields) for route, fields in asked]
    result, _ = exported(api, review={"set": "pets", "concepts": CLASSES, "changes": changes}, finished_only=True)
    assert (result["patches"], result["photos"]) == (1, 1) and api.get("/v1/concepts").json() == {"sets": []}


def test_concepts_are_renamed_moved_and_deleted_with_their_examples(api):
    def listed():
        sets = api.get("/v1/concepts").json()["sets"]
        return {each["name"]: ({c["name"]: c["right"] for c in each["concepts"]}, each["done"]) for each in sets}

    store(api, {"patch_id": 0, "add": [{"name": "moggy", "box": [0, 0, 9, 9]}], "done": True}).raise_for_status()
    assert api.patch("/v1/concepts/moggy", json={"name": "Pooch"}, headers=KEY).status_code == 409
    api.patch("/v1/concepts/moggy", json={"name": "cat/kitten"}, headers=KEY).raise_for_status()
    api.patch("/v1/sets/PETS", json={"name": "animals"}, headers=KEY).raise_for_status()
    assert listed() == {"animals": ({"cat/kitten": 1, "pooch": 0}, 1)}
    assert api.get("/v1/concepts/cat/kitten").json()["photos"][0]["boxes"][0]["box"] == [0, 0, 9, 9]
    api.patch("/v1/concepts/cat/kitten", json={"set": "cats"}, headers=KEY).raise_for_status()
    assert listed() == {"animals": ({"pooch": 0}, 1), "cats": ({"cat/kitten": 1}, 1)}
    both = [{"name": "cat/kitten"}, {"name": "bird"}]
    api.post("/v1/concepts", json={"set": "animals", "concepts": both}, headers=KEY).raise_for_status()
    assert listed() == {"animals": ({"pooch": 0, "cat/kitten": 1, "bird": 0}, 0)}
    api.delete("/v1/concepts/bird", headers=KEY).raise_for_status()
    assert listed() == {"animals": ({"pooch": 0, "cat/kitten": 1}, 1)}
    assert [api.delete("/v1/concepts/bird", headers=keys).status_code for keys in (KEY, {})] == [404, 401]


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"patch_id": 0, "add": [{"name": "moggy", "box": [9, 0, 1, 5]}]}, 422, "x1 < x2"),
        ({"patch_id": 0, "add": [{"name": "moggy", "box": [96, 0, 99, 5]}]}, 422, "outside"),
        ({"patch_id": 0, "add": [{"name": "bird", "box": [0, 0, 1, 5]}]}, 404, "no concept 'bird'"),
        ({"patch_id": 10**9, "done": True}, 404, "not in the collection"),
        ({"patch_id": 0, "key": "0" * 32, "done": True}, 404, "not in the collection"),
    ],
)
def test_a_bad_change_is_refused_with_all_the_others(api, change, status, cause):
    refused = store(api, {"patch_id": 4, "done": True}, change)
    assert refused.status_code == status and cause in refused.json()["error"]["message"]
    assert api.get("/v1/concepts").json()["sets"][0]["judged"] == 0


def test_files_of_concepts_and_of_boxes_travel_over_the_api(api):
    photo = photo_with(api, "cat")
    store(api, {"patch_id": photo.id, "add": [{"name": "moggy", "box": [0, 8, 22, 56]}], "done": True})
    content, (_, coco) = api.get("/v1/concept-files/pets").content, exported(api, finished_only=True)
    for route, sent, name in (("files", content, "pets"), ("boxes", json.dumps(coco), "moggy")):
        api.delete("/v1/sets/pets", headers=KEY).raise_for_status()
        files = {"file": ("sent.json", sent)}
        assert api.post(f"/v1/concept-{route}", files=files).status_code == 401
        answer = api.post(f"/v1/concept-{route}", files=files, headers=KEY).json()
        assert (answer["name"], answer["concepts"][0]["right"], answer["done"]) == (name, 1, 1)
