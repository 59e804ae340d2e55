"""Tiles and strips, with a detector that finds red shapes unless they are tiny in its input."""

from dataclasses import dataclass, field
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from indexer import redoing
from indexer.detectors import DetectorOptions
from indexer.detectors.base import MOST_REGIONS, Prepared
from indexer.extractor import Extractor, ExtractorOptions, load_extractor
from indexer.pictures import Picture
from service.operations.indexing import models
from store import Collection, Regions
from store.boxes import overlaps
from store.errors import InvalidInputError
from store.records import IMAGE_TEXT, Embedding
from tests.tiny import SPACE, THINGS, draw_photo
from tests.tiny_siglip import save_siglip
from wordpatch import index, upgrade

SIDE = 256
# A row of large dots and a row of tiny ones, by turns. Their spacing puts some on every seam.
CROWD = [(x, y, x + side, y + side) for x, (y, side) in product(range(20, 1140, 53), [(130, 36), (300, 14), (430, 36)])]
CROWD += [(x, 700, x + 14, 714) for x in range(20, 1140, 53)]


@dataclass
class ShapeDetector:
    shapes: list = field(default_factory=list)
    space, batch_size, longest_input_side = SPACE, 3, SIDE

    def prepare(self, picture):
        self.shapes.append(picture.width / picture.height)
        return Prepared(np.array(picture.image.resize((SIDE, SIDE))), picture.width, picture.height)

    def detect(self, batch):
        return [self._detect(each) for each in batch]

    def _detect(self, prepared):
        found = ndimage.find_objects(ndimage.label(prepared.pixels[..., 1] < 100)[0])
        boxes = np.array([(x.start, y.start, x.stop, y.stop) for y, x in found], np.float32).reshape(-1, 4)
        sides = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
        boxes, sides = boxes[sides > 4], sides[sides > 4]
        boxes *= np.array([prepared.width, prepared.height] * 2) / SIDE
        return Regions(boxes, sides / (sides + 10), ("dot",) * len(boxes), np.ones((len(boxes), SPACE.width)))


def drawn(size, boxes):
    image = Image.new("RGB", size, "white")
    for box in boxes:
        ImageDraw.Draw(image).rectangle(box, "red")
    return image


def extracted(size, boxes, detail="auto", regions=MOST_REGIONS, shrink=1):
    detector, picture = ShapeDetector(), Picture(drawn(size, boxes).reduce(shrink), *size)
    return Extractor(detector, {}, detail, regions).extract(picture, preview=False), detector.shapes


@pytest.mark.parametrize("shrink", [1, 2])
def test_a_crowded_photo_is_tiled_and_each_thing_gets_one_box(shrink):
    things = [*CROWD, (400, 520, 900, 660)]  # The last is too wide for any tile.
    regions, passes = extracted((1200, 900), things, shrink=shrink)
    assert len(extracted((1200, 900), things, "low")[0]) < len(things) == len(regions)
    assert overlaps(things, regions.boxes).max(axis=1).min() > 0.5
    assert len(passes) > 1
    assert (np.diff(regions.confidences) <= 0).all()


@pytest.mark.parametrize(("detail", "passes"), [("auto", 1), ("low", 1), ("high", 5)])
def test_only_high_detail_tiles_a_photo_of_a_few_things(detail, passes):
    regions, shapes = extracted((1200, 900), CROWD[:15:3], detail)
    assert (len(regions), len(shapes)) == (5, passes)


def test_tiles_reach_both_models_in_batches_as_a_gpu_needs():
    detector, batches = ShapeDetector(), []

    def embed(batch, boxes):
        batches.append(len(batch))
        return [Embedding(np.ones(2), np.ones((len(own), 2))) for own in boxes]

    def detect(batch):
        batches.append(len(batch))
        return ShapeDetector.detect(detector, batch)

    detector.detect, embedder = detect, SimpleNamespace(space=None, longest_input_side=SIDE, prepare=id, embed=embed)
    Extractor(detector, {IMAGE_TEXT: embedder}, "high").extract(Picture(drawn((900, 900), CROWD[:1]), 900, 900))
    assert batches == [1, 1, detector.batch_size, detector.batch_size, 1, 1]


def test_the_limit_on_regions_is_for_the_whole_photo():
    assert len(extracted((1200, 900), CROWD, regions=50)[0]) == 50


