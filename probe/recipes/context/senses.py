"""Which thing a word stands for in its caption: itself, or a name that is like it and that fits the caption.

"A flip on a board" is about a skateboard because the photos that best match that caption show skateboards.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from probe.recipes.context.perceptron import FeatureNetwork, Features
from probe.recipes.context.query import FirstStage, Sense
from probe.recipes.context.text.encoder import EncodedMention
from probe.recipes.context.text.lexicon import Words
from probe.recipes.context.visual.codes import Coder, Prompts
from probe.recipes.context.visual.photos import Photos
from probe.retrieval.calibration import sigmoid, softmax
from probe.text.naming import WORD, plurals
from store.index import PhotoBlock
from store.index.faiss.vectors import best_positions
from store.records import Floats, Ids
from store.vectors import unit

CANDIDATES = 96
FEEDBACK_PHOTOS = 16
_NEAREST = 12  # The mean likeness to this many names says how crowded a word's neighbourhood is.
_LEAST_CHANCE = 0.01


@dataclass(frozen=True, eq=False)
class SenseCandidates:
    """The word itself, and then the names with these `rows` of the lexicon. `features` has a value for each."""

    rows: Ids
    features: Features


class Senses:
    def __init__(self, coder: Coder, first_stage: FirstStage) -> None:
        self._coder, self._first_stage = coder, first_stage
        self._names = coder.lexicon.name_words
        self._prompts = coder.prompts(self._names)
        self._directions = unit(self._names.embedder), unit(self._names.detector)
        # "Wine glass" is listed under "glass" and "glasses", with the word that tells it from other glasses.
        self._compounds: dict[str, dict[int, set[str]]] = defaultdict(dict)
        for row, name in enumerate(list(coder.lexicon.rows)[: len(self._names)]):
            *modifiers, head = name.split()
            for form in (head, *plurals(head)) if modifiers else ():
                self._compounds[form][row] = set(modifiers)

    def candidates(self, encoded: EncodedMention, predicted: Prompts, block: PhotoBlock) -> SenseCandidates:
        """`predicted` is the token probe's region. `block` has the caption's best photos."""
        word = unit(encoded.word.embedder[0]), unit(encoded.word.detector[0])
        likeness = [names @ own for names, own in zip(self._directions, word, strict=True)]
        compounds, compound = self._compounds.get(encoded.mention.word.casefold(), {}), np.zeros((2, len(self._names)))
        said = set(WORD.findall(encoded.mention.caption.casefold())) if compounds else set()
        for row, modifiers in compounds.items():
            compound[:, row] = 1, modifiers <= said
        in_context = self._directions[0] @ encoded.in_context
        order = best_positions(np.maximum(likeness[0] + likeness[1], 2 * in_context) + compound[0], CANDIDATES + 1)
        rows = order[order != encoded.row][:CANDIDATES]
        directions = [np.vstack([own, names[rows]]) for names, own in zip(self._directions, word, strict=True)]
        prompts = Prompts.join(self._coder.prompts(encoded.word), self._prompts[rows])
        presence = self._presence(prompts, block, encoded.caption)
        fits = {
            "caption": directions[0] @ unit(encoded.caption),
            "tokens": directions[0] @ encoded.in_context,
            "predicted_detector": prompts.detector @ predicted.detector[0],
            "predicted_region": prompts.region @ predicted.region[0],
        }
        features: dict[str, Floats | float] = {
            "is_word": np.eye(1, len(rows) + 1, dtype=np.float32)[0],
            "embedder_likeness": directions[0] @ word[0],
            "detector_likeness": directions[1] @ word[1],
            "other_likeness": (directions[1] @ unit(encoded.others.detector).T).max(axis=1, initial=0),
            "compound": np.pad(compound[0, rows], (1, 0)),
            "compound_said": np.pad(compound[1, rows], (1, 0)),
            **{f"{name}_gain": values - values[0] for name, values in fits.items()},
            **presence,
            **{f"word_{name}": values[0] for name, values in presence.items()},
            "word_caption": fits["caption"][0],
            "word_tokens": fits["tokens"][0],
            "embedder_crowding": likeness[0][rows[:_NEAREST]].mean(),
            "detector_crowding": likeness[1][rows[:_NEAREST]].mean(),
        }
        return SenseCandidates(rows, features)

    def choose(self, word: Words, candidates: SenseCandidates, network: FeatureNetwork, context: float) -> Sense:
        """A word that names no thing keeps its meaning."""
        weight, logits = min(context, 1) * float(word.thingness[0]), network(candidates.features)
        shares = weight * softmax(logits)[None]
        shares[0, 0] += 1 - weight
        words = Words.join([word, self._names[candidates.rows]])
        mean = Words(shares @ words.embedder, self._coder.lexicon.rescaled(shares @ words.detector), word.thingness)
        return Sense(mean, float(shares[0, 0]), float(shares.max()))

    def _presence(self, prompts: Prompts, block: PhotoBlock, caption: Floats) -> dict[str, Floats]:
        """How far each prompt's thing is in the best photo, in the best few, and in all of them."""
        counts = {"in_best_photo": 1, "in_few_photos": 4, "in_all_photos": FEEDBACK_PHOTOS}
        if not len(block):
            return dict.fromkeys([*counts, "mean_logit"], 0 * prompts.offset)
        photos = Photos(block)
        order = np.argsort(-photos.photo_fits(caption), kind="stable")
        logits = photos.highest(self._first_stage(photos, *photos.fits(prompts)))[:, order]
        chances = sigmoid(logits)
        found = {name: np.log(chances[:, :count].mean(axis=1) + _LEAST_CHANCE) for name, count in counts.items()}
        return found | {"mean_logit": logits.mean(axis=1)}
