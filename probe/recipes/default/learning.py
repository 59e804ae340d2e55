"""Training the default probe, step by step."""

from dataclasses import dataclass

import numpy as np
import torch

from probe.data.examples import Examples, gather
from probe.data.splits import Split, split_of
from probe.encoders import DEFAULT_ENCODER
from probe.encoders.text_features import TextEncoders, TextFeatures
from probe.encoders.torch_network import torch_device
from probe.model import ProbeCard, unit
from probe.recipes.base import TrainingOptions, require_pairs, search_aids
from probe.recipes.default import preparing
from probe.recipes.default.model import Model, Tensors, query_blocks, region_blocks, scene_inputs, text_inputs
from probe.recipes.default.scenes import fit_scenes
from probe.recipes.default.visual_features import VisualFeatures, visual_features
from probe.recipes.default.word_map import fit_word_map
from probe.training.linear import compact, low_rank_projection, ridge
from store import Collection, StoredPhoto
from store.progress import Progress
from store.records import Floats

INDEX_WIDTH = 256
# These bound the memory and the time that training takes, whatever the collection's size.
MOST_PHOTOS = 10_000
MOST_MENTIONS = 120_000
_VALIDATION_PHOTOS, _LEAST_VALIDATION_MENTIONS = 500, 30
_FOLDING_PHOTOS = 1000
# Beside a text tower, BERT's upper eight layers added nothing on validation photos, at three times the cost.
_BERT_LAYERS_BESIDE_TOWER = 4


@dataclass(frozen=True)
class Weights:
    """Chosen on COCO's validation photos. More context finds the very instance more often, and the right kind less."""

    look: float
    caption_share: float
    scene: float
    usual_scene: float = 0.0
    description: float = 0.0


WITH_TOWER = Weights(look=2.0, caption_share=0.1, scene=1.4, usual_scene=2.0, description=0.5)
WITHOUT_TOWER = Weights(look=8.0, caption_share=0.0, scene=2.0)


def fit(collection: Collection, options: TrainingOptions, progress: Progress) -> Model:
    def examples_of(splits: set[Split], photos: int, every_name: bool = False) -> Examples:
        def wanted(photo: StoredPhoto) -> bool:
            return split_of(photo.identity, options.seed) in splits

        return gather(collection, wanted, photos, options.withheld, every_name)

    tower = preparing.tower_of(collection)
    validation = examples_of({"validation"}, _VALIDATION_PHOTOS)
    validates = len(validation) >= _LEAST_VALIDATION_MENTIONS
    # Validation photos too few to judge a probe on are of more use as training photos.
    splits: set[Split] = {"train"} if validates else {"train", "validation"}
    training = examples_of(splits, MOST_PHOTOS, every_name=tower is not None).thinned(MOST_MENTIONS)
    require_pairs(collection, int(training.positive_mask.any(axis=1).sum()) if len(training) else 0)
    layers = _BERT_LAYERS_BESIDE_TOWER if tower and options.encoder == DEFAULT_ENCODER else None
    reader = TextEncoders.load(options.encoder, layers, tower, options.device, "training")

    tensors = preparing.whitening_tensors(training)
    if tower and reader.tower:
        tensors |= preparing.tower_tensors(tower, reader.tower, training, options.withheld)
    else:
        tensors |= preparing.prototype_tensors(training, tensors, options.seed)
    steps = learn(tensors, training, reader.read(training.mentions, progress), options, progress)
    card = ProbeCard(
        "default",
        collection.space,
        options.encoder,
        layers,
        tower,
        options.seed,
        metrics={"training_pairs": len(training), "labelled": training.labelled, "steps": steps},
        trained_on=sorted(photo.identity for photo in training.photos),
        validated_on=sorted(photo.identity for photo in validation.photos) if validates else [],
    )
    return Model(card, tensors)


