"""What a back end is given to build an index from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from store.changes import Revision
from store.collection import Collection
from store.index.projection import Projection
from store.manifest import IndexState
from store.progress import Progress
from store.records import Floats, Regions, StoredPhoto

Projected = tuple[StoredPhoto, Regions, Floats]


@dataclass(frozen=True, eq=False)
class Build:
    """A request to index the collection up to `revision`."""

    collection: Collection
    projection: Projection
    revision: Revision
    previous: IndexState | None  # Made with the same projection, so it may be built upon.
    stale: Sequence[range]  # The patch ids of each photo in `previous` that must be projected again.
    project: Callable[[StoredPhoto, Regions], Floats]  # `projection.project`, which also stores the photo's codes.
    device: str
    progress: Progress

    def projected(self, photos: Iterable[tuple[StoredPhoto, Regions]]) -> Iterator[Projected]:
        """The photos that have regions, each with its vectors."""
        return ((photo, regions, self.project(photo, regions)) for photo, regions in photos if len(regions))

    def projected_from(self, start: int, stage: str) -> Iterator[Projected]:
        """The same for all photos from that id on, reporting progress."""
        stop = self.revision.next_id
        for photo, regions, vectors in self.projected(self.collection.scan(start, stop)):
            yield photo, regions, vectors
            self.progress(stage, photo.patch_ids.stop - start, stop - start)
