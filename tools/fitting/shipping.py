"""Fits every weight of the shipped probe, on the training photos of a collection.

    python -m tools.fitting.shipping COLLECTION instances.json VOCABULARY index.sense FOLDER

COLLECTION has the default detector and embedder, and captions. VOCABULARY has one name a line, and index.sense is
WordNet's.
"""

import argparse
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from probe.card import ProbeCard
from probe.data.splits import split_of
from probe.encoders.image_text.tower import load_tower
from probe.evaluation.box_precision import TrueBoxes, true_boxes
from probe.model import save_tensors
from probe.published import ANY_DETECTOR, WEIGHTS
from probe.recipes.class_head import ClassHead, load_owlvit
from probe.recipes.context.model import Model
from probe.recipes.context.offsets import WordOffsets
from probe.recipes.context.perceptron import FeatureNetwork
from probe.recipes.context.query import Query
from probe.recipes.context.scoring import Scoring
from probe.recipes.context.text.encoder import EncodedMention, MentionEncoder, TokenProbe
from probe.recipes.context.text.lexicon import Lexicon
from probe.recipes.context.text.rare_words import PROJECTION
from probe.recipes.context.training import bases, probes, words
from probe.recipes.context.visual.codes import Prompts
from probe.retrieval.galleries import MemoryGallery
from probe.text.mentions import Mention
from probe.text.naming import WORD, Names
from service.labels import read_instances
from store import Collection, Regions, StoredPhoto
from store.inputs.text import read_text
from store.progress import Progress, silent
from store.records import IMAGE_TEXT
from tools.fitting import calibrating, thingness
from tools.fitting.ranking import train_context
from tools.fitting.sense_examples import train_senses
from tools.fitting.supervised import Supervision, word_alone
from tools.fitting.tasks import Task, make_tasks

_FOLDS = 4
_LEAST_SCENE_PHOTOS = 8


@dataclass(frozen=True)
class Corpus:
    """The training photos. `captions` are those with no withheld name, each with its photo's id."""

    photos: list[tuple[StoredPhoto, Regions]]
    captions: list[tuple[int, str]]
    truth: TrueBoxes
    withheld: frozenset[str]

    @classmethod
    def read(cls, collection: Collection, instances: Path, withheld: frozenset[str] = frozenset()) -> "Corpus":
        photos = [entry for entry in collection.scan() if split_of(entry[0].identity) == "train"]
        captions, banned = [(p.id, text) for p, _ in photos for text in collection.captions(p)], Names(withheld)
        truth = true_boxes(read_instances(instances, collection).among(photo for photo, _ in photos))
        return cls(photos, [entry for entry in captions if not any(banned.find(entry[1]))], truth, withheld)


class Texts:
    """The lexicon, and every word of the captions with its token states."""

    def __init__(
        self, corpus: Corpus, names: Sequence[str], wordnet: Path, card: ProbeCard, progress: Progress
    ) -> None:
        tower, banned = load_tower(card.encoder, "cpu", "auto"), Names(corpus.withheld)
        known, captions = thingness.Dictionary.read(wordnet), [text for _, text in corpus.captions]
        names = [name for name in names if not any(banned.find(name))]
        spellings, count = words.spellings_of(names, captions)
        vectors = (
            words.embedder_vectors(tower, spellings, progress),
            words.detector_vectors(card.space.weights, spellings, "cpu", progress),
        )
        self.lexicon: Lexicon = words.make_lexicon(
            spellings, count, *vectors, thingness.of_words(spellings, count, *vectors, known)
        )
        self.photos_with: dict[str, set[int]] = defaultdict(set)
        for photo, caption in corpus.captions:
            for word in WORD.findall(caption.casefold()):
                self.photos_with[word].add(photo)
        word_probe = probes.fit_word_probe(tower, self.lexicon, [*captions, *spellings], progress)
        slot_probe = thingness.fit_slot_probe(tower, self.lexicon, captions, known)
        self.reader = MentionEncoder(tower, self.lexicon, word_probe, slot_probe)
        self.things = [(photo, thing) for photo, caption in corpus.captions for thing in self.reader.things(caption)]
        self.readings = self.reader.read([thing for _, thing in self.things], progress).mentions


