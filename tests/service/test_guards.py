"""Keys, limits and overload."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from service.search.searcher import Searcher

CAT = {"caption": "a red cat", "word": "cat"}


def bearer(key):
    return {"Authorization": f"Bearer {key}"} if key else {}


def test_writes_are_off_without_a_key(server, trained, monkeypatch):
    monkeypatch.setenv("WORDPATCH_WRITE_KEY", "")
    api = server(trained)
    for response in (api.delete("/v1/photos/photos/day/1.png"), api.post("/v1/photos", files={"photo": b"x"})):
        assert response.status_code == 403
        assert "WORDPATCH_WRITE_KEY" in response.json()["error"]["message"]
    assert api.get("/v1/info").json()["photos"] == 160


def test_read_and_write_keys(server, trained):
    api = server(trained, read_key="r", write_key="w")
    keys = (None, "wrong", "r", "w")
    for path in ("/v1/info", "/v1/patches/0/image", "/metrics"):
        assert [api.get(path, headers=bearer(key)).status_code for key in keys] == [401, 401, 200, 200]
    assert [api.delete("/v1/photos/photos/day/1.png", headers=bearer(key)).status_code for key in keys] == [
        401,
        401,
        403,
        204,
    ]
    assert api.get("/v1/info", headers={"X-API-Key": "r"}).status_code == 200
    assert [api.get(path).status_code for path in ("/", "/healthz", "/docs")] == [200] * 3


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_is_refused(server, trained_template, chunked):
    body = b'{"caption": "' + b"x" * 5000 + b'"}'
    response = server(trained_template, max_body_bytes=1000).post(
        "/v1/search", content=iter([body]) if chunked else body, headers={"Content-Type": "application/json"}
    )
    assert (response.status_code, response.json()["error"]["code"]) == (413, "too_large")


def test_a_full_queue_gives_429_while_the_server_stays_responsive(server, trained_template, monkeypatch):
    api = server(trained_template, max_queue=3)
    api.post("/v1/search", json=CAT)
    release, search = threading.Event(), Searcher.search
    monkeypatch.setattr(Searcher, "search", lambda *arguments: release.wait(60) and search(*arguments))
    with ThreadPoolExecutor(8) as pool:
        answers = [pool.submit(api.post, "/v1/search", json=CAT) for _ in range(8)]
        deadline = time.monotonic() + 30
        while sum(answer.done() for answer in answers) < 5 and time.monotonic() < deadline:
            time.sleep(0.01)
        healthy = api.get("/healthz").status_code
        release.set()
    responses = sorted((answer.result() for answer in answers), key=lambda response: response.status_code)
    assert healthy == 200
    assert [response.status_code for response in responses] == [200] * 3 + [429] * 5
    assert responses[-1].headers["Retry-After"] == "1"


def test_a_server_without_a_collection_says_what_to_run_and_then_finds_it(server, trained, tmp_path):
    api = server(tmp_path / "later")
    assert api.get("/healthz").status_code == 200
    for response in (api.get("/readyz"), api.post("/v1/search", json=CAT), api.post("/v1/evaluations", json={})):
        assert response.status_code == 503
        assert "wordpatch index" in response.json()["error"]["message"]
    assert "wordpatch index" in api.get("/v1/info").json()["message"]
    trained.rename(tmp_path / "later")
    assert api.get("/readyz").status_code == api.post("/v1/search", json=CAT).status_code == 200


def test_a_space_without_a_shipped_probe_says_to_train(server, toy_template):
    message = server(toy_template).post("/v1/search", json=CAT).json()["error"]["message"]
    assert "wordpatch train" in message
    assert "captions" in message
