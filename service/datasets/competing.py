"""Which class an object goes to, if several names fit it.

The detector favours the general and the common name, "fish" over "shark". The embedder does not, so it chooses.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probe.clauses.close_look import surroundings
from probe.reading.parts import Reading
from probe.retrieval.calibration import logit_of_log
from probe.retrieval.scope import Scope
from probe.retrieval.stages import WordFits
from service.datasets.matches import Rows, by_photo, likeliest_first
from service.datasets.queries import FindQuery
from service.search.searcher import Searcher
from store.boxes import leaders_of
from store.progress import Progress
from store.records import Floats, Ids

LEAST_RIVAL = 0.1
"""A name that is at least this likely competes for an object, even if it is under its query's cut."""
_FIT_WEIGHT = 80.0  # Of the embedder's cosine, in logits.


@dataclass(frozen=True)
class Competition:
    """`words` has the word of each query that competes, by its number, and `classes` has every query's class."""

    searcher: Searcher
    queries: Sequence[FindQuery]
    classes: Ids
    words: dict[int, str]

    @classmethod
    def among(
        cls, searcher: Searcher, queries: Sequence[FindQuery], classes: Ids, readings: Sequence[Reading]
    ) -> "Competition":
        """Only bare names compete, since the embedder's fit knows nothing of clauses, marks or concepts."""
        words = {
            number: reading.subjects[0].word
            for number, (query, reading) in enumerate(zip(queries, readings, strict=True))
            if _is_bare(reading) and not (query.right or query.wrong)
        }
        has_rivals = len(set(classes[list(words)])) > 1 and searcher.probe.card.embeddings
        return cls(searcher, queries, classes, words if has_rivals else {})

    def least(self, number: int) -> float:
        """Down to what probability a query's claims are needed."""
        cut = self.queries[number].min_probability
        return min(cut, LEAST_RIVAL) if number in self.words else cut

    def decided(self, claims: Rows, progress: Progress) -> Rows:
        """The claims that pass their cuts, after each object's best fitting name has got its highest probability."""
        if not self.words:
            return claims
        cuts = np.array([query.min_probability for query in self.queries])
        competing = np.isin(claims["query"], list(self.words)) & (claims["probability"] >= LEAST_RIVAL)
        names = self.searcher.probe.word_fits(list(self.words.values()), self.searcher.encoder.reader)
        parts, done, total = [claims[~competing]], 0, int(competing.sum())
        for photo, rows in by_photo(likeliest_first(claims[competing])):
            progress("Choosing classes", done, total)
            if len(set(self.classes[rows["query"]])) > 1 and (rows["probability"] >= cuts[rows["query"]]).any():
                self._decide(photo, rows, names, cuts)
            parts.append(rows)
            done += len(rows)
        rows = np.concatenate(parts)
        return rows[rows["probability"] >= cuts[rows["query"]]]

    def _decide(self, photo: int, rows: Rows, names: WordFits, cuts: Floats) -> None:
        """Changes the probabilities of one photo's claims, which come likeliest first."""
        block, stored = self.searcher.index.gather([photo]), self.searcher.gallery.boxes(photo)
        if stored is None or not len(block):
            return
        regions, chances = rows["patch"] - photo, rows["probability"]
        words, fits = np.searchsorted(list(self.words), rows["query"]), names.in_regions(block)
        leaders = leaders_of(stored[regions], chances)
        for leader in np.unique(leaders):
            rivals, query = np.flatnonzero(leaders == leader), rows["query"][leader]
            if chances[leader] < cuts[query] or len(set(self.classes[rows["query"][rivals]])) < 2:
                continue
            fit = fits[:, regions[leader]]
            if self.queries[query].look_closer:
                area = (photo, surroundings(stored[regions[leader]]))
                (close_up,) = self.searcher.close_ups(Scope(self.searcher.gallery), [area])
                fit = fit if close_up is None else fit + names.in_close_up(close_up)
            winner = rivals[(logit_of_log(np.log(chances[rivals])) + _FIT_WEIGHT * fit[words[rivals]]).argmax()]
            chances[[leader, winner]] = chances[[winner, leader]]


def _is_bare(reading: Reading) -> bool:
    noun, *others = reading.subjects
    return not (others or noun.describing or noun.taught or reading.clauses or reading.unchecked or reading.rest)
