"""LMDB's files in bad conditions: cut short, replaced, inherited by a fork, or read-only."""

import errno
import fcntl
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from store import Collection
from store.errors import DamagedError
from store.index import publish
from store.lmdb import database, environment
from store.lmdb.editing import edit
from store.maintenance.backup import backup
from store.maintenance.verify import verify_records
from tests.store.plain import Identity, brute_force, entry
from tests.tiny import SPACE

ROOT = Path(__file__).parents[2]


def run(script, *arguments):
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("compact", [False, True])
def test_records_cut_anywhere_are_named_or_whole(tmp_path, compact):
    with Collection.create(tmp_path / "used", SPACE) as collection, collection.writer("test") as writer:
        for seed in range(6):
            writer.put([entry(seed, f"{seed % 4}.jpg", count=300)])
        backup(collection, tmp_path / "compact")
    directory = tmp_path / ("compact" if compact else "used")
    data, refused = directory / "records/data.mdb", 0
    whole, page = data.stat().st_size, os.sysconf("SC_PAGE_SIZE")
    sizes = sorted({*range(whole - 1, 0, -2900), whole - page, *range(whole - 2 * page, 0, -5 * page)}, reverse=True)
    for size in sizes:
        os.truncate(data, size)
        try:
            collection = Collection(directory)
        except DamagedError:
            refused += 1
        else:
            with collection:  # Only free pages were lost.
                assert (verify_records(collection), collection.counts().photos) == ([], 4)
    assert refused == len(sizes) if compact else refused > len(sizes) / 2


OVERWRITING = """
import sys
from pathlib import Path
from store import Collection
from store.maintenance.backup import backup
from store.errors import DamagedError
from store.maintenance.verify import open_maybe_damaged, verify_records

directory, kept, filler = Path(sys.argv[1]), int(sys.argv[2]), bytes.fromhex(sys.argv[3])
data = directory / "records/data.mdb"
sound, outcomes = data.read_bytes(), set()
for start in range(0, len(sound), 4096):
    data.write_bytes(sound[:start] + sound[start : start + kept] + filler * (4096 - kept) + sound[start + 4096 :])
    opening = open_maybe_damaged if b"counters" in sound[start : start + 4096] else Collection  # The list of tables.
    try:
        with opening(directory) as collection:
            outcomes.add("named" if verify_records(collection) else "missed")
            backup(collection, directory.with_name(str(start)))
        outcomes.add("copied")
    except DamagedError:
        pass
print(*outcomes)
"""


@pytest.mark.parametrize(("header_bytes_kept", "filler"), [("0", "00"), ("16", "ff")])
def test_an_overwritten_page_is_named_and_crashes_neither_check_nor_backup(toy, tmp_path, header_bytes_kept, filler):
    with Collection(toy) as collection:
        backup(collection, tmp_path / "compact")
    assert run(OVERWRITING, tmp_path / "compact", header_bytes_kept, filler) == "named\n"


def test_a_command_names_records_that_are_cut_short(toy):
    os.truncate(toy / "records/data.mdb", 4 * os.sysconf("SC_PAGE_SIZE"))
    command = [sys.executable, "-m", "wordpatch", "info", "-c", toy]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert (done.returncode, done.stderr.endswith("is cut short. Restore it from a backup.\n")) == (1, True)


