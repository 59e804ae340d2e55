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
    assert result["query"] == {"word": "CAT", "span": [len(colour) + 3, len(colour) + 6], "tokens": ["cat"]}
    assert [patch["label"] for patch in result["patches"]] == ["cat"] * 10
    assert {"id", "root", "image", "box", "label", "confidence", "score", "url"} <= set(best)
    assert crop.size == (22, 48)
    assert np.allclose(crop.getpixel((11, 24)), COLOURS[colour], atol=10)


def test_every_way_of_asking_gives_the_same_answer(api):
    expected = search(api, caption="a cat near a red cat", occurrence=2)
    assert search(api, caption="a cat near a red cat", word=None, span=[17, 20]) == expected
    for where in ({"word": "cat", "occurrence": 2}, {"span": "17,20"}, {"span": [17, 20]}):
        assert api.get("/v1/search", params={"caption": "a cat near a red cat", **where}).json() == expected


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
        (CAT | {"k": 0}, "k:"),
        (CAT | {"k": 1001}, "1000"),
        (CAT | {"word": "dog"}, "'dog' is not a whole word"),
        (CAT | {"caption": "cat " * 2501}, "10000"),
        ({"caption": "a cat"}, "word or a span"),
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


def test_a_batch_names_its_invalid_query(api):
    for bad in (CAT | {"word": "dog"}, {"caption": "a \u200b", "span": [2, 3]}):
        assert "queries.1" in api.post("/v1/search/batch", json={"queries": [CAT, bad]}).json()["error"]["message"]


@pytest.mark.parametrize(
    "path", ["/v1/patches/640", "/v1/patches/-1/image", f"/v1/patches/{10**30}/similar", "/v1/evaluations/x", "/no"]
)
def test_what_is_unknown_is_404_in_the_same_shape(api, path):
    response = api.get(path)
    assert (response.status_code, response.json()["error"]["code"]) == (404, "not_found")


def test_info_and_metrics(api, trained_template):
    search(api)
    info = api.get("/v1/info")
    assert [info.json()[name] for name in ("ready", "photos", "regions", "writable")] == [True, 160, 640, False]
    assert info.json()["limits"]["k"] == 1000
    assert str(trained_template) not in info.text
    metrics = api.get("/metrics").text
    assert all(
        f'wordpatch_stage_seconds_count{{stage="{s}"}}' in metrics for s in ("queue", "encode", "search", "records")
    )
    assert 'wordpatch_requests_total{route="/v1/search",status="200"}' in metrics
