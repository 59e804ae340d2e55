"""Which class an object goes to, given the claims on it and how well the embedder finds each name to fit."""

from types import SimpleNamespace

import numpy as np
import pytest

from probe.reading.parts import Clause, Noun, Reading
from service.datasets.competing import Competition
from service.datasets.matches import ROW
from service.datasets.queries import FindQuery
from store.progress import silent

BOXES = np.array([[0, 0, 10, 10], [1, 0, 10, 10], [20, 0, 30, 10]], np.float32)
FISH, SHARK = 0, 1


def decided(claims, clauses=(), **options):
    """The first two boxes show a shark and the last a fish, but a close-up always shows a fish."""
    fits = SimpleNamespace(
        in_regions=lambda block: np.array([[0.05, 0.05, 0.1], [0.1, 0.1, 0.05]]), in_close_up=lambda vector: vector
    )
    searcher = SimpleNamespace(
        probe=SimpleNamespace(card=SimpleNamespace(embeddings=True), word_fits=lambda words, reader: fits),
        encoder=SimpleNamespace(reader=None),
        index=SimpleNamespace(gather=list),
        gallery=SimpleNamespace(boxes=lambda photo: BOXES),
        close_ups=lambda scope, areas: [np.array([0.1, 0.0])],
    )
    queries = [FindQuery(caption=word, **options) for word in ("fish", "shark")]
    readings = [
        Reading(word, (0, 4), "en", (Noun(word, word),), own, (), word, (0, 4))
        for word, own in (("fish", ()), ("shark", clauses))
    ]
    competition = Competition.among(searcher, queries, np.arange(2), readings)
    asked = [(patch, 0, query, 0, chance, 0) for patch, query, chance in claims if chance >= competition.least(query)]
    return sorted(competition.decided(np.array(asked, ROW), silent)[["patch", "query", "probability"]].tolist())


def test_the_name_that_fits_best_takes_the_object_from_a_likelier_one():
    claims = [(0, FISH, 0.8), (1, SHARK, 0.3), (2, FISH, 0.6), (2, SHARK, 0.7)]
    assert decided(claims) == [(1, SHARK, 0.8), (2, FISH, 0.7), (2, SHARK, 0.6)]


def test_no_unlikely_object_is_made_likely_and_no_far_fetched_name_competes():
    assert decided([(0, FISH, 0.4), (0, SHARK, 0.3)]) == []
    assert decided([(0, FISH, 0.6), (0, SHARK, 0.05)]) == [(0, FISH, 0.6)]


@pytest.mark.parametrize(
    "options", [{"clauses": (Clause("number", least=2),)}, {"wrong": [2]}, {"look_closer": True}], ids=str
)
def test_clauses_marks_and_a_close_look_are_not_overruled(options):
    assert decided([(0, FISH, 0.8), (0, SHARK, 0.3)], **options) == [(0, FISH, 0.8)]
