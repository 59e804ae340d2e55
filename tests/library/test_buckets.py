"""Photos in a real S3 server, and in another of fsspec's stores."""

import os
import shutil
import threading
from dataclasses import dataclass
from itertools import count

import fsspec
import pytest

from indexer.sources import bucket
from service.operations.captioning import add_captions
from service.operations.indexing import Watcher, index
from service.operations.maintenance.checking import check
from service.operations.maintenance.relocating import relocate
from service.operations.maintenance.removing import remove
from service.pictures.crops import crop
from store import Collection
from store.errors import InvalidInputError, UnavailableError
from tests.clips import moving, write_clip
from tests.library.s3_server import KEY, SECRET, S3Server

ODD_KEYS = ["a b.png", "a+b.png", "100%25.png", "#1?x.png", "*[0].PNG", "a::b.png", "é/e\u0301.png", "猫/&<>'\".png"]
_prefixes = count()


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    s3fs = pytest.importorskip("s3fs")
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS's weed is not on PATH")
    server = S3Server(tmp_path_factory.mktemp("s3"))
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name, value in server.environment().items():
            patch.setenv(name, value)
        patch.setattr(s3fs.S3FileSystem, "retries", 1)
        try:
            server.start()
            fsspec.filesystem("s3").mkdir("photos")
            yield server
        finally:
            server.stop()
            s3fs.S3FileSystem.clear_instance_cache()


@dataclass
class Bucket:
    """A prefix of its own, beside a `library` whose collection and stand-in detector it uses."""

    library: object
    url: str
    fetched: list

    @property
    def store(self):
        return fsspec.filesystem(self.url.partition(":")[0], use_listings_cache=False)

    def put(self, contents):
        for key, content in contents.items():
            self.store.pipe_file(bucket._located(f"{self.url}/{key}")[1], content)

    def draw(self, *keys):
        for key in keys:
            self.library.draw("drawn.png")
            self.put({key: (self.library / "drawn.png").read_bytes()})

    def index(self, under="", **options):
        self.fetched.clear()
        return index(self.library / "c", self.url + under, root="b", **options)


@pytest.fixture
def place(request, library, monkeypatch):
    scheme, fetched, fetch = getattr(request, "param", "s3"), [], bucket._fetch
    if scheme == "s3":
        request.getfixturevalue("s3")
    monkeypatch.setattr(bucket, "_fetch", lambda store, path, *span: fetched.append(path) or fetch(store, path, *span))
    return Bucket(library, f"{scheme}://photos/my set {next(_prefixes)}", fetched)


@pytest.mark.parametrize("place", ["s3", "memory"], indirect=True)
def test_odd_keys_are_indexed_followed_and_pruned_and_nothing_unchanged_is_downloaded(place, library):
    place.draw(*ODD_KEYS, ".hidden/a.png")
    place.put({"broken.jpg": b"no picture", "notes.txt": b"text"})
    report = place.index("/").photos
    assert (report.added, [each.path for each in report.skipped]) == (len(ODD_KEYS), ["broken.jpg"])
    assert set(before := library.stored()) == {f"b/{key}" for key in ODD_KEYS}
    place.store.rm_file(f"{place.url}/broken.jpg")
    assert (place.index().photos.unchanged, place.fetched) == (len(ODD_KEYS), [])

    place.put({"new/name.png": place.store.cat_file(f"{place.url}/a b.png")})
    for key in ("a b.png", "a+b.png"):
        place.store.rm_file(f"{place.url}/{key}")
    place.draw("100%25.png")
    report = place.index(prune=True).photos
    assert (report.moved, report.removed, report.replaced, report.added) == (1, 1, 1, 0)
    assert library.stored()["b/new/name.png"] == before["b/a b.png"]

    assert remove(library / "c", [f"{place.url}/new"], exclude=True).photos == 1
    place.draw("new/later.png")
    assert place.index().photos.excluded == 2
    stored = b"".join(file.read_bytes() for file in (library / "c").rglob("*") if file.is_file())
    assert KEY.encode() not in stored
    assert SECRET.encode() not in stored


def test_a_long_listing_is_read_to_its_end_and_a_short_one_prunes_nothing(place, monkeypatch):
    place.draw("a.png", "z/z.png")
    place.store.pipe({f"{place.url}/m/{number}.bin": b"" for number in range(1001)}, batch_size=8)
    report = place.index().photos
    assert (report.added, report.unread[0].files) == (2, 1001)
    first = {f"{place.url}/a.png": bucket.state(f"{place.url}/a.png")}
    monkeypatch.setattr(bucket, "files_under", lambda *_: first)
    report = place.index(prune=True).photos
    assert (report.removed, report.missing, len(place.library.stored())) == (0, 0, 2)


def test_a_server_that_stops_ends_the_run_and_the_next_goes_on(place, library, s3):
    place.draw("gone.png", "kept.png")
    place.index()
    place.store.rm_file(f"{place.url}/gone.png")
    place.draw(*(f"new/{number:02}.png" for number in range(30)))
    library.model.before_detecting.append(lambda: library.model.detected == 6 and s3.stop_gateway())
    try:
        with pytest.raises(UnavailableError, match="s3://photos cannot be reached"):
            place.index(prune=True)
        stored = library.stored()
        assert "b/gone.png" in stored
        assert 2 < len(stored) < 32
        with pytest.raises(UnavailableError):
            place.index(prune=True)
        with Collection(library / "c") as collection:
            assert crop(collection, collection.patch(0), 320).size == (22, 48)
            with pytest.raises(UnavailableError, match=r"^The store that holds the root 'b' does not answer\.$"):
                crop(collection, collection.patch(0))
    finally:
        s3.start_gateway()
    report = place.index(prune=True).photos
    assert (report.added, report.removed, report.skipped) == (32 - len(stored), 1, [])


