"""Training the default probe, step by step."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from probe.card import ProbeCard
from probe.data.examples import Examples, gather
from probe.data.splits import Split, split_of
from probe.encoders import DEFAULT_ENCODER
from probe.encoders.text_features import TextEncoders
from probe.encoders.torch_network import torch_device
from probe.recipes.base import TrainingOptions, require_pairs, search_aids
from probe.recipes.linear import preparing
from probe.recipes.linear.model import IndexBasis, Model
from probe.recipes.linear.scenes import fit_scenes
from probe.recipes.linear.terms import DetectorTerm, SceneMaps, SceneTerm, Terms, TextInputs, WordTerm
from probe.recipes.linear.visual_features import VisualFeatures
from probe.recipes.linear.word_map import fit_word_map
from probe.recipes.weights import Tensors, tensors_of
from probe.training.linear import compact, low_rank_projection, ridge
from store import Collection, StoredPhoto
from store.machine.cpu_fallback import run_with_cpu_fallback
from store.progress import Progress
from store.records import Floats
from store.vectors import unit

INDEX_WIDTH = 256
# These bound the memory and the time that training takes, whatever the collection's size.
MOST_PHOTOS = 10_000
MOST_MENTIONS = 120_000
_VALIDATION_PHOTOS, _LEAST_VALIDATION_MENTIONS = 500, 30
_BASIS_PHOTOS = 1000
# Beside a text tower, BERT's upper eight layers added nothing on validation photos, at three times the cost.
_BERT_LAYERS_BESIDE_TOWER = 4


@dataclass(frozen=True)
class Balance:
    """Chosen on COCO's validation photos. More context finds the very instance more often, and the right kind less."""

    word: float
    caption_share: float
    scene: float
    usual_scene: float = 0.0
    description: float = 0.0


WITH_TOWER = Balance(word=2.0, caption_share=0.1, scene=1.4, usual_scene=2.0, description=0.5)
WITHOUT_TOWER = Balance(word=8.0, caption_share=0.0, scene=2.0)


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

    if tower and reader.tower:
        prepared = preparing.with_tower(tower, reader.tower, training, options.withheld)
    else:
        prepared = preparing.without_tower(training, options.seed)
    text = TextInputs.of(reader.read(training.mentions, progress), prepared.text_projection)
    visuals = [prepared.visual(regions, prepared.head) for regions in training.regions]
    balance = WITH_TOWER if tower else WITHOUT_TOWER
    scene, steps = _scene_term(training, text, visuals, balance, options, progress)
    weights = np.array([balance.caption_share, balance.scene, balance.description], np.float32)
    word = _word_term(training, text, visuals, balance, progress)
    terms = Terms(DetectorTerm(weights, prepared.text_projection), word, scene, prepared.prior)
    tensors = _index_tensors(terms, prepared, training, text, visuals, options.seed)
    tensors |= tensors_of(prepared.visual, prepared.head, terms.detector, word, scene.inputs, scene.maps, terms.prior)
    card = ProbeCard(
        "linear",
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


def _scene_term(
    training: Examples,
    text: TextInputs,
    visuals: list[VisualFeatures],
    balance: Balance,
    options: TrainingOptions,
    progress: Progress,
) -> tuple[SceneTerm, int]:
    """With the gradient steps that it took."""
    torch.manual_seed(options.seed)
    inputs, (mean, spread) = preparing.photo_inputs(visuals), _spread(text.caption)
    photos = np.array([inputs(visual) for visual in visuals])
    owners = zip(training.mentions, training.photo_of.tolist(), strict=True)
    rows = list({(mention.caption, photo): row for row, (mention, photo) in enumerate(owners)}.values())
    captions = (text.caption[rows] - mean) / spread
    caption_map, scene_map, steps = run_with_cpu_fallback(
        options.device,
        lambda at: fit_scenes(captions, photos, training.photo_of[rows], options.seed, torch_device(at), progress),
    )
    maps = SceneMaps(mean, compact(caption_map / spread[:, None]), compact(scene_map))
    if balance.usual_scene:
        mean, spread = _spread(text.prompts[:, 0])
        usual = ridge((text.prompts[:, 0] - mean) / spread, unit(photos @ maps.scene_map)[training.photo_of], 0.3)
        maps = replace(maps, prompt_mean=mean, usual_scene_map=compact(balance.usual_scene * usual / spread[:, None]))
    return SceneTerm(inputs, maps, balance.scene), steps


def _word_term(
    training: Examples, text: TextInputs, visuals: list[VisualFeatures], balance: Balance, progress: Progress
) -> WordTerm:
    mean, spread = _spread(text.word)
    whitened = training.padded([visual.whitened for visual in visuals])
    word_map = fit_word_map(training, (text.word - mean) / spread, whitened, progress)
    return WordTerm(mean, compact(balance.word * word_map / spread[:, None]))


def _spread(inputs: Floats) -> tuple[Floats, Floats]:
    deviations = inputs.std(axis=0)
    return inputs.mean(axis=0), deviations + 0.01 * deviations.mean() + 1e-9


def _index_tensors(
    terms: Terms,
    prepared: preparing.Prepared,
    examples: Examples,
    text: TextInputs,
    visuals: list[VisualFeatures],
    seed: int,
) -> Tensors:
    queries = terms.queries(text)
    regions = np.concatenate([terms.regions(visual) for visual in visuals[:_BASIS_PHOTOS]])
    # Captions repeat a few words. Rare ones, and names that no caption used, must keep their room in the index.
    rarity = np.bincount(examples.categories)[examples.categories] ** -0.5
    balanced = queries * (rarity / rarity.mean())[:, None].astype(np.float32) ** 0.5
    if (prompts := prepared.visual.prompts) is not None:
        count, width = len(queries) // 4 + len(prompts), prompts.shape[1]
        named = np.resize(queries, (count, queries.shape[1]))
        named[:, :width] = np.resize(prompts, (count, width))
        balanced = np.concatenate([balanced, named])
    query_basis, region_basis = low_rank_projection(balanced, regions, INDEX_WIDTH)
    features = np.concatenate([photo.features for photo in examples.regions[:_BASIS_PHOTOS]])
    appearance = prepared.head.class_head[:, :-2] if prepared.head else prepared.visual.whitening
    # The index is tuned on these. Rare words are the hardest for it, and users ask for more of them than captions do.
    asked = np.random.default_rng(seed).choice(len(queries), min(len(queries), 4096), False, rarity / rarity.sum())
    aids = search_aids(queries[asked] @ query_basis, features, regions @ region_basis, seed, appearance)
    return aids | tensors_of(IndexBasis(query_basis, region_basis))
