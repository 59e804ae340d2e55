"""Whether probabilities can be trusted, and what marks add."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchmarks.quality.bench import Bench, percent
from benchmarks.reporting import table
from probe.text.mentions import Mention
from store.boxes import overlaps
from tools.fitting import suites
from tools.fitting.suites import SuiteQuery

# No caption of the 2,500 photos names any of these.
ABSENT = (
    "otter koala kangaroo walrus flamingo octopus jellyfish hedgehog crocodile gorilla lobster scorpion chameleon "
    "submarine igloo windmill harp accordion tuba saxophone microscope telescope typewriter hourglass chainsaw anvil "
    "sarcophagus stethoscope volcano pagoda"
)
_BINS = 10
_MARKED = 10


def _verdicts(bench: Bench, query: SuiteQuery, hits: Sequence[tuple[int, tuple[float, ...]]]) -> np.ndarray:
    right = np.array(suites.right_hits(hits, bench.truth[query.name]), bool)
    if query.suite == "action":
        right &= [overlaps(box, bench.truth[query.other].get(photo, [])).any() for photo, box in hits]
    return right & [photo in query.photos or query.suite != "company" for photo, _ in hits]


def _photos_that_show(bench: Bench, query: SuiteQuery) -> set[int]:
    others = bench.truth.get(query.other, {})
    return {
        p for p, boxes in bench.truth[query.name].items() if not query.other or overlaps(boxes, others.get(p, [])).any()
    }


def calibration_error(chances: np.ndarray, right: np.ndarray) -> float:
    return float(np.abs(np.bincount((chances * _BINS).astype(int), chances - right)).sum() / len(chances))


def calibration(bench: Bench) -> None:
    names = [name for name, photos in bench.truth.items() if len(photos) >= 10]
    classes = [SuiteQuery("kind", Mention(f"a {name}", (2, 2 + len(name))), name) for name in names]
    rows = []
    for title, queries in (("Class names", classes), ("Actions", bench.queries("action"))):
        chances, verdicts, found = [], [], []
        for query in queries:
            hits = bench.hits(query.mention, 1000)
            located = [(bench.photo_of(hit), hit.box) for hit in hits]
            right, chance = _verdicts(bench, query, located), np.array([hit.probability for hit in hits])
            chances.append(chance[:200])
            verdicts.append(right[:200])
            likely = {photo for (photo, _), counts in zip(located, right & (chance >= 0.5), strict=True) if counts}
            found.append((len(likely), len(_photos_that_show(bench, query))))
        chance, right = np.concatenate(chances), np.concatenate(verdicts)
        error = calibration_error(chance, right)
        reached, showing = np.array(found).T
        shares = (right[chance >= 0.5].mean(), np.mean(reached / showing), reached.sum() / showing.sum())
        rows.append([f"{title} ({len(queries)})", f"{error:.3f}", *map(percent, shares)])
    table(("Queries", "Calibration error", "Precision at 0.5", "Photos found, mean", "Photos found, pooled"), rows)
    best = {word: bench.engine.search(f"a [{word}]", k=1).patches[0].probability for word in ABSENT.split()}
    likely = [f"{word} ({chance:.2f})" for word, chance in best.items() if chance >= 0.5]
    print(f"{len(best) - len(likely)} of {len(best)} absent things get no likely hit. Those that do: {likely}\n")


def marks(bench: Bench) -> None:
    """The first ten hits are judged by people's boxes, and both searches are scored on the other photos."""
    shares: dict[str, list[list[tuple[SuiteQuery, list]]]] = defaultdict(lambda: [[], []])
    for query in bench.queries():
        first = bench.hits(query.mention, _MARKED)
        located = [(bench.photo_of(hit), hit.box) for hit in first]
        right, judged = _verdicts(bench, query, located), {photo for photo, _ in located}
        if query.suite == "colour":  # A hit whose colour no caption gives cannot be judged.
            known = [
                not kind or photo in query.photos | query.rivals
                for kind, (photo, _) in zip(right, located, strict=True)
            ]
            right &= [photo in query.photos for photo, _ in located]
            query = replace(query, photos=query.photos - judged, rivals=query.rivals - judged)
            if not (query.photos and query.rivals):
                continue
        else:
            known = [True] * len(first)
        ids = np.array([hit.id for hit in first])
        given = {"right": ids[right & known].tolist(), "wrong": ids[~right & known].tolist()}
        for results, options in zip(shares[query.suite], ({}, given), strict=True):
            hits = bench.search(**options)(query.mention, min(query.depth + 50, 1000))
            results.append((query, [hit for hit in hits if hit[0] not in judged][: query.depth]))
    rows = [
        [name, *(_figure(bench, results[side]) for results in shares.values())]
        for side, name in enumerate(("Before", "After"))
    ]
    table(("Ten marks", *shares), rows)


def _figure(bench: Bench, results: list[tuple[SuiteQuery, list]]) -> str:
    answers = iter([hits for _, hits in results])
    return bench.figures(lambda mention, k: next(answers), [query for query, _ in results])[0]
