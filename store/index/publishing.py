"""Switching to a new probe or index. Both are written beside the old, then one rename switches."""

from store import parts
from store.index.base import Projection, load_backend
from store.manifest import IndexState, Part, Publication
from store.progress import Progress, silent
from store.writer import Writer

BACKEND_OPTION = "backend"


def publish(writer: Writer, projection: Projection, device: str = "auto", progress: Progress = silent) -> None:
    """Put a probe in use, with a whole new index on the back end that the collection's options name."""
    collection = writer.collection
    collection.space.require(projection.space, "The probe", "Train one for this collection: wordpatch train")
    try:
        folder = parts.new_folder(collection, "probe")
        projection.save(folder)
        _switch(writer, parts.seal(folder), projection, None, device, progress)
    finally:
        parts.remove_unused(collection)


def update_index(writer: Writer, projection: Projection, device: str = "auto", progress: Progress = silent) -> None:
    """Bring the published index level with the records. `projection` must be the published probe."""
    publication = writer.collection.manifest.publication
    if publication is None or publication.index.backend != _backend_name(writer):
        publish(writer, projection, device, progress)
        return
    try:
        _switch(writer, publication.probe, projection, publication.index, device, progress)
    finally:
        parts.remove_unused(writer.collection)


def _backend_name(writer: Writer) -> str:
    return str(writer.collection.manifest.options.get(BACKEND_OPTION, "faiss"))


def _switch(
    writer: Writer, probe: Part, projection: Projection, previous: IndexState | None, device: str, progress: Progress
) -> None:
    collection = writer.collection
    old = collection.manifest.publication
    backend = load_backend(_backend_name(writer))
    state = backend.build(collection, projection, collection.revision(), previous, device, progress)
    writer.update_manifest(publication=Publication(probe, state))
    if old:
        load_backend(old.index.backend).retire(collection, old.index, state)
