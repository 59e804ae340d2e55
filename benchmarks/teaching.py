"""What marks and stored concepts achieve on photos that are unlike COCO's.

    python -m benchmarks.teaching SETS COLLECTIONS [--parts curve carried]

The folders are those of benchmarks.domains, which makes the collections. People's boxes give the verdicts. Every
second photo is scored, and all marks are made on the others.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.domains import LEAST, LIKELY, QUERIES, Found, figures, true_boxes
from benchmarks.quality.bench import copy_of
from benchmarks.reporting import spread, table
from probe.concepts.asking import most_teaching
from service.schemas import Hit
from service.search.queries import SearchQuery
from store import StoredPhoto
from store.boxes import SAME_OBJECT, overlaps
from store.records import Box
from wordpatch import Concepts, Engine, find, teach_boxes

MARKS = (0, 10, 20, 50, 200)
_PER_ROUND, _DOUBTFUL = 10, 0.01

Choice = Callable[[list[Hit], bool, bool], list[Hit]]
"""From the unmarked hits, and whether any mark is right and any wrong, to the hits that are marked next."""


@dataclass
class Domain:
    name: str
    engine: Engine
    instances: Path

    def __post_init__(self) -> None:
        self.queries, self._truth = QUERIES[self.name], true_boxes(self.instances)
        self.scored = set(sorted((photo.path for photo in self.engine.collection.photos()), key=_stem)[1::2])

    def is_right(self, name: str, hit: Hit) -> bool:
        return bool(overlaps(hit.box, self._truth[name][hit.image]).max(initial=0) >= SAME_OBJECT)

    def figures(self, found: Found) -> np.ndarray:
        """AP50 and F1."""
        return figures(found, self.instances, self.scored, LIKELY)[[0, 2]]

    @contextmanager
    def half(self, scored: bool) -> Iterator[Engine]:
        def wanted(photo: StoredPhoto) -> bool:
            return (photo.path in self.scored) == scored

        with copy_of(self.engine.collection, wanted, None, None) as copy, Engine(copy.directory) as engine:
            yield engine


def _stem(path: str) -> str:
    return Path(path).stem


def _hits(engine: Engine, caption: str, least: float = LEAST, **options: object) -> list[Hit]:
    return list(engine.matches(SearchQuery(caption=caption, min_probability=least, **options)))


def _found(hits: list[Hit]) -> list[tuple[float, str, Box]]:
    return [(hit.probability or 0, hit.image, hit.box) for hit in hits]


def by_rule(hits: list[Hit], any_right: bool, any_wrong: bool) -> list[Hit]:
    """One a photo: the best hits until one is right, deeper ones until one is wrong, and then those nearest to 50%."""
    if any_right:
        hits = sorted(hits, key=lambda hit: abs((hit.probability or 0) - 0.5)) if any_wrong else hits[10::8]
    firsts: dict[str, Hit] = {}
    return [hit for hit in hits if firsts.setdefault(hit.image, hit) is hit][:_PER_ROUND]


def as_offered(hits: list[Hit], any_right: bool, any_wrong: bool) -> list[Hit]:
    photos = np.unique([hit.image for hit in hits], return_inverse=True)[1]
    return [
        hits[at] for at in most_teaching(photos, np.array([hit.probability for hit in hits], np.float32))[:_PER_ROUND]
    ]


def _review(domain: Domain, name: str, choose: Choice, seconds: list[float]) -> Iterator[list[Hit]]:
    """The hits after each number of `MARKS`."""
    marks: dict[str, list[int]] = {"right": [], "wrong": []}
    for made in range(0, MARKS[-1] + 1, _PER_ROUND):
        # Reading every hit takes longest, so the unlikely ones are read only where they are needed.
        for least in (LEAST,) if made in MARKS else (_DOUBTFUL, LEAST):
            hits, marked = (
                _hits(domain.engine, domain.queries[name], least, **marks),
                {*marks["right"], *marks["wrong"]},
            )
            open_hits = [hit for hit in hits if hit.image not in domain.scored and hit.id not in marked]
            if len(chosen := choose(open_hits, bool(marks["right"]), bool(marks["wrong"]))) == _PER_ROUND:
                break
        if made in MARKS:
            yield [hit for hit in hits if hit.image in domain.scored]
        for hit in chosen if made < MARKS[-1] else ():
            marks["right" if domain.is_right(name, hit) else "wrong"].append(hit.id)
    started = time.process_time()
    domain.engine.search(domain.queries[name], k=50, **marks)
    seconds.append(time.process_time() - started)


def curve(domains: list[Domain]) -> None:
    rows, estimates, seconds = [], [], list[float]()
    for title, choose in (("By a fixed rule", by_rule), ("As offered", as_offered)):
        cells = []
        for domain in domains:
            reviews = {name: list(_review(domain, name, choose, seconds)) for name in domain.queries}
            steps = [{name: hits[at] for name, hits in reviews.items()} for at in range(len(MARKS))]
            cells.append([domain.figures({name: _found(hits) for name, hits in step.items()}) for step in steps])
            rows.append([title, domain.name, *map(_pair, cells[-1])])
            estimates.append([title, domain.name, *(_estimates(domain, step) for step in steps)])
        rows.append([title, "Mean", *map(_pair, np.mean(cells, axis=0))])
    table(("Marks chosen", "AP50 / F1", *map(str, MARKS)), rows)
    table(("Marks chosen", "Precision, estimated / true; missed, estimated / true", *map(str, MARKS)), estimates)
    print(
        f"A page of hits after {MARKS[-1]} marks takes {spread([1000 * each for each in seconds], 0)} ms of CPU time.\n"
    )


def _estimates(domain: Domain, hits: dict[str, list[Hit]]) -> str:
    """Over all classes' hits together. A missed match is a right hit under 50%."""
    chances = np.array([hit.probability for each in hits.values() for hit in each])
    right = np.array([domain.is_right(name, hit) for name, each in hits.items() for hit in each])
    likely, unlikely = chances >= LIKELY, (chances < LIKELY) & (chances >= _DOUBTFUL)
    precision = f"{100 * chances[likely].mean():.0f} / {100 * right[likely].mean():.0f}" if likely.any() else "none"
    return f"{precision}; {chances[unlikely].sum():.0f} / {right[~likely].sum()}"


