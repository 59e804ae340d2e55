"""The held-out photos as a collection of their own, searched as a user's would be."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from probe.data.splits import split_of
from probe.evaluation.box_precision import Found, TrueBoxes, true_boxes
from probe.model import Probe
from probe.published import shipped_for
from probe.text.mentions import Mention
from service.labels import read_instances
from service.schemas import Hit
from store import Collection, FeatureSpace, Regions, StoredPhoto
from store.index import publish
from tools.fitting import suites
from wordpatch import Engine

Search = Callable[[Mention, int], Found]
Change = Callable[[Regions], Regions]


@dataclass(frozen=True)
class Bench:
    source: Collection
    instances: Path
    engine: Engine
    truth: TrueBoxes
    captions: list[tuple[int, str]]

    def hits(self, mention: Mention, k: int, **options: Any) -> list[Hit]:
        return self.engine.search(mention.caption, span=mention.span, k=k, **options).patches

    def photo_of(self, hit: Hit) -> int:
        return self.engine.collection.patch(hit.id).photo.id

    def search(self, **options: Any) -> Search:
        return lambda mention, k: [(self.photo_of(hit), hit.box) for hit in self.hits(mention, k, **options)]

    def queries(self, *names: str, wording: suites.Wording = suites.STANDARD) -> list[suites.SuiteQuery]:
        found = suites.suite_queries(self.truth, self.captions, wording)
        return [query for query in found if query.suite in names or not names]

    def figures(self, search: Search, queries: Sequence[suites.SuiteQuery] | None = None) -> list[str]:
        """In percent, in the order of `suites.FIGURES`, without those that have no query."""
        shares = suites.measure(queries or self.queries(), self.truth, search).values()
        return [percent(share) for share in shares if share is not None]


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def is_unseen(photo: StoredPhoto) -> bool:
    return split_of(photo.identity) != "train"


@contextmanager
def copy_of(
    source: Collection, wanted: Callable[[StoredPhoto], bool], change: Change | None, space: FeatureSpace | None
) -> Iterator[Collection]:
    with (
        TemporaryDirectory() as folder,
        Collection.create(folder, space or source.space, source.manifest.options) as copy,
    ):
        with copy.writer("benchmark") as writer:
            for name, location in source.manifest.roots.items():  # A close look needs the pixels.
                writer.add_root(location and source.directory / location, name)
            for name, embeddings in source.manifest.embeddings.items():
                writer.declare_embedding(name, embeddings)
            photos = [
                (photo, change(regions) if change else regions) for photo, regions in source.scan() if wanted(photo)
            ]
            writer.put(photos, [source.captions(photo) for photo, _ in photos])
        yield copy


@contextmanager
def held_out(
    source: Collection,
    instances: Path,
    probe: Probe | None = None,
    change: Change | None = None,
    space: FeatureSpace | None = None,
    runtime: str = "auto",
) -> Iterator[Bench]:
    """With the shipped probe, unless another is given. `change` alters each photo's regions on the way."""
    with copy_of(source, is_unseen, change, space) as collection:
        with collection.writer("benchmark") as writer:
            publish(writer, probe or shipped_for(collection), "cpu")
        captions = [(photo.id, text) for photo in collection.photos() for text in collection.captions(photo)]
        with Engine(collection.directory, "cpu", runtime) as engine:
            yield Bench(source, instances, engine, true_boxes(read_instances(instances, collection)), captions)


def first_regions(count: int) -> Change:
    """The detector keeps its most confident regions, so this is what indexing with fewer would give."""

    def cut(regions: Regions) -> Regions:
        embeddings = {name: replace(each, regions=each.regions[:count]) for name, each in regions.embeddings.items()}
        parts = (regions.boxes, regions.confidences, regions.labels, regions.features)
        return Regions(*(part[:count] for part in parts), embeddings=embeddings)

    return cut
