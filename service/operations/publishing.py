"""Keeping the published index level with the records."""

from probe.published import load_published, shipped_for
from store import Collection, Writer
from store.errors import WordpatchError
from store.index import index_lag, publish, update_index
from store.progress import Progress, silent

# Servers hold patches that are not yet in the published index in memory, and scan them.
MAX_UNINDEXED_PATCHES = 5000
INDEX_WARNING = "The changes are stored, but the search index could not be updated: {}"


def index_is_behind(collection: Collection, slack: int = 0) -> bool:
    """Whether it lacks more than `slack` patches or, with no slack, still holds removed ones.

    Moves and dates need no update. A missing index is behind if there is a shipped probe to make it with.
    """
    if collection.manifest.publication is None:
        return shipped_for(collection) is not None
    lag, logged = index_lag(collection), collection.revision().changes
    if lag.foreign or lag.patches > slack:
        return True
    return not slack and bool(collection.removals(logged - lag.changes, logged))


def refresh_index(writer: Writer, device: str = "auto", progress: Progress = silent, slack: int = 0) -> None:
    """Update the index if it is behind. A collection without a probe gets the shipped one, if there is one."""
    collection = writer.collection
    if collection.manifest.publication is None:
        if probe := shipped_for(collection):
            publish(writer, probe, device, progress)
    elif index_is_behind(collection, slack):
        update_index(writer, load_published(collection), device, progress)


def refresh_or_warn(writer: Writer, device: str, progress: Progress) -> str | None:
    """The index is derived from the records, so its failure does not fail a run whose work is stored."""
    try:
        refresh_index(writer, device, progress)
    except (WordpatchError, OSError) as error:
        return INDEX_WARNING.format(error)
    return None


class Refresher:
    """Keeps the index from falling far behind during a long run. The refresh that ends the run reports any fault."""

    def __init__(self, device: str) -> None:
        self._device, self._failed = device, False

    def __call__(self, writer: Writer) -> None:
        try:
            if not self._failed and writer.collection.counts().photos:
                refresh_index(writer, self._device, slack=4 * MAX_UNINDEXED_PATCHES)
        except (WordpatchError, OSError):
            self._failed = True


def require_usable_probe(collection: Collection) -> None:
    """Raise now what `refresh_index` would raise about the probe, after the records had been changed."""
    if collection.manifest.publication:
        load_published(collection)
