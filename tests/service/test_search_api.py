import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from tests.serving import serving
from tests.tiny import COLOURS

CAT = {"caption": "a red cat", "word": "cat"}


@pytest.fixture(scope="module")
def api(trained_template):
    with serving(trained_template) as client:
        yield client


def search(api, **options):
    response = api.post("/v1/search", json=CAT | options)
    assert response.status_code == 200, response.text
    return response.json()


def ids(result):
    return [patch["id"] for patch in result["patches"]]


@pytest.mark.parametrize("colour", ["red", "blue"])
def test_the_caption_decides_which_cat(api, colour):
    result = search(api, caption=f"a {colour} CAT")
    best = result["patches"][0]
    crop = Image.open(io.BytesIO(api.get(best["url"]).content))
    read = {"word": "CAT", "span": [len(colour) + 3, len(colour) + 6], "tokens": ["cat"]}
    assert result["query"].pop("reading")["subjects"] == [
        {"word": "cat", "describing": [colour], "phrase": f"{colour} cat"}
    ]
    assert result["query"] == read | {"caption": f"a {colour} CAT", "picked": "given", "concepts": []}
    assert [patch["label"] for patch in result["patches"]] == ["cat"] * 10
    assert {"id", "root", "image", "box", "label", "confidence", "score", "url"} <= set(best)
    assert crop.size == (22, 48)
    assert np.allclose(crop.getpixel((11, 24)), COLOURS[colour], atol=10)


def test_every_way_of_asking_gives_the_same_answer(api):
    expected = search(api, caption="a cat near a red cat", occurrence=2)
    assert search(api, caption="a cat near a red cat", word=None, span=[17, 20]) == expected
    for where in ({"word": "cat", "occurrence": 2}, {"span": "17,20"}, {"span": [17, 20]}):
        assert api.get("/v1/search", params={"caption": "a cat near a red cat", **where}).json() == expected


@pytest.mark.parametrize(
    ("caption", "word", "picked"), [("dog on a boat", "dog", "guessed"), ("dog on a [boat]", "boat", "brackets")]
)
def test_a_query_needs_no_word(api, caption, word, picked):
    answers = [
        api.post("/v1/search", json={"caption": caption}).json(),
        api.get("/v1/search", params={"caption": caption}).json(),
        api.post("/v1/search/batch", json={"queries": [{"caption": caption}]}).json()["results"][0],
    ]
    expected = ids(search(api, caption="dog on a boat", word=word))
    for answer in answers:
        assert (answer["query"]["word"], answer["query"]["picked"], ids(answer)) == (word, picked, expected)


def test_flat_parameters_mean_what_the_json_fields_do(api):
    first, second = ids(search(api))[:2]
    options = {"right": [second], "wrong": [first], "per_photo": 1, "context": 0.5, "exact": True}
    flat = api.get("/v1/search", params=CAT | options).json()
    assert flat == search(api, **options)
    assert (ids(flat)[0], first in ids(flat)) == (second, False)
    assert ids(api.get("/v1/search", params=CAT | {"taken_from": "2020"}).json()) == []
    assert api.get("/v1/search", params=CAT | {"k": "many"}).json()["error"]["message"] == "k must be a whole number."


def test_a_batch_and_concurrent_queries_equal_their_single_queries(api):
    queries = [
        {"caption": f"a {c} {t}" + " on a boat" * k, "word": t, "k": k + 1}
        for k, c in enumerate(COLOURS)
        for t in ("dog", "bus")
    ]
    singles = [ids(search(api, **query)) for query in queries]
    batch = api.post("/v1/search/batch", json={"queries": queries}).json()["results"]
    with ThreadPoolExecutor(9) as pool:
        unreadable = pool.submit(api.post, "/v1/search", json={"caption": "a \u200b", "span": [2, 3]})
        concurrent = list(pool.map(lambda query: ids(search(api, **query)), queries))
    assert [ids(result) for result in batch] == concurrent == singles
    assert unreadable.result().status_code == 422


def test_filters_return_only_and_all_matches(api):
    everything = search(api, k=1000)["patches"]
    where = {"labels": ["DOG", "bus"], "folder": "night", "min_confidence": 0.5}
    expected = [
        p["id"]
        for p in everything
        if p["label"] in ("dog", "bus") and "night/" in p["image"] and p["confidence"] >= 0.5
    ]
    assert len(everything) == 640
    assert len(expected) > 10
    assert ids(search(api, k=1000, filter=where)) == expected
    flat = {"label": ["DOG", "bus"], "folder": "night", "min_confidence": 0.5}
    assert ids(api.get("/v1/search", params=CAT | flat).json()) == expected[:10]
    assert ids(search(api, filter={"folder": "nigh"})) == []


def test_pages_join_up_under_a_cap_for_each_photo(api):
    first_of_each = {}
    for patch in search(api, k=1000)["patches"]:
        first_of_each.setdefault(patch["image"], patch["id"])
    paged, offset = [], 0
    while offset is not None:
        page = search(api, k=40, offset=offset, per_photo=1)
        paged, offset = paged + ids(page), page["next_offset"]
    assert paged == list(first_of_each.values())


