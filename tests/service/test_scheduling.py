"""Turns between clients. Searches are held at a barrier, so nothing here depends on speed."""

import http.client
import json
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from service.api.metrics import Metrics
from service.api.scheduling.batching import Batcher
from service.api.scheduling.cost import QUICK_TOKENS, batches, cost
from service.engine import Engine
from service.search.queries import SearchQuery

CAT = {"caption": "a red cat", "word": "cat"}
LONG = {"caption": "a dog " + "near a bus " * 200, "word": "dog"}
DEEP = {"caption": "a dog", "word": "dog", "k": 1000, "offset": 10_000, "per_photo": 1}


@pytest.fixture
def held(monkeypatch):
    """Searches for "dog" go no further than their pauses until `release` is set."""
    state = SimpleNamespace(release=threading.Event(), entered=threading.Event(), dropped=threading.Event(), begun=0)
    search_many = Engine.search_many

    def holding(engine, queries, mentions=None, pause=None, executor=None):
        if queries[0].word == "dog":
            state.begun += len(queries)
            state.entered.set()
            try:
                while not state.release.wait(0.01):
                    pause and pause()
            except CancelledError:
                state.dropped.set()
                raise
        return search_many(engine, queries, mentions, pause, executor)

    monkeypatch.setattr(Engine, "search_many", holding)
    yield state
    state.release.set()


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("/batch", {"queries": [LONG] * 3}),
        ("", LONG),
        ("", DEEP),
        ("", CAT | {"caption": "dog", "word": "dog", "exact": True}),
    ],
)
def test_a_long_request_holds_up_no_other(server, trained_template, held, route, body):
    api = server(trained_template)
    with ThreadPoolExecutor(1) as pool:
        long = pool.submit(api.post, f"/v1/search{route}", json=body)
        try:
            assert held.entered.wait(60)
            others = [api.post("/v1/search", json=CAT | more, timeout=30) for more in ({}, {"k": 1000})]
            others.append(api.get("/v1/patches/0/similar", timeout=30))
            assert not long.done()
        finally:
            held.release.set()
    assert [response.status_code for response in (*others, long.result())] == [200] * 4


def test_work_is_dropped_when_its_client_leaves(server, trained_template, held):
    api = server(trained_template)
    with closing(http.client.HTTPConnection(api.base_url.host, api.base_url.port)) as connection:
        body = json.dumps({"queries": [LONG] * 50})
        connection.request("POST", "/v1/search/batch", body, {"Content-Type": "application/json"})
        assert held.entered.wait(60)
    assert held.dropped.wait(30)
    assert api.post("/v1/search", json=CAT).status_code == 200
    assert held.begun == 1
    assert "wordpatch_queued_queries 0.0" in api.get("/metrics").text


def test_a_full_queue_gives_429_while_the_server_stays_responsive(server, trained_template, held):
    api = server(trained_template, max_queue=3)
    with ThreadPoolExecutor(8) as pool:
        answers = [pool.submit(api.post, "/v1/search", json={"caption": "dog", "word": "dog"}) for _ in range(8)]
        deadline = time.monotonic() + 30
        while sum(answer.done() for answer in answers) < 5 and time.monotonic() < deadline:
            time.sleep(0.01)
        healthy = api.get("/healthz").status_code
        held.release.set()
    responses = sorted((answer.result() for answer in answers), key=lambda response: response.status_code)
    assert healthy == 200
    assert [response.status_code for response in responses] == [200] * 3 + [429] * 5
    assert responses[-1].headers["Retry-After"] == "1"


def test_batches_that_fill_the_queue_leave_room_for_quick_queries(server, trained_template, held):
    api, batch = server(trained_template, max_queue=4), {"queries": [LONG] * 4}
    with ThreadPoolExecutor(1) as pool:
        pool.submit(api.post, "/v1/search/batch", json=batch)
        assert held.entered.wait(60)
        statuses = [api.post("/v1/search/batch", json=batch).status_code, api.post("/v1/search", json=CAT).status_code]
        held.release.set()
    assert statuses == [429, 200]


def test_clients_take_turns_and_a_cancelled_query_is_never_searched():
    seen = []

    def search_many(queries, **_):
        seen.extend(query.caption for query in queries)
        return [{}] * len(queries)

    batcher = Batcher(SimpleNamespace(search_many=search_many), Metrics())
    answers = {name: batcher.submit(name[0], SearchQuery(caption=name), 1) for name in ("a1", "a2", "a3", "a4", "b1")}
    answers["a3"].cancel()
    batcher.start()
    batcher.stop()
    assert seen == ["a1", "b1", "a2", "a4"]


def test_batches_are_sized_by_tokens():
    short, long = SearchQuery(**CAT), SearchQuery(**LONG)
    assert [(run.start, run.stop) for run in batches([short] * 40 + [long] * 2)] == [
        (0, 32),
        (32, 40),
        (40, 41),
        (41, 42),
    ]
    assert cost(short) < QUICK_TOKENS < min(cost(SearchQuery(caption=text * 100)) for text in ("猫", ".", "abcdef"))
