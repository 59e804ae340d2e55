"""The real detector, encoders and shipped probe, on a folder without captions. Downloads about 2 GB of models."""

from PIL import Image

from indexer.datasets.samples import sample_photos
from probe.published import SHIPPED
from service import Engine, index


def test_a_bare_folder_can_be_searched_without_training(tmp_path):
    assert index(tmp_path / "collection", sample_photos()).searchable
    expected = {
        "a tabby [cat] looks at the camera": "chelsea.png",
        "a [spoon] beside the espresso": "coffee.png",
        "a red [motorcycle] in a garage": "motorcycle_left.png",
        "a [tripod]": "camera.png",
    }
    with Engine(tmp_path / "collection") as engine:
        assert {query: engine.search(query).patches[0].image for query in expected} == expected


def test_each_shipped_probe_is_small():
    sizes = [sum(file.stat().st_size for file in card.parent.iterdir()) for card in SHIPPED.glob("*/probe.json")]
    assert 0 < max(sizes) < 20_000_000


def test_a_colour_decides_between_things_of_one_kind(tmp_path):
    photo = Image.open(sample_photos() / "motorcycle_left.png").convert("RGB")
    red, green, blue = photo.split()
    (tmp_path / "photos").mkdir()
    for colour, bands in {"red": (red, green, blue), "green": (green, red, blue), "blue": (blue, green, red)}.items():
        Image.merge("RGB", bands).save(tmp_path / "photos" / f"{colour}.png")
    index(tmp_path / "collection", tmp_path / "photos")
    with Engine(tmp_path / "collection") as engine:
        best = [engine.search(f"a {colour} [motorcycle]").patches[0].image for colour in ("red", "green", "blue")]
    assert best == ["red.png", "green.png", "blue.png"]
