"""How far a word names a thing that has a box: by the word itself, and by its place in a caption."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from probe.encoders.image_text.tower import ImageTextTower
from probe.recipes.context.perceptron import Perceptron
from probe.recipes.context.text.lexicon import Lexicon
from probe.text.mentions import Mention
from probe.text.naming import plurals
from probe.text.words import heads, telling_words
from store.inputs.text import read_text
from store.records import Floats
from store.vectors import unit
from tools.fitting.tasks import with_word

# The numbers of WordNet's lexicographer files.
_THINGS = {5, 6, 8, 13, 18, 20}  # animals, artifacts, body parts, food, people, plants
_SETTINGS = {4, 11, 19, 22, 26, 28}  # acts, events, phenomena, processes, states, times
_NOUNS, _VERBS = range(3, 29), range(29, 44)
_CAPTIONS = 1200
_USES_PER_WORD = 6


@dataclass(frozen=True)
class Dictionary:
    """For each word, the weight of its senses in each of WordNet's lexicographer files."""

    senses: dict[str, dict[int, float]]

    @classmethod
    def read(cls, sense_index: Path) -> "Dictionary":
        senses: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        for key, _, rank, uses in map(str.split, read_text(sense_index).splitlines()):
            word, _, place = key.replace("_", " ").partition("%")
            file = int(place.split(":")[1])
            forms = [word, *plurals(word)] if file in _NOUNS or file in _VERBS else [word]
            if file in _VERBS:
                forms += [f"{word.removesuffix('e')}ing", f"{word}{word[-1]}ing"]
            for form in forms:
                senses[form][file] += int(uses) + 1 / int(rank)
        return cls(dict(senses))

    def thing_share(self, word: str) -> float:
        files = self.senses.get(word, {})
        return sum(files[file] for file in files.keys() & _THINGS) / (sum(files.values()) or 1)

    def common_nouns(self) -> list[str]:
        return [word for word, files in self.senses.items() if sum(files.get(file, 0) for file in _NOUNS) > 4]

    def names_a_setting(self, word: str) -> bool:
        nouns = {file for file in self.senses.get(word, ()) if file in _NOUNS}
        return bool(nouns) and nouns <= _SETTINGS


def of_words(spellings: Sequence[str], names: int, embedder: Floats, detector: Floats, known: Dictionary) -> Floats:
    """The first `names` words are names. Likeness to them misses broad words, which the dictionary supplies."""
    shares = np.array([known.thing_share(word) for word in spellings])
    thingness = np.maximum(_likeness_to_names(embedder, detector, names), 4 * (shares - 0.45)).clip(0, 1)
    settings = np.array([known.names_a_setting(word) for word in spellings])
    capped: Floats = np.where(settings, np.minimum(thingness, 0.2), thingness).astype(np.float32)
    return capped


def _likeness_to_names(embedder: Floats, detector: Floats, names: int) -> Floats:
    """By a classifier that did not see the word."""
    is_name = np.arange(len(embedder)) < names
    sides, nearest = [unit(side - side[:names].mean(axis=0)) for side in (embedder, detector)], []
    for side in sides:
        likeness = side @ side[:names].T
        np.fill_diagonal(likeness, -1)
        nearest.append(4 * likeness.max(axis=1))
    classifier = LogisticRegression(C=3, class_weight="balanced", max_iter=200)
    features = np.column_stack([*sides, *nearest])
    chances = cross_val_predict(classifier, features, is_name, method="predict_proba")[:, 1]
    return np.where(is_name, 1, 2.5 * (chances - 0.3))


def fit_slot_probe(tower: ImageTextTower, lexicon: Lexicon, captions: Sequence[str], known: Dictionary) -> Perceptron:
    """The logit that a word's tokens stand where a thing would, as in "he holds a [treat]".

    Random nouns are put in things' places, so that it learns the place and not the word.
    """
    rng = Random(0)
    nouns = [word for word in known.common_nouns() if word.isalpha() and not word.endswith(("ing", "s"))]
    examples: dict[Mention, bool] = {}
    uses: dict[int, int] = defaultdict(int)
    for caption in rng.sample(captions, min(_CAPTIONS, len(captions))):
        rows = {each: row for each in telling_words(caption) if (row := lexicon.row_of(each.word)) is not None}
        things = heads([each for each, row in rows.items() if lexicon.thingness[row] > 0.9])
        for each, row in rows.items():
            if (each in things or lexicon.thingness[row] < 0.25) and uses[row] < _USES_PER_WORD:
                examples[each], uses[row] = each in things, uses[row] + 1
        if things:
            examples[with_word(rng.choice(things), rng.choice(nouns))] = True
    states = []
    for mention in examples:
        window = tower.window(mention)
        states.append(tower.read([window])[0].states[window.positions(mention.span)].mean(axis=0, dtype=np.float32))
    fitted = LogisticRegression(C=20, max_iter=500).fit(states, list(examples.values()))
    return Perceptron.without_units(fitted.coef_[0], fitted.intercept_)
