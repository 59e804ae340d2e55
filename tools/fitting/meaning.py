"""Queries that test whether a caption is obeyed: "without", sides, numbers, verbs, and who does them.

Each names true boxes that fit it, and boxes of the same class that contradict it. Others are left out.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product
from pathlib import Path

from pydantic_core import from_json

from probe.evaluation.box_precision import TrueBoxes
from probe.text.mentions import Mention, unbracket
from probe.text.naming import plurals
from store import StoredPhoto
from store.boxes import overlaps
from store.records import Box
from tools.fitting.suites import SuiteQuery

Placed = tuple[int, Box]
"""A photo's id, and a box in it."""
_LARGE = 32 * 32
_SIDES = {"to the left of": (0, -1), "to the right of": (0, 1), "above": (1, -1), "below": (1, 1)}
_SAME_PLURAL = ("sheep", "skis")
# V-COCO's verbs as they are said before their thing.
SAID = {
    "carry": "carrying", "catch": "catching", "cut": "cutting", "drink": "drinking from", "eat": "eating",
    "hit": "hitting", "hold": "holding", "jump": "jumping with", "kick": "kicking", "lay": "lying on",
    "look": "looking at", "read": "reading", "ride": "riding", "sit": "sitting on", "skateboard": "skating on",
    "ski": "skiing on", "snowboard": "snowboarding on", "surf": "surfing on", "talk_on_phone": "talking on",
    "throw": "throwing", "work_on_computer": "working on",
}  # fmt: skip


@dataclass(frozen=True)
class Deed:
    """One of V-COCO's triples."""

    photo: int
    box: Box
    verb: str
    role: str
    thing: str
    thing_box: Box

    @property
    def is_sayable(self) -> bool:
        """Nobody eats a fork, which V-COCO lists as an instrument of eating."""
        return self.thing != "person" and not (self.role == "instr" and self.verb in ("eat", "cut", "hit"))


def read_deeds(file: Path, photos: Iterable[StoredPhoto]) -> list[Deed]:
    ids = {Path(photo.path).stem: photo.id for photo in photos}
    rows = [row for row in map(from_json, file.read_bytes().splitlines()) if row["photo"] in ids]
    return [
        Deed(ids[row["photo"]], tuple(row["box"]), row["verb"], row["role"], row["thing"], tuple(row["thing_box"]))
        for row in rows
    ]


@dataclass(frozen=True)
class MeaningQuery:
    """`name` is the class that is looked for, and `group` the one by which figures are averaged.

    `lacking` are the class's boxes in photos without the other thing. They count only for the calibration.
    """

    suite: str
    mention: Mention
    name: str
    group: str
    fitting: Sequence[Placed]
    contradicting: Sequence[Placed]
    lacking: Sequence[Placed] = ()


def meaning_queries(truth: TrueBoxes, deeds: Iterable[Deed]) -> list[MeaningQuery]:
    return [*_without(truth), *_sides(truth), *_numbers(truth), *_deeds(truth, deeds)]


def _query(
    suite: str, text: str, name: str, yes: Sequence[Placed], no: Sequence[Placed], least: int, group: str = ""
) -> Iterator[MeaningQuery]:
    if min(len(yes), len(no)) >= least and (mention := unbracket(text)):
        yield MeaningQuery(suite, mention, name, group or name, yes, no)


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _is_large(box: Box) -> bool:
    return _area(box) >= _LARGE


def _large(boxes: Mapping[int, Sequence[Box]], photos: Iterable[int]) -> list[Placed]:
    return [(photo, box) for photo in sorted(photos) for box in boxes[photo] if _is_large(box)]


def _without(truth: TrueBoxes) -> Iterator[MeaningQuery]:
    for number, (one, other) in enumerate(permutations(sorted(truth), 2)):
        own, others = truth[one], truth[other]
        touching = [at for at in _large(own, own.keys() & others.keys()) if overlaps(at[1], others[at[0]]).any()]
        if len(dict(touching)) >= 8:
            text = f"a [{one}] {'and no' if number % 2 else 'without a'} {other}"
            yield from _query("without", text, one, _large(own, own.keys() - others.keys()), touching, 3)


