"""Whether a search obeys what its caption says, and whether its probabilities hold there."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from statistics import fmean

import numpy as np

from benchmarks.quality.bench import Bench, percent
from benchmarks.quality.certainty import calibration_error
from benchmarks.reporting import table
from probe.evaluation.box_precision import TrueBoxes
from probe.text.mentions import Mention
from service.search.wording import bracket
from store.boxes import SAME_OBJECT, overlaps
from store.records import Box
from tools.fitting.expressions import read_expressions
from tools.fitting.meaning import MeaningQuery, Placed, described_queries, meaning_queries, read_deeds
from wordpatch import SearchQuery, ground

Hit = tuple[int, Box, float]
"""A photo's id, a box in it, and its probability."""
Search = Callable[[Mention], Sequence[Hit]]
_LIKELY, _LEAST, _FIRST = 0.5, 1e-4, 200
_WHOLLY_LABELLED = ("without", "side", "number")


class Answer:
    def __init__(self, hits: Sequence[Hit]) -> None:
        self.hits, self._places = hits, defaultdict[int, list[int]](list)
        for place, (photo, _, _) in enumerate(hits):
            self._places[photo].append(place)

    def place(self, true: Placed) -> float:
        """Of the best hit on a true box."""
        places = self._places[true[0]]
        fits = overlaps(true[1], [self.hits[place][1] for place in places])[0]
        return next((place for place, fit in zip(places, fits, strict=True) if fit >= SAME_OBJECT), np.inf)

    def is_likely(self, true: Placed) -> bool:
        return (place := self.place(true)) < np.inf and self.hits[int(place)][2] >= _LIKELY


def figures(queries: Sequence[MeaningQuery], truth: TrueBoxes, search: Search) -> list[str]:
    """AUC, kept and wrongly kept, of the true boxes that the bare class name finds; and the calibration error."""
    bare = cache(lambda name: Answer(search(Mention(f"a {name}", (2, 2 + len(name))))))
    rows, judged = defaultdict[str, list[list[float]]](list), []
    for query in queries:
        yes, no = (list(filter(bare(query.name).is_likely, side)) for side in (query.fitting, query.contradicting))
        if compared := [(a, b) for a, b in product(yes, no) if a[0] == b[0] or query.suite != "who"]:
            answer = Answer(search(query.mention))
            place = {true: answer.place(true) for true in yes + no}
            auc = fmean((place[a] < place[b]) + (place[a] == place[b]) / 2 for a, b in compared)
            rows[query.group].append([auc, *(fmean(map(answer.is_likely, side)) for side in (yes, no))])
            judged += _first_judged(query, answer, truth)
    means = np.mean([np.mean(own, axis=0) for own in rows.values()], axis=0)
    chances, right = np.array(judged).T
    return [*map(percent, means), f"{calibration_error(chances, right):.3f}", percent(right[chances >= _LIKELY].mean())]


def _first_judged(query: MeaningQuery, answer: Answer, truth: TrueBoxes) -> list[tuple[float, bool]]:
    """The first hits in the photos that the query's labels cover, less those on a box that they do not."""
    own, labelled = truth[query.name], [*query.fitting, *query.contradicting, *query.lacking]
    photos, right = {photo for photo, _ in labelled}, {answer.place(true) for true in query.fitting}
    unknown = {answer.place((photo, box)) for photo in photos for box in own.get(photo, ())}
    unknown -= {answer.place(true) for true in labelled}
    return [
        (chance, place in right)
        for place, (photo, _, chance) in enumerate(answer.hits)
        if place not in unknown and (photo in photos or (photo not in own and query.suite in _WHOLLY_LABELLED))
    ][:_FIRST]


def suites_of(bench: Bench) -> dict[str, list[MeaningQuery]]:
    deeds = read_deeds(bench.instances.with_name("vcoco.jsonl"), bench.engine.collection.photos())
    suites = defaultdict[str, list[MeaningQuery]](list)
    for query in [*meaning_queries(bench.truth, deeds), *described_queries(bench.truth, bench.queries("colour"))]:
        suites[query.suite].append(query)
    return suites


def search_of(bench: Bench, **options: bool) -> Search:
    searcher = bench.engine.searcher()
    boxes = cache(lambda photo: searcher.gallery.boxes(photo).tolist())

    def hits(mention: Mention) -> list[Hit]:
        ranked = searcher.ranked(SearchQuery(caption=mention.caption, min_probability=_LEAST, **options), mention)
        return [(hit.photo, boxes(hit.photo)[hit.id - hit.photo], hit.probability) for hit in ranked]

    return hits


def obeyed(bench: Bench) -> None:
    suites, search, closer = suites_of(bench), search_of(bench), search_of(bench, look_closer=True)
    rows = [[name, *figures(queries, bench.truth, search)] for name, queries in suites.items()]
    rows += [[f"{name}, looking closer", *figures(suites[name], bench.truth, closer)] for name in ("verb", "who")]
    table(("Suite", "AUC", "Kept", "Wrongly kept", "Calibration error", "Precision at 0.5"), rows)


def expressions(bench: Bench) -> None:
    """The best box for each expression's subject, in its own photo."""
    collection, rows = bench.engine.collection, defaultdict[str, list[tuple[float, bool]]](list)
    for each in read_expressions(bench.instances.with_name("expressions.jsonl"), collection.photos()):
        reading = bench.engine.searcher().encoder.reading(each.text)
        (thing,) = ground(bench.engine, each.photo, bracket(each.text, reading.span)).things
        for group in ("All", "With unchecked words" if reading.unchecked else "Without"):
            rows[group].append((thing.probability, each.fits(thing.box)))
    lines = []
    for group, found in rows.items():
        chances, right = np.array(found).T
        shares = (right.mean(), chances.mean(), (chances >= _LIKELY).mean())
        lines.append([f"{group} ({len(found)})", *map(percent, shares)])
    table(("Expressions", "Best box right", "Its mean probability", "Likely"), lines)
