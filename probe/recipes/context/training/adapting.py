"""Training on a user's captions: the shipped networks stay, and what is particular to the collection is learned.

That is the words and labels that the lexicon lacks, the probe from a word's tokens to its region and, for a
detector without a text tower, what its features mean.
"""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from probe.card import ProbeCard
from probe.data.splits import position, split_of
from probe.encoders.image_text.tower import load_tower
from probe.published import shipped_for_embedder
from probe.recipes.base import TrainingOptions, require_pairs
from probe.recipes.class_head import ClassHead
from probe.recipes.context.model import Model
from probe.recipes.context.perceptron import Perceptron
from probe.recipes.context.text.encoder import EncodedMention, MentionEncoder, TokenProbe
from probe.recipes.context.text.lexicon import Lexicon, Words
from probe.recipes.context.training import bases, probes, words
from probe.recipes.context.training.feature_map import fit_feature_map
from probe.retrieval.galleries import MemoryGallery
from probe.text.mentions import Mention
from probe.text.naming import Names
from probe.text.words import content_words
from store import Collection, Regions, StoredPhoto
from store.errors import InvalidInputError
from store.progress import Progress
from store.records import IMAGE_TEXT
from store.vectors import unit

# These bound the memory and the time that training takes, whatever the collection's size.
MOST_PHOTOS = 4000
MOST_CAPTIONS = 10_000
_MOST_NEW_WORDS = 4000
_LEAST_PHOTOS = 3
_PULL = 0.6

Stored = list[tuple[StoredPhoto, Regions]]
Captions = list[tuple[int, str]]


def adapt(collection: Collection, options: TrainingOptions, progress: Progress) -> Model:
    embeddings = collection.manifest.embeddings.get(IMAGE_TEXT)
    if embeddings is None:
        raise InvalidInputError("The context recipe needs image-text embeddings. Add them with: wordpatch upgrade")
    photos, captions = _training_data(collection, options)
    require_pairs(collection, len(captions))
    shipped = shipped_for_embedder(collection.space, embeddings)
    assert isinstance(shipped, Model)
    encoder = str(collection.manifest.options.get("embedder") or embeddings.model)
    same_embedder = embeddings == shipped.card.embeddings
    seen = {photo.identity for photo, _ in photos} | set(shipped.card.trained_on)
    metrics = {name: value for name, value in shipped.card.metrics.items() if name == "calibration" and same_embedder}
    card = ProbeCard("context", collection.space, encoder, None, None, options.seed, False, metrics)
    model = Model(
        replace(card, trained_on=sorted(seen), embeddings=embeddings, features=shipped.card.features), shipped.tensors
    )
    if not same_embedder:
        model = _for_embedder(model, photos, captions, options.device, progress)
    model = _with_new_words(model, photos, captions, options.device)
    reader = model.text_encoders(options.device, "auto")
    owners: list[int] = []
    readings: list[EncodedMention] = []
    for done, (photo, caption) in enumerate(captions, start=1):
        found = reader.read(reader.things(caption)).mentions
        owners += [photo] * len(found)
        readings += found
        progress("Encoding captions", done, len(captions))
    require_pairs(collection, len(readings))
    if not model.parts.coder.head.open_vocabulary:
        model = fit_feature_map(model, photos, readings, owners, progress)
    targets = probes.region_targets(model, MemoryGallery(model, photos), readings, owners)
    start = TokenProbe.load(model.tensors, "region_probe.") if same_embedder else None
    model.tensors |= probes.fit_region_probe(np.array([each.states for each in readings]), targets, start).saved(
        "region_probe."
    )
    if not (same_embedder and model.parts.coder.head.open_vocabulary):
        model.tensors |= bases.index_tensors(
            model, [regions for _, regions in photos], bases.sample_queries(model, readings)
        )
    model.card.metrics["training_pairs"] = len(readings)
    return model


