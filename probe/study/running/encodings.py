"""Token vectors for every pair, computed once and kept on disk."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from probe.encoders import Encoded, Encoder, TransformerEncoder
from probe.encoders.specs import load_spec, source_files
from probe.encoders.windows import MentionWindow
from probe.study.design.conditions import Condition
from probe.study.design.splits import digest
from probe.text.mentions import Mention
from store.errors import InvalidInputError
from store.files import write_atomically
from store.progress import Progress
from store.records import Floats

FORMAT = 1
_MENTIONS_PER_FILE = 32_768


class NoMaskTokenError(InvalidInputError):
    """T5 has none, and neither have the text towers of CLIP and SigLIP."""


@dataclass(frozen=True, eq=False)
class EncodedMentions:
    sequences: list[Floats]
    grounded: bool

    @property
    def coverage(self) -> float:
        """The share of mentions with a vector for every token. Static vectors give zeros for a word they lack."""
        return float(np.mean([sequence.any(axis=1).all() for sequence in self.sequences]))


class EncodingCache:
    """Files are named for all that decides their content, so a stale one is never read."""

    def __init__(self, folder: Path, device: str, half: bool, seed: int) -> None:
        self._folder, self._device, self._half, self._seed = folder, device, half, seed
        self._loaded: dict[str, Encoder] = {}
        folder.mkdir(parents=True, exist_ok=True)

    def key(self, condition: Condition) -> str:
        files = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in source_files(condition.encoder)]
        masking = (condition.masking, self._seed) if condition.masking else None
        return digest(FORMAT, condition.encoder, files, self._half, condition.kind == "alone", masking)

    def get(self, condition: Condition, mentions: Sequence[Mention], progress: Progress) -> EncodedMentions:
        sequences: list[Floats] = []
        for start in range(0, len(mentions), _MENTIONS_PER_FILE):
            chunk = mentions[start : start + _MENTIONS_PER_FILE]
            path = self._folder / f"{digest(self.key(condition), [(m.caption, m.span) for m in chunk])}.safetensors"
            try:
                stored = load_file(path)
            except (FileNotFoundError, SafetensorError):
                stored = self._encode(condition, chunk, progress)
                write_atomically(path, save(stored, {"format": str(FORMAT)}))
            sequences += np.split(stored["vectors"], np.cumsum(stored["lengths"])[:-1])
        return EncodedMentions(sequences, bool(stored["grounded"][0]))

    def _encode(self, condition: Condition, mentions: Sequence[Mention], progress: Progress) -> dict[str, np.ndarray]:
        if condition.encoder not in self._loaded:
            self._loaded.clear()  # One model in memory at a time.
            self._loaded[condition.encoder] = load_spec(condition.encoder, self._device, self._half)
        encoder = self._loaded[condition.encoder]

        def report(_: str, done: int, total: int) -> None:
            progress(f"Encoding for {condition.name}", done, total)

        if condition.masking:
            encoded = encode_masked(encoder, mentions, condition.masking, self._seed, report)
        else:
            alone = condition.kind == "alone"
            encoded = encoder.encode([Mention.alone(m.word) for m in mentions] if alone else mentions, report)
        return {
            "vectors": np.concatenate([one.sequence for one in encoded]),
            "lengths": np.array([len(one.sequence) for one in encoded]),
            "grounded": np.array([encoder.grounded]),
        }


def encode_masked(
    encoder: Encoder, mentions: Sequence[Mention], probability: float, seed: int, progress: Progress
) -> list[Encoded]:
    mask_id = getattr(getattr(encoder, "network", None), "mask_id", None)
    if mask_id is None or not isinstance(encoder, TransformerEncoder):
        raise NoMaskTokenError(
            f"'{encoder.name}' has no mask token. Name first an encoder that has one, such as BERT, "
            "or leave masking out with --no-masking (in a file: masking = [])."
        )
    # The same draws at every level, so that a higher level masks all that a lower one does.
    rng = np.random.default_rng(seed)
    windows = [masked(encoder.windows.around(mention), probability, mask_id, rng) for mention in mentions]
    return encoder.encode_windows(windows, progress)


def masked(window: MentionWindow, probability: float, mask_id: int, rng: np.random.Generator) -> MentionWindow:
    """The word's own tokens and the special tokens stay."""
    hidden = rng.random(len(window.ids)) < probability
    ids = (
        mask_id if hidden[place] and place in window.text and place not in window.word else token
        for place, token in enumerate(window.ids)
    )
    return replace(window, ids=tuple(ids))