def fit_model(
    card: ProbeCard, corpus: Corpus, texts: Texts, head: ClassHead | None, progress: Progress = silent
) -> Model:
    regions, captions = [each for _, each in corpus.photos], np.array([each.caption for each in texts.readings[::4]])
    model = Model(card, bases.coder_tensors(texts.lexicon, head, regions, captions))
    model.tensors |= texts.reader.word_probe.saved("word_probe.") | texts.reader.slot_probe.saved("slot_probe.")
    gallery, tasks = MemoryGallery(model, corpus.photos), make_tasks(corpus.truth, corpus.captions, corpus.withheld)
    supervision = Supervision(model, texts.reader, gallery, corpus.truth)
    model.tensors |= supervision.first_stage(tasks).saved("first_stage.")
    read = _read_tasks(model, gallery, texts, tasks, progress)
    progress("Fitting the senses", 0, 0)
    _add(model, sense=train_senses(model, texts.reader, gallery, tasks, read, [text for _, text in corpus.captions]))
    queries = [model.parts.query(reading, 1.0, gallery, predicted) for reading, predicted in read]

    def of(*groups: str, others: int | None = None) -> tuple[list[Task], list[Query]]:
        chosen = [
            n
            for n, task in enumerate(tasks)
            if task.group in groups and others in (None, min(len(read[n][0].others), 2))
        ]
        return [tasks[n] for n in chosen], [queries[n] for n in chosen]

    progress("Fitting the kind", 0, 0)
    (bare, bare_queries), (real, real_queries) = of("alone"), of("natural", "swapped")
    alone = [word_alone(query) for query in bare_queries[::3]]
    kind = supervision.kind(bare[::3] + real[::2], alone + real_queries[::2])
    scene = supervision.scene(*_scene_words(texts))
    progress("Fitting the context", 0, 0)
    none = WordOffsets(texts.lexicon.words.detector[:1], np.zeros(1, np.float32))
    scoring = Scoring(model.parts.first_stage, kind, scene, kind, none)
    offsets = calibrating.word_offsets(supervision, scoring, corpus.truth, (bare[::3], alone))
    lists = list(supervision.hit_lists(tasks, queries, replace(scoring, offsets=offsets)))
    model.tensors |= offsets.saved()
    _add(model, kind=kind, scene=scene, context=train_context(lists, 2000))
    if head:
        progress("Calibrating", 0, 0)
        groups = [
            (bare[::3], alone),
            _thinned(*of("brief", others=0)),
            of("described"),
            _thinned(*of("pair", "touching")),
        ]
        groups.append(_thinned(*of("natural", others=2)))
        card.metrics["calibration"] = [calibrating.curve(supervision, model.parts.scoring, each) for each in groups]
        model.tensors[PROJECTION] = words.text_projection(card.space.weights)
    card.metrics["training_pairs"] = len(texts.things)
    model.tensors |= bases.index_tensors(model, regions, queries + bases.sample_queries(model, texts.readings))
    return model


def _add(model: Model, **networks: FeatureNetwork) -> None:
    for name, network in networks.items():
        model.card.features[name] = list(network.names)
        model.tensors |= network.perceptron.saved(f"{name}.")


def _thinned(tasks: list[Task], queries: list[Query]) -> tuple[list[Task], list[Query]]:
    return tasks[::3], queries[::3]


def _read_tasks(
    model: Model, gallery: MemoryGallery, texts: Texts, tasks: Sequence[Task], progress: Progress
) -> list[tuple[EncodedMention, Prompts]]:
    """Also fits the region probe. A task's prediction is that of a probe which never saw the task's photo."""
    photos, states = np.array([photo for photo, _ in texts.things]), np.array([each.states for each in texts.readings])
    targets, fold_of = (
        probes.region_targets(model, gallery, texts.readings, photos.tolist()),
        {photo: n % _FOLDS for n, photo in enumerate(gallery.block.photos.tolist())},
    )
    folds = np.array([fold_of[photo] for photo in photos.tolist()])
    without: list[TokenProbe] = [
        probes.fit_region_probe(states[folds != n], targets[folds != n]) for n in range(_FOLDS)
    ]
    model.tensors |= probes.fit_region_probe(states, targets).saved("region_probe.")
    readings = texts.reader.read([task.mention for task in tasks], progress).mentions
    return [
        (reading, model.parts.predicted_region(reading, without[fold_of.get(task.photo or 0, 0)]))
        for task, reading in zip(tasks, readings, strict=True)
    ]


def _scene_words(texts: Texts) -> tuple[Sequence[EncodedMention], list[set[int]]]:
    lexicon = texts.lexicon
    chosen = [
        word
        for word, photos in texts.photos_with.items()
        if _LEAST_SCENE_PHOTOS <= len(photos) <= 200
        and word in lexicon.rows
        and lexicon.thingness[lexicon.rows[word]] < 0.7
    ]
    return texts.reader.read([Mention.alone(word) for word in chosen]).mentions, [
        texts.photos_with[word] for word in chosen
    ]


def without_labels(regions: Regions) -> Regions:
    return replace(regions, labels=("",) * len(regions), confidences=np.ones(len(regions), np.float32))


def new_card(collection: Collection, corpus: Corpus) -> ProbeCard:
    trained_on = sorted(photo.identity for photo, _ in corpus.photos)
    embedder = collection.manifest.embeddings[IMAGE_TEXT]
    return ProbeCard(
        "context", collection.space, embedder.model, shipped=True, trained_on=trained_on, embeddings=embedder
    )


def ship(
    collection: Collection,
    instances: Path,
    names: Sequence[str],
    wordnet: Path,
    folder: Path,
    progress: Progress = silent,
) -> None:
    corpus = Corpus.read(collection, instances)
    card = new_card(collection, corpus)
    texts = Texts(corpus, names, wordnet, card, progress)
    model = fit_model(card, corpus, texts, ClassHead.of(load_owlvit(card.space.weights)), progress)
    card.versions[WEIGHTS] = hashlib.sha256(b"".join(t.tobytes() for t in model.tensors.values())).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    model.save(folder)
    # Other detectors' regions come with labels or without, so this one learns from both.
    photos = [(photo, without_labels(each) if n % 3 == 0 else each) for n, (photo, each) in enumerate(corpus.photos)]
    other = fit_model(new_card(collection, corpus), replace(corpus, photos=photos), texts, None, progress)
    changed = {name: each for name, each in other.tensors.items() if not np.array_equal(each, model.tensors[name])}
    save_tensors(changed, folder / ANY_DETECTOR)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for argument in ("collection", "instances", "vocabulary", "wordnet", "folder"):
        parser.add_argument(argument, type=Path)
    given = parser.parse_args()
    with Collection(given.collection) as opened:
        ship(opened, given.instances, read_text(given.vocabulary).splitlines(), given.wordnet, given.folder)
