"""Making the lexicon."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from probe.encoders.image_text.tower import ImageTextTower
from probe.encoders.owlvit_tower import OwlVitTextTower
from probe.encoders.runtimes import load_text_network
from probe.recipes.class_head import load_owlvit
from probe.recipes.context.text.lexicon import Lexicon, Words
from probe.text.naming import WORD, Names
from probe.training.linear import compact
from store.progress import Progress
from store.records import Floats
from store.vectors import unit

_WORDS_PER_STEP = 64
_LEAST_USES = 3


def spellings_of(names: Iterable[str], texts: Sequence[str]) -> tuple[list[str], int]:
    """The names, then every other word of the texts; and how many names there are.

    Two names that the texts often join are a name too: such compounds are where a word's senses part.
    """
    listed = list(dict.fromkeys(" ".join(name.casefold().split()) for name in names if name.strip()))
    known, words = Names(listed), {word for text in texts for word in WORD.findall(text.casefold())}
    joined = Counter(
        f"{first} {second}"
        for text in texts
        for (one, first), (other, second) in pairwise(known.find(text))
        if text[one.span[1] : other.span[0]] == " " and (one.word.casefold(), other.word.casefold()) == (first, second)
    )
    listed += sorted(name for name, uses in joined.items() if uses >= _LEAST_USES and name.count(" ") == 1)
    return listed + sorted(word for word in words if word.isalpha() and not any(known.find(word))), len(listed)


def embedder_vectors(tower: ImageTextTower, words: Sequence[str], progress: Progress) -> Floats:
    """Of the bare word: a prompt around it would be in one language."""
    vectors: list[Floats] = []
    for start in range(0, len(words), _WORDS_PER_STEP):
        vectors += list(tower.vectors(words[start : start + _WORDS_PER_STEP]))
        progress("Encoding words", len(vectors), len(words))
    return np.array(vectors)


def detector_vectors(owlvit: str, words: Sequence[str], device: str, progress: Progress) -> Floats:
    tower = OwlVitTextTower(load_text_network(owlvit, None, device, "training"))
    return unit(tower.read_words(words, progress) @ text_projection(owlvit))


def text_projection(owlvit: str) -> Floats:
    return compact(load_owlvit(owlvit).owlvit.text_projection.weight.numpy().T)


def make_lexicon(
    spellings: Sequence[str], names: int, embedder: Floats, detector: Floats, thingness: Floats
) -> Lexicon:
    means = embedder[:names].mean(axis=0), detector[:names].mean(axis=0)
    return Lexicon.of(spellings, names, Words(embedder - means[0], detector - means[1], thingness), means)
