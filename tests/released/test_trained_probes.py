"""Probes of the context recipe that `wordpatch train` fitted in release f258cb1. Never regenerate their files.

Training started from the shipped networks, with the lexicon cut to 88 words and the tiny models' vectors. `context`
has OWL-ViT's class head and a calibration. `feature-map` has what is learned for a detector without a text tower.
"""

import json
import shutil
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pytest

from probe.published import load_published
from probe.retrieval.pipeline import ranking
from probe.retrieval.scope import Scope
from probe.text.mentions import unbracket
from store import Collection
from store.index import publish
from wordpatch import Engine, SearchOptions

RELEASE = Path(__file__).parents[1] / "fixtures/format-2"
EXPECTED = json.loads((RELEASE / "trained.json").read_bytes())


@pytest.fixture(params=EXPECTED)
def name(request, tmp_path, monkeypatch):
    """The probes name their embedder by a relative folder."""
    for folder in (request.param, "siglip"):
        shutil.copytree(RELEASE / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    return request.param


def answer_of(engine, query):
    """Clauses, marks and the lift are added above the probe. This asks for its own score, that of the whole caption."""
    searcher, scope = engine.searcher(), Scope(engine.searcher().gallery)
    (encoded,) = searcher.encoder.reader.read([unbracket(query["caption"])]).mentions
    context = query.get("context", 1) if encoded.words_beside else 0
    term = searcher.probe.planner(searcher.encoder.reader).term_of(encoded, context)
    return list(islice(ranking(replace(term, lifted=False).stages(scope), scope), query["k"]))


def assert_same_hits(name, tolerance):
    with Engine(name, runtime="torch") as engine:
        searches = [(each["query"], each["hits"]) for each in EXPECTED[name]["searches"]]
        unmarked = [(query, hits) for query, hits in searches if "[" in query["caption"] and "right" not in query]
        answers = [(answer_of(engine, query), hits) for query, hits in unmarked]
        answers.append((engine.similar(7, SearchOptions(k=6)).patches, EXPECTED[name]["similar_to_7"]))
        assert all(len(engine.search(**query).patches) == len(hits) for query, hits in searches)
    assert len(answers) >= 4
    for answer, expected in answers:
        scores, probabilities = ({hit[0]: hit[column] for hit in expected} for column in (1, 2))
        assert {hit.id: hit.score for hit in answer} == pytest.approx(scores, abs=tolerance)
        assert {hit.id: hit.probability for hit in answer} == pytest.approx(probabilities, abs=tolerance / 4)


def test_it_opens_unchanged_and_gives_the_same_hits(name, cli):
    stored = {path: path.read_bytes() for path in Path(name).rglob("*") if path.is_file()}
    assert cli("check", "-c", name, "--json").json()["findings"] == {"records": [], "derived": [], "missing_photos": []}
    assert_same_hits(name, tolerance=0.002)
    assert {path: path.read_bytes() for path in stored} == stored


def test_it_gives_the_same_hits_once_saved_and_indexed_again(name):
    with Collection(name) as collection, collection.writer("test") as writer:
        publish(writer, load_published(collection))
    assert_same_hits(name, tolerance=0.03)  # Another processor may round an 8-bit code the other way.