@pytest.mark.parametrize("tall", [False, True])
@pytest.mark.parametrize("detail", ["auto", "low"])
def test_a_long_photo_is_not_squashed(detail, tall):
    things = np.array([(x, 40, x + 200, 260) for x in range(30, 2200, 270)])
    things = things[:, [1, 0, 3, 2]] if tall else things
    regions, shapes = extracted((300, 2400) if tall else (2400, 300), things.tolist(), detail)
    assert 0.5 <= min(shapes) <= max(shapes) <= 2
    assert (len(shapes) == 1) == (detail == "low")
    assert len(regions) == len(things)
    assert overlaps(things, regions.boxes).max(axis=1).min() > 0.8


@pytest.mark.parametrize("size", [(1, 1), (1, 5000), (100_000, 2), (3, 1)])
def test_pictures_of_absurd_shapes_take_few_passes(size):
    assert len(extracted(size, [], "high")[1]) <= 40


def test_a_tiles_regions_are_embedded_from_the_tile_and_the_photo_from_all_of_it(tiny_owlvit, tmp_path):
    options = {"weights": tiny_owlvit, "vocabulary": THINGS, "embedder": save_siglip(tmp_path / "siglip")}
    high, low = (load_extractor(ExtractorOptions(**options, detail=each), "cpu") for each in ("high", "low"))
    image = Image.open(draw_photo(tmp_path / "a.png", size=(180, 180)))
    joined, whole = (each.extract(Picture(image, 180, 180)) for each in (high, low))
    corner = low.extract(Picture(image.crop((80, 80, 180, 180)), 100, 100))
    rows, own = np.nonzero(overlaps(joined.boxes, corner.boxes + 80) > 0.999)
    assert len(rows)
    assert np.array_equal(joined.features[rows], corner.features[own])
    assert np.array_equal(joined.embeddings[IMAGE_TEXT].regions[rows], corner.embeddings[IMAGE_TEXT].regions[own])
    assert np.array_equal(joined.embeddings[IMAGE_TEXT].photo, whole.embeddings[IMAGE_TEXT].photo)


def test_an_older_collections_default_limit_is_lifted_but_a_chosen_one_stays():
    assert DetectorOptions.choose({"regions": 64}).regions == MOST_REGIONS
    assert DetectorOptions.choose({"regions": 36}).regions == 36
    assert DetectorOptions.choose({"regions": 64, "detail": "auto"}).regions == 64
    with pytest.raises(InvalidInputError, match="auto, low, high"):
        DetectorOptions.choose({}, detail="hihg")


def test_upgrade_redoes_only_the_photos_that_would_gain_and_only_once(tmp_path, monkeypatch, cli):
    for module in (models, redoing):
        monkeypatch.setattr(module, "load_extractor", lambda options, _: Extractor(ShapeDetector(), {}, options.detail))
    photos, directory = tmp_path / "photos", tmp_path / "c"
    photos.mkdir()
    drawn((1200, 900), CROWD).save(photos / "crowd.png")
    drawn((1200, 900), CROWD[:3]).save(photos / "few.png")
    drawn((1200, 300), CROWD[:1]).save(photos / "long.png")
    (tmp_path / "captions.csv").write_text("image,caption\ncrowd.png,many dots\n")
    assert cli("index", photos, "-c", directory, "--detail", "low", "--captions", tmp_path / "captions.csv").code == 0
    drawn((1200, 900), CROWD[1:]).save(photos / "later.png")
    index(directory, photos, detail="auto")

    def stored():
        with Collection(directory) as opened:
            return {each.path: (each.id, len(each.labels), opened.captions(each)) for each in opened.photos()}

    before = stored()
    assert "gain from tiles: 2." in cli("upgrade", "-c", directory, "--embedder", "none").out
    assert stored() == before
    (photos / "long.png").rename(tmp_path / "long.png")
    report = cli("upgrade", "-c", directory, "--embedder", "none", "--detail", "auto", "--json").json()["photos"]
    assert (report["redone"], [each["path"] for each in report["skipped"]]) == (1, ["long.png"])
    (tmp_path / "long.png").rename(photos / "long.png")
    assert upgrade(directory, embedder="none", detail="auto").photos.redone == 1
    after = stored()
    assert {name for name in after if after[name] != before[name]} == {"crowd.png", "long.png"}
    assert after["crowd.png"][1:] == (len(CROWD), ["many dots"])
    assert upgrade(directory, embedder="none", detail="auto").photos.redone == 0
    assert index(directory, photos).photos.unchanged == 4


def test_only_the_whole_photo_may_have_its_background_merged(tiny_owlvit):
    extractor, passes = load_extractor(DetectorOptions(weights=str(tiny_owlvit), detail="high"), "cpu"), []
    tower = extractor.detector.tower
    extractor.detector.tower = lambda pixels, merging: passes.append(merging) or tower(pixels, merging)
    extractor.extract(Picture(drawn((400, 300), []), 400, 300), preview=False)
    assert passes == [True, False, False, False, False]
