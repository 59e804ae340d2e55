"""Turning text into a tower's token ids, with the characters that each token covers."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from probe.text.mentions import Mention
from store.errors import InvalidInputError

Span = tuple[int, int]
Pieces = list[tuple[int, Span]]
"""Each token's id and span."""


@dataclass(frozen=True)
class Window:
    """As much of a caption as the tower reads. `ids` include special tokens, whose spans are empty.

    `wanted` are the positions whose states are asked for, in order. Each costs about a twentieth of a pass.
    """

    ids: tuple[int, ...]
    spans: tuple[Span, ...]
    wanted: tuple[int, ...] = ()

    def wanting(self, spans: Iterable[Span]) -> "Window":
        return replace(self, wanted=tuple(sorted({at for span in spans for at in self.positions(span)})))

    def positions(self, span: Span) -> list[int]:
        return [at for at, (low, high) in enumerate(self.spans) if low < span[1] and high > span[0]]


@dataclass(frozen=True)
class TowerTokenizer:
    """`before` and `after` are the special tokens around a text."""

    pieces: Callable[[str], Pieces]
    before: tuple[int, ...]
    after: tuple[int, ...]
    pad: int

    @classmethod
    def load(cls, folder: Path) -> "TowerTokenizer":
        settings = json.loads((folder / "tokenizer_config.json").read_bytes())
        if settings.get("tokenizer_class", "").startswith("Gemma") and (folder / "tokenizer.model").exists():
            return _sentencepiece(folder / "tokenizer.model")
        return _from_transformers(folder)

    def window(self, mention: Mention, length: int) -> Window:
        """The word's states are wanted. A caption past `length` is cut around it, and a longer word at its end."""
        pieces, room = self.pieces(lower_case(mention.caption)), length - len(self.before) - len(self.after)
        word = [at for at, (_, (low, high)) in enumerate(pieces) if low < mention.span[1] and high > mention.span[0]]
        if not word:
            raise InvalidInputError(f"The text encoder has no token for {mention.word!r}.")
        left = max(0, min(word[0] - max(room - len(word), 0) // 2, len(pieces) - room))
        ids, spans = zip(*pieces[left : left + room], strict=True)
        return Window((*self.before, *ids, *self.after), ((0, 0),) * len(self.before) + spans).wanting([mention.span])


def lower_case(text: str) -> str:
    """The towers were trained on lower case. Each character keeps its place."""
    lowered = text.lower()
    return lowered if len(lowered) == len(text) else "".join(character.lower()[0] for character in text)


def _sentencepiece(file: Path) -> TowerTokenizer:
    """SigLIP 2's 256,000 tokens load many times faster from this file than from tokenizer.json."""
    from sentencepiece import SentencePieceProcessor

    model = SentencePieceProcessor(model_file=str(file))

    def pieces(text: str) -> Pieces:
        content = text.encode(errors="replace")
        character_of = [at for at, character in enumerate(text) for _ in character.encode(errors="replace")]
        found, start = [], 0
        for token in model.encode(content.decode()):
            size = 1 if model.is_byte(token) else len(model.id_to_piece(token).replace("▁", " ").encode())
            first, last = (character_of[min(at, len(content) - 1)] for at in (start, start + size - 1))
            found.append((token, (first, last + 1)))
            start += size
        return found

    return TowerTokenizer(pieces, (), (model.eos_id(),), model.pad_id())


def _from_transformers(folder: Path) -> TowerTokenizer:
    import tokenizers

    from probe.encoders.torch_network import load_tokenizer

    loaded = load_tokenizer(str(folder))
    model = tokenizers.Tokenizer.from_str(loaded.backend_tokenizer.to_str())
    model.no_truncation()
    model.no_padding()
    model.encode_special_tokens = True  # "</s>" in a caption is text like any other.
    sample = model.encode("a")
    text = [at for at, sequence in enumerate(sample.sequence_ids) if sequence is not None]

    def pieces(caption: str) -> Pieces:
        encoding = model.encode(caption, add_special_tokens=False)
        return list(zip(encoding.ids, encoding.offsets, strict=True))

    return TowerTokenizer(
        pieces, tuple(sample.ids[: text[0]]), tuple(sample.ids[text[-1] + 1 :]), loaded.pad_token_id or 0
    )
