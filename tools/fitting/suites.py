"""Six figures for what a caption adds to a word, from queries that are made of captions and people's boxes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from probe.evaluation.box_precision import Found, TrueBoxes
from probe.text.mentions import Mention
from store.boxes import SAME_OBJECT, overlaps
from store.progress import Progress, silent

FIGURES = ("kind P@10", "own@1", "sense P@10", "company P@5", "action P@10", "colour AUC")
_DEPTHS = {"kind": 10, "sense": 10, "company": 5, "action": 10, "colour": 1000}
_CAPTIONS_PER_CLASS = 10

Captions = Sequence[tuple[int, str]]
"""Each caption with its photo's id."""


@dataclass(frozen=True)
class Wording:
    """`vague` and `verbs` map a word to its classes, separated by commas."""

    vague: Mapping[str, str]
    verbs: Mapping[str, str]
    people: Sequence[str]
    nearness: str
    attributes: Sequence[str]


STANDARD = Wording(
    vague={
        "board": "surfboard,skateboard,snowboard",
        "bike": "bicycle,motorcycle",
        "animal": "giraffe,zebra,elephant,cow,horse,sheep,dog,cat,bird",
        "vehicle": "bus,train,truck,airplane,boat",
        "food": "pizza,cake,sandwich,donut",
        "device": "laptop,cell phone,remote",
        "toy": "kite,frisbee,teddy bear",
        "seat": "bench,couch,toilet,chair",
    },
    verbs={
        "riding": "horse,motorcycle,bicycle,skateboard,surfboard",
        "holding": "umbrella,tennis racket,baseball bat,cell phone,frisbee",
        "sitting on": "bench,couch",
        "using": "laptop",
        "wearing": "tie",
    },
    people=("man", "person"),
    nearness="near",
    attributes=(
        "black",
        "white",
        "red",
        "blue",
        "green",
        "yellow",
        "brown",
        "orange",
        "pink",
        "purple",
        "silver",
        "gray",
    ),
)


@dataclass(frozen=True)
class SuiteQuery:
    """A hit must be a box of `name`. `photos` are the caption's own, those with the company, or those with the colour.

    `other` is the class that an action's hit must touch, and `rivals` are the photos with another colour.
    """

    suite: str
    mention: Mention
    name: str
    photos: frozenset[int] = frozenset()
    other: str = ""
    rivals: frozenset[int] = frozenset()

    @property
    def depth(self) -> int:
        return _DEPTHS[self.suite]


def suite_queries(truth: TrueBoxes, captions: Captions, wording: Wording = STANDARD) -> list[SuiteQuery]:
    shown = {name: frozenset(by_photo) for name, by_photo in sorted(truth.items())}
    kinds = (_named(shown, captions, 10), _vague(shown, captions, wording), _company(shown, wording))
    return [
        query for some in (*kinds, _actions(shown, wording), _described(shown, captions, wording)) for query in some
    ]


def measure(
    queries: Sequence[SuiteQuery],
    truth: TrueBoxes,
    search: Callable[[Mention, int], Found],
    progress: Progress = silent,
) -> dict[str, float | None]:
    """Each figure as a share, in which every class weighs the same. None where there is no such query."""
    values: dict[str, dict[str, list[float]]] = {figure: defaultdict(list) for figure in FIGURES}
    for done, query in enumerate(queries, start=1):
        for figure, value in _figures(query, search(query.mention, query.depth), truth):
            values[figure][query.other or query.name].append(value)
        progress("Measuring the suites", done, len(queries))
    means = {figure: [np.mean(each) for each in classes.values()] for figure, classes in values.items()}
    return {figure: float(np.mean(each)) if each else None for figure, each in means.items()}


def right_hits(hits: Found, boxes: Mapping[int, Sequence[tuple[float, ...]]]) -> list[bool]:
    """Each true box makes only one hit right."""
    claimed: set[tuple[int, int]] = set()
    verdicts = []
    for photo, box in hits:
        fitting = np.flatnonzero(overlaps(box, boxes[photo])[0] >= SAME_OBJECT).tolist() if photo in boxes else []
        free = [(photo, number) for number in fitting if (photo, number) not in claimed]
        claimed.update(free[:1])
        verdicts.append(bool(free))
    return verdicts


