"""The published samples of LXMERT's and VinVL's features."""

import io
import json

import numpy as np
import pytest
from PIL import Image

from tests.indexer.feature_files import stored

# Model-written, from looking at the ten photos.
CAPTIONS = {
    84002: [
        "An iron bed stands under a bright window.",
        "A lamp on each side of a bed with a white pillow.",
        "An orange curtain hangs beside the window, and a picture on the blue wall.",
        "A folded towel and some books at the foot of the bed.",
        "A small bedroom with a dark floor and a black headboard.",
    ],
    131486: [
        "A woman in a yellow jacket stands on skis.",
        "A skier in a white helmet and goggles, under a blue sky.",
        "A woman casts a long shadow on the snow.",
        "A person in black pants holds a ski pole.",
        "A brown mountain rises behind a slope of snow.",
    ],
    132417: [
        "A flock of birds fills the grey sky above a field.",
        "Birds rest on the grass beside the water.",
        "A line of trees under a hazy sky.",
        "A yellow tree at the edge of a flat field.",
        "Still water in front of a bank of grass.",
    ],
    201446: [
        "A knife stuck in a carrot on a cutting board.",
        "A peeled onion lies next to a carrot.",
        "A thick carrot with its green leaves.",
        "A cutting board on a wooden table.",
        "Half an onion and a knife, with a bowl behind them.",
    ],
    207647: [
        "A boy swings a bat at a ball on a tee.",
        "A boy in a black helmet and a green shirt.",
        "A child in white pants stands on the dirt.",
        "A man watches from behind the fence.",
        "A young player holds a bat in front of a wire fence.",
    ],
    306661: [
        "A man and a woman sit on a couch.",
        "A man with dark hair and glasses wears a black shirt.",
        "A woman leans on a pillow below a painting.",
        "A pile of books and a basket on the table.",
        "A lamp lights the wall behind the couch.",
    ],
    387267: [
        "A faded red truck is parked by a building.",
        "An old fire truck under a clear blue sky.",
        "A window in the door of a red truck.",
        "A large black tire rests on the road.",
        "A white letter is painted above the rear wheel.",
    ],
    494628: [
        "A horse pulls a carriage through shallow water.",
        "Tall trees grow on the bank, with a mountain far behind.",
        "An old picture of people in a carriage.",
        "A heap of wood lies by the water.",
        "Two horses cross a river under a white sky.",
    ],
    573195: [
        "A cat stands in the window of a rusty car.",
        "A brown and white cat lowers its head.",
        "Dry twigs grow against the door of an old car.",
        "The red roof of an abandoned car.",
        "A cat climbs through a window without glass.",
    ],
    578174: [
        "A van drives down a steep street.",
        "A man skates on a low wall beside the road.",
        "A big tree and a bush shade the sidewalk.",
        "A car waits at the crossing near a pole.",
        "An empty road with grass along one side.",
    ],
}


@pytest.fixture
def lxmert(cli, data, tmp_path):
    folder, captions = data / "features", tmp_path / "captions.json"
    captions.write_text(json.dumps(CAPTIONS))
    options = ["--images", folder / "images", "--captions", captions, "--vocabulary", folder / "objects_vocab.txt"]
    report = cli("import", folder / "train2014_obj36.tsv", *options, "-c", tmp_path / "c", "--json").json()
    assert (report["photos"]["added"], report["captions"]["captions"]) == (10, 50)
    return tmp_path / "c"


@pytest.mark.parametrize(
    ("number", "names", "confidence", "box", "start", "norm"),
    [
        (132417, ("sky", "blue"), 0.853, (0, 0, 361.8, 217.0), (0.1324, 0.3992, 0.7011, 0), 63.567),
        (84002, ("bed", "wooden"), 0.914, (186.1, 66.9, 508.5, 479.2), (1.4554, 0.3123, 0, 0), 94.487),
        (201446, ("carrot", "orange"), 0.970, (336.2, 145.3, 522.1, 249.9), (0.0320, 0.6612, 0, 0.0868), 92.189),
    ],
)
def test_lxmert_values(lxmert, data, number, names, confidence, box, start, norm):
    photo, regions = stored(lxmert)[f"COCO_train2014_{number:012}"]
    with Image.open(data / "features/images" / photo.file) as image:
        assert (photo.width, photo.height) == image.size
    assert regions.features.shape == (36, 2048)
    assert (regions.labels[0], regions.attributes[0]) == names
    assert regions.confidences[0] == pytest.approx(confidence, abs=1e-3)
    assert regions.boxes[0] == pytest.approx(box, abs=0.06)
    assert regions.features[0, :4] == pytest.approx(start, abs=1e-3)
    assert np.linalg.norm(regions.features[0].astype("f4")) == pytest.approx(norm, abs=0.01)


def test_vinvl_values(cli, data, tmp_path):
    cli("import", data / "features/vinvl_predictions.tsv", "-c", tmp_path / "c", "--json").json()
    ((photo, regions),) = stored(tmp_path / "c").values()
    norms = np.linalg.norm(regions.features.astype("f4"), axis=1)
    assert photo.path.endswith("/AB-H-1942-II_S223.jpg")
    assert (regions.features.shape, regions.labels[0]) == ((10, 2048), "book")
    assert regions.confidences[:3] == pytest.approx([0.96, 0.06, 0.14], abs=0.01)
    assert (norms.min(), norms.max(), regions.features.max()) == pytest.approx((107, 168, 57.8), abs=0.6)


def test_lxmert_trains_and_serves_crops(lxmert, tiny_bert, server):
    from wordpatch import train

    train(lxmert, encoder=tiny_bert)
    client = server(lxmert)
    # The cat's photo is among those trained on: ten photos cannot teach a word that only a held-out one has.
    patches = client.post("/v1/search", json={"caption": CAPTIONS[573195][0], "word": "cat"}).json()["patches"]
    assert "2048" in client.get("/v1/info").text
    assert (patches[0]["image"], patches[0]["label"]) == ("COCO_train2014_000000573195", "cat")
    for patch in patches:
        x1, y1, x2, y2 = patch["box"]
        with Image.open(io.BytesIO(client.get(patch["url"]).raise_for_status().content)) as crop:
            assert crop.size == pytest.approx((x2 - x1, y2 - y1), abs=1.5)
