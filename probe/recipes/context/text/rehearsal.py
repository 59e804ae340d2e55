"""Finding out which texts some work will encode, so that they can all go through the tower in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from probe.recipes.context.text.encoder import CaptionFeatures, MentionEncoder
from probe.recipes.context.text.lexicon import Words
from probe.text.mentions import Mention
from store.progress import Progress, silent
from store.records import Floats


@dataclass(frozen=True)
class Rehearsal(MentionEncoder):
    """Notes what it is asked for. Where that needs the tower, it answers with the lexicon's first name."""

    mentions: list[Mention] = field(default_factory=list)
    words: list[tuple[str, str]] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, encoder: MentionEncoder) -> Self:
        return cls(encoder.tower, encoder.lexicon, encoder.word_probe, encoder.slot_probe)

    def read(self, mentions: Sequence[Mention], progress: Progress = silent) -> CaptionFeatures:
        self.mentions.extend(mentions)
        return CaptionFeatures([], mentions=[self.alone(each.word, each.language) for each in mentions])

    def word(self, text: str, language: str = "en") -> Words:
        self.words.append((text, language))
        row = self.lexicon.row_of(text) or 0
        return self.lexicon.words[row : row + 1]

    def vector(self, text: str) -> Floats:
        self.texts.append(text)
        return self.lexicon.embedder_mean

    def prefetch(self) -> None:
        """The tower remembers the pass. Reading its weights takes about as long as computing a short text."""
        windows = list(map(self._window, self.mentions))
        alone = [text for text in self.texts if text.casefold() not in self.lexicon.rows]
        alone += [text for word in dict.fromkeys(self.words) for text in self._forms(*word)]
        for mention, window in zip(self.mentions, windows, strict=True):
            alone += [mention.caption[slice(*span)] for span in self._caption_words(mention.caption, window).foreign]
        self.tower.read(windows + [self.tower.window(Mention.alone(text)).wanting([]) for text in alone])
