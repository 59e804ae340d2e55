import json
import os
import shutil
from contextlib import contextmanager, nullcontext
from functools import partial

import pytest

from indexer import folder
from indexer.detectors import DetectorOptions
from indexer.extractor import detect_sources, load_extractor
from indexer.library.plan import plan_folder, scan_folder
from store import Collection
from store.records import IMAGE_TEXT
from tests.tiny import THINGS, draw_photo
from tests.tiny_siglip import save_siglip

NAMES = ["A.JPG", "trips/猫 1.png", "trips/deep/قطة.webp", "trips/[b]x[b].heic"]


@pytest.fixture
def photos(tmp_path):
    for seed, name in enumerate(NAMES):
        draw_photo(tmp_path / "photos" / name, seed)
    return tmp_path / "photos"


@pytest.fixture
def index(cli, tmp_path, tiny_owlvit):
    """The first call names the options; later ones rely on the collection to remember them."""
    (tmp_path / "names.txt").write_text("\n".join(THINGS))

    def run(target, *arguments):
        first = ["--weights", tiny_owlvit, "--vocabulary", tmp_path / "names.txt", "--regions", 3]
        options = [] if Collection.exists(tmp_path / "c") else first
        return cli("index", target, "-c", tmp_path / "c", "--json", *options, *arguments)

    return run


def stored(tmp_path):
    with Collection(tmp_path / "c") as collection:
        return {(photo.root, photo.path): photo for photo in collection.photos()}


def test_broken_photos_are_named_counted_and_skipped(index, photos, tmp_path):
    (photos / "empty.jpg").touch()
    (photos / "cut.png").write_bytes((photos / NAMES[1]).read_bytes()[:80])
    (photos / "link.jpg").symlink_to("nowhere")
    (photos / "trips" / "loop").symlink_to(photos)
    (photos / "._A.JPG").write_text("resource fork")
    shutil.copy(photos / "A.JPG", photos / os.fsdecode(b"caf\xe9.jpg"))
    outcome = index(photos)
    skipped = {entry["path"] for entry in outcome.json()["photos"]["skipped"]}
    assert skipped == {"empty.jpg", "cut.png", "link.jpg", "caf\\xe9.jpg"}
    assert all(f"Skipped {name}" in outcome.err for name in skipped)
    assert set(stored(tmp_path)) == {("photos", name) for name in NAMES}
    assert "wordpatch train" in outcome.err


def test_a_rerun_does_only_what_changed_with_the_remembered_options(index, photos, tmp_path):
    index(photos)
    before = stored(tmp_path)
    (tmp_path / "names.txt").unlink()
    os.utime(photos / NAMES[0], (1, 1))
    draw_photo(photos / NAMES[1], seed=77)
    draw_photo(photos / "new.png", seed=78)
    (photos / NAMES[2]).unlink()
    report = index(photos, "--prune").json()["photos"]
    assert [report[name] for name in ("added", "replaced", "unchanged", "removed")] == [1, 1, 2, 1]
    after = stored(tmp_path)
    assert after["photos", NAMES[0]].id == before["photos", NAMES[0]].id
    assert after["photos", NAMES[1]].id > max(photo.id for photo in before.values())
    assert len(after["photos", "new.png"].labels) == 3
    assert set(after["photos", "new.png"].labels) <= set(THINGS)
    assert index(photos, "--redo").json()["photos"]["replaced"] == 4


def test_nested_and_like_named_folders_store_each_photo_once(index, photos, tmp_path):
    draw_photo(tmp_path / "other" / "photos" / "A.JPG", 9)
    for target in (
        photos / "trips",
        photos,
        photos / "trips" / "deep",
        photos / "A.JPG",
        tmp_path / "other" / "photos",
    ):
        assert index(target).code == 0
    trips = {("trips", name.removeprefix("trips/")) for name in NAMES[1:]}
    assert set(stored(tmp_path)) == {("photos", "A.JPG"), ("photos-2", "A.JPG"), *trips}


def test_captions_come_with_the_photos(index, photos, tmp_path):
    coco = {"images": [{"id": 1, "file_name": "A.JPG"}], "annotations": [{"image_id": 1, "caption": " a\ncat "}]}
    (tmp_path / "captions.json").write_text(json.dumps(coco))
    assert index(photos, "--captions", tmp_path / "captions.json").code == 0
    with Collection(tmp_path / "c") as collection:
        assert collection.captions(collection.find("photos", "A.JPG")) == ["a cat"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--detector", "yolo"], "Choose from: owlvit"),
        (["--captions", "absent.json"], "absent.json"),
        (["--regions", 0], "1 to 1,000"),
        (["--detail", "some"], "auto, low, high"),
    ],
)
def test_a_mistake_makes_no_collection(index, photos, tmp_path, arguments, message):
    outcome = index(photos, *arguments)
    assert (outcome.code, outcome.out) == (1, "")
    assert message in outcome.err
    assert not (tmp_path / "c").exists()


def test_a_folder_without_photos_is_a_mistake(index, tmp_path):
    assert "holds no photos" in index(tmp_path).err


def planned(collection, photos):
    return plan_folder(collection, scan_folder(collection.directory, photos))


def test_an_interrupted_run_keeps_what_it_had_detected(photos, tmp_path, tiny_owlvit):
    extractor = load_extractor(DetectorOptions(weights=tiny_owlvit, vocabulary=THINGS), "cpu")

    def interrupt(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with Collection.create(tmp_path / "c", extractor.space) as collection, collection.writer("test") as writer:
        writing, detect = partial(nullcontext, writer), partial(detect_sources, extractor)
        with pytest.raises(KeyboardInterrupt):
            folder.carry_out(planned(collection, photos), writing, detect, prune=False, progress=interrupt)
        report = folder.carry_out(planned(collection, photos), writing, detect, prune=False)
    assert (report.unchanged, report.added) == (2, 2)


def test_the_embedder_is_remembered_and_a_moved_photo_keeps_its_embedding(index, photos, tmp_path):
    assert index(photos, "--embedder", save_siglip(tmp_path / "siglip")).code == 0
    (photos / "trips").rename(photos / "tours")
    draw_photo(photos / "new.png", seed=78)
    report = index(photos).json()["photos"]
    assert (report["moved"], report["added"]) == (3, 1)
    with Collection(tmp_path / "c") as collection:
        assert collection.embedded(IMAGE_TEXT) == 5


def test_another_embedder_is_refused_and_leaves_no_root_or_option(index, photos, tmp_path):
    index(photos, "--embedder", save_siglip(tmp_path / "siglip"))
    manifest = (tmp_path / "c" / "manifest.json").read_bytes()
    draw_photo(tmp_path / "more" / "a.png", seed=78)
    assert index(tmp_path / "more", "--regions", 5, "--embedder", save_siglip(tmp_path / "other", seed=1)).code == 1
    assert (tmp_path / "c" / "manifest.json").read_bytes() == manifest


def test_the_writer_is_borrowed_for_each_commit(photos, tmp_path, tiny_owlvit, monkeypatch):
    monkeypatch.setattr(folder, "SECONDS_PER_COMMIT", -1)
    extractor, counts = load_extractor(DetectorOptions(weights=tiny_owlvit, vocabulary=THINGS), "cpu"), []
    with Collection.create(tmp_path / "c", extractor.space) as collection, collection.writer("test") as writer:

        @contextmanager
        def writing():
            yield writer
            counts.append(collection.counts().photos)

        folder.carry_out(planned(collection, photos), writing, partial(detect_sources, extractor), prune=False)
    assert counts == [0, 1, 2, 3, 4]
