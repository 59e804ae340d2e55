"""One pass of the embedder's text tower over the caption, and the probe over its tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np
import regex

from probe.encoders import Encoded
from probe.encoders.image_text.tokens import Span, Window
from probe.encoders.image_text.tower import ImageTextTower, TowerOutput
from probe.encoders.text_features import TextFeatures
from probe.recipes.context.perceptron import Perceptron
from probe.recipes.context.text.lexicon import Lexicon, Words
from probe.recipes.context.text.rare_words import RareWords
from probe.recipes.weights import Weights
from probe.retrieval.calibration import sigmoid
from probe.text.mentions import LETTER, UNSPACED, Mention
from probe.text.words import heads, telling_words
from store.progress import Progress, silent
from store.records import Floats
from store.vectors import unit

MOST_OTHERS = 4
_LEAST_THINGNESS = 0.5
_MOST_WORDS_READ = 4
# Alone, a word that is spelled like an English one is read as that. These words before it make the tower read it in
# their own language, in which it is taken if its nearest word is then another by this much.
_FRAMES = {"de": "ein", "es": "foto de un", "fr": "un", "it": "foto di un", "nl": "een", "pt": "foto de um"}
_OTHER_MEANING = 0.1
_WORD_BEFORE = regex.compile(r"(?r)(\w{1,30}) \Z")
_MENTIONS_PER_STEP = 64
_CACHED_WORDS = 1024
_WORD = regex.compile(rf"{LETTER}+|{UNSPACED.pattern}+", regex.V1)


@dataclass(frozen=True, eq=False)
class TokenProbe(Weights):
    """A linear map from the mean of a word's token states."""

    state_mean: Floats
    weights: Floats

    def __call__(self, states: Floats) -> Floats:
        predicted: Floats = (states - self.state_mean) @ self.weights
        return predicted


@dataclass(frozen=True, eq=False)
class EncodedMention:
    """`row` is the word's in the lexicon, and `in_context` the direction of its vector as its tokens predict it.

    `caption` is the whole caption's vector less the mean word, and `others` are its other things, nearest first.
    `words_beside` counts its other content words.
    """

    mention: Mention
    tokens: tuple[str, ...]
    word: Words
    row: int | None
    states: Floats
    in_context: Floats
    caption: Floats
    others: Words
    described: bool
    words_beside: int

    @property
    def detail(self) -> int:
        """What the caption says besides the word: nothing (0), a word before it, one other thing, or several (3)."""
        return 1 + min(len(self.others), 2) if len(self.others) else int(self.described)


@dataclass(frozen=True, eq=False)
class CaptionFeatures(TextFeatures):
    mentions: Sequence[EncodedMention] = field(default=())

    def only(self, row: int) -> Self:
        return replace(super().only(row), mentions=self.mentions[row : row + 1])


class _CaptionWords(NamedTuple):
    """`rows` are in the lexicon. `rare` words are guessed from their states, `foreign` ones read alone."""

    rows: dict[Span, int]
    rare: list[Span]
    foreign: list[Span]


