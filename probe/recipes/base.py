"""What the recipes share."""

from dataclasses import dataclass

import numpy as np

from probe.encoders import DEFAULT_ENCODER
from probe.training.linear import compact, ridge, whitening
from store import Collection
from store.errors import InvalidInputError
from store.records import Floats
from store.vectors import unit

MIN_PAIRS = 10
_SAMPLE_QUERIES = 2048
_APPEARANCE_WIDTH = 256


@dataclass(frozen=True)
class TrainingOptions:
    """`withheld` names are kept out of training altogether, to measure how the probe does on unseen words."""

    encoder: str = DEFAULT_ENCODER
    seed: int = 0
    device: str = "auto"
    withheld: frozenset[str] = frozenset()


def require_pairs(collection: Collection, found: int) -> None:
    if found >= MIN_PAIRS:
        return
    counts = collection.counts()
    if not counts.captions:
        raise InvalidInputError(
            "Training needs captions, and the collection has none. Add them with: wordpatch captions FILE"
        )
    raise InvalidInputError(
        f"Too few pairs to train on: {found}, where {MIN_PAIRS} are the least and some thousands are good. A pair is "
        f"a caption's word that names a region of its photo, and some of the {counts.photos} photo(s) are held out. "
        "Add more captioned photos, or index with a --vocabulary of the words that the captions use."
    )


def search_aids(
    queries: Floats, features: np.ndarray, projected: Floats, seed: int, appearance: Floats | None = None
) -> dict[str, Floats]:
    """The tensors behind `sample_queries`, `appearance` and `query_like`, from samples in the indexed basis.

    Raw features are alike mostly in being confident, so without a better map they are whitened.
    """
    mean = features.mean(axis=0, dtype=np.float32)
    appearance = compact(whitening(features - mean, _APPEARANCE_WIDTH)) if appearance is None else appearance
    likeness = ridge(projected, unit((features - mean) @ appearance), 1e-5).T
    chosen = compact(queries[np.random.default_rng(seed).permutation(len(queries))[:_SAMPLE_QUERIES]])
    return {"sample_queries": chosen, "feature_mean": mean, "appearance": appearance, "likeness": compact(likeness)}
