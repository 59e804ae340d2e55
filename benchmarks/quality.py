"""Search quality against the zero-shot detector, on held-out photos.

    python -m benchmarks.quality COLLECTION instances.json [--parts peer unseen tuning recipes]

COLLECTION is indexed with the default detector and has captions. Its probe in use is the one that is judged.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from unittest import mock

import numpy as np
import torch

from benchmarks.peer import CAPTION_WEIGHTS, Candidates, Peer
from benchmarks.remembering import remembering_encoders
from benchmarks.reporting import say, table
from indexer import DetectorOptions
from indexer.detectors.owlvit import OwlVit
from probe import Probe, QueryEncoder, load_published
from probe.data.pairs import Pair, find_pairs, sample
from probe.data.splits import position
from probe.evaluation import box_precision
from probe.evaluation.box_precision import BoxQuery, BoxScores, Found
from probe.evaluation.recall import rank
from probe.evaluation.selection import is_held_out
from probe.model import recipe_module
from probe.recipes.base import TrainingOptions
from service import Engine
from service.evaluation.boxes import search_among
from service.schemas import SearchQuery
from store import Collection, FeatureSpace, Regions, StoredPhoto
from store.boxes import overlaps
from store.index import publish
from store.index.faiss import tuning
from store.progress import silent

FOLDS = 5
GALLERY = 1000
HEADERS = ("P@10", "own@1", "own@5", "IR@1")


class Bench:
    def __init__(self, collection: Collection, instances: Path, cache_folder: Path) -> None:
        self.collection, self.cache_folder = collection, cache_folder
        self.probe = load_published(collection)
        self.photos = [photo for photo in collection.photos() if is_held_out(photo, self.probe)]
        self.truth = box_precision.read_true_boxes(instances, self.photos)
        self.boxed = box_precision.boxed_photos(self.truth)
        self.queries = box_precision.box_queries(collection, self.photos, self.truth)
        self.all_pairs = find_pairs(collection, lambda photo: is_held_out(photo, self.probe))
        self.pairs = sample(self.all_pairs, GALLERY)
        self.peer = Peer()
        self.peer_found = cache(self._peer_found)

    @cached_property
    def detector(self) -> OwlVit:
        return OwlVit(DetectorOptions(precision="float32"), torch.device("cpu"))

    @cached_property
    def candidates(self) -> Candidates:
        return Candidates.detect(self.detector, self.collection, self.photos, self.cache_folder / "float32")

    def _peer_found(self, weight: float) -> list[Found]:
        queries = self.peer.queries([query.mention for query in self.queries], weight)
        return self.peer.search(queries, self.candidates, self.boxed)

    def peer_recall(self, pairs: Sequence[Pair], weight: float) -> float:
        """The better of its class head and of plain cosine."""
        queries = self.peer.queries([pair.mention for pair in pairs], weight)
        gallery = torch.as_tensor(np.stack([pair.feature for pair in pairs]))
        scores = (score(queries, gallery).numpy() for score in (self.peer.logits, self.peer.cosines))
        return max(float(np.mean(matrix.argmax(axis=1) == np.arange(len(pairs)))) for matrix in scores)

    def found(self, encoder: QueryEncoder, queries: Sequence[BoxQuery], context: float = 1) -> list[Found]:
        vectors = encoder.encode([query.mention for query in queries], [context] * len(queries)).vectors
        return search_among(self.collection, encoder.probe, [p for p in self.photos if p.id in self.boxed], vectors)

    def recall(
        self, encoder: QueryEncoder, pairs: Sequence[Pair], context: float = 1, rows: np.ndarray | None = None
    ) -> float:
        if rows is None:
            project = cache(lambda photo: encoder.probe.project(self.collection.regions(photo)))
            rows = np.array([project(pair.photo)[pair.patch_id - pair.photo.id] for pair in pairs])
        queries = encoder.encode([pair.mention for pair in pairs], [context] * len(pairs)).vectors
        return float(np.mean(rank(queries, rows, range(len(pairs)), [""] * len(pairs)).instance == 1))

    def scores(self, found: Sequence[Found]) -> BoxScores:
        return box_precision.score_boxes(self.queries, found, self.truth)

    def figures(self, encoder: QueryEncoder, context: float = 1) -> list[float]:
        boxes = self.scores(self.found(encoder, self.queries, context))
        return _figures(boxes, self.recall(encoder, self.pairs, context))

    @contextmanager
    def copy(
        self, photos: Sequence[StoredPhoto], regions_of: Callable[[StoredPhoto], Regions], space: FeatureSpace
    ) -> Iterator[Collection]:
        with tempfile.TemporaryDirectory() as folder, Collection.create(folder, space) as copied:
            with copied.writer("benchmark") as writer:
                writer.put([(photo, regions_of(photo)) for photo in photos])
                writer.add_captions((photo, self.collection.captions(photo)) for photo in photos)
            yield copied


def _figures(boxes: BoxScores, recall: float) -> list[float]:
    return [boxes.precision_at_10, boxes.own_at_1, boxes.own_at_5, recall]


def _percent(shares: Sequence[float]) -> list[str]:
    return [f"{100 * share:.1f}" for share in shares]


def _train(collection: Collection, recipe: str = "default", withheld: frozenset[str] = frozenset()) -> QueryEncoder:
    probe: Probe = recipe_module(recipe).fit(collection, TrainingOptions(recipe, withheld=withheld), silent)
    return QueryEncoder(probe)


def against_peer(bench: Bench) -> None:
    peer = [_figures(bench.scores(bench.peer_found(w)), bench.peer_recall(bench.pairs, w)) for w in CAPTION_WEIGHTS]
    ours = {context: bench.figures(QueryEncoder(bench.probe), context) for context in (0, 1, 2)}
    table(
        ("All grounded", *HEADERS),
        [
            *([f"OWL-ViT, caption weight {w:g}", *_percent(row)] for w, row in zip(CAPTION_WEIGHTS, peer, strict=True)),
            *([f"wordpatch, context {context}", *_percent(row)] for context, row in ours.items()),
            ["Context 1 over OWL-ViT's best", *(f"{ratio:.2f}" for ratio in ours[1] / np.max(peer, axis=0))],
        ],
    )


def unseen_words(bench: Bench) -> None:
    """Each name is withheld from one of five probes, with every caption that holds it, and is tested on that one."""
    names = {label for photo in bench.collection.photos() for label in photo.labels} | set(bench.truth)
    found: dict[BoxQuery, Found] = {}
    recalls, sizes = np.zeros((2, FOLDS, 1 + len(CAPTION_WEIGHTS))), np.zeros((2, FOLDS), int)
    for fold in range(FOLDS):
        say(f"Fold {fold + 1} of {FOLDS}")
        withheld = frozenset(name for name in names if int(FOLDS * position(name.removesuffix("s"))) == fold)
        encoder = _train(bench.collection, withheld=withheld)
        queries = [query for query in bench.queries if query.category in withheld]
        found.update(zip(queries, bench.found(encoder, queries), strict=True))
        for unseen in (0, 1):
            pairs = sample([pair for pair in bench.all_pairs if (pair.category in withheld) == unseen], GALLERY)
            sizes[unseen, fold] = len(pairs)
            recalls[unseen, fold] = [
                bench.recall(encoder, pairs),
                *(bench.peer_recall(pairs, w) for w in CAPTION_WEIGHTS),
            ]
    rows = []
    for name, values, size in zip(("seen", "unseen"), 100 * recalls, sizes, strict=True):
        ours, peer = values[:, 0], values[:, 1 + values[:, 1:].mean(axis=0).argmax()]
        shown = [f"{column.mean():.1f} ± {column.std(ddof=1):.1f}" for column in (ours, peer)]
        rows.append(
            [f"IR@1, {name} names, gallery of {size.min()} to {size.max()}", *shown, f"{ours.mean() / peer.mean():.2f}"]
        )
    mine = _figures(bench.scores([found[query] for query in bench.queries]), 0)
    best = np.max([_figures(bench.scores(bench.peer_found(weight)), 0) for weight in CAPTION_WEIGHTS], axis=0)
    rows += [[f"{HEADERS[n]}, unseen names", *_percent([mine[n], best[n]]), f"{mine[n] / best[n]:.2f}"] for n in (0, 1)]
    table(("Both grounded", "wordpatch", "OWL-ViT's best", "Ratio"), rows)


def cost_of_tuning(bench: Bench) -> None:
    """Everything in float32 with exact search, against the defaults with an approximate index."""
    candidates = bench.candidates
    with torch.inference_mode():
        slow = {
            p: bench.detector.select(t.float(), b)
            for p, t, b in zip(bench.photos, candidates.tokens, candidates.boxes, strict=True)
        }
    boxed = [photo for photo in bench.photos if photo.id in bench.boxed]
    rows = []
    for name, regions_of, runtime, exact in (
        ("float32, exact search", slow.__getitem__, "torch", True),
        ("bfloat16 detector, 8-bit encoders, approximate index", bench.collection.regions, "auto", False),
    ):
        with bench.copy(boxed, regions_of, bench.collection.space) as copied:
            with copied.writer("benchmark") as writer, mock.patch.dict(tuning.FLAT_ROWS, cpu=0):
                publish(writer, bench.probe, "cpu")
            asked = [SearchQuery(caption=q.mention.caption, span=q.mention.span, exact=exact) for q in bench.queries]
            with Engine(copied.directory, "cpu", runtime) as engine:
                results = engine.search_many(asked)
        ids = {(photo.root, photo.path): photo.id for photo in boxed}
        boxes = bench.scores([[(ids[hit.root, hit.image], hit.box) for hit in result.patches] for result in results])
        gallery = []
        for pair in bench.pairs:  # The same boxes on both sides, wherever they stand in a photo's list.
            regions, box = regions_of(pair.photo), bench.collection.patch(pair.patch_id).box
            gallery.append(bench.probe.project(regions)[overlaps(box, regions.boxes).argmax()])
        recall = bench.recall(QueryEncoder(bench.probe, "cpu", runtime), bench.pairs, rows=np.array(gallery))
        rows.append([name, *_percent(_figures(boxes, recall))])
    table(("Setting", *HEADERS), rows)


def without_a_tower(bench: Bench) -> None:
    """The same features under another space's name, so that they are treated as a Faster R-CNN's would be."""
    stored, rows = bench.collection.regions, []

    def hidden(photo: StoredPhoto) -> Regions:
        return replace(stored(photo), labels=("",) * len(photo.labels), confidences=np.ones(len(photo.labels), "f4"))

    for name, recipe, regions_of in (
        ("`paper`", "paper", stored),
        ("`default`", "default", stored),
        ("`default`, labels and confidences hidden", "default", hidden),
    ):
        say(name)
        with bench.copy(
            list(bench.collection.photos()), regions_of, replace(bench.collection.space, detector="other")
        ) as copied:
            encoder = _train(copied, recipe)
        with mock.patch.object(bench.collection, "regions", regions_of):
            rows.append([name, *_percent(bench.figures(encoder))])
    table(("BERT base alone, not grounded", *HEADERS), rows)


PARTS = {"peer": against_peer, "unseen": unseen_words, "tuning": cost_of_tuning, "recipes": without_a_tower}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("collection", type=Path)
    parser.add_argument("instances", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"), help="Keeps the peer's detections.")
    arguments = parser.parse_args()
    with Collection(arguments.collection) as collection, remembering_encoders():
        bench = Bench(collection, arguments.instances, arguments.work)
        classes = len({query.category for query in bench.queries})
        print(f"{len(bench.queries)} queries in {classes} classes over {len(bench.boxed)} photos.")
        print(f"IR@1 is on a gallery of {len(bench.pairs)} pairs.\n")
        for part in arguments.parts:
            PARTS[part](bench)


if __name__ == "__main__":
    main()
