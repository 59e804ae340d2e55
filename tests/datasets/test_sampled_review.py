"""The review of a collection that is too large to score whole, and the proposals of many photos at once."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from probe.published import load_published
from probe.retrieval.scope import Scope
from service.concepts import reviewing, sampling
from service.concepts.proposals import as_rows, unjudged
from service.datasets.matches import likeliest_first
from store import Collection
from store.boxes import overlaps
from store.index import publish
from store.index.faiss import tuning
from tests.datasets.world import publish_calibration
from wordpatch import Concepts, Engine, teach


@pytest.fixture(scope="module")
def concepts(context_template, tmp_path_factory):
    """Of the 160 photos, about half are looked at."""
    directory = shutil.copytree(context_template, tmp_path_factory.mktemp("sampled") / "collection")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuning, "FLAT_ROWS", 100)
        sizes = {"FEW_PHOTOS": 50, "DEPTH": 16, "OTHERS_TAKEN": 50}
        for name, size in sizes.items():
            patch.setattr(sampling, f"_{name}", size)
        patch.setattr(reviewing, "_FROM_SAMPLE", 15)
        publish_calibration(directory, [[1, 0]] * 5)
        with Collection(directory) as collection, collection.writer("test") as writer:
            publish(writer, load_published(collection))
        with Engine(directory) as engine:
            cats, dogs = ([hit.id for hit in engine.search(word, k=12).patches] for word in ("[cat]", "[dog]"))
            teach(engine, "moggy", "a [cat]", right=cats, wrong=dogs, done=cats[:2])
            yield Concepts(engine)


def test_a_sample_estimates_what_scoring_every_photo_gives(concepts):
    (sampled,), (exact,) = (concepts.review("moggy", exact=each).concepts for each in (False, True))
    assert (sampled.sampled, exact.sampled, "moggy: about" in sampled.in_words()) == (True, False, True)
    assert exact.likely > 40
    assert sampled.likely == pytest.approx(exact.likely, rel=0.15)
    assert sampled.precision == pytest.approx(exact.precision, abs=0.03)
    assert sampled.missed == pytest.approx(exact.missed, abs=1)


@pytest.mark.parametrize("order", ["likely", "teaching"])
def test_pages_that_start_in_the_sample_join_up_and_lose_no_patch(concepts, order):
    paged, offset = [], 0
    while offset is not None:
        page = concepts.to_mark("moggy", order=order, k=10 if offset < 20 else 200, offset=offset)
        paged, offset = paged + [hit.id for hit in page.patches], page.next_offset
    assert paged == [hit.id for hit in concepts.to_mark("moggy", order=order, k=1000).patches]
    assert sorted(paged) == sorted(hit.id for hit in concepts.to_mark("moggy", k=1000, exact=True).patches)


def test_the_queue_holds_every_unfinished_photo_once(concepts):
    paged = [photo for at in range(0, 160, 20) for photo in concepts.review("moggy", offset=at).photos]
    exact = concepts.review("moggy", k=1000, exact=True).photos
    assert len(paged) == 158
    doubts, expected = ({photo.photo_id: photo.doubt for photo in each} for each in (paged, exact))
    assert doubts == pytest.approx(expected, abs=0.02)
    assert paged[0].doubt > paged[-1].doubt


def test_a_claim_gives_way_only_to_a_likelier_one_that_stays():
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 12, (300, 10, 2))
    boxes, ids = np.concatenate([corners, corners + 20], axis=2).astype("f4"), np.arange(3000)
    rows = likeliest_first(as_rows(ids, ids // 10 * 10, 0, *[rng.random(3000, "f4")] * 2, 0))
    scope = Scope(SimpleNamespace(boxes=lambda photo: boxes[photo // 10] if photo else None))
    expected, flat = [], boxes.reshape(-1, 4)
    for patch in rows["patch"][rows["photo"] > 0].tolist():
        if not any(other // 10 == patch // 10 and overlaps(flat[patch], flat[other]) > 0.5 for other in expected):
            expected.append(patch)
    assert unjudged(rows, scope, {}, ["cat"])["patch"].tolist() == expected
