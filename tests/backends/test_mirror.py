"""Mirrors, through the real feed on loopback."""

import shutil
import threading
from contextlib import contextmanager
from dataclasses import replace

import httpx
import pytest

from service.api.mirror_feed import RemotePrimary, feed_server
from service.api.server import address_of, listen
from store import Collection, Photo
from store.errors import BusyError, DamagedError, InvalidInputError, UnavailableError
from store.mirror import source as mirror_source
from store.mirror.follower import open_mirror
from store.records import Frame
from tests.backends.world import Rotation, World, entry
from tests.store.plain import EMBEDDER, embedding, faults
from tests.tiny import draw_photo, random_regions


@contextmanager
def feeding(collection):
    listener, server = listen("127.0.0.1", 0), feed_server(collection, "127.0.0.1")
    url, thread = address_of(listener), threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join()


@pytest.fixture(autouse=True)
def small_answers(monkeypatch):
    monkeypatch.setattr(mirror_source, "BYTES_PER_ANSWER", 5000)
    monkeypatch.setattr(mirror_source, "CHANGES_PER_ANSWER", 7)
    for module in ("store.mirror.source", "store.mirror.follower"):
        monkeypatch.setattr(f"{module}.ROWS_PER_PAGE", 25)


@pytest.fixture
def primary(tmp_path):
    with World.make(tmp_path / "primary", None) as made:
        yield made


def pull(url, directory, primary=RemotePrimary):
    with open_mirror(directory, primary(url), {}, 0) as mirror:
        mirror.pull()


def everything(collection):
    tables = collection.read(lambda read: {name: dict(read.rows(name)) for name in collection.database.tables})
    tables = {name: rows for name, rows in tables.items() if rows and name != "counters"}
    files = {
        path.relative_to(collection.directory): path.read_bytes()
        for folder in ("published", "uploads")
        for path in (collection.directory / folder).rglob("*.*")
    }
    return tables, files, collection.counts(), collection.revision(), collection.manifest


def assert_level(world, directory):
    with Collection(directory) as copy:
        assert everything(copy) == everything(world.collection)


def caption(world, numbers, text):
    with world.collection.writer("test") as writer:
        writer.add_captions([(entry(number)[0], [text]) for number in numbers], replace=True)


def upload(world, name, seed):
    draw_photo(world.collection.directory / "uploads" / f"{seed}.png", seed)
    with world.collection.writer("test") as writer:
        writer.remove([("uploads", name)])
        writer.put([(Photo("uploads", name, 96, 64, f"{seed}.png"), random_regions(seed))])


def test_every_kind_of_change_reaches_a_mirror_that_is_being_searched(world, tmp_path):
    caption(world, range(100), "first")
    upload(world, "kept.png", 1)
    upload(world, "replaced.png", 2)
    with feeding(world.collection) as url, open_mirror(tmp_path / "mirror", RemotePrimary(url), {}, 0) as mirror:
        mirror.pull()
        assert_level(world, tmp_path / "mirror")
        with Collection(tmp_path / "mirror") as collection:
            copy = World(collection)
            reader = copy.open()
            with pytest.raises(BusyError, match="mirror follow"), collection.writer("index", wait=0):
                pass
            world.add(range(200, 260))
            world.add(range(40, 50))
            world.remove([*range(30), 201])
            caption(world, range(90, 110), "second")
            upload(world, "replaced.png", 3)
            with world.collection.writer("test") as writer:
                writer.amend([replace(next(world.collection.photos(200)), fingerprint="touched")])
            world.update()
            copy.open().ping()  # Behind the primary, and still in service.
            mirror.pull()
            assert_level(world, collection.directory)
            copy.assert_right(reader, k=1000)
            world.publish(Rotation(1))
            copy.assert_right()  # It has yet to hear of the new probe.
            mirror.pull()
            assert_level(world, collection.directory)
            World(collection, world.probe).assert_right()
    with Collection(tmp_path / "mirror") as collection, collection.writer("check") as writer:
        assert faults(writer.collection) == []


