"""Token ids for a mention. A caption that is too long for the encoder is cut around the word."""

from dataclasses import dataclass

from tokenizers import Tokenizer

from probe.text.mentions import Mention
from store.errors import InvalidInputError


@dataclass(frozen=True)
class MentionWindow:
    """`ids` include the special tokens. `text` and `word` are positions in them, and `tokens` spell the word."""

    ids: tuple[int, ...]
    text: range
    word: range
    tokens: tuple[str, ...]


class MentionTokenizer:
    def __init__(self, tokenizer: Tokenizer, max_tokens: int) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # "[SEP]" in a caption is text like any other.
        self.tokenizer = tokenizer
        sample = tokenizer.encode("a")
        text = [position for position, sequence in enumerate(sample.sequence_ids) if sequence is not None]
        self._before, self._after = sample.ids[: text[0]], sample.ids[text[-1] + 1 :]
        self._capacity = max_tokens - len(self._before) - len(self._after)

    def around(self, mention: Mention, clip: bool = False) -> MentionWindow:
        """The word's tokens are those that overlap its span. `clip` takes what fits in place of refusing the word."""
        encoding = self.tokenizer.encode(mention.caption, add_special_tokens=False)
        start, stop = mention.span
        word = [position for position, (low, high) in enumerate(encoding.offsets) if low < stop and high > start]
        if clip:
            word = word[: self._capacity] or [0]
        if not word:
            raise InvalidInputError(f"The text encoder has no token for {mention.word!r}.")
        first, size = word[0], word[-1] + 1 - word[0]
        if size > self._capacity:
            raise InvalidInputError(
                f"The phrase has {size} tokens, and the text encoder reads at most {self._capacity}."
            )
        left = max(0, min(first - (self._capacity - size) // 2, len(encoding) - self._capacity))
        ids = encoding.ids[left : left + self._capacity]
        offset = len(self._before)
        return MentionWindow(
            ids=(*self._before, *ids, *self._after),
            text=range(offset, offset + len(ids)),
            word=range(offset + first - left, offset + first - left + size),
            tokens=tuple(encoding.tokens[first : first + size]),
        )