def _training_data(collection: Collection, options: TrainingOptions) -> tuple[Stored, Captions]:
    def usable(photo: StoredPhoto) -> bool:
        return bool(photo.labels and split_of(photo.identity, options.seed) == "train" and collection.captions(photo))

    chosen = heapq.nsmallest(MOST_PHOTOS, filter(usable, collection.photos()), lambda each: position(each.identity, -1))
    stored = ((photo, collection.regions(photo)) for photo in sorted(chosen, key=lambda photo: photo.id))
    photos, banned = [entry for entry in stored if IMAGE_TEXT in entry[1].embeddings], Names(options.withheld)
    # Every photo's first caption, then every photo's second, and so on.
    numbered = sorted((n, photo.id, text) for photo, _ in photos for n, text in enumerate(collection.captions(photo)))
    return photos, [(photo, text) for _, photo, text in numbered if not any(banned.find(text))][:MOST_CAPTIONS]


def _for_embedder(model: Model, photos: Stored, captions: Captions, device: str, progress: Progress) -> Model:
    """Everything that lies in the embedder's space is made again."""
    tower, old = load_tower(model.card.encoder, device, "auto"), model.parts.coder.lexicon
    spellings, names = list(old.rows), len(old.name_words)
    embedder = words.embedder_vectors(tower, spellings, progress)
    lexicon = words.make_lexicon(spellings, names, embedder, old.words.detector + old.detector_mean, old.thingness)
    texts = [text for _, text in captions[:2000]]
    vectors = words.embedder_vectors(tower, texts, progress) - lexicon.embedder_mean
    tensors = bases.coder_tensors(
        lexicon, ClassHead.load_if_saved(model.tensors), [regions for _, regions in photos], vectors
    )
    word_probe = probes.fit_word_probe(tower, lexicon, [*texts, *spellings[:names]], progress)
    never = Perceptron.without_units(0 * word_probe.state_mean, np.array([-10]))  # Fitting it takes a dictionary.
    return Model(model.card, model.tensors | tensors | word_probe.saved("word_probe.") | never.saved("slot_probe."))


def _with_new_words(model: Model, photos: Stored, captions: Captions, device: str) -> Model:
    """A new word moves towards the photos whose captions hold it, so a pet's name or a trade's term can be found."""
    reader, lexicon = model.text_encoders(device, "auto"), model.parts.coder.lexicon
    labels = {" ".join(label.casefold().split()) for photo, _ in photos for label in photo.labels} - {""}
    photos_with: dict[str, set[int]] = defaultdict(set)
    for photo, caption in captions:
        for mention in content_words(caption):
            photos_with[mention.word.casefold()].add(photo)
    common = sorted(
        (word for word, ids in photos_with.items() if len(ids) >= _LEAST_PHOTOS), key=lambda w: -len(photos_with[w])
    )
    new = [
        word
        for word in dict.fromkeys([*sorted(labels), *common])
        if lexicon.row_of(word) is None and _readable(reader, word)
    ]
    if not (new := new[:_MOST_NEW_WORDS]):
        return model
    vectors = {photo.id: regions.embeddings[IMAGE_TEXT].photo.astype(np.float32) for photo, regions in photos}
    mean, added = np.mean(list(vectors.values()), axis=0), Words.join([reader.word(word) for word in new])
    pulls = np.array([_pull([vectors[photo] - mean for photo in photos_with[word]], len(mean)) for word in new])
    embedder = added.embedder + _PULL * np.linalg.norm(added.embedder, axis=1, keepdims=True) * pulls
    thingness = np.where([word in labels for word in new], np.float32(1), added.thingness)
    every = Words.join([lexicon.words, Words(embedder, added.detector, thingness)])
    extended = Lexicon.of(
        [*lexicon.rows, *new],
        len(lexicon.name_words),
        every,
        (lexicon.embedder_mean, lexicon.detector_mean),
        lexicon.steps,
    )
    return Model(model.card, model.tensors | extended.saved())


def _readable(reader: MentionEncoder, word: str) -> bool:
    try:
        reader.require_readable(Mention.alone(word))
    except InvalidInputError:
        return False
    return True


def _pull(photos: Sequence[np.ndarray], width: int) -> np.ndarray:
    """The photos' common direction, as long as they agree on it: zero for photos that are unrelated."""
    if len(photos) < _LEAST_PHOTOS:
        return np.zeros(width, np.float32)
    total = unit(np.array(photos)).sum(axis=0)
    agreement = (total @ total - len(photos)) / (len(photos) * (len(photos) - 1))
    return unit(total) * np.sqrt(max(agreement, 0), dtype=np.float32)