def carried(domains: list[Domain]) -> None:
    """Each set is taught from the boxes of one half, without captions. Its file goes to the other halves."""
    rows, files = [], {}
    with ExitStack() as stack:
        folder, others = Path(stack.enter_context(TemporaryDirectory())), {}
        for domain in domains:
            others[domain.name], files[domain.name] = stack.enter_context(domain.half(True)), folder / domain.name
            with domain.half(False) as home:
                teach_boxes(home, domain.instances, set=domain.name, classes=list(domain.queries))
                Concepts(home).export_file(domain.name, files[domain.name])
            other = others[domain.name]
            before = domain.figures({name: _found(_hits(other, caption)) for name, caption in domain.queries.items()})
            Concepts(other).import_file(files[domain.name])
            after = domain.figures({name: _found(_hits(other, f"[{name}]")) for name in domain.queries})
            rows.append([domain.name, _pair(before), _pair(after), f"{files[domain.name].stat().st_size / 1e6:.1f}"])
        table(("AP50 / F1 on the other half", "The queries", "The carried concepts", "File, MB"), rows)
        rows = []
        for source, target in permutations(domains, 2):
            Concepts(other := others[target.name]).import_file(files[source.name])
            plain = find(other, list(source.queries.values()), ignore_concepts=True)
            rows.append([source.name, target.name, len(plain), len(find(other, set=source.name))])
        table(("Concepts of", "In a collection of", "Matches of the queries", "Of the concepts"), rows)


def _pair(cell: np.ndarray) -> str:
    return " / ".join(f"{figure:.1f}" for figure in cell)


def main() -> None:
    parts = {"curve": curve, "carried": carried}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path)
    parser.add_argument("collections", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    given = parser.parse_args()
    with ExitStack() as stack:
        engines = {name: stack.enter_context(Engine(given.collections / name)) for name in QUERIES}
        domains = [Domain(name, engine, given.sets / name / "instances.json") for name, engine in engines.items()]
        for part in given.parts:
            parts[part](domains)


if __name__ == "__main__":
    main()
