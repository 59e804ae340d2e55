"""The queries. No two of a kind are the same, so that no cache can answer one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from random import Random

from benchmarks.clients import Query
from probe.data.pairs import label_names
from probe.data.splits import split_of
from probe.text.naming import plurals
from store import Collection

PLAIN, COCO, CONCEPT = "plain", "COCO caption", "concept"
CLAUSES = ("without", "number", "side", "company", "verb")
_ADJECTIVES = (
    *("red", "blue", "green", "yellow", "black", "white", "brown", "grey", "pink", "purple"),
    *("old", "new", "dirty", "wet", "striped", "wooden", "colorful", "dark", "shiny", "broken"),
)
_COMMON_NAMES, _CONCEPTS = 120, 8


def distinct_queries(collection: Collection) -> Iterator[Query]:
    """One for each caption, those of test photos first."""
    names, used = label_names(collection), set()
    for photo in sorted(collection.photos(), key=lambda photo: split_of(photo.identity) != "test"):
        for number, caption in enumerate(collection.captions(photo)):
            if caption.lower() not in used and (mentions := list(names.find(caption))):
                used.add(caption.lower())
                yield {"caption": caption, "word": mentions[number % len(mentions)][0].word}


class Queries:
    """Of each kind, from the things that the collection's captions name, and name together."""

    def __init__(self, collection: Collection) -> None:
        names, real = label_names(collection), list(distinct_queries(collection))
        named = [list(dict.fromkeys(name for _, name in names.find(each["caption"]))) for each in real]
        common = [name for name, _ in Counter(name for each in named for name in each).most_common(_COMMON_NAMES)]
        pairs = [pair for pair, _ in Counter(tuple(each[:2]) for each in named if each[1:]).most_common(300)]
        held = [thing for doer, thing in pairs if doer in ("man", "woman", "person")]
        self.concepts = {f"my{name.replace(' ', '')}": name for name in common[:_CONCEPTS]}
        captions = {
            PLAIN: [f"a {adjective} [{name}]" for adjective, name in product(_ADJECTIVES, common)],
            CONCEPT: [f"a {adjective} [{name}]" for adjective, name in product(_ADJECTIVES, self.concepts)],
            "without": [f"a [{own}] without a {other}" for own, other in pairs],
            "number": [f"{count} [{plurals(name)[0]}]" for count, name in product(("two", "three"), common[:60])],
            "side": [f"a [{own}] to the left of a {other}" for own, other in pairs],
            "company": [f"a [{own}] next to a {other}" for own, other in pairs],
            "verb": [f"a [{doer}] holding a {thing}" for doer, thing in product(("man", "woman"), dict.fromkeys(held))],
        }
        self._left = {kind: map(_pointed, Random(kind).sample(each, len(each))) for kind, each in captions.items()}
        self._real = iter(real)

    def take(self, kind: str, count: int) -> Sequence[Query]:
        taken = [query for _, query in zip(range(count), self._left.get(kind, self._real), strict=False)]
        if len(taken) < count:
            raise SystemExit(f"The collection's captions give too few queries of the kind {kind}.")
        return taken


def _pointed(caption: str) -> Query:
    word = caption[caption.index("[") + 1 : caption.index("]")]
    return {"caption": caption.replace("[", "").replace("]", ""), "word": word}
