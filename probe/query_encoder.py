"""From mentions to query vectors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from probe.model import Probe
from probe.retrieval.stages import Term
from probe.text.mentions import Mention
from store.progress import Progress, silent
from store.records import Floats

_MENTIONS_PER_STEP = 8


@dataclass(frozen=True, eq=False)
class Queries:
    vectors: Floats
    tokens: list[tuple[str, ...]]


class QueryEncoder:
    """A probe with its text encoders. `runtime` is `torch` (float32, the reference), `onnx` or `auto`."""

    def __init__(self, probe: Probe, device: str = "auto", runtime: str = "auto") -> None:
        self.probe = probe
        self.reader = probe.text_encoders(device, runtime)

    def require_readable(self, mention: Mention) -> None:
        self.reader.require_readable(mention)

    def terms(self, mentions: Sequence[Mention], context: float = 1.0) -> Iterator[Term]:
        """Encoded a few at a time, as they are asked for."""
        for start in range(0, len(mentions), _MENTIONS_PER_STEP):
            step = mentions[start : start + _MENTIONS_PER_STEP]
            yield from self.probe.terms(self.reader.read(step), [context] * len(step))

    def encode(
        self, mentions: Sequence[Mention], context: Sequence[float] | None = None, progress: Progress = silent
    ) -> Queries:
        if not mentions:
            return Queries(self.probe.sample_queries[:0], [])
        reading = self.reader.read(mentions, progress)
        weights = 1.0 if context is None else np.array(context, np.float32)[:, None]
        return Queries(self.probe.queries(reading, weights), [encoded.tokens for encoded in reading.encoded])
