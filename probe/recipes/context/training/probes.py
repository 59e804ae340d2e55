"""The two linear probes of a word's contextual token states."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from probe.encoders.image_text.tower import ImageTextTower
from probe.recipes.context.model import Model
from probe.recipes.context.text.encoder import EncodedMention, TokenProbe
from probe.recipes.context.text.lexicon import Lexicon
from probe.recipes.context.visual.photos import Photos
from probe.retrieval.calibration import sigmoid
from probe.retrieval.galleries import MemoryGallery
from probe.text.mentions import Mention
from probe.text.naming import WORD
from probe.training.linear import compact, ridge
from store.progress import Progress
from store.records import Floats
from store.vectors import unit

_REGION_STRENGTH = 2.0
_WORD_STRENGTH = 0.5
_USES_PER_WORD = 12  # Or the commonest words would be all that is learned.


def fit_word_probe(tower: ImageTextTower, lexicon: Lexicon, captions: Sequence[str], progress: Progress) -> TokenProbe:
    found, rows, seen = [], [], Counter[int]()
    for done, caption in enumerate(captions, start=1):
        window = tower.window(Mention.alone(caption))
        (output,) = tower.read([window])
        for word in WORD.finditer(caption):
            row, positions = lexicon.row_of(word[0]), window.positions(word.span())
            if row is not None and positions and seen[row] < _USES_PER_WORD:
                seen[row] += 1
                found.append(output.states[positions].mean(axis=0, dtype=np.float32))
                rows.append(row)
        progress("Reading words in context", done, len(captions))
    mean = np.mean(found, axis=0)
    return TokenProbe(mean, compact(ridge(np.array(found) - mean, lexicon.directions[rows], _WORD_STRENGTH)))


def region_targets(
    model: Model, gallery: MemoryGallery, readings: Sequence[EncodedMention], photos: Sequence[int]
) -> Floats:
    """For each mention, the two unit vectors of the regions of its photo that the word alone fits best."""
    targets = []
    for reading, photo_id in zip(readings, photos, strict=True):
        photo = Photos(gallery.gather([photo_id]))
        (logits,) = model.parts.first_stage(photo, *photo.fits(model.parts.coder.prompts(reading.word)))
        weights = sigmoid(logits) ** 2 + 1e-12
        split = model.parts.coder.detector.text.shape[1]
        sides = zip(np.split(photo.vectors(), [split], axis=1), photo.scalars.unit_steps, strict=True)
        targets.append(np.concatenate([unit((weights * steps) @ side) for side, steps in sides]))
    return np.array(targets)


def fit_region_probe(states: Floats, targets: Floats, start: TokenProbe | None = None) -> TokenProbe:
    """From a `start`, only what that gets wrong is learned, and from few mentions little is."""
    if start is None:
        mean = states.mean(axis=0)
        return TokenProbe(mean, compact(ridge(states - mean, targets - targets.mean(axis=0), _REGION_STRENGTH)))
    strength = _REGION_STRENGTH * max(1, 2000 / len(states))
    change = ridge(states - start.state_mean, targets - start(states), strength)
    return TokenProbe(start.state_mean, compact(start.weights + change))