def _figures(query: SuiteQuery, hits: Found, truth: TrueBoxes) -> Iterator[tuple[str, float]]:
    verdicts = right_hits(hits, truth[query.name])
    right = [(place, *hit) for place, (hit, verdict) in enumerate(zip(hits, verdicts, strict=True)) if verdict]
    if query.suite == "colour":
        first = {photo: place for place, photo, _ in reversed(right)}
        ours, rivals = (
            np.array([first.get(photo, query.depth) for photo in side]) for side in (query.photos, query.rivals)
        )
        yield "colour AUC", float(np.mean(np.sign(rivals[None] - ours[:, None]) + 1) / 2)
        return
    if query.suite == "kind":
        yield "own@1", any(place == 0 and photo in query.photos for place, photo, _ in right)
    elif query.suite == "company":
        right = [hit for hit in right if hit[1] in query.photos]
    elif query.suite == "action":
        right = [hit for hit in right if overlaps(hit[2], truth[query.other].get(hit[1], [])).any()]
    yield f"{query.suite} P@{query.depth}", len(right) / query.depth


def _mention(before: str, word: str, after: str = "") -> Mention:
    return Mention(before + word + after, (len(before), len(before) + len(word)))


def _named(shown: Mapping[str, frozenset[int]], captions: Captions, least_photos: int) -> Iterator[SuiteQuery]:
    for name, photos in shown.items():
        pattern, used = re.compile(rf"\b{re.escape(name)}\b", re.IGNORECASE), set[int]()
        for photo, caption in captions if len(photos) >= least_photos else ():
            if len(used) < _CAPTIONS_PER_CLASS and photo in photos - used and (match := pattern.search(caption)):
                used.add(photo)
                yield SuiteQuery("kind", Mention(caption, match.span()), name, frozenset([photo]))


def _vague(shown: Mapping[str, frozenset[int]], captions: Captions, wording: Wording) -> Iterator[SuiteQuery]:
    for query in _named(shown, captions, 8):
        caption, (start, stop) = query.mention.caption, query.mention.span
        for word in _words_for(query.name, wording.vague):
            mention = _mention(caption[:start], word, caption[stop:])
            if query.name.lower() not in mention.caption.lower():
                yield replace(query, suite="sense", mention=mention)


def _company(shown: Mapping[str, frozenset[int]], wording: Wording) -> Iterator[SuiteQuery]:
    """Only where the company is the exception, so that the word alone would not find it."""
    for name, other in permutations(shown, 2):
        both = shown[name] & shown[other]
        if other != "person" and len(shown[name]) >= max(15, 3 * len(both)) and len(both) >= 5:
            yield SuiteQuery("company", _mention("a ", name, f" {wording.nearness} a {other}"), name, both)


def _actions(shown: Mapping[str, frozenset[int]], wording: Wording) -> Iterator[SuiteQuery]:
    for thing, photos in shown.items():
        if len(photos & shown.get("person", frozenset())) >= 10:
            for verb in _words_for(thing, wording.verbs):
                for who in wording.people:
                    yield SuiteQuery("action", _mention("a ", who, f" {verb} a {thing}"), "person", other=thing)


def _described(shown: Mapping[str, frozenset[int]], captions: Captions, wording: Wording) -> Iterator[SuiteQuery]:
    """A caption gives a thing an attribute that stands at most one word before its name."""
    attribute = "|".join(wording.attributes)
    for name, photos in shown.items():
        spelled = "(?:air)?plane" if name == "airplane" else re.escape(name)
        phrase = re.compile(rf"\b((?:(?:{attribute})(?:,| and| &)? )+)(?:\w+ )??{spelled}\b", re.IGNORECASE)
        said: dict[int, set[str]] = defaultdict(set)
        for photo, caption in captions:
            for words in phrase.findall(caption) if photo in photos else ():
                said[photo].update(re.findall(attribute, words.lower()))
        for word in wording.attributes:
            having = frozenset(photo for photo, words in said.items() if word in words)
            if having and len(rivals := frozenset(said) - having) >= 2:
                yield SuiteQuery("colour", _mention(f"a {word} ", name), name, having, rivals=rivals)


def _words_for(name: str, table: Mapping[str, str]) -> Iterable[str]:
    return (word for word, names in table.items() if name in names.split(","))
