"""Keeping the published index level with the records."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from probe import load_published, shipped_probe
from probe.published import shipped_for
from store import Writer
from store.errors import DamagedError, InvalidInputError
from store.index import publish, update_index
from store.index.faiss.candidates import faiss_device
from store.progress import Progress, silent

# Servers hold patches that are not yet in the published index in memory, and scan them.
MAX_UNINDEXED_PATCHES = 5000
_SECONDS_BETWEEN_LOOKS = 5.0


def refresh_index(writer: Writer, device: str = "auto", progress: Progress = silent, slack: int = 0) -> None:
    """Update the index if it is more than `slack` changes behind. A new collection gets the shipped probe, if any."""
    collection = writer.collection
    publication, revision = collection.manifest.publication, collection.revision()
    if publication is None:
        if probe := shipped_for(collection):
            publish(writer, probe, device, progress)
        return
    added, removed = revision.next_id - publication.index.stop, revision.removals - publication.index.removals
    if added > slack or (removed and not slack):
        update_index(writer, load_published(collection), device, progress)


def refresh_if_far_behind(writer: Writer, device: str = "auto") -> None:
    """For the `after_commit` of a long run, which ends with `refresh_index`."""
    refresh_index(writer, device, slack=4 * MAX_UNINDEXED_PATCHES)


@contextmanager
def keeping_index_fresh(writer: Writer, device: str, progress: Progress = silent) -> Iterator[Progress]:
    """Wrap the adding of photos in this, and report through the callback that it yields."""
    faiss_device(device)
    last_look = time.monotonic()

    def report(stage: str, done: int, total: int) -> None:
        nonlocal last_look
        progress(stage, done, total)
        if time.monotonic() - last_look > _SECONDS_BETWEEN_LOOKS:
            refresh_index(writer, device, slack=4 * MAX_UNINDEXED_PATCHES)
            last_look = time.monotonic()

    yield report
    refresh_index(writer, device, progress)


def rebuild_index(writer: Writer, device: str = "auto", progress: Progress = silent) -> str:
    """Make everything under published/ again from the records, and say with which probe."""
    collection = writer.collection
    if collection.manifest.publication:
        try:
            probe = load_published(collection)
        except (DamagedError, InvalidInputError):
            pass
        else:
            publish(writer, probe, device, progress)
            return "Rebuilt the index."
    if shipped := shipped_probe(collection.space):
        publish(writer, shipped, device, progress)
        return "Rebuilt the index with the shipped probe. For one of your own, run: wordpatch train"
    writer.update_manifest(publication=None)
    return "There is no usable probe, so there is no index. Run: wordpatch train"
