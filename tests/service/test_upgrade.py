import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from indexer import upgrading
from indexer.extractor import ExtractorOptions
from probe.published import load_published
from service.operations.upgrade import upgrade
from store import Collection, previews
from store.errors import DamagedError, InvalidInputError, SpaceMismatchError
from store.records import IMAGE_TEXT
from tests.tiny import THINGS, draw_photo
from tests.tiny_siglip import save_siglip
from wordpatch import index

TAKEN = "2024-07-01T18:30:00"


@pytest.fixture(scope="module")
def siglip(tmp_path_factory):
    return save_siglip(tmp_path_factory.mktemp("siglip"))


@pytest.fixture
def build(tiny_owlvit, tmp_path):
    """Indexes five photos, of which 0.jpg is large and dated."""
    photos, exif, names = tmp_path / "photos", Image.Exif(), tmp_path / "names.txt"
    files = [draw_photo(photos / f"{number}.jpg", number) for number in range(5)]
    exif.get_ifd(34665)[36867] = "2024:07:01 18:30:00"
    Image.open(files[0]).resize((960, 640)).save(files[0], exif=exif)
    names.write_text("\n".join(THINGS))

    def build(name, embedder):
        index(tmp_path / name, photos, weights=tiny_owlvit, vocabulary=names, precision="float32", embedder=embedder)
        return tmp_path / name

    return build


@pytest.fixture
def old(build):
    """As the first release left it: without embeddings, dates or previews."""
    directory = build("old", "none")
    with Collection(directory) as collection, collection.writer("test") as writer:
        writer.amend(replace(photo, taken=None) for photo in collection.photos())
    shutil.rmtree(directory / previews.PREVIEWS)
    return directory


def stored(directory):
    with Collection(directory) as collection:
        photos, regions = zip(*collection.scan(), strict=True)
    embeddings = [each.embeddings[IMAGE_TEXT] for each in regions]
    files = {file.name: file.read_bytes() for file in directory.glob("previews/*/*")}
    return photos, files, np.vstack([np.vstack([each.photo, each.regions]) for each in embeddings])


def test_an_upgraded_collection_equals_a_new_one(build, old, siglip, cli, monkeypatch):
    new = build("new", siglip)
    with monkeypatch.context() as patch:
        patch.setattr("indexer.detectors.owlvit.OwlVit", None)
        first = cli("upgrade", "-c", old, "--embedder", siglip)
        assert "5 embedded, 1 dated, 1 given a preview, 0 skipped" in first.out and "wordpatch train" in first.out
        patch.setattr(upgrading, "load_own_embedder", None)
        assert "0 embedded, 0 dated, 0 given a preview" in cli("upgrade", "-c", old).out
    (photos, files, vectors), expected = stored(old), stored(new)
    assert (photos, files) == expected[:2] and np.allclose(vectors, expected[2], atol=0.02)
    assert [photo.taken for photo in photos] == [TAKEN, None, None, None, None]


def test_index_adds_embeddings_only_once_the_collection_has_them(old, siglip, tmp_path, monkeypatch):
    monkeypatch.setenv("WORDPATCH_EMBEDDER", siglip)
    assert ExtractorOptions.for_collection(tmp_path / "new").embedder == siglip
    assert ExtractorOptions.for_collection(old).embedder is None
    with pytest.raises(InvalidInputError, match="wordpatch upgrade"):
        index(old, tmp_path / "photos", embedder=siglip)
    upgrade(old)
    with pytest.raises(InvalidInputError, match="new photos need them too"):
        index(old, tmp_path / "photos", embedder="none")
    index(old, draw_photo(tmp_path / "photos/5.jpg", 5))
    assert len(stored(old)[0]) == 6


