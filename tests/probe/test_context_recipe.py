"""The recipe that reads embeddings, trained on the toy world with a tiny random text tower."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from probe.clauses.close_look import MOST_LOOKS
from probe.encoders.image_text.tower import load_tower
from probe.published import load_published
from probe.recipes.context.features import Evidence
from probe.recipes.context.visual.photos import Photos
from probe.retrieval.scope import Scope
from probe.text.mentions import Mention
from service.evaluation import EvaluationQuery, EvaluationRequest, evaluate
from service.search import close_ups
from service.search.queries import SearchOptions, SearchQuery
from store import Collection, Photo
from store.errors import InvalidInputError
from store.index import publish
from store.index.faiss import tuning
from store.progress import silent
from store.vectors import cosines
from tests import tiny, tiny_siglip
from wordpatch import Engine, train


@pytest.fixture(scope="module")
def approximate_template(context_template, tmp_path_factory):
    directory = shutil.copytree(context_template, tmp_path_factory.mktemp("approximate") / "collection")
    with (
        pytest.MonkeyPatch.context() as patch,
        Collection(directory) as collection,
        collection.writer("test") as writer,
    ):
        patch.setattr(tuning, "FLAT_ROWS", 100)
        publish(writer, load_published(collection))
    return directory


@pytest.fixture(params=["exact", "approximate"])
def engine(request, context_template, approximate_template, tmp_path, monkeypatch):
    if request.param == "approximate":
        monkeypatch.setattr(tuning, "FLAT_ROWS", 100)
    template = approximate_template if request.param == "approximate" else context_template
    directory = shutil.copytree(template, tmp_path / "collection")
    with Engine(directory) as opened:
        assert opened.search("[cat]").exact == (request.param == "exact")
        yield opened


def test_the_word_decides_the_kind_and_the_caption_the_company(engine):
    def photos_with_bus(**options):
        hits = engine.search("a [kite] near a bus", **options).patches
        assert [hit.label for hit in hits] == ["kite"] * 10
        return sum("bus" in engine.collection.patch(hit.id).photo.labels for hit in hits)

    assert photos_with_bus() >= 9 > photos_with_bus(context=0)
    assert engine.search("a [kite] near a bus", context=0).patches == engine.search("[kite]", context=0).patches


def labels_beside(engine, hit):
    return engine.collection.patch(hit.id).photo.labels


@pytest.mark.parametrize("options", [{}, {"whole_photos": True}])
def test_a_denied_thing_is_not_there(engine, options):
    with_bus, without = (engine.search(f"a kite {word} a bus", **options) for word in ("with", "without"))
    assert [(clause.kind, clause.negated) for clause in without.query.reading.clauses] == [("with", True)]
    assert sum("bus" in labels_beside(engine, hit) for hit in without.patches) <= 1
    assert sum("bus" in labels_beside(engine, hit) for hit in with_bus.patches) >= 7


def test_clauses_that_are_sent_replace_those_of_the_caption(engine):
    read = engine.search("a [kite] without a bus")
    (clause,) = (each.model_dump() for each in read.query.reading.clauses)
    assert engine.search("a [kite]", clauses=[clause]).patches == read.patches
    assert engine.search("a [kite] without a bus", clauses=[]).patches == engine.search("a [kite]").patches
    flipped = engine.search("a [kite] without a bus", clauses=[clause | {"negated": False}])
    assert flipped.query.reading.wording == ["with 'bus'"]
    assert all("bus" in labels_beside(engine, hit) for hit in flipped.patches[:5])


def test_a_side_is_obeyed_and_its_other_thing_is_given(engine):
    for words, sign in (("left", -1), ("right", 1)):
        for hit in engine.search(f"a [kite] to the {words} of a bus", k=5).patches:
            (other,) = hit.others
            assert (hit.label, engine.collection.patch(other.patch_id).label) == ("kite", "bus")
            assert sign * (hit.box[0] - other.box[0]) > 0


def test_or_finds_both_things(engine):
    assert {hit.label for hit in engine.search("a kite or a bus", k=100, max_overlap=1).patches} == {"kite", "bus"}


def test_a_caption_that_only_denies_finds_photos_and_no_patches(engine):
    found = engine.search("photos with no bus", whole_photos=True)
    assert not any("bus" in labels_beside(engine, hit) for hit in found.patches)
    with pytest.raises(InvalidInputError, match="nothing to box"):
        engine.search("photos with no bus")


def test_a_close_look_changes_the_best_hits_once_and_by_a_bounded_amount(engine, monkeypatch):
    embedder, looks = engine.searcher().close_ups._embedder, []
    embed = embedder.embed
    monkeypatch.setattr(embedder, "embed", lambda batch, boxes: looks.append(len(batch)) or embed(batch, boxes))
    plain = {hit.id: hit.score for hit in engine.search("a red [dog]", k=640).patches}
    pages = [engine.search("a red [dog]", k=320, offset=offset, look_closer=True).patches for offset in (0, 320)]
    changes = {hit.id: hit.score - plain[hit.id] for page in pages for hit in page}
    assert changes.keys() == plain.keys()
    assert 0 < max(map(abs, changes.values())) <= 2.5001
    assert sum(looks) == MOST_LOOKS


def test_a_close_look_goes_to_a_gpu_in_batches(engine, monkeypatch):
    """The real embedder stands in for one on a card, with a larger batch."""
    real, devices, batches = engine.searcher().close_ups._embedder, [], []
    embed = real.embed
    monkeypatch.setattr(real, "batch_size", 4)
    monkeypatch.setattr(real, "embed", lambda batch, boxes: batches.append(len(batch)) or embed(batch, boxes))
    monkeypatch.setattr(close_ups, "load_embedder", lambda *options: devices.append(options[-1]) or real)
    areas = [(photo.id, np.array([0, 0, 40, 40], "f4")) for photo in islice(engine.collection.photos(), 10)]
    vectors = close_ups.CloseUps(engine.collection, "cuda", silent)(Scope(engine.searcher().gallery), areas)
    assert (devices, batches, np.shape(vectors)) == (["cuda"], [4, 4, 2], (10, 32))


@pytest.mark.parametrize("caption", ["exactly one [dog]", "a [dog] without a cat", "a [kite] to the left of a bus"])
def test_the_index_finds_the_best_hits_of_clauses(engine, caption):
    served, best = ([hit.score for hit in engine.search(caption, exact=exact).patches] for exact in (False, True))
    assert served == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize(
    "options", [{}, {"per_photo": 1}, {"filter": {"folder": "night"}}, {"right": [5], "wrong": [9]}]
)
def test_pages_join_up_and_end(engine, options):
    everything = [hit.id for hit in engine.search("a red [dog]", k=1000, **options).patches]
    pages = [engine.search("a red [dog]", k=90, offset=offset, **options) for offset in range(0, 720, 90)]
    assert [hit.id for page in pages for hit in page.patches] == everything
    assert len(set(everything)) == len(everything) == (160 if "per_photo" in options or "filter" in options else 640)


@pytest.mark.parametrize("thingness", [1, 0.3])
def test_a_shortlist_gets_the_scores_that_all_regions_do(engine, thingness):
    searcher, rng = engine.searcher(), np.random.default_rng(0)
    model, (reading,) = (
        searcher.probe.parts,
        searcher.encoder.reader.read([Mention("a kite near a bus", (2, 6))]).mentions,
    )
    word = replace(reading.word, thingness=np.array([thingness], "f4"))
    query = model.query(replace(reading, word=word, others=searcher.encoder.reader.word("bus")), 1, searcher.index)
    photos = Photos(next(searcher.index.blocks()))
    evidence, allowed = Evidence(query, photos, model.first_stage), rng.random(640) < 0.6
    kept = evidence.narrow(allowed, 0.01)
    assert set(photos.owner[kept]) == set(photos.owner[allowed])
    assert not kept[~allowed].any()
    assert kept.sum() < allowed.sum()
    assert np.allclose(
        model.scoring.with_context(evidence, model.scoring.kind_logits(evidence)),
        model.scoring(query, photos)[kept],
        atol=1e-4,
    )


def test_a_shortlist_that_is_too_short_loses_no_hit(engine, monkeypatch):
    monkeypatch.setattr("probe.recipes.context.term.MARGIN", 0)
    assert len(engine.search("a red [dog]", k=1000, filter={"folder": "night"}).patches) == 160


def test_queries_ranked_in_threads_get_their_own_answers(engine):
    queries = [SearchQuery(caption=f"a [{thing}] near a bus") for thing in tiny.THINGS]
    with ThreadPoolExecutor(3) as pool:
        assert engine.search_many(queries, executor=pool) == [engine.search_many([query])[0] for query in queries]


def test_similar_pages_join_up_and_a_region_finds_itself(engine):
    pages = [engine.similar(7, SearchOptions(k=90, offset=offset)).patches for offset in range(0, 720, 90)]
    assert sorted(hit.id for page in pages for hit in page) == [patch for patch in range(640) if patch != 7]
    regions = engine.collection.regions(engine.collection.photo(4))
    assert engine.similar_to_region(regions, 3).patches[0].id == 7


def test_evaluated_ranks_are_served_ranks_where_boxes_overlap(engine):
    served = [hit.id for hit in engine.search("a blue [boat]", k=640).patches]
    by_score = [hit.id for hit in engine.search("a blue [boat]", k=640, max_overlap=1).patches]
    ranks = range(1, 641, 32)
    assert sum(served[rank - 1] != by_score[rank - 1] for rank in ranks) >= 5
    queries = [EvaluationQuery(caption="a blue boat", word="boat", patch_id=served[rank - 1]) for rank in ranks]
    _, outcomes = evaluate(engine, EvaluationRequest(queries=queries, gallery="collection", ks=[640]))
    assert [outcome.rank for outcome in outcomes] == list(ranks)


def test_marks_move_what_is_like_them(engine):
    before = engine.search("[bird]", k=1000).patches
    wrong, right = before[0].id, next(hit.id for hit in before if hit.label == "chair")
    after = engine.search("[bird]", k=1000, right=[right], wrong=[wrong]).patches
    assert [(hit.id, hit.probability) for hit in (after[0], after[-1])] == [(right, 1), (wrong, 0)]
    places = [np.mean([place for place, hit in enumerate(hits) if hit.label == "chair"]) for hits in (before, after)]
    assert places[1] < places[0] / 2


def test_whole_photos_are_found_by_their_caption(engine):
    photo = engine.collection.photo(40)
    found = engine.search(engine.collection.captions(photo)[0], whole_photos=True, k=3)
    assert (found.query.picked, len({hit.image for hit in found.patches})) == ("caption", 3)
    assert (photo.path, (0, 0, 96, 64)) in [(hit.image, hit.box) for hit in found.patches]


def test_a_caption_is_encoded_once_for_all_its_pages_filters_and_marks(engine, monkeypatch):
    tower, passes = engine.searcher().encoder.reader.tower, []
    network, caption = tower.network, "the dog and the cat on a boat"
    tower._cache.clear()  # Tests share the tower.
    monkeypatch.setattr(tower, "network", lambda ids: passes.append(len(ids)) or network(ids))
    assert engine.search(caption).query.word == "dog"
    first = list(passes)
    for options in ({"offset": 10}, {"filter": {"labels": ["dog"]}}, {"right": [3]}):
        engine.search(caption, **options)
    assert passes == first != []


@pytest.mark.parametrize(
    "caption",
    [
        "a red [dog] holding a small cat",
        "a [dog] not holding a red cat",
        "a big [dog] that is not red, on a boat",
        "a [zorp] or a blick next to a wug",
    ],
)
def test_all_texts_of_a_caption_share_one_pass(engine, monkeypatch, caption):
    searcher, passes = engine.searcher(), []
    reader, query = searcher.encoder.reader, SearchQuery(caption=caption)
    reading, network = searcher.reading(query, engine.locate(query)), reader.tower.network
    reader.tower._cache.clear()
    monkeypatch.setattr(reader.tower, "network", lambda windows: passes.append(len(windows)) or network(windows))
    searcher.probe.terms([reading], reader, [1])
    assert len(passes) == 1
    assert passes[0] > 1


def test_a_photo_without_embeddings_is_found_by_its_label(engine):
    with engine.collection.writer("test") as writer:
        (added,) = writer.put([(Photo("photos", "new/bare.png", 96, 64), tiny.random_regions(3))])
    label = engine.collection.patch(added).label
    found = engine.search(f"[{label}]", filter={"folder": "new"})
    assert (found.patches[0].label, "without embeddings (1)" in found.notes[0]) == (label, True)


def test_a_cut_by_probability_needs_a_calibration(engine):
    assert engine.search("[cat]").patches[0].probability is None
    with pytest.raises(InvalidInputError, match="no calibration"):
        engine.search("[cat]", min_probability=0.5)


def test_the_recipe_needs_embeddings(toy):
    with pytest.raises(InvalidInputError, match="wordpatch upgrade"):
        train(toy, recipe="context")


@pytest.mark.parametrize("save", [tiny_siglip.save_siglip, tiny_siglip.save_clip])
def test_a_text_tower_gives_the_models_own_vector(save, tmp_path):
    import torch
    from transformers import AutoModel, AutoTokenizer

    folder = save(tmp_path)
    ids = AutoTokenizer.from_pretrained(folder)("a red kite", padding="max_length", return_tensors="pt").input_ids
    with torch.inference_mode():
        expected = AutoModel.from_pretrained(folder).get_text_features(input_ids=ids).pooler_output.numpy()[0]
    for runtime in ("auto", "torch"):
        tower = load_tower(folder, "cpu", runtime)
        assert cosines(tower.read([tower.window(Mention.alone("A red KITE"))])[0].vector, expected) > 0.998


def test_a_long_caption_is_cut_around_the_word(siglip):
    caption = "a dog " * 300 + "kite " + "a cat " * 300
    window = load_tower(siglip, "cpu", "auto").window(Mention(caption, (1800, 1804)))
    assert (len(window.ids), [caption[slice(*window.spans[at])] for at in window.positions((1800, 1804))]) == (
        16,
        ["kite"],
    )


def test_what_the_index_cannot_see_is_sought_in_more_photos(approximate_template, monkeypatch):
    monkeypatch.setattr(tuning, "FLAT_ROWS", 100)
    with Engine(approximate_template) as engine:
        searcher = engine.searcher()

        def proposed(clause):
            (term,), scope = searcher.terms([Mention(f"a kite {clause} a bus", (2, 6))]), Scope(searcher.gallery)
            return len(term.stages(scope).retrieve(scope, 4).hits)

        assert proposed("near") < proposed("to the left of") == proposed("without")
