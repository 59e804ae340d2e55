"""The linear maps that need no labels: the codes' bases, and the index's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import ortho_group

from probe.recipes.class_head import ClassHead
from probe.recipes.context.index_vectors import IndexBasis, wide_queries, wide_regions
from probe.recipes.context.model import Model
from probe.recipes.context.query import Query
from probe.recipes.context.text.encoder import EncodedMention
from probe.recipes.context.text.lexicon import Lexicon
from probe.recipes.context.visual.codes import Basis, PhotoScale
from probe.recipes.context.visual.heads import load_head
from probe.recipes.weights import Tensors, tensors_of
from probe.training.linear import compact, low_rank_projection
from store import Regions
from store.records import IMAGE_TEXT, Floats
from store.vectors import unit

CODE_WIDTH = 256
INDEX_WIDTH = 256
_SAMPLE_PHOTOS = 600
_SAMPLE_QUERIES = 2048
_PHOTO_SPREAD = 0.02  # Of SigLIP 2's centred cosines between names and photos; other models are brought to it.


def coder_tensors(
    lexicon: Lexicon, class_head: ClassHead | None, photos: Sequence[Regions], captions: Floats
) -> Tensors:
    """`captions` are vectors of real captions, less the lexicon's mean."""
    embeddings = [each.embeddings[IMAGE_TEXT] for each in photos]
    wholes = np.array([each.photo for each in embeddings], np.float32)
    names, mean = lexicon.name_words, wholes.mean(axis=0)
    gain = _PHOTO_SPREAD / max(float(np.std((wholes - mean) @ names.embedder.T)), 1e-6)
    scale = PhotoScale(mean, np.array([gain], np.float32))
    pooled = np.concatenate([each.regions for each in embeddings[:_SAMPLE_PHOTOS]], dtype=np.float32)
    region = _basis(np.vstack([names.embedder, lexicon.words.embedder, captions]), pooled)
    region = replace(region, visual=compact(gain * region.visual))
    head = load_head(tensors_of(class_head), lexicon)
    classes = np.concatenate([head(each).embeddings for each in photos[:_SAMPLE_PHOTOS]])
    words = np.vstack([names.detector, lexicon.words.detector])
    detector = _basis(words, classes) if head.open_vocabulary else _basis(words, 4 * unit(words), centred=False)
    return tensors_of(lexicon, class_head, scale) | detector.saved("detector.") | region.saved("region.")


def _basis(texts: Floats, visuals: Floats, centred: bool = True) -> Basis:
    """A rotation spreads a vector's length over all its numbers, so that 8 bits serve each equally."""
    mean = visuals.mean(axis=0) * centred
    text, visual = low_rank_projection(texts, visuals - mean, CODE_WIDTH)
    rotation = ortho_group.rvs(text.shape[1], random_state=0)
    return Basis(compact(text @ rotation), compact(visual @ rotation), mean)


def sample_queries(model: Model, readings: Sequence[EncodedMention]) -> list[Query]:
    """Real mentions, and every name alone, so that names which no caption uses keep their room in the index."""
    names = model.parts.coder.lexicon.name_words
    alone = [replace(readings[0], word=names[row : row + 1]) for row in range(len(names))]
    return [model.parts.query(each, 1.0) for each in readings[:: len(readings) // 3000 + 1]] + [
        model.parts.query(each, 0) for each in alone
    ]


def index_tensors(model: Model, photos: Sequence[Regions], queries: Sequence[Query]) -> Tensors:
    rng, vectors = np.random.default_rng(0), [model.parts.coder.vectors(each) for each in photos[: 3 * _SAMPLE_PHOTOS]]
    regions = np.concatenate([rng.permutation(wide_regions(each, model.parts.first_stage))[:16] for each in vectors])
    asked = np.concatenate([wide_queries(query, model.parts.first_stage, all_weights=True) for query in queries])
    query_basis, region_basis = map(compact, low_rank_projection(asked, regions, INDEX_WIDTH))
    sides = ([each.detector for each in vectors], [each.region for each in vectors])
    lengths = np.array([np.linalg.norm(np.concatenate(side), axis=1).mean() + 1e-6 for side in sides], np.float32)
    samples = compact(rng.permutation(asked)[:_SAMPLE_QUERIES] @ query_basis)
    return IndexBasis(query_basis, region_basis, lengths).saved() | {"sample_queries": samples}