def test_a_patch_its_photo_and_its_like(api):
    best = search(api)["patches"][0]
    record = api.get(f"/v1/patches/{best['id']}").json()
    assert (record["box"], len(record["captions"])) == (best["box"], 3)
    photo = api.get(record["photo_url"], params={"size": 48})
    assert Image.open(io.BytesIO(photo.content)).size == (48, 32)
    assert api.get(record["photo_url"], headers={"If-None-Match": photo.headers["ETag"]}).status_code == 304
    like = api.get(f"/v1/patches/{best['id']}/similar", params={"k": 5}).json()
    assert best["id"] not in ids(like)
    assert [patch["label"] for patch in like["patches"]] == ["cat"] * 5


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (CAT | {"top_k": 3}, "top_k"),
        (CAT | {"filter": {"colour": "red"}}, "filter.colour"),
        (CAT | {"k": 0}, "k must be at least 1."),
        (CAT | {"k": 1001}, "1000"),
        (CAT | {"word": "dog"}, "'dog' is not a whole word"),
        (CAT | {"caption": "cat " * 2501}, "10000"),
        ({"word": "cat"}, "caption is missing."),
        (CAT | {"filter": {"labels": ["cat", 3]}}, "filter.labels.1: This item must be text."),
        (CAT | {"right": [1], "wrong": [1]}, "Patch 1 is marked both right and wrong."),
        (b'{"caption": "\\ud800 cat", "word": "cat"}', "caption"),
        (b'{"caption": "cat", "word": "cat", "context": NaN}', "context"),
        (b"{", "JSON"),
        (b"\xff\xfe\xfd", "body"),
    ],
)
def test_an_invalid_request_names_its_cause(api, body, cause):
    sent = (
        {"content": body, "headers": {"Content-Type": "application/json"}}
        if isinstance(body, bytes)
        else {"json": body}
    )
    response = api.post("/v1/search", **sent)
    assert (response.status_code, response.json()["error"]["code"]) == (422, "invalid")
    assert cause in response.json()["error"]["message"]


def test_json_without_its_content_type_is_told_so(api):
    assert "Content-Type: application/json" in api.post("/v1/search", data=CAT).json()["error"]["message"]


@pytest.mark.parametrize(
    ("query", "place", "message"),
    [
        (CAT, [], "Give either patch_id, or image and box, or targets."),
        (
            CAT | {"patch_id": "7"},
            ["patch_id"],
            'patch_id: must be a whole number, or an id with its check letters such as "4211kqx".',
        ),
        (CAT | {"patch_id": 7, "note": ""}, ["note"], "note is not a known field."),
    ],
)
def test_a_fault_has_its_place_and_a_plain_sentence(api, query, place, message):
    good = CAT | {"patch_id": 0}
    error = api.post("/v1/evaluations", json={"queries": [good, good, query]}).json()["error"]
    assert error["faults"] == [{"place": ["queries", 2, *place], "message": message}]
    assert error["message"] == f"queries.2: {message}"


BAD_QUERIES = [CAT | {"word": "dog"}, {"caption": "a \u200b", "span": [2, 3]}, CAT | {"k": 0}, {"word": "cat"}, None]


@pytest.mark.parametrize("bad", BAD_QUERIES)
def test_a_batch_names_its_invalid_query(api, bad):
    response = api.post("/v1/search/batch", json={"queries": [CAT, bad]})
    error = response.json()["error"]
    assert (response.status_code, error["faults"][0]["place"][:2]) == (422, ["queries", 1])
    assert error["message"].startswith("queries.1: ")


def test_a_batch_can_report_bad_queries_in_their_places(api):
    queries = [query for bad in BAD_QUERIES for query in (bad, CAT)]
    results = api.post("/v1/search/batch", json={"queries": queries, "on_error": "report"}).json()["results"]
    assert [ids(result) for result in results[1::2]] == [ids(search(api))] * len(BAD_QUERIES)
    assert results[:-2:2] == [api.post("/v1/search", json=bad).json() for bad in BAD_QUERIES[:-1]]
    assert results[-2]["error"]["code"] == "invalid"
    assert api.post("/v1/search/batch", json={"queries": []}).json() == {"results": []}


@pytest.mark.parametrize(
    "path", ["/v1/patches/640", "/v1/patches/-1/image", f"/v1/patches/{10**30}/similar", "/v1/evaluations/x", "/no"]
)
def test_what_is_unknown_is_404_in_the_same_shape(api, path):
    response = api.get(path)
    assert (response.status_code, response.json()["error"]["code"]) == (404, "not_found")


def test_evaluation_runs_can_be_told_apart(server, trained):
    api = server(trained)
    api.post("/v1/evaluations", params={"name": "pets.jsonl"}, json={"queries": [CAT | {"patch_id": 0}] * 2})
    api.post("/v1/evaluations", json={"gallery": "collection", "pairs": 5})
    runs = api.get("/v1/evaluations").json()["evaluations"]
    told = [[run[field] for field in ("name", "gallery", "queries", "pairs")] for run in runs]
    assert told == [[None, "collection", None, 5], ["pets.jsonl", "targets", 2, None]]


def test_info_and_metrics(api):
    search(api)
    info = api.get("/v1/info")
    assert [info.json()[name] for name in ("ready", "photos", "regions", "writable")] == [True, 160, 640, False]
    assert info.json()["limits"]["k"] == 1000
    metrics = api.get("/metrics").text
    assert all(
        f'wordpatch_stage_seconds_count{{stage="{s}"}}' in metrics for s in ("queue", "encode", "search", "records")
    )
    assert 'wordpatch_requests_total{route="/v1/search",status="200"}' in metrics