def gain_everything(world):
    """Embeddings, dates, exclusions, and a rotation of names that spans several answers."""
    photos = list(world.collection.photos())[:40]
    with world.collection.writer("test") as writer:
        writer.declare_embedding("clip", EMBEDDER)
        writer.attach("clip", [(photo, embedding(photo.id, len(photo.labels))) for photo in photos])
        rotated = zip(photos[:20], [*photos[1:20], photos[0]], strict=True)
        writer.move([replace(photo, root=other.root, path=other.path) for photo, other in rotated])
        writer.amend([replace(photo, taken="2024-07-01T18:30:00") for photo in photos[20:30]])
        writer.exclude([(photo.root, photo.path) for photo in (photos[3], photos[35])])
        photo, regions = entry(500, count=4)
        writer.put([(replace(photo, taken="2020-01-01T00:00:00"), replace(regions, embeddings={"clip": embedding(0)}))])


def test_every_kind_of_change_reaches_old_and_new_mirrors(world, tmp_path):
    caption(world, range(10), "follows its photo")
    with feeding(world.collection) as url:
        pull(url, tmp_path / "old")
        gain_everything(world)
        world.update()
        for name in ("old", "new"):
            pull(url, tmp_path / name)
            assert_level(world, tmp_path / name)
            with Collection(tmp_path / name) as collection, collection.writer("check") as writer:
                assert (faults(writer.collection), collection.embedded("clip")) == ([], 39)
                World(collection).assert_right()
        with world.collection.writer("test") as writer:
            writer.readmit((each.root, each.path) for each in world.collection.excluded())
        pull(url, tmp_path / "old")
        assert_level(world, tmp_path / "old")


def test_records_of_a_newer_format_never_arrive_ahead_of_their_manifest(primary, tmp_path):
    class Overtaken(RemotePrimary):
        def ask(self, route, **arguments):
            answer = super().ask(route, **arguments)
            if route == "state":
                gain_everything(primary)
            return answer

    replace(primary.collection.manifest, format=2).save(primary.collection.directory)
    with feeding(primary.collection) as url:
        pull(url, tmp_path / "mirror")
        with pytest.raises(UnavailableError):
            pull(url, tmp_path / "mirror", Overtaken)
        with Collection(tmp_path / "mirror") as collection:
            assert (collection.manifest.format, collection.revision().changes) == (2, 0)
        pull(url, tmp_path / "mirror")
    assert_level(primary, tmp_path / "mirror")


def test_a_primary_that_was_restored_in_place_and_written_to_is_noticed(primary, tmp_path):
    data = primary.collection.directory / "records/data.mdb"
    earlier = data.read_bytes()
    with feeding(primary.collection) as url:
        primary.add(range(200, 260))
        pull(url, tmp_path / "mirror")
        data.write_bytes(earlier)
        primary.add(range(300, 400))
        with pytest.raises(DamagedError, match="earlier state"):
            pull(url, tmp_path / "mirror")


def test_a_mirror_fetches_a_lost_index_file_again(primary, tmp_path):
    with feeding(primary.collection) as url:
        pull(url, tmp_path / "mirror")
        next((tmp_path / "mirror").glob("published/shard-*/index.faiss")).unlink()
        pull(url, tmp_path / "mirror")
    assert_level(primary, tmp_path / "mirror")


def test_a_mirror_cut_off_at_any_request_is_usable_and_catches_up(primary, tmp_path):
    class Flaky(RemotePrimary):
        allowed = 0

        def _get(self, *arguments):
            self.allowed -= 1
            if self.allowed < 0:
                raise UnavailableError("cut off")
            return super()._get(*arguments)

    with feeding(primary.collection) as url:
        pull(url, tmp_path / "mirror")
        primary.add(range(100, 160))
        caption(primary, range(160), "text")
        primary.update()
        for Flaky.allowed in range(12):
            with pytest.raises(UnavailableError):
                pull(url, tmp_path / "mirror", Flaky)
            with Collection(tmp_path / "mirror") as collection:
                World(collection).assert_right()
        pull(url, tmp_path / "mirror")
    assert_level(primary, tmp_path / "mirror")


