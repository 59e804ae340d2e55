"""From mentions to query vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probe.encoders.text_features import TextEncoders
from probe.model import Probe
from probe.text.mentions import Mention
from store.progress import Progress, silent
from store.records import Floats


@dataclass(frozen=True, eq=False)
class Queries:
    vectors: Floats
    tokens: list[tuple[str, ...]]


class QueryEncoder:
    """A probe with its text encoders. `runtime` is `torch` (float32, the reference), `onnx` or `auto`."""

    def __init__(self, probe: Probe, device: str = "auto", runtime: str = "auto") -> None:
        card = probe.card
        self.probe = probe
        self.reader = TextEncoders.load(card.encoder, card.encoder_layers, card.text_tower, device, runtime)

    def require_readable(self, mention: Mention) -> None:
        self.reader.encoder.windows.around(mention)

    def encode(
        self, mentions: Sequence[Mention], context: Sequence[float] | None = None, progress: Progress = silent
    ) -> Queries:
        if not mentions:
            return Queries(self.probe.sample_queries[:0], [])
        reading = self.reader.read(mentions, progress)
        weights = 1.0 if context is None else np.array(context, np.float32)[:, None]
        return Queries(self.probe.queries(reading, weights), [encoded.tokens for encoded in reading.encoded])
