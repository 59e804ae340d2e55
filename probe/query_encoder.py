"""From captions to the terms that score regions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from probe.concepts.naming import ConceptNames, TaughtVocabulary
from probe.model import Probe
from probe.reading import reader
from probe.reading.parts import Noun, Reading, Span
from probe.reading.reader import Vocabulary
from probe.retrieval.stages import Term
from probe.text.mentions import Mention
from probe.text.naming import Names
from store.progress import Progress, silent
from store.records import Floats

_MENTIONS_PER_STEP = 8


@dataclass(frozen=True, eq=False)
class Queries:
    vectors: Floats
    tokens: list[tuple[str, ...]]


class QueryEncoder:
    """A probe with its text encoders. `runtime` is `torch` (float32, the reference), `onnx` or `auto`.

    `names` gives the names of things, for a probe that has no lexicon.
    """

    def __init__(
        self, probe: Probe, device: str = "auto", runtime: str = "auto", names: Callable[[], Iterable[str]] = tuple
    ) -> None:
        self.probe, self._names = probe, names
        self.reader = probe.text_encoders(device, runtime)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self.reader.vocabulary or Names(self._names())

    def require_readable(self, mention: Mention) -> None:
        self.reader.require_readable(mention)

    def reading(self, caption: str, span: Span | None = None, concepts: ConceptNames | None = None) -> Reading:
        """Without a span, the subject is picked."""
        reading = reader.read(caption, span, *self._words(caption, concepts))
        if reading.subjects[0].word.strip():
            return reading
        word = caption[slice(*reading.span)]  # It holds no letters, but the encoders may still know it.
        return replace(reading, subjects=(Noun(word, word),), affirmed=word, affirmed_span=(0, len(word)))

    def things(self, caption: str, concepts: ConceptNames | None = None) -> list[Mention]:
        """The words of a caption that name things, from left to right."""
        return [Mention(caption, span) for span in reader.noun_spans(caption, *self._words(caption, concepts))]

    def _words(self, caption: str, concepts: ConceptNames | None) -> tuple[Vocabulary, list[Span]]:
        if not (concepts and (spans := [span for span, _ in concepts.find(caption)])):
            return self.vocabulary, []
        return TaughtVocabulary(self.vocabulary, concepts), spans

    def checked_reading(self, mention: Mention, concepts: ConceptNames | None = None) -> Reading:
        """With only the clauses that the probe can check."""
        return self.probe.checkable(self.reading(mention.caption, mention.span, concepts))

    def terms(self, mentions: Sequence[Mention], context: float = 1.0) -> Iterator[Term]:
        return self.read_terms(map(self.checked_reading, mentions), context)

    def read_terms(self, readings: Iterator[Reading], context: float) -> Iterator[Term]:
        """Encoded a few at a time, as they are asked for."""
        while step := list(islice(readings, _MENTIONS_PER_STEP)):
            yield from self.probe.terms(step, self.reader, [context] * len(step))

    def encode(
        self, mentions: Sequence[Mention], context: Sequence[float] | None = None, progress: Progress = silent
    ) -> Queries:
        if not mentions:
            return Queries(self.probe.sample_queries[:0], [])
        text = self.reader.read(mentions, progress)
        weights = 1.0 if context is None else np.array(context, np.float32)[:, None]
        return Queries(self.probe.queries(text, weights), [encoded.tokens for encoded in text.encoded])