@pytest.mark.parametrize("writer_pads", [True, False])
def test_free_pages_that_were_never_written_are_no_damage(tmp_path, monkeypatch, writer_pads):
    """Only a file that an earlier release left short is read through, and only at its first opening."""

    def put_and_delete(editor, size):
        editor.put("features", b"last", bytes(size))
        editor.delete("features", b"last")

    read_through, can_be_copied = [], environment._can_be_copied
    monkeypatch.setattr(environment, "_can_be_copied", lambda at: read_through.append(at) or can_be_copied(at))
    if not writer_pads:
        monkeypatch.setattr(database, "pad_to_last_page", lambda _: None)
    for seed in range(6):
        with Collection.create(tmp_path / "c", SPACE) as collection, collection.writer("test") as writer:
            writer.put([entry(seed, count=200)])
            edit(collection.database, lambda editor, seed=seed: put_and_delete(editor, 1 << 18 + seed // 2))
        before = len(read_through)
        for _ in range(2):
            with Collection(tmp_path / "c") as collection:
                assert verify_records(collection) == []
        assert len(read_through) <= before + 1
    assert bool(read_through) != writer_pads


def test_an_open_collection_notices_records_that_are_cut_or_restored(collection, tmp_path):
    with collection.writer("test") as writer:
        writer.put([entry(0)])
        backup(collection, tmp_path / "copy")
        writer.put([entry(1, count=2000)])
    records = collection.directory / "records"
    os.truncate(records / "data.mdb", 40_000)
    with pytest.raises(DamagedError, match="cut short"):
        list(collection.scan(stop=collection.revision().next_id))
    shutil.rmtree(records)
    with pytest.raises(DamagedError, match="lost its records"):
        collection.revision()
    shutil.copytree(tmp_path / "copy/records", records)
    with collection.writer("test") as writer:
        writer.put([entry(2)])
    script = "import sys, store; print([photo.path for photo in store.Collection(sys.argv[1]).photos()])"
    assert run(script, collection.directory).strip() == "['0.jpg', '2.jpg']"


FORKING = """
import multiprocessing, subprocess, sys, threading, time
from store import Collection
from tests.store.plain import entry

def work(seed):
    with Collection(sys.argv[1]) as own:
        assert min(len(list(own.scan())), len(list(inherited.scan()))) >= 160
        with own.writer("worker") as writer:
            writer.put([entry(seed)])

with Collection(sys.argv[1]) as inherited:
    reading = threading.Event()
    threading.Thread(target=inherited.read, args=[lambda tables: (reading.set(), time.sleep(0.2))]).start()
    reading.wait()
    workers = [multiprocessing.get_context("fork").Process(target=work, args=[seed]) for seed in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    subprocess.run([sys.executable, "-c", "import sys, store; store.Collection(sys.argv[1])", sys.argv[1]], check=True)
    print(inherited.counts().photos)
"""


def test_forked_workers_read_and_write_and_lock_nobody_out(toy):
    assert run(FORKING, toy) == "163\n"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allocates the lock file")
def test_the_lock_file_is_allocated_where_glibc_has_to_write_zeros(toy, monkeypatch):
    def fallback(descriptor, offset, length):
        flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
        if flags & os.O_APPEND or flags & os.O_ACCMODE != os.O_RDWR:
            raise OSError(errno.EBADF, "Bad file descriptor")
        allocated.append(length)

    allocated = []
    monkeypatch.setattr(os, "posix_fallocate", fallback)
    with Collection(toy) as collection:
        assert (collection.counts().photos, len(allocated)) == (160, 1)


READING = """
import json, mmap, os, sys  # mmap now, in case the other user cannot read this Python.
from pathlib import Path
from store import Collection, WordpatchError
from store.maintenance.backup import backup
from store.index import LiveIndex
from store.index.faiss import backend
from tests.store.plain import Identity

os.chdir(sys.argv[1])
if os.getuid() == 0:  # Root may write anywhere.
    os.setuid(65534)
with Collection("collection") as collection:
    index = LiveIndex(collection, Identity(), collection.manifest.publication.index, "cpu")
    found = index.search(Identity.sample_queries[:1], 3)[0].ids.tolist()
    backup(collection, Path("out/copy"))
    try:
        collection.writer("test").__enter__()
    except WordpatchError as error:
        print(json.dumps([found, str(error)]))
"""


@pytest.fixture
def open_folder():
    """Another user cannot enter pytest's own folders."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@pytest.mark.parametrize("has_lock_file", [True, False])
def test_a_read_only_collection_is_searched_and_backed_up(open_folder, has_lock_file):
    with Collection.create(open_folder / "collection", SPACE) as collection, collection.writer("test") as writer:
        writer.put([entry(seed) for seed in range(5)])
        publish(writer, Identity(), "cpu")
        expected = brute_force(collection, Identity.sample_queries[0].astype(np.float64), 3)
    if not has_lock_file:
        (open_folder / "collection/records/lock.mdb").unlink()
    for path in (open_folder / "collection", *(open_folder / "collection").rglob("*")):
        path.chmod(0o555)
    (open_folder / "out").mkdir()
    (open_folder / "out").chmod(0o777)
    open_folder.chmod(0o755)
    found, refusal = json.loads(run(READING, open_folder))
    assert (found, "is read-only" in refusal) == (expected, True)
    with Collection(open_folder / "out/copy") as copy:
        assert copy.counts().photos == 5
    assert all(path.stat().st_mode & 0o200 for path in (open_folder / "out").rglob("*"))
