"""The command and the API, with a trained probe."""

import threading
from concurrent.futures import ThreadPoolExecutor

from store import Collection
from store.index.milvus import server as milvus_server
from tests.backends.milvus_process import eventually
from wordpatch import train

QUERY = {"caption": "a red cat near a blue dog", "word": "cat"}


def top(client):
    response = client.post("/v1/search", json=QUERY)
    assert response.status_code == 200, response.text
    return [patch["id"] for patch in response.json()["patches"]]


def test_two_replicas_through_a_switch_an_update_and_an_outage(trained, milvus, server, cli):
    first = server(trained)
    embedded = top(first)
    assert cli("backend", "-c", trained).out.split() == ["Back", "end", "faiss", "State", "ready"]
    shown = cli("backend", "milvus", milvus.uri, "-c", trained, "--json").json()
    assert (shown["backend"], shown["uri"], shown["problem"]) == ("milvus", milvus.uri, None)
    assert top(first) == embedded
    assert first.get("/v1/info").json()["index"]["backend"] == "milvus"
    best = first.get(f"/v1/patches/{embedded[0]}").json()
    assert cli("remove", f"photos/{best['image']}", "-c", trained).code == 0
    updated = top(first)
    assert updated[:9] == embedded[1:]

    milvus.kill()
    refused = first.post("/v1/search", json=QUERY)
    assert refused.status_code == 503 and "Milvus" in refused.text and "127.0.0.1" not in refused.text
    milvus_server._shared.cache_clear()  # As a new process, it has never been connected.
    second = server(trained)
    for client in (first, second):
        assert client.post("/v1/search", json=QUERY).status_code == client.get("/readyz").status_code == 503
        assert client.get("/healthz").status_code == client.get(f"/v1/patches/{updated[0]}/image").status_code == 200
    shown = cli("backend", "-c", trained)
    assert shown.code == 1 and "does not answer" in shown.out

    milvus.start()
    for client in (first, second):
        eventually(lambda client=client: client.get("/readyz").status_code == 200)
        assert top(client) == updated

    milvus.kill()
    assert cli("backend", "faiss", "-c", trained).code == 0
    assert top(first) == top(second) == updated
    with Collection(trained) as collection:
        before = collection.manifest
        assert "does not answer" in cli("backend", "milvus", milvus.uri, "-c", trained).err
        assert collection.manifest == before


def test_no_query_fails_while_the_index_is_replaced(trained, milvus, server, cli, tiny_bert, monkeypatch):
    monkeypatch.setattr("store.index.milvus.backend.GRACE_SECONDS", 0)  # The old table goes at the switch.
    assert cli("backend", "milvus", milvus.uri, "-c", trained).code == 0
    replicas, finished = [server(trained), server(trained)], threading.Event()

    def ask(client):
        while not finished.wait(0.02):
            assert len(top(client)) == 10

    with ThreadPoolExecutor() as pool:
        asking = [pool.submit(ask, client) for client in replicas]
        try:
            assert train(trained, encoder=tiny_bert, seed=1, force=True).published
            top(replicas[0])
            assert cli("backend", "faiss", "-c", trained).code == 0
        finally:
            finished.set()
    for each in asking:
        each.result()
    assert top(replicas[0]) == top(replicas[1])


def test_chosen_before_training(toy, milvus, cli, tiny_bert):
    assert "no index yet" in cli("backend", "milvus", milvus.uri, "-c", toy).out
    train(toy, encoder=tiny_bert)
    assert cli("backend", "-c", toy, "--json").json()["table"].startswith("wordpatch_")
    assert cli("check", "-c", toy).code == 0


def test_mistakes_are_named(toy, cli):
    for arguments in (["milvus"], ["qdrant"], ["faiss", "http://127.0.0.1:1"]):
        assert "Run either" in cli("backend", *arguments, "-c", toy).err
    assert "like http://" in cli("backend", "milvus", "milvus.db", "-c", toy).err