def test_bad_files_are_reported_and_taken_up_once_they_are_back(old, siglip, tmp_path):
    photos, sound = tmp_path / "photos", shutil.copytree(tmp_path / "photos", tmp_path / "sound")
    (photos / "1.jpg").unlink()
    draw_photo(photos / "2.jpg", 99)
    with Collection(old) as collection, collection.writer("test") as writer:
        writer.amend([replace(collection.find("photos", "3.jpg"), fingerprint="imported")])
    (photos / "3.jpg").write_bytes(b"no picture")
    first = upgrade(old, embedder=siglip)
    reasons = {each.path: each.reason for each in first.photos.skipped}
    assert "missing" in reasons["1.jpg"] and "changed" in reasons["2.jpg"] and "not a picture" in reasons["3.jpg"]
    assert (first.photos.embedded, first.lacking) == (2, 3)
    shutil.copytree(sound, photos, dirs_exist_ok=True)
    second = upgrade(old)
    assert (second.photos.embedded, second.photos.skipped, second.lacking) == (3, [], 0)


def test_an_interrupted_upgrade_keeps_its_work(old, siglip, monkeypatch):
    def interrupt(stage, done, total):
        if done == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(upgrading, "_PHOTOS_PER_BATCH", 1)
    with pytest.raises(KeyboardInterrupt):
        upgrade(old, embedder=siglip, progress=interrupt)
    assert upgrade(old).photos.embedded == 2


def test_imported_boxes_may_refer_to_a_larger_original_or_have_no_picture(build, old, siglip):
    with Collection(old) as collection, collection.writer("test") as writer:
        *_, (photo, regions) = collection.scan()
        larger = replace(photo, width=4 * photo.width, height=4 * photo.height, fingerprint="imported")
        writer.put([(larger, replace(regions, boxes=4 * regions.boxes))])
        writer.put([(replace(larger, path="unlinked", file=None), regions)])
    report = upgrade(old, embedder=siglip).photos
    assert (report.embedded, report.without_picture, report.skipped) == (5, 1, [])
    with Collection(old) as collection, collection.writer("test") as writer:
        writer.remove([("photos", "unlinked")])
    assert np.allclose(stored(old)[2], stored(build("new", siglip))[2], atol=0.02)


def test_the_model_may_move_but_not_change(old, siglip, tmp_path):
    upgrade(old, embedder=siglip)
    with pytest.raises(SpaceMismatchError):
        upgrade(old, embedder=save_siglip(tmp_path / "other", seed=1))
    assert ExtractorOptions.for_collection(old).embedder == siglip
    moved = str(shutil.copytree(siglip, tmp_path / "moved"))
    upgrade(old, embedder=moved)
    assert ExtractorOptions.for_collection(old).embedder == moved


def test_a_shipped_probe_gives_way_to_a_better_one_but_a_users_own_stays(trained, monkeypatch):
    with Collection(trained) as collection:
        own = load_published(collection)

    def upgraded_with_shipped(seed):
        shipped = type(own)(replace(own.card, shipped=True, seed=seed), own.tensors)
        monkeypatch.setattr("probe.published.shipped_for", lambda collection: shipped)
        outcome = upgrade(trained, embedder="none").probe
        with Collection(trained) as collection:
            return outcome, load_published(collection).card.seed

    assert upgraded_with_shipped(7) == ("own", own.card.seed)
    with Collection(trained) as collection, collection.writer("test") as writer:
        writer.update_manifest(publication=None)
    assert [upgraded_with_shipped(seed) for seed in (7, 7, 8)] == [("published", 7), ("current", 7), ("published", 8)]


def test_an_index_that_fails_does_not_fail_an_upgrade_whose_work_is_stored(old, cli, monkeypatch):
    def fail(*arguments):
        raise OSError("No space left on device.")

    monkeypatch.setattr("service.operations.upgrade._publish_best_probe", fail)
    first, second = (cli("upgrade", "--embedder", "none", "-c", old) for _ in range(2))
    assert (first.code, second.code) == (0, 1)
    assert "1 dated" in first.out and "could not be updated: No space" in first.err


def test_a_damaged_probe_is_refused_before_anything_is_embedded(trained, siglip):
    next(trained.glob("published/probe-*/probe.safetensors")).write_bytes(b"damaged")
    with pytest.raises(DamagedError):
        upgrade(trained, embedder=siglip)
    with Collection(trained) as collection:
        assert (collection.manifest.embeddings, collection.embedded(IMAGE_TEXT)) == ({}, 0)