def learn(
    tensors: Tensors, training: Examples, reading: TextFeatures, options: TrainingOptions, progress: Progress
) -> int:
    """Add the learned maps and the index's basis to `tensors`, and return the gradient steps that they took."""
    torch.manual_seed(options.seed)
    device = torch_device(options.device)
    visuals = [visual_features(regions, tensors) for regions in training.regions]
    tensors |= preparing.scene_tensors(visuals)
    words, captions, prompts = text_inputs(reading, tensors)
    tensors["word_mean"], word_spread = _spread(words)
    tensors["caption_mean"], caption_spread = _spread(captions)

    photos = scene_inputs(np.array([s.pooled for s in visuals]), np.array([s.presence for s in visuals]), tensors)
    owners = zip(training.mentions, training.photo_of.tolist(), strict=True)
    rows = list({(mention.caption, photo): row for row, (mention, photo) in enumerate(owners)}.values())
    standardised = (captions[rows] - tensors["caption_mean"]) / caption_spread
    caption_map, scene_map, steps = fit_scenes(
        standardised, photos, training.photo_of[rows], options.seed, device, progress
    )
    tensors |= {"caption_map": compact(caption_map / caption_spread[:, None]), "scene_map": compact(scene_map)}

    weights = WITHOUT_TOWER if reading.tower is None else WITH_TOWER
    whitened = training.padded([visual.whitened for visual in visuals])
    word_map = fit_word_map(training, (words - tensors["word_mean"]) / word_spread, whitened, progress)
    tensors["word_map"] = compact(weights.look * word_map / word_spread[:, None])
    if weights.usual_scene:
        tensors["prompt_mean"], spread = _spread(prompts[:, 0])
        scenes = unit(photos @ tensors["scene_map"])[training.photo_of]
        usual = ridge((prompts[:, 0] - tensors["prompt_mean"]) / spread, scenes, 0.3)
        tensors["usual_scene_map"] = compact(weights.usual_scene * usual / spread[:, None])
    tensors["context_weights"] = np.array([weights.caption_share, weights.scene, weights.description], np.float32)
    tensors |= _basis(tensors, training, visuals, reading, options.seed)
    return steps


def _spread(inputs: Floats) -> tuple[Floats, Floats]:
    deviations = inputs.std(axis=0)
    return inputs.mean(axis=0), deviations + 0.01 * deviations.mean() + 1e-9


def _basis(
    tensors: Tensors, examples: Examples, visuals: list[VisualFeatures], reading: TextFeatures, seed: int
) -> Tensors:
    queries = query_blocks(reading, tensors)
    regions = np.concatenate([region_blocks(visual, tensors) for visual in visuals[:_FOLDING_PHOTOS]])
    # Captions repeat a few words. Rare ones, and names that no caption used, must keep their room in the index.
    rarity = np.bincount(examples.categories)[examples.categories] ** -0.5
    balanced = queries * (rarity / rarity.mean())[:, None].astype(np.float32) ** 0.5
    if "prompts" in tensors:
        count, width = len(queries) // 4 + len(tensors["prompts"]), tensors["prompts"].shape[1]
        named = np.resize(queries, (count, queries.shape[1]))
        named[:, :width] = np.resize(tensors["prompts"], (count, width))
        balanced = np.concatenate([balanced, named])
    query_basis, region_basis = low_rank_projection(balanced, regions, INDEX_WIDTH)
    features = np.concatenate([photo.features for photo in examples.regions[:_FOLDING_PHOTOS]])
    appearance = tensors["class_head"][:, :-2] if "class_head" in tensors else tensors["whitening"]
    # The index is tuned on these. Rare words are the hardest for it, and users ask for more of them than captions do.
    asked = np.random.default_rng(seed).choice(len(queries), min(len(queries), 4096), False, rarity / rarity.sum())
    aids = search_aids(queries[asked] @ query_basis, features, regions @ region_basis, seed, appearance)
    # The mean that the whitened were made with must stay.
    return aids | {"feature_mean": tensors["feature_mean"], "query_basis": query_basis, "region_basis": region_basis}