@dataclass(frozen=True)
class MentionEncoder:
    """From a word's tokens, `word_probe` predicts its own vector, and `slot_probe` whether it stands for a thing."""

    tower: ImageTextTower
    lexicon: Lexicon
    word_probe: TokenProbe
    slot_probe: Perceptron
    rare_words: RareWords | None = None

    @property
    def vocabulary(self) -> Self:
        return self

    def require_readable(self, mention: Mention) -> None:
        self.tower.window(mention)

    def read(self, mentions: Sequence[Mention], progress: Progress = silent) -> CaptionFeatures:
        encoded, found = [], []
        for start in range(0, len(mentions), _MENTIONS_PER_STEP):
            step = mentions[start : start + _MENTIONS_PER_STEP]
            windows = list(map(self._window, step))
            for mention, window, output in zip(step, windows, self.tower.read(windows), strict=True):
                positions = window.positions(mention.span)
                states = output.states[positions].astype(np.float32)
                tokens = tuple(mention.caption[slice(*window.spans[at])].strip() for at in positions)
                encoded.append(Encoded(tokens, states, states.mean(axis=0), output.vector))
                found.append(self._encoded(mention, tokens, window, output, states.mean(axis=0)))
            progress("Encoding captions", len(found), len(mentions))
        return CaptionFeatures(encoded, mentions=found)

    def things(self, caption: str) -> list[Mention]:
        window = self.tower.window(Mention.alone(caption))
        return [mention for mention, _ in self._things(caption, window, self.tower.read([window])[0])]

    def alone(self, text: str, language: str = "en") -> EncodedMention:
        """A word without a caption. The lexicon's need no pass of the tower."""
        word, mention = self.word(text, language), Mention.alone(text)
        window, states = self.tower.window(mention), self.word_probe.state_mean
        tokens = tuple(text[slice(*window.spans[at])].strip() for at in window.positions(mention.span))
        vector = word.embedder[0]
        return EncodedMention(mention, tokens, word, None, states, unit(vector), vector, word[:0], False, 0)

    def word(self, text: str, language: str = "en") -> Words:
        return self._remembered_word(text, language)

    @cached_property
    def _remembered_word(self) -> Callable[[str, str], Words]:
        return lru_cache(_CACHED_WORDS)(self._word)

    def _forms(self, text: str, language: str) -> list[str]:
        """The texts that the tower reads for a word."""
        framed = [f"{_FRAMES[language]} {text}"] if language in _FRAMES else []
        return framed + [text.strip()] * (self.lexicon.row_of(text) is None)

    def _word(self, text: str, language: str) -> Words:
        self.tower.vectors(self._forms(text, language))
        if (row := self.lexicon.row_of(text)) is not None:
            own = self.lexicon.words[row : row + 1]
        else:
            own = self._read_alone([text])
        if frame := _FRAMES.get(language):
            framed = self.vector(f"{frame} {text}")[None]
            likeness = self.lexicon.likeness(framed)[0]
            if likeness.max() - likeness[self.lexicon.likeness(own.embedder).argmax()] > _OTHER_MEANING:
                return self.lexicon.translate(framed)
        return self.rare_words.sharpened(text, own) if row is None and self.rare_words else own

    def vector(self, text: str) -> Floats:
        """The embedder's, less the mean word."""
        if (row := self.lexicon.rows.get(text.casefold())) is not None:
            return self.lexicon.words[row : row + 1].embedder[0]
        vector: Floats = self.tower.vectors([text])[0] - self.lexicon.embedder_mean
        return vector

    def names_another_thing(self, phrase: str, head: str) -> bool:
        """As "perro caliente" does, which is no dog. The lexicon lists such names only in English."""
        vectors = np.array([self.vector(phrase), self.vector(head)])
        of_phrase, of_head = self.lexicon.likeness(vectors)[:, : len(self.lexicon.name_words)]
        return bool(of_phrase.max() - of_phrase[of_head.argmax()] > _OTHER_MEANING)

    def is_name(self, text: str) -> bool:
        return (row := self.lexicon.row_of(text)) is not None and row < len(self.lexicon.name_words)

    def thingness(self, word: str, language: str) -> float:
        return float(self.word(word, language).thingness[0])

    def _read_alone(self, texts: Sequence[str]) -> Words:
        vectors = self.tower.vectors([text.strip() for text in texts])
        return self.lexicon.interpolate(vectors - self.lexicon.embedder_mean)

    def _window(self, mention: Mention) -> Window:
        """It wants the states of the word, and of those that are guessed from theirs."""
        window = self.tower.window(mention)
        return window.wanting([mention.span, *self._caption_words(mention.caption, window).rare])

    def _encoded(
        self, mention: Mention, tokens: tuple[str, ...], window: Window, output: TowerOutput, states: Floats
    ) -> EncodedMention:
        (start, stop), word = mention.span, self.word(mention.word, mention.language)
        things = self._things(mention.caption, window, output)
        # A thing that touches the word is part of its name, as in "baseball [bat]".
        apart = [(max(at.span[0] - stop, start - at.span[1]), thing) for at, thing in things]
        gap = 0 if UNSPACED.search(mention.word) else 2
        nearest = [thing for distance, thing in sorted(apart, key=lambda entry: entry[0]) if distance >= gap]
        others = Words.join([word[:0], *nearest[:MOST_OTHERS]])
        caption = output.vector - self.lexicon.embedder_mean
        row, in_context = self.lexicon.row_of(mention.word), unit(self.word_probe(states))
        before = _WORD_BEFORE.search(mention.caption, 0, start)
        described = bool(before and any(telling_words(before[1])) and before[1].casefold() in self.lexicon.rows)
        beside = len(list(telling_words(f"{mention.caption[:start]} {mention.caption[stop:]}")))
        if beside or len(others):
            in_slot = np.clip((sigmoid(self.slot_probe(states[:, None])) - 0.4) / 0.2, 0, 1)
            word = replace(word, thingness=np.maximum(word.thingness, in_slot))
        return EncodedMention(mention, tokens, word, row, states, in_context, caption, others, described, beside)

    def _caption_words(self, caption: str, window: Window) -> _CaptionWords:
        first, last = min(low for low, high in window.spans if high), max(high for _, high in window.spans)
        rows = {
            (first + at.span[0], first + at.span[1]): self.lexicon.rows[name]
            for at, name in self.lexicon.names.find(caption[first:last])
        }
        unknown, named = [], list(rows)
        for span in _word_spans(caption, first, last, window):
            if not any(low < span[1] and high > span[0] for low, high in named):
                if (row := self.lexicon.rows.get(caption[slice(*span)].casefold())) is not None:
                    rows[span] = row
                elif window.positions(span):
                    unknown.append(span)
        if len(unknown) > len(rows):  # The word probe learned from English, and guesses other languages badly.
            return _CaptionWords(rows, [], sorted(unknown, key=lambda span: span[0] - span[1])[:_MOST_WORDS_READ])
        return _CaptionWords(rows, unknown, [])

    def _things(self, caption: str, window: Window, output: TowerOutput) -> list[tuple[Mention, Words]]:
        rows, rare, foreign = self._caption_words(caption, window)
        found = {span: self.lexicon.words[row : row + 1] for span, row in rows.items()}
        if foreign:
            guessed = self._read_alone([caption[slice(*span)] for span in foreign])
        elif rare:
            states = [output.states[window.positions(span)].mean(axis=0, dtype=np.float32) for span in rare]
            guessed = self._guessed(np.array(states))
        found |= {span: guessed[row : row + 1] for row, span in enumerate(foreign or rare)}
        things = [Mention(caption, span) for span in sorted(found) if found[span].thingness[0] >= _LEAST_THINGNESS]
        return [(mention, found[mention.span]) for mention in heads(things)]

    def _guessed(self, states: Floats) -> Words:
        """Ridge regression shrinks what it predicts, so each vector gets a typical word's length back."""
        length = np.linalg.norm(self.lexicon.words.embedder[:256], axis=1).mean()
        return self.lexicon.interpolate(length * unit(self.word_probe(states)))


def _word_spans(caption: str, first: int, last: int, window: Window) -> list[tuple[int, int]]:
    """In a script without spaces, the tokens are the words."""
    spans: list[tuple[int, int]] = []
    for word in _WORD.finditer(caption, first, last):
        if UNSPACED.match(word[0]):
            tokens = (window.spans[at] for at in window.positions(word.span()))
            spans += dict.fromkeys((max(low, word.start()), min(high, word.end())) for low, high in tokens)
        else:
            spans.append(word.span())
    return spans