def test_a_missing_or_denied_bucket_gets_a_plain_message(s3, cli, tmp_path, monkeypatch):
    assert "no such bucket" in cli("index", "s3://not-there/x", "-c", tmp_path / "c").err
    assert "names no bucket" in cli("index", "s3://", "-c", tmp_path / "c").err
    refused = cli("index", f"s3://{KEY}:{SECRET}@photos", "-c", tmp_path / "c").err
    assert "holds a password" in refused
    with monkeypatch.context() as patch:
        patch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
        fsspec.get_filesystem_class("s3").clear_instance_cache()
        denied = cli("index", "s3://photos", "-c", tmp_path / "c")
    fsspec.get_filesystem_class("s3").clear_instance_cache()
    assert (denied.code, "Access to s3://photos is denied" in denied.err) == (1, True)
    assert not [word for word in (KEY, SECRET, "wrong-secret", "Traceback") if word in denied.err + refused]
    assert not (tmp_path / "c").exists()


@pytest.mark.parametrize("place", ["memory"], indirect=True)
def test_downloads_go_on_while_a_photo_is_detected(place, library, monkeypatch):
    place.draw(*(f"{number}.png" for number in range(4)))
    detecting, arrived, overlapped, fetch = threading.Event(), threading.Event(), [], bucket._fetch

    def slowly(store, path):
        if path.endswith("3.png") and detecting.wait(10):
            arrived.set()
        return fetch(store, path)

    monkeypatch.setattr(bucket, "_fetch", slowly)
    library.model.before_detecting.append(lambda: detecting.set() or overlapped.append(arrived.wait(10)))
    assert (place.index().photos.added, all(overlapped)) == (4, True)


def test_captions_dates_crops_and_videos_come_from_the_bucket(place, library):
    place.draw("one/a.png", "two/a.png", "two/b.png")
    xmp = b'<x exif:DateTimeOriginal="2020-05-06T07:08:09"/>'
    video = write_clip(library / "clip.mp4", moving(20)).read_bytes()
    place.put({"one/a.txt": b"first", "two/metadata.csv": b"file_name,text\na.png,second", "one/a.xmp": xmp})
    place.put({"two/clip.mp4": video, "bad.csv": b"image,caption\n"})
    assert place.index(captions=place.url).photos.frames > 2
    (library / "more.csv").write_text("image,caption\na.png,third\nclip.mp4,a clip")
    place.index("/two", captions=library / "more.csv")
    captions = {name: texts for name, (_, texts) in library.stored().items() if texts}
    assert captions == {"b/one/a.png": ["first"], "b/two/a.png": ["second", "third"], "b/two/clip.mp4": ["a clip"]}
    with pytest.raises(InvalidInputError, match=f"^{place.url}/bad.csv"):
        add_captions(library / "c", f"{place.url}/bad.csv")
    with Collection(library / "c") as collection:
        assert collection.find("b", "one/a.png").taken == "2020-05-06T07:08:09"
        patches = [collection.patch(collection.find_last("b", name).id) for name in ("one/a.png", "two/clip.mp4")]
        place.fetched.clear()
        assert ([crop(collection, patch, 320).size for patch in patches], place.fetched) == ([(22, 48)] * 2, [])
        assert [crop(collection, patch).size for patch in patches] == [(22, 48)] * 2
    place.store.rm_file(f"{place.url}/two/b.png")
    assert check(library / "c").findings.missing_photos == ["b/two/b.png"]


@pytest.mark.parametrize("place", ["memory"], indirect=True)
def test_a_folder_that_was_uploaded_is_relocated_and_watched_without_a_new_detection(place, library):
    before = library.start("photos/a.png", "photos/sub/b.png")
    place.put({key: (library / "photos" / key).read_bytes() for key in ("a.png", "sub/b.png")})
    assert relocate(library / "c", "photos", place.url) == (2, 2)
    place.draw("sub//c.png", "/d.png")
    watcher, library.model.detected = Watcher(library / "c", place.url), 0
    report = (watcher.look() or watcher.look()).photos
    assert (library.model.detected, report.unchanged, [each.path for each in report.skipped]) == (1, 2, ["d.png"])
    assert library.stored().items() >= before.items()
    assert index(library / "c", place.url, prune=True).photos.unchanged == 3


def test_no_request_names_a_bucket(server, trained_template, monkeypatch):
    asked, api, url = [], server(trained_template), "memory://photos/a.png"
    monkeypatch.setattr(bucket, "_located", asked.append)
    assert api.post("/v1/ground", json={"caption": "a cat", "image": url}).status_code == 404
    for where in ({"root": url}, {"folder": url}):
        assert api.post("/v1/search", json={"caption": "a [cat]", "filter": where}).json()["patches"] == []
    assert asked == []
