"""What only a remote index can suffer."""

import os
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from store import Collection
from store.errors import InvalidInputError, NewerFormatError, UnavailableError
from store.index import publish
from store.index.milvus import backend
from store.index.milvus import server as milvus_server
from store.index.milvus import table as milvus_table
from store.maintenance.backup import backup
from tests.backends.milvus_process import eventually
from tests.backends.world import Rotation, World

KILLED_WRITER = """
import os, sys
from store import Collection
from store.index.milvus import backend as milvus
from store.index.milvus import table as milvus_table
from tests.backends.world import World

def call(table, method, *arguments, real=milvus_table.Table.call, **options):
    answer = real(table, method, *arguments, **options)
    return os.kill(os.getpid(), 9) if method == "upsert" else answer

milvus._ROWS_PER_REQUEST, milvus_table.Table.call = 25, call
World(Collection(sys.argv[1])).update()
"""


def tables(world):
    return backend.tables_of(world.collection, world.state.details["uri"])


def test_a_writer_killed_between_two_requests(remote, pytestconfig):
    before = remote.state
    remote.add(range(200, 240))
    remote.remove(range(10))
    command = [sys.executable, "-c", KILLED_WRITER, remote.collection.directory]
    assert subprocess.run(command, cwd=pytestconfig.rootpath).returncode == -signal.SIGKILL
    assert remote.state == before
    remote.assert_right(k=1000)
    remote.remove([200, 201])
    remote.update()
    remote.assert_right(k=1000)
    assert tables(remote) == [before.details["table"]]


def test_a_replaced_table_is_kept_for_a_while_and_no_longer(remote, monkeypatch):
    names = [remote.state.details["table"]]
    for seed in (1, 2):
        remote.publish(Rotation(seed))
        names.append(remote.state.details["table"])
        remote.update()
        assert tables(remote) == sorted(names[-2:])
    monkeypatch.setattr(backend, "GRACE_SECONDS", 0)
    remote.update()
    assert tables(remote) == names[-1:]
    remote.update(backend="faiss")
    assert backend.tables_of(remote.collection, remote.collection.manifest.options["milvus_uri"]) == []


def test_a_restored_backup_never_answers_without_its_photos(remote, tmp_path):
    backup(remote.collection, tmp_path / "copy")
    remote.remove([1, 2])
    remote.update()
    with Collection(tmp_path / "copy") as collection:
        copy = World(collection)
        with pytest.raises(UnavailableError, match=r"lacks 3 .* check --repair"):
            copy.assert_right()
        assert backend.verify(collection, copy.state) == ["Milvus holds 297 of this collection's patches, and not 300."]
        copy.publish()
        copy.assert_right(k=1000)
    remote.assert_right(k=1000)


@pytest.mark.parametrize(("harm", "options"), [("drop_collection", {}), ("delete", {"filter": "id < 20"})])
def test_an_update_mends_a_table_that_someone_has_harmed(remote, harm, options):
    backend.TableInfo.of(remote.state).open().call(harm, **options)
    with pytest.raises(UnavailableError, match="check --repair"):
        remote.open().ping()
    assert backend.verify(remote.collection, remote.state)
    remote.update()
    remote.assert_right(k=1000)


def test_a_released_table_is_loaded_again(remote):
    reader = remote.open()
    remote.assert_right(reader)
    backend.TableInfo.of(remote.state).open().call("release_collection")
    remote.assert_right(reader)


def test_more_hits_than_one_request_may_return(remote, monkeypatch):
    monkeypatch.setattr(milvus_table, "MAX_HITS", 100)
    assert remote.assert_right(k=250) == 250


def test_updates_are_flushed_and_indexed_once_they_add_up(remote, monkeypatch):
    call, seen, pending = milvus_table.Table.call, [], [40]

    def watched(table, method, *arguments, **options):
        answer = call(table, method, *arguments, **options)
        seen.extend([method] if method in ("flush", "describe_index") else [])
        return answer | {"pending_index_rows": pending.pop()} if method == "describe_index" and pending else answer

    monkeypatch.setattr(milvus_table.Table, "call", watched)
    monkeypatch.setattr(backend, "_ROWS_PER_FLUSH", remote.state.stop + 8)
    remote.add([203])
    remote.update()
    assert seen == []
    remote.add([209])
    remote.update()
    assert seen == ["flush", "describe_index", "describe_index"]


