"""Any Hugging Face encoder with a fast tokenizer."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
from tokenizers import Tokenizer

from probe.encoders.base import Encoded
from probe.encoders.windows import MentionTokenizer, MentionWindow
from probe.text.mentions import Mention
from store.progress import Progress, silent
from store.records import Floats, Ids

_TOKENS_PER_BATCH = 2048
_MAX_ADDED_PADDING = 24  # A longer text starts a new batch if it would add more padding tokens than this.


class TextNetwork(Protocol):
    """A text model in PyTorch or ONNX Runtime. `max_tokens` includes the special tokens."""

    tokenizer: Tokenizer
    width: int
    max_tokens: int
    grounded: bool

    def __call__(self, ids: Ids, mask: Ids) -> tuple[Floats, Floats]:
        """The states of an early layer and of the last, each (texts, tokens, width)."""


class TransformerEncoder:
    def __init__(self, name: str, network: TextNetwork) -> None:
        self.name, self.network = name, network
        self.width, self.grounded = network.width, network.grounded
        self.windows = MentionTokenizer(network.tokenizer, network.max_tokens)

    def encode(self, mentions: Sequence[Mention], progress: Progress = silent) -> list[Encoded]:
        return self.encode_windows([self.windows.around(mention) for mention in mentions], progress)

    def encode_windows(self, windows: Sequence[MentionWindow], progress: Progress = silent) -> list[Encoded]:
        """A caption with several mentions is read once."""
        rows_of: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for row, window in enumerate(windows):
            rows_of[window.ids].append(row)
        encoded: dict[int, Encoded] = {}
        for batch, ids, mask in padded_batches(list(rows_of)):
            for sequence, early, last in zip(batch, *self.network(ids, mask), strict=True):
                for row in rows_of[sequence]:
                    word, text = windows[row].word, windows[row].text
                    encoded[row] = Encoded(
                        windows[row].tokens,
                        last[word.start : word.stop].copy(),
                        early[word.start : word.stop].mean(axis=0),
                        last[text.start : text.stop].mean(axis=0),
                    )
            progress("Encoding captions", len(encoded), len(windows))
        return [encoded[row] for row in range(len(windows))]


def padded_batches(sequences: list[tuple[int, ...]]) -> Iterator[tuple[list[tuple[int, ...]], Ids, Ids]]:
    """The sequences of each batch, their ids and their attention mask."""
    for batch in _similar_lengths(sequences):
        ids, mask = np.zeros((2, len(batch), len(batch[-1])), dtype=np.int64)
        for line, sequence in enumerate(batch):
            ids[line, : len(sequence)], mask[line, : len(sequence)] = sequence, 1
        yield batch, ids, mask


def _similar_lengths(sequences: list[tuple[int, ...]]) -> Iterator[list[tuple[int, ...]]]:
    """Batches, shortest first, in which little of the work is padding."""
    batch: list[tuple[int, ...]] = []
    for sequence in sorted(sequences, key=len):
        padded = (len(batch) + 1) * len(sequence)
        added_padding = len(batch) * (len(sequence) - len(batch[-1])) if batch else 0
        if batch and (padded > _TOKENS_PER_BATCH or added_padding > _MAX_ADDED_PADDING):
            yield batch
            batch = []
        batch.append(sequence)
    if batch:
        yield batch
