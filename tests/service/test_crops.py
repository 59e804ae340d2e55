"""Crops of large photos come from previews, and a changed photo is never drawn."""

import os
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from indexer.detectors.base import Prepared
from indexer.extractor import Extractor, detect_sources
from indexer.sources import originals
from indexer.sources.files import Source
from indexer.sources.originals import PhotoChangedError, has_changed
from service.pictures.crops import crop, whole_photo
from store import Collection, previews
from store.errors import NotFoundError
from tests.tiny import SPACE, random_regions

SMALL, MIDDLE, LARGE = BOXES = [(1600, 800, 1720, 880), (200, 200, 700, 600), (400, 100, 2400, 1500)]


def stripes(file, size=(2560, 1600), blue=0):
    """Grey stripes two pixels wide, which any smaller copy loses, on a ramp of red that tells the place."""
    pixels = np.full((size[1], size[0], 3), blue, np.uint8)
    pixels[..., 0] = np.linspace(0, 130, size[0])
    pixels += (np.arange(size[0]) // 2 % 2 * 100 + 20).astype(np.uint8)[:, None]
    Image.fromarray(pixels).save(file, "BMP")


@pytest.fixture
def stored(tmp_path):
    """A collection of one large photo, its patches and its file."""
    file = tmp_path / "photos" / "a.bmp"
    file.parent.mkdir()
    stripes(file)
    regions = replace(random_regions(0, count=3), boxes=np.array(BOXES, np.float32))
    detector = SimpleNamespace(
        space=SPACE,
        batch_size=1,
        longest_input_side=64,
        prepare=lambda picture: Prepared(None, picture.width, picture.height),
        detect=lambda _: [regions],
    )
    with Collection.create(tmp_path / "collection", SPACE) as collection:
        with collection.writer("test") as writer:
            source = Source(writer.add_root(file.parent), file.name, str(file))
            writer.put(list(detect_sources(Extractor(detector, {}), [source])))
        yield collection, collection.patches(range(3)), file


@pytest.fixture
def decoded(monkeypatch):
    """The originals that crops decode."""
    files, real = [], originals.open_picture
    monkeypatch.setattr(originals, "open_picture", lambda stream, **k: files.append(k["name"]) or real(stream, **k))
    return files


def test_tiles_need_no_original_and_small_patches_stay_sharp(stored, decoded):
    collection, patches, file = stored
    tiles = [crop(collection, patch, 320) for patch in patches]
    assert [tile.size for tile in tiles] == [(120, 80), (320, 256), (320, 224)]
    assert [crop(collection, patch, 512).size for patch in patches] == [(120, 80), (500, 400), (512, 358)]
    assert whole_photo(collection, patches[0], 1280).size == (1280, 800)
    assert not decoded
    with Image.open(file) as original:
        for tile, box in zip(tiles, BOXES, strict=True):
            assert np.allclose(np.mean(tile, axis=(0, 1)), np.mean(original.crop(box), axis=(0, 1)), atol=3)
        assert np.abs(np.asarray(tiles[0].convert("L"), int) - original.crop(SMALL).convert("L")).mean() < 5


def test_a_large_crop_is_cut_from_the_original_once(stored, decoded):
    collection, patches, file = stored
    assert [crop(collection, patches[2], 1000).size for _ in range(2)] == [(1000, 700)] * 2
    assert decoded == [str(file)]
    with Image.open(file) as original:
        assert crop(collection, patches[1]).tobytes() == original.crop(MIDDLE).tobytes()


@pytest.mark.parametrize(
    "damage", [None, lambda content: content[:999], lambda content: content[:999] + content[1999:]]
)
def test_a_lost_or_damaged_preview_is_made_again(stored, decoded, damage):
    collection, patches, _ = stored
    preview = previews.location(collection.directory, patches[0].photo)
    content, before = preview.read_bytes(), crop(collection, patches[2], 320)
    preview.write_bytes(damage(content)) if damage else preview.unlink()
    assert crop(collection, patches[2], 320) == before
    assert (preview.read_bytes(), len(decoded)) == (content, 1)


def test_where_no_preview_can_be_saved_the_original_is_still_decoded_once(stored, decoded):
    collection, patches, _ = stored
    folder = collection.directory / previews.PREVIEWS
    folder.rename(folder.with_name("aside"))
    folder.write_text("Permissions would not stop root.")
    assert [crop(collection, patch, 100).width for patch in patches] == [100] * 3
    assert len(decoded) == 1


def test_a_preview_outlasts_an_unplugged_drive_but_not_its_photo(stored):
    collection, (patch, *_), file = stored
    file.unlink()
    assert crop(collection, patch, 320).size == (120, 80) and not has_changed(collection, patch.photo)
    with pytest.raises(NotFoundError, match="missing"):
        crop(collection, patch)
    with collection.writer("test") as writer:
        writer.remove([(patch.photo.root, patch.photo.path)])
    assert not list((collection.directory / previews.PREVIEWS).rglob("*.zip"))


def test_the_server_sends_tiles_while_the_drive_is_unplugged(stored, server):
    collection, _, file = stored
    file.unlink()
    api = server(collection.directory)
    assert [api.get(f"/v1/patches/0/image{size}").status_code for size in ("?size=320", "")] == [200, 404]


def test_a_changed_photo_is_flagged_but_a_new_date_is_no_change(stored):
    collection, (patch, *_), file = stored
    os.utime(file, (1, 1))
    assert not has_changed(collection, patch.photo)
    stripes(file, blue=99)
    assert has_changed(collection, patch.photo)
    for draw, size in ((crop, 320), (crop, None), (whole_photo, 320)):
        with pytest.raises(PhotoChangedError, match=r"a\.bmp has changed"):
            draw(collection, patch, size)


def test_imported_boxes_fit_a_smaller_copy_but_not_a_turned_one(stored):
    collection, (*_, patch), file = stored
    imported = replace(patch, photo=replace(patch.photo, fingerprint="of its features"))
    stripes(file, size=(256, 160))
    assert crop(collection, imported).size == (200, 140)
    stripes(file, size=(160, 256))
    with pytest.raises(PhotoChangedError, match="now 160 x 256"):
        crop(collection, imported)
