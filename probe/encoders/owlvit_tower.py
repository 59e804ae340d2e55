"""OWL-ViT's text tower, which encodes a whole text as one vector."""

from collections.abc import Sequence

import numpy as np

from probe.encoders.transformer import TextNetwork, padded_batches
from probe.encoders.windows import MentionTokenizer
from probe.text.mentions import Mention
from probe.text.modifiers import described, specified
from store.progress import Progress, silent
from store.records import Floats

PROMPT = "a photo of a "
_MAX_WORD_CHARACTERS = 100


class OwlVitTextTower:
    def __init__(self, network: TextNetwork) -> None:
        self.network = network
        self._windows = MentionTokenizer(network.tokenizer, network.max_tokens)

    def read(self, mentions: Sequence[Mention], progress: Progress = silent) -> Floats:
        """(mentions, 3, width), before the last projection: the word, the caption, and the word with its modifiers."""
        words = [self._prompt(specified(mention)) for mention in mentions]
        captions = [self._windows.around(mention, clip=True).ids for mention in mentions]
        phrases = [self._prompt(described(mention) or specified(mention)) for mention in mentions]
        return self._embed(words + captions + phrases, progress).reshape(3, len(mentions), -1).swapaxes(0, 1)

    def read_words(self, words: Sequence[str], progress: Progress = silent) -> Floats:
        return self._embed([self._prompt(word) for word in words], progress)

    def _prompt(self, word: str) -> tuple[int, ...]:
        return self._windows.around(Mention.alone(PROMPT + word[:_MAX_WORD_CHARACTERS]), clip=True).ids

    def _embed(self, sequences: list[tuple[int, ...]], progress: Progress) -> Floats:
        """A text's vector is the last layer's state at its end token."""
        distinct = list(dict.fromkeys(sequences))
        ends: dict[tuple[int, ...], Floats] = {}
        for batch, ids, mask in padded_batches(distinct):
            for sequence, states in zip(batch, self.network(ids, mask)[1], strict=True):
                ends[sequence] = states[len(sequence) - 1].copy()
            progress("Reading with the detector's text tower", len(ends), len(distinct))
        return np.array([ends[sequence] for sequence in sequences])
