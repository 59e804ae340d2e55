"""Static word vectors behind the encoders' interface: one vector for each word, whatever the caption."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from probe.encoders.base import Encoded
from probe.encoders.lookup.vector_files import read_vectors
from probe.text.mentions import Mention
from probe.text.naming import WORD
from store.progress import Progress, silent
from store.records import Floats


class StaticEncoder:
    """A word is looked up as written, then in lower case. One that the file lacks gets zeros."""

    grounded = False

    def __init__(self, path: Path) -> None:
        self.name, self._path = f"static:{path}", path
        self.width = len(next(read_vectors(path))[1])

    def encode(self, mentions: Sequence[Mention], progress: Progress = silent) -> list[Encoded]:
        phrases = [tuple(WORD.findall(mention.word)) or (mention.word,) for mention in mentions]
        wanted = {form for words in phrases for word in words for form in (word, word.lower())}
        progress("Reading word vectors", 0, 0)
        known: dict[str, Floats] = {}
        for word, vector in read_vectors(self._path, wanted.__contains__):
            known.setdefault(word, vector)
        unknown = np.zeros(self.width, np.float32)
        return [
            from_tokens(words, np.stack([known.get(word, known.get(word.lower(), unknown)) for word in words]))
            for words in phrases
        ]


def from_tokens(tokens: tuple[str, ...], sequence: Floats) -> Encoded:
    """For encoders that have nothing but the word's own vectors."""
    mean = sequence.mean(axis=0)
    return Encoded(tokens, sequence, mean, mean)


def load_static(path: str, *_: object) -> StaticEncoder:
    return StaticEncoder(Path(path))