def test_a_table_of_format_1_is_searched_and_then_replaced(remote):
    older = replace(remote.state, details=remote.state.details | {"format": 1})
    with remote.collection.writer("test") as writer:
        writer.update_manifest(publication=replace(remote.collection.manifest.publication, index=older))
    remote.add([200])
    remote.assert_right()
    remote.update()
    assert (remote.state.details["format"], remote.state.details["replaced"]) == (3, older.details["table"])
    remote.assert_right()


@pytest.mark.parametrize("novelty", [{"format": backend.FORMAT + 1}, {"partitions": 4}])
def test_a_newer_table_is_neither_opened_nor_replaced(remote, novelty):
    publication, before = remote.collection.manifest.publication, tables(remote)
    with remote.collection.writer("test") as writer:
        newer = replace(remote.state, details=remote.state.details | novelty)
        writer.update_manifest(publication=replace(publication, index=newer))
    for attempt in (remote.open, remote.update, remote.publish, lambda: remote.update(backend="faiss")):
        with pytest.raises(NewerFormatError, match="Upgrade wordpatch"):
            attempt()
    assert tables(remote) == before


def test_a_new_probe_is_kept_while_milvus_is_down(remote, monkeypatch):
    def down(*arguments, **options):
        raise UnavailableError("Milvus does not answer.")

    with monkeypatch.context() as patch, remote.collection.writer("test") as writer:
        patch.setattr(milvus_server.Server, "call", down)
        remote.probe = Rotation(1)
        with pytest.raises(UnavailableError):
            publish(writer, remote.probe, "cpu")
        assert "wordpatch backend milvus" in publish(writer, remote.probe, "cpu", fall_back=True)
        assert remote.state.backend == "faiss"
        remote.assert_right()
    remote.update()
    assert tables(remote) == [remote.state.details["table"]]
    remote.assert_right()


@pytest.mark.parametrize(
    ("selected", "term"),
    [
        ([], "photo < 0"),
        ([0, 10, 20, 990], "((photo >= 0 and photo <= 20) or (photo >= 990 and photo <= 990))"),
        (range(0, 1000, 50), f"photo in {list(range(0, 1000, 50))}"),
        ([n for n in range(0, 1000, 10) if n % 50], f"photo not in {list(range(0, 1000, 50))}"),
    ],
)
def test_a_selection_of_photos_is_put_briefly(selected, term):
    assert milvus_table.photo_term(np.array(selected, int), np.arange(0, 1000, 10)) == term


def test_a_frozen_server_fails_the_ping_and_recovers(remote, milvus):
    reader = remote.open()
    reader.ping()
    milvus.process.send_signal(signal.SIGSTOP)
    try:
        os.waitpid(milvus.process.pid, os.WUNTRACED)  # Its threads can still answer until all have stopped.
        with pytest.raises(UnavailableError, match="does not answer"):
            reader.ping()
    finally:
        milvus.process.send_signal(signal.SIGCONT)
    eventually(lambda: remote.assert_right(reader))


def test_the_token_is_sent_and_never_stored(milvus, tmp_path, monkeypatch):
    library, tokens = milvus_server.library(), []

    class Client(library.MilvusClient):
        def __init__(self, uri, token, **options):
            tokens.append(token)
            super().__init__(uri, token=token, **options)

    monkeypatch.setattr(library, "MilvusClient", Client)
    monkeypatch.setenv("WORDPATCH_MILVUS_TOKEN", "user:hunter2")
    with World.make(tmp_path / "collection", milvus.uri) as world:
        assert tokens == ["user:hunter2"]
        assert "hunter2" not in (world.collection.directory / "manifest.json").read_text()


@pytest.mark.parametrize(
    "uri", ["", "milvus.db", "127.0.0.1:19530", "http://", "http://h:port", "http://u:hunter2@h", "http://h?t=hunter2"]
)
def test_bad_addresses_are_refused(uri):
    with pytest.raises(InvalidInputError) as refused:
        milvus_server.checked_uri(uri)
    assert "hunter2" not in str(refused.value)
