"""Where word vectors come from: a text file, a Hugging Face encoder or a collection's probe."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

import store
from probe.encoders.lookup.vector_files import read_vectors
from probe.encoders.specs import load_model
from probe.encoders.windows import MentionTokenizer
from probe.text.mentions import Mention
from store.errors import InvalidInputError, NotFoundError
from store.progress import Progress, silent
from store.records import Floats

WordVectors = Iterator[tuple[str, Floats]]
_ARABIC_MARKS = re.compile("[\u0640\u064b-\u0652]")
_FILE_LIKE = re.compile(r"^[./~]|/.*/|\.(txt|vec|bin|gz|bz2|xz|zip)$", re.IGNORECASE)
_WORDS_AT_ONCE = 2048


@dataclass(frozen=True)
class Lookup:
    """The vectors that were found, under the words as they were asked for. `mean` is there if it was asked for."""

    vectors: dict[str, Floats]
    mean: Floats | None = None


class VectorSource(Protocol):
    name: str

    def look_up(self, words: Collection[str], exact: bool = False, mean: bool = False) -> Lookup: ...

    def vocabulary(self, words: Collection[str]) -> tuple[int, WordVectors]:
        """The count and the vectors of every word. A model has no list of its own, and uses `words`."""


def spelling_key(word: str) -> str:
    """What spellings of a word share: no case, no underscores for spaces, no Arabic vowel marks."""
    if not word.isascii():
        word = _ARABIC_MARKS.sub("", unicodedata.normalize("NFC", word))
    return word.lower().replace("_", " ")


@dataclass
class ListedVectors:
    """Vectors that are read in order. `rows` takes a filter, as read_vectors does."""

    name: str
    rows: Callable[[Callable[[str], bool] | None], WordVectors]

    @classmethod
    def of(cls, name: str, vectors: Mapping[str, Floats]) -> "ListedVectors":
        return cls(name, lambda wanted: (row for row in vectors.items() if wanted is None or wanted(row[0])))

    def look_up(self, words: Collection[str], exact: bool = False, mean: bool = False) -> Lookup:
        """A word as it is written, else in lower case, else the first spelling with the same `spelling_key`."""
        keys = {spelling_key(word) for word in words}
        written: dict[str, Floats] = {}
        by_key: dict[str, Floats] = {}
        total, count = np.zeros(1), 0
        for word, vector in self.rows(None if mean else lambda word: spelling_key(word) in keys):
            total, count = total + vector, count + 1
            if (key := spelling_key(word)) in keys and vector.any():  # Zeros have no cosine.
                written.setdefault(word, vector)
                by_key.setdefault(key, vector)
        found = {word: written[word] for word in words if word in written}
        if not exact:
            found |= {
                w: written.get(w.lower(), by_key[spelling_key(w)])
                for w in words
                if w not in found and spelling_key(w) in by_key
            }
        return Lookup(found, (total / count).astype(np.float32) if mean else None)

    def vocabulary(self, words: Collection[str]) -> tuple[int, WordVectors]:
        count = 0

        def counted(word: str) -> bool:
            nonlocal count
            count += 1
            return False

        list(self.rows(counted))
        return count, self.rows(None)


@dataclass
class ModelVectors:
    """A model that reads each word alone. It lacks a word for which it has no tokens, or only unknown ones."""

    name: str
    knows: Callable[[str], bool]
    embed: Callable[[Sequence[Mention]], Floats]
    progress: Progress = silent

    def look_up(self, words: Collection[str], exact: bool = False, mean: bool = False) -> Lookup:
        vectors = dict(self.vocabulary(words)[1])
        return Lookup(vectors, np.mean(list(vectors.values()), axis=0) if mean and vectors else None)

    def vocabulary(self, words: Collection[str]) -> tuple[int, WordVectors]:
        known = sorted(filter(self.knows, words))

        def rows() -> WordVectors:
            for start in range(0, len(known), _WORDS_AT_ONCE):
                batch = known[start : start + _WORDS_AT_ONCE]
                yield from zip(batch, self.embed([Mention.alone(word) for word in batch]), strict=True)
                self.progress(f"Encoding words with {self.name}", start + len(batch), len(known))

        return len(known), rows()


def open_source(name: str, layer: int | None = None, device: str = "cpu", progress: Progress = silent) -> VectorSource:
    """`layer` is an encoder's, counted from 1; its last by default."""
    path = Path(name)
    if path.is_file():
        return ListedVectors(name, partial(read_vectors, path))
    if store.Collection.exists(path):
        return _probe(name, device, progress)
    if path.is_dir() and not (path / "config.json").is_file():
        raise InvalidInputError(f"{name} is a folder, but neither a collection nor a Hugging Face model.")
    if not path.exists() and _FILE_LIKE.search(name):
        raise NotFoundError(f"There is no file of vectors at {name}.")
    return _encoder(name, layer, device, progress)


def _encoder(name: str, layer: int | None, device: str, progress: Progress) -> ModelVectors:
    encoder = load_model(name, device, layers=layer)

    def embed(mentions: Sequence[Mention]) -> Floats:
        return np.stack([encoded.sequence.mean(axis=0) for encoded in encoder.encode(mentions)])

    return ModelVectors(name, partial(_knows, encoder.windows), embed, progress)


def _probe(name: str, device: str, progress: Progress) -> ModelVectors:
    from probe.encoders.text_features import TextEncoders
    from probe.published import load_published
    from probe.query_encoder import QueryEncoder

    with store.Collection(name) as collection:
        encoder = QueryEncoder(load_published(collection), device, runtime="torch")

    def knows(word: str) -> bool:
        if isinstance(encoder.reader, TextEncoders):
            return _knows(encoder.reader.encoder.windows, word)
        try:
            encoder.require_readable(Mention.alone(word))
        except InvalidInputError:
            return False
        return True

    return ModelVectors(name, knows, lambda mentions: encoder.encode(mentions).vectors, progress)


def _knows(windows: MentionTokenizer, word: str) -> bool:
    unknown = getattr(windows.tokenizer.model, "unk_token", None) or "<unk>"
    try:
        return any(token != unknown for token in windows.around(Mention.alone(word)).tokens)
    except InvalidInputError:
        return False
