"""The queries that the shipped networks learn from, made from captions and people's boxes.

None of the vague words or relations here is one that the evaluation's suites use.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from random import Random

import regex

from probe.evaluation.box_precision import TrueBoxes
from probe.text.mentions import Mention
from probe.text.naming import Names
from probe.text.words import content_words, telling_words

# Each vaguer word with the COCO classes that it may stand for.
_VAGUER = {
    "creature": "bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe",
    "mammal": "horse,sheep,cow,elephant,bear,zebra,giraffe",
    "pet": "cat,dog",
    "transport": "bicycle,car,motorcycle,airplane,bus,train,truck,boat",
    "machine": "motorcycle,airplane,train,laptop,microwave,parking meter",
    "gear": "skis,snowboard,skateboard,surfboard,tennis racket,baseball bat,baseball glove",
    "equipment": "frisbee,kite,skis,skateboard,surfboard,tennis racket,baseball bat,keyboard",
    "meal": "sandwich,pizza,hot dog",
    "snack": "banana,apple,donut,cake,hot dog,carrot",
    "fruit": "banana,apple,orange",
    "utensil": "fork,knife,spoon",
    "container": "bottle,cup,bowl,vase,suitcase",
    "furniture": "bench,chair,couch,bed,dining table",
    "gadget": "laptop,mouse,remote,keyboard,cell phone",
    "appliance": "microwave,oven,refrigerator,tv",
    "fixture": "toilet,sink,fire hydrant,traffic light,clock",
    "accessory": "umbrella,handbag,tie,backpack",
    "thing": "kite,frisbee,umbrella,teddy bear,skateboard,pizza,cell phone,toothbrush,scissors,book,clock",
}
_BESIDE = ("a {} beside a {}", "a {} and a {}", "a {} next to a {}", "the {} by the {}")
_TOUCHING = ("a {} on a {}", "a {} with a {}", "a {} carrying a {}", "a {} playing with a {}", "a {} has a {}")
_ALONE = ("{}", "a {}", "a photo of a {}")
_CAPTIONS_PER_CLASS = 28
_PAIRS = 700
_BRIEF_SHARE = 0.45
_LEAST_PHOTOS = 3


@dataclass(frozen=True)
class Task:
    """A hit is right if it is a box of `name`, in a photo with the `company` classes, and touches one if `touching`.

    `photo` is the photo that the caption was written for. With `among`, only a hit in those photos is right.
    """

    group: str
    mention: Mention
    name: str
    photo: int | None = None
    company: tuple[str, ...] = ()
    touching: bool = False
    among: frozenset[int] | None = None


def make_tasks(truth: TrueBoxes, captions: Sequence[tuple[int, str]], withheld: frozenset[str]) -> list[Task]:
    truth = {
        name: boxes for name, boxes in sorted(truth.items()) if len(boxes) >= _LEAST_PHOTOS and name not in withheld
    }
    rng = Random(0)
    alone = [Task("alone", filled(template, name), name) for name in truth for template in _ALONE]
    natural = list(_natural(truth, captions, rng))
    return [
        *alone,
        *natural,
        *_swapped(natural, rng),
        *_described(natural, captions),
        *_pairs(truth, rng),
        *_touching(truth, rng),
        *_brief(natural, rng),
    ]


def filled(template: str, word: str, *others: str) -> Mention:
    start = template.index("{}")
    return Mention(template.format(word, *others), (start, start + len(word)))


def with_word(mention: Mention, word: str) -> Mention:
    start, stop = mention.span
    return Mention(mention.caption[:start] + word + mention.caption[stop:], (start, start + len(word)))


def _natural(truth: TrueBoxes, captions: Sequence[tuple[int, str]], rng: Random) -> Iterator[Task]:
    names, by_name = Names(truth), defaultdict(list)
    for photo, caption in captions:
        named = {name: mention for mention, name in names.find(caption) if photo in truth[name]}
        for name, mention in named.items():
            by_name[name].append(Task("natural", mention, name, photo, tuple(named.keys() - {name})))
    for tasks in by_name.values():
        yield from rng.sample(tasks, min(len(tasks), _CAPTIONS_PER_CLASS))


def _swapped(natural: Sequence[Task], rng: Random) -> Iterator[Task]:
    for task in natural:
        words = [word for word, names in _VAGUER.items() if task.name in names.split(",")]
        if words and rng.random() < 0.75:
            mention = with_word(task.mention, rng.choice(words))
            if task.name not in mention.caption.casefold():
                yield replace(task, group="swapped", mention=mention)


def _described(natural: Sequence[Task], captions: Sequence[tuple[int, str]]) -> Iterator[Task]:
    """The name with the word before it, whatever that is, as in "a fluffy cat". It fits the photos
    whose captions have that word."""
    for task in natural:
        before = regex.search(r"(\w+) \Z", task.mention.caption[: task.mention.span[0]])
        if before and any(content_words(before[1])) and not before[1].endswith("ing"):
            mention = filled(f"a {before[1].casefold()} {{}}", task.name)
            saying = [photo for photo, caption in captions if before[1].casefold() in caption.casefold()]
            # Where only one of a photo's captions has the word, other photos that it fits will lack it too.
            group = "described" if saying.count(task.photo or 0) > 1 else "loosely described"
            yield replace(task, group=group, mention=mention, company=(), among=frozenset(saying))


def _brief(natural: Sequence[Task], rng: Random) -> Iterator[Task]:
    """The name with one other word of its caption, as people type it: "a sleeping cat", or "a dog running".

    Few photos may fit that word, and the hits after those must still be of the kind.
    """
    for task in natural:
        start, stop = task.mention.span
        words = [each for each in telling_words(task.mention.caption) if each.span[1] < start or each.span[0] > stop]
        verbs = [each for each in words if each.word.endswith("ing")]
        if words and rng.random() < _BRIEF_SHARE:
            word = rng.choice(verbs if verbs and rng.random() < 0.6 else words).word.casefold()
            template = rng.choice([f"a {word} {{}}", f"a {{}} {word}"])
            yield replace(task, group="brief", mention=filled(template, task.name), company=())


def _pairs(truth: TrueBoxes, rng: Random) -> list[Task]:
    tasks = [
        Task("pair", filled(rng.choice(_BESIDE), one, other), one, company=(other,))
        for one, other in permutations(truth, 2)
        if _LEAST_PHOTOS < len(truth[one].keys() & truth[other].keys()) <= len(truth[one]) / 2
    ]
    return rng.sample(tasks, min(len(tasks), _PAIRS))


def _touching(truth: TrueBoxes, rng: Random) -> Iterator[Task]:
    for name, boxes in truth.items():
        if name != "person" and len(boxes.keys() & truth.get("person", {}).keys()) >= 8:
            for who in ("person", "guy", "adult"):
                mention = filled(rng.choice(_TOUCHING), who, name)
                yield Task("touching", mention, "person", company=(name,), touching=True)