def test_comparing_is_spread_over_pulls_and_stops_when_nothing_changes(primary, tmp_path):
    asked = []

    class Counting(RemotePrimary):
        def ask(self, route, **arguments):
            asked.append(route)
            return super().ask(route, **arguments)

    caption(primary, range(120), "text")
    with feeding(primary.collection) as url, open_mirror(tmp_path / "mirror", Counting(url), {}, 0) as mirror:
        mirror.pull(pages=2)
        assert asked.count("page") == 2
        caption(primary, range(120), "changed behind the comparison")
        for _ in range(20):  # Two rounds of at most five pages for each of four tables.
            mirror.pull(pages=2)
        assert_level(primary, tmp_path / "mirror")
        asked.clear()
        mirror.pull(pages=2)
        assert asked == ["state", "changes"]


def test_a_mirror_that_has_parted_from_its_primary_stops(primary, tmp_path):
    restored = shutil.copytree(primary.collection.directory, tmp_path / "restored")
    with feeding(primary.collection) as url, Collection(restored) as other, feeding(other) as other_url:
        pull(url, tmp_path / "mirror")
        with pytest.raises(DamagedError, match="restored from a copy"):
            pull(other_url, tmp_path / "mirror")
        with Collection(tmp_path / "mirror") as collection:
            World(collection).remove([1])
        with pytest.raises(DamagedError, match="directly"):
            pull(url, tmp_path / "mirror")
        with pytest.raises(InvalidInputError, match="neither empty nor a mirror"):
            pull(url, restored)


def test_the_feed_wants_its_key_and_offers_only_the_collection(primary, tmp_path, monkeypatch):
    with pytest.raises(InvalidInputError, match="WORDPATCH_MIRROR_KEY"):
        feed_server(primary.collection, "primary.example")  # Only builds the application; nothing listens.
    monkeypatch.setenv("WORDPATCH_MIRROR_KEY", "right")
    with feeding(primary.collection) as url:
        pull(url, tmp_path / "mirror")
        with httpx.Client(base_url=f"{url}/mirror", headers={"Authorization": "Bearer right"}, trust_env=False) as http:
            assert http.get("/published_file", params={"part": "..", "name": "manifest.json"}).status_code == 404
            assert http.get("/picture", params={"photo_id": 0}).status_code == 404
        monkeypatch.setenv("WORDPATCH_MIRROR_KEY", "wrong")
        with pytest.raises(InvalidInputError, match="must be the same"):
            pull(url, tmp_path / "mirror")


def test_the_command_with_photos_in_another_place(toy, tmp_path, cli):
    with Collection(toy) as collection, feeding(collection) as url:
        here = shutil.copytree(collection.root_folder("photos"), tmp_path / "here")
        follow = ("mirror", "follow", url, "-c", tmp_path / "mirror", "--once")
        assert "There is no root 'fotos'" in cli(*follow, "--root", f"fotos={here}").err
        assert "NAME=FOLDER" in cli(*follow, "--root", here).err
        assert cli(*follow, "--root", f"photos={here}").code == 0
    assert "Copying from the primary" in cli(*follow).err
    with Collection(tmp_path / "mirror") as collection:
        assert collection.local_file(collection.patch(0).photo) == here / "night/0.png"


def test_a_video_arrives_moves_and_goes_as_one_file(primary, tmp_path):
    photo, regions = entry(9000)
    frames = [(replace(photo, path="a.mp4", frame=Frame(n, n, n + 1)), regions) for n in range(9)]
    changes = [
        lambda writer: writer.put(frames, [["a street"], *[None] * 8]),
        lambda writer: writer.move([replace(writer.collection.find(photo.root, "a.mp4"), path="b.mp4")]),
        lambda writer: writer.remove([(photo.root, "b.mp4")]),
    ]
    with feeding(primary.collection) as url:
        for change in changes:
            with primary.collection.writer("test") as writer:
                change(writer)
            pull(url, tmp_path / "mirror")
            assert_level(primary, tmp_path / "mirror")
