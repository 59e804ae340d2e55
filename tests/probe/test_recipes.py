import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from probe.data.examples import gather
from probe.data.splits import split_of
from probe.evaluation.selection import held_out_pairs, pair_recall
from probe.model import load_probe
from probe.published import load_published
from probe.query_encoder import QueryEncoder
from probe.recipes import linear, paper
from probe.recipes.base import TrainingOptions
from probe.text.mentions import locate
from probe.training.fitting import Schedule, fit
from probe.training.linear import low_rank_projection
from probe.training.lstm import PAPER_SCHEDULE
from store import Collection, FeatureSpace, Photo
from store.errors import DamagedError, InvalidInputError
from store.progress import silent
from tests import tiny


def test_the_linear_probe_learns_the_kind_and_uses_the_context(trained_template):
    with Collection(trained_template) as collection:
        encoder = QueryEncoder(load_published(collection))
        pairs = held_out_pairs(collection, encoder.probe)
        with_context = pair_recall(collection, encoder, pairs)
        alone = pair_recall(collection, encoder, [replace(p, mention=p.mention.alone(p.category)) for p in pairs])
    assert with_context["category_recall"]["1"] > 0.95
    assert with_context["instance_recall"]["1"] > 2.5 * alone["instance_recall"]["1"]


def test_no_held_out_photo_was_learned_from(trained_template):
    with Collection(trained_template) as collection:
        probe = load_published(collection)
        tested = {pair.photo.identity for pair in held_out_pairs(collection, probe)}
        assert {split_of(identity) for identity in probe.card.trained_on} == {"train"}
        assert {split_of(identity) for identity in tested} == {"test"}
        leaked = min(tested)
        probe.card = replace(probe.card, trained_on=[leaked])
        assert {pair.photo.identity for pair in held_out_pairs(collection, probe)} == tested - {leaked}


def test_captions_and_photos_alone_are_enough(toy_template, tiny_bert, tmp_path):
    unlabelled = tiny.make_toy_collection(tmp_path / "c", tmp_path / "photos", labelled=False)
    with Collection(unlabelled) as collection, Collection(toy_template) as labelled:
        probe = linear.fit(collection, TrainingOptions(encoder=tiny_bert), silent)
        recall = pair_recall(labelled, QueryEncoder(probe), held_out_pairs(labelled, probe))
    assert not probe.card.metrics["labelled"]
    assert recall["category_recall"]["1"] > 0.9


def test_withheld_names_are_not_even_context(toy_template):
    with Collection(toy_template) as collection:
        captions = [m.caption for m in gather(collection, lambda _: True, 1000, frozenset({"kite"})).mentions]
    assert len(captions) > 300
    assert not any("kite" in caption for caption in captions)


def test_the_papers_last_layer_is_folded_into_the_index(tiny_bert, tmp_path, monkeypatch):
    networks, fit_lstm = [], paper.fit_lstm
    monkeypatch.setattr(paper, "fit_lstm", lambda *a, **k: networks.append(fit_lstm(*a, **k)) or networks[0])
    entries = [(Photo("r", f"{seed}.jpg", 96, 64), tiny.random_regions(seed, width=2048)) for seed in range(40)]
    with Collection.create(tmp_path / "c", FeatureSpace("wide", "", "", 2048)) as collection:
        with collection.writer("test") as writer:
            writer.put(entries)
            writer.add_captions([(photo, [" and ".join(regions.labels)]) for photo, regions in entries])
        paper.fit(collection, TrainingOptions(tiny_bert), silent).save(tmp_path)
    encoder, regions, mention = (
        QueryEncoder(load_probe(tmp_path), "cpu", "torch"),
        entries[0][1],
        locate("a red cats", "cats"),
    )
    ((network, fitted),) = networks
    unfolded = network([encoder.reader.read([mention]).encoded[0].sequence]).numpy() @ regions.features.T.astype("f4")
    assert encoder.probe.project(regions).shape == (4, 272)
    assert np.allclose(encoder.encode([mention]).vectors @ encoder.probe.project(regions).T, unfolded, atol=2e-3)
    assert (network.lstm.hidden_size, network.lstm.num_layers, fitted.steps) == (256, 1, 5)
    assert (PAPER_SCHEDULE.batch_size, PAPER_SCHEDULE.learning_rate, PAPER_SCHEDULE.weight_decay) == (3072, 5e-4, 5e-4)


def test_folding_drops_only_what_queries_never_ask():
    rng = np.random.default_rng(0)
    queries = (rng.normal(size=(500, 16)) @ rng.normal(size=(16, 64))).astype(np.float32)
    regions = rng.normal(size=(500, 64)).astype(np.float32)
    for_queries, for_regions = low_rank_projection(queries, regions, 16)
    assert (
        np.corrcoef((queries @ for_queries @ (regions @ for_regions).T).ravel(), (queries @ regions.T).ravel())[0, 1]
        > 0.999
    )


@pytest.mark.parametrize("recipe", [linear, paper])
@pytest.mark.parametrize(("captioned", "advice"), [(False, "wordpatch captions"), (True, "Add more captioned photos")])
def test_too_few_pairs_says_what_to_do(tmp_path, tiny_bert, recipe, captioned, advice):
    with Collection.create(tmp_path / "c", tiny.SPACE) as collection:
        with collection.writer("test") as writer:
            entries = [(Photo("r", f"{seed}.jpg", 96, 64), tiny.random_regions(seed)) for seed in range(4)]
            writer.put(entries)
            writer.add_captions([(photo, [regions.labels[0]]) for photo, regions in entries if captioned])
        with pytest.raises(InvalidInputError, match=advice):
            recipe.fit(collection, TrainingOptions(encoder=tiny_bert), silent)


def test_a_saved_probe_is_the_same_probe_and_a_newer_one_is_refused(trained_template, tmp_path):
    with Collection(trained_template) as collection:
        probe = load_published(collection)
    probe.save(tmp_path)
    again = load_probe(tmp_path)
    assert again.card == probe.card
    assert all(np.array_equal(again.tensors[name], tensor) for name, tensor in probe.tensors.items())
    (tmp_path / "probe.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(DamagedError, match="Upgrade wordpatch"):
        load_probe(tmp_path)


def test_fitting_stops_on_validation_and_keeps_the_best_state():
    model = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(model.weight)
    schedule = Schedule(batch_size=1, learning_rate=0.1, steps=100, validate_every=1, patience=2)
    fitted = fit(model, lambda _: -model.weight.sum(), 1, schedule, lambda: -abs(model.weight.item() - 0.3))
    assert (fitted.best_step, fitted.steps) == (3, 5)
    assert model.weight.item() == pytest.approx(0.3)