def _sides(truth: TrueBoxes) -> Iterator[MeaningQuery]:
    for (one, other), (words, (axis, sign)) in product(permutations(sorted(truth), 2), _SIDES.items()):
        lying: dict[int, list[Placed]] = defaultdict(list)
        for photo, box in _large(truth[one], truth[one].keys() & truth[other].keys()):
            first, *more = truth[other][photo]
            if not more and _is_large(first):
                centre = (box[axis] + box[axis + 2]) / 2
                lying[int(centre > first[axis + 2]) - int(centre < first[axis])].append((photo, box))
        for query in _query("side", f"a [{one}] {words} a {other}", one, lying[sign], lying[-sign], 4):
            yield _with_lacking(query, truth, other, truth[one])


def _numbers(truth: TrueBoxes) -> Iterator[MeaningQuery]:
    for name, boxes in sorted(truth.items()):
        clear = {photo for photo, own in boxes.items() if all(map(_is_large, own))}
        many = name if name in _SAME_PLURAL else plurals(name)[0]
        for count, text in enumerate((f"a single [{name}]", f"two [{many}]", f"three [{many}]"), start=1):
            fitting = {photo for photo in clear if len(boxes[photo]) == count}
            if min(len(fitting), len(clear - fitting)) >= 3:
                yield from _query("number", text, name, _large(boxes, fitting), _large(boxes, clear - fitting), 3)


def _deeds(truth: TrueBoxes, deeds: Iterable[Deed]) -> Iterator[MeaningQuery]:
    """Against people who do something else with such a thing, and against the others in the doers' photos."""
    doers: dict[tuple[str, str], set[Placed]] = defaultdict(set)
    for deed in deeds:
        if deed.is_sayable:
            doers[deed.verb, deed.thing].add((deed.photo, deed.box))
    people, labelled = truth.get("person", {}), {photo for some in doers.values() for photo, _ in some}
    for (verb, thing), yes in sorted(doers.items()):
        text = f"a [person] {SAID[verb]} a {thing}"
        otherwise = {doer for (_, each), some in doers.items() if each == thing for doer in some} - yes
        yield from _query("verb", text, "person", sorted(yes), sorted(otherwise), 2, thing)
        present = _large(people, dict(yes).keys() & people.keys())
        idle = [at for at in present if all(photo != at[0] or overlaps(at[1], box) < 0.7 for photo, box in yes)]
        for query in _query("who", text, "person", sorted(yes), idle, 1, thing):
            yield _with_lacking(query, truth, thing, labelled)


def company_queries(truth: TrueBoxes) -> Iterator[MeaningQuery]:
    """Whether the other thing is in the photo at all."""
    for one, other in permutations(sorted(truth), 2):
        own, others = truth[one], truth[other]
        if len(both := own.keys() & others.keys()) >= 12:
            lacking = _large(own, own.keys() - both)
            for query in _query("company", f"a [{one}] and a {other}", one, _large(own, both), lacking, 3):
                yield replace(query, contradicting=(), lacking=lacking)


def carried_queries(truth: TrueBoxes) -> Iterator[MeaningQuery]:
    """People who have a thing within their box, against those who touch none, be there one in their photo or not."""
    people = truth.get("person", {})
    for name, things in sorted(truth.items()):
        having: list[Placed] = []
        free: list[Placed] = []
        for photo, own in people.items():
            for box in own:
                if not overlaps(box, things.get(photo, [])).any():
                    free.append((photo, box))
                elif any(_holds(box, thing) for thing in things[photo]):
                    having.append((photo, box))
        if name != "person":
            yield from _query("carried", f"a [person] without a {name}", "person", free, having, 20, name)


def _holds(box: Box, thing: Box) -> bool:
    x, y = (thing[0] + thing[2]) / 2, (thing[1] + thing[3]) / 2
    return box[0] < x < box[2] and box[1] < y < box[3] and _area(thing) < _area(box) / 3


def described_queries(truth: TrueBoxes, queries: Iterable[SuiteQuery]) -> Iterator[MeaningQuery]:
    """From the colour suite. A caption is taken to describe its photo's largest thing of the class."""
    for query in queries:
        if query.suite == "colour":
            yes, no = (
                [(photo, max(truth[query.name][photo], key=_area)) for photo in sorted(photos)]
                for photos in (query.photos, query.rivals)
            )
            yield MeaningQuery("colour", query.mention, query.name, query.name, yes, no)


def _with_lacking(query: MeaningQuery, truth: TrueBoxes, other: str, among: Iterable[int]) -> MeaningQuery:
    own = truth[query.name]
    return replace(query, lacking=_large(own, (own.keys() & among) - truth.get(other, {}).keys()))
