"""Which thing a word stands for in its caption: itself, or a name that is like it and that fits the caption.

"A flip on a board" is about a skateboard because the photos that best match that caption show skateboards.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from probe.recipes.context.codes import Coder, Meanings
from probe.recipes.context.lexicon import Words
from probe.recipes.context.network import Network, softmax
from probe.recipes.context.photos import Photos
from probe.recipes.context.reading import CaptionReading
from probe.recipes.context.scoring import FirstStage
from probe.retrieval.calibration import sigmoid
from probe.text.naming import WORD, plurals
from store.index import PhotoBlock
from store.records import Floats, Ids
from store.vectors import unit

CANDIDATES = 96
FEEDBACK_PHOTOS = 16
_LEAST_CHANCE, _WRONG_FOR_ITS_KIND = 0.01, 0.8


@dataclass(frozen=True, eq=False)
class Candidates:
    """The word itself, and then the names with these `rows` of the lexicon. `features` has a column for each."""

    rows: Ids
    features: Floats


@dataclass(frozen=True, eq=False)
class Sense:
    """The mean of the candidates by their shares, with the word's own share and the largest."""

    word: Words
    own_share: float = 1.0
    top_share: float = 1.0


@dataclass(frozen=True, eq=False)
class Marked:
    """Some `rows` of the block's regions, and for each whether a user judged it right."""

    block: PhotoBlock
    rows: Ids
    right: np.ndarray


class Senses:
    def __init__(self, coder: Coder, first_stage: FirstStage) -> None:
        self._coder, self._first_stage = coder, first_stage
        self._names = coder.lexicon.words[: int(coder.lexicon.name_count[0])]
        self._meanings = coder.meanings(self._names)
        self._directions = unit(self._names.embedder), unit(self._names.detector)
        # "Wine glass" is listed under "glass" and "glasses", with the word that tells it from other glasses.
        self._compounds: dict[str, dict[int, set[str]]] = defaultdict(dict)
        for row, name in enumerate(list(coder.lexicon.rows)[: len(self._names)]):
            *modifiers, head = name.split()
            for form in (head, *plurals(head)) if modifiers else ():
                self._compounds[form][row] = set(modifiers)

    def candidates(self, reading: CaptionReading, predicted: Meanings, block: PhotoBlock) -> Candidates:
        """`predicted` is the token probe's region. `block` has the caption's best photos."""
        word = unit(reading.word.embedder[0]), unit(reading.word.detector[0])
        likeness = [names @ own for names, own in zip(self._directions, word, strict=True)]
        compounds, compound = self._compounds.get(reading.mention.word.casefold(), {}), np.zeros((2, len(self._names)))
        said = set(WORD.findall(reading.mention.caption.casefold())) if compounds else set()
        for row, modifiers in compounds.items():
            compound[:, row] = 1, modifiers <= said
        in_context = self._directions[0] @ reading.in_context
        order = np.argsort(-np.maximum(likeness[0] + likeness[1], 2 * in_context) - compound[0])[: CANDIDATES + 1]
        rows = order[order != reading.row][:CANDIDATES]
        directions = [np.vstack([own, names[rows]]) for names, own in zip(self._directions, word, strict=True)]
        meanings = Meanings.join(self._coder.meanings(reading.word), self._meanings[rows])
        caption = unit(reading.caption)
        presence = self._presence(meanings, block, reading.caption)
        tokens = np.array([meanings.detector @ predicted.detector[0], meanings.region @ predicted.region[0]])
        fits = np.array([directions[0] @ caption, directions[0] @ reading.in_context, *tokens])
        each = [
            np.arange(len(rows) + 1) == 0,
            *(side @ own for side, own in zip(directions, word, strict=True)),
            (directions[1] @ unit(reading.others.detector).T).max(axis=1, initial=0),
            *np.pad(compound[:, rows], ((0, 0), (1, 0))),
            *(fits - fits[:, :1]),
            *presence,
        ]
        shared = [*presence[:, 0], *fits[:2, 0], *(side[rows[:12]].mean() for side in likeness)]
        return Candidates(rows, np.vstack([*each, np.outer(shared, np.ones(len(rows) + 1))], dtype=np.float32))

    def choose(
        self, word: Words, candidates: Candidates, network: Network, context: float, marked: Marked | None = None
    ) -> Sense:
        """A word that names no thing keeps its meaning.

        Marks only choose among the names, since a hit of the word's own kind may be wrong for its company.
        """
        weight, logits = min(context, 1) * float(word.thingness[0]), network(candidates.features)
        shares = weight * softmax(logits)[None]
        shares[0, 0] += 1 - weight
        if marked and len(marked.right):
            shares[0, 1:] = (1 - shares[0, 0]) * softmax(logits[1:] + self._support(candidates.rows, marked))
        words = Words.join([word, self._names[candidates.rows]])
        mean = Words(shares @ words.embedder, self._coder.lexicon.rescaled(shares @ words.detector), word.thingness)
        return Sense(mean, float(shares[0, 0]), float(shares.max()))

    def _support(self, names: Ids, marked: Marked) -> Floats:
        """For each name, the log-likelihood that it fits the right marks and not the wrong ones."""
        photos = Photos(marked.block)
        logits = self._first_stage(photos, *photos.fits(self._meanings[names]))[:, marked.rows]
        chances = np.where(marked.right, sigmoid(logits) + _LEAST_CHANCE, 1 - _WRONG_FOR_ITS_KIND * sigmoid(logits))
        support: Floats = np.log(chances).sum(axis=1)
        return support

    def _presence(self, meanings: Meanings, block: PhotoBlock, caption: Floats) -> Floats:
        """How far each meaning is in the best photo, in the best few, and in all of them."""
        if not len(block):
            return np.zeros((4, len(meanings.offset)), np.float32)
        photos = Photos(block)
        order = np.argsort(-photos.photo_fits(caption), kind="stable")
        logits = photos.highest(self._first_stage(photos, *photos.fits(meanings)))[:, order]
        chances = sigmoid(logits)
        few, every = (np.log(chances[:, :count].mean(axis=1) + 0.01) for count in (4, FEEDBACK_PHOTOS))
        return np.array([np.log(chances[:, 0] + 0.01), few, every, logits.mean(axis=1)])
