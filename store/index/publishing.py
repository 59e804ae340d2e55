"""Switching to a new probe or index. Both are written beside the old, then one rename switches."""

import logging
from collections.abc import Callable
from functools import partial

from store import parts
from store.collection import Collection
from store.errors import DamagedError, NewerFormatError, UnavailableError
from store.index.base import BACKENDS, Backend, load_backend
from store.index.building import Build
from store.index.codes.files import CodeFolder, CodeWriter
from store.index.freshness import FOREIGN, is_foreign, stale_ranges
from store.index.projection import CodingProjection, Projection, embeddings_read
from store.index.rows import verify_rows
from store.index.stored import Stamp, backend_state, code_parts, stamp_of, with_codes_and_stamp
from store.manifest import IndexState, Part, Publication
from store.progress import Progress, silent
from store.writer import Writer

BACKEND_OPTION = "backend"
log = logging.getLogger("wordpatch")


def publish(
    writer: Writer, projection: Projection, device: str = "auto", progress: Progress = silent, fall_back: bool = False
) -> str | None:
    """Put a probe in use, with a whole new index on the back end that the collection's options name.

    With `fall_back`, a back end that is down does not cost the probe: it gets an embedded index, and the note
    that is returned tells the user so.
    """
    collection, backend = writer.collection, _backend_name(writer)
    collection.space.require(projection.space, "The probe", "Train one for this collection: wordpatch train")
    if old := collection.manifest.publication:
        refuse_newer(collection, old.index)
        _keep_if_damaged(collection, old.probe)
    try:
        folder = parts.new_folder(collection, "probe")
        projection.save(folder)
        probe, note = parts.seal(folder), None
        try:
            state = _build(collection, backend, projection, None, device, progress)
        except UnavailableError as error:
            if not fall_back or backend == "faiss":
                raise
            state = _build(collection, "faiss", projection, None, device, progress)
            note = (
                f"The index could not be built on {backend}, so the probe has an embedded one for now. "
                f"The next update moves it back, and so does: wordpatch backend {backend} ADDRESS. ({error})"
            )
        _switch(writer, Publication(probe, state))
        return note
    finally:
        parts.remove_unused(collection)


def update_index(writer: Writer, projection: Projection, device: str = "auto", progress: Progress = silent) -> None:
    """Bring the published index up to date. `projection` must be the published probe."""
    collection, backend = writer.collection, _backend_name(writer)
    publication = collection.manifest.publication
    if publication is None or publication.index.backend != backend:
        publish(writer, projection, device, progress)
        return
    refuse_newer(collection, publication.index)
    if foreign := is_foreign(collection, publication.index):
        log.warning("%s It is being built again.", FOREIGN)
    try:
        state = _build(collection, backend, projection, None if foreign else publication.index, device, progress)
        _switch(writer, Publication(publication.probe, state))
    finally:
        parts.remove_unused(collection)


def verify_index(collection: Collection, state: IndexState) -> list[str]:
    """Each way in which the index or its codes disagree with the records."""
    backend = backend_of(state)
    if is_foreign(collection, state):
        return [FOREIGN]
    problems = backend.verify(collection, backend_state(state))
    if codes := {part.name: CodeFolder.read(collection, part).rows for part in code_parts(state)}:
        problems += verify_rows(collection, codes, state.stop)
    return problems


def backend_of(state: IndexState) -> Backend:
    if state.backend not in BACKENDS:
        raise NewerFormatError(
            f"The index is on the back end '{state.backend}', which this wordpatch lacks. Upgrade wordpatch to use it."
        )
    return load_backend(state.backend)


def refuse_newer(collection: Collection, state: IndexState) -> None:
    """Raise NewerFormatError if a later release made any of this index. Mere damage passes, so it can be repaired."""
    checks: list[Callable[[], object]] = [partial(stamp_of, collection, state)]
    checks += [partial(CodeFolder.read, collection, part) for part in code_parts(state)]
    checks.append(partial(backend_of(state).check_format, collection, backend_state(state)))
    for check in checks:
        try:
            check()
        except NewerFormatError:
            raise
        except DamagedError:
            continue


def _backend_name(writer: Writer) -> str:
    return str(writer.collection.manifest.options.get(BACKEND_OPTION, "faiss"))


def _keep_if_damaged(collection: Collection, probe: Part) -> None:
    """A trained probe cannot be derived again, and some of a damaged one may be of use."""
    try:
        parts.verified_folder(collection, probe, checksums=True)
    except DamagedError:
        parts.set_aside(collection, probe)


def _build(
    collection: Collection,
    name: str,
    projection: Projection,
    previous: IndexState | None,
    device: str,
    progress: Progress,
) -> IndexState:
    revision = collection.revision()
    stale: list[range] = []
    if previous and (names := embeddings_read(projection)):
        changes = collection.changes(stamp_of(collection, previous).changes, revision.changes)
        stale = stale_ranges(changes, names, previous.stop)
    codes = None
    if isinstance(projection, CodingProjection):
        codes = CodeWriter(collection, projection, revision, previous, stale)
    project = codes.project if codes else lambda _, regions: projection.project(regions)
    build = Build(
        collection, projection, revision, previous and backend_state(previous), stale, project, device, progress
    )
    state = load_backend(name).build(build)
    stamp = Stamp(revision.changes, collection.lineage(revision), codes.replay_from if codes else revision.changes)
    return with_codes_and_stamp(state, codes.finish() if codes else (), stamp)


def _switch(writer: Writer, new: Publication) -> None:
    old = writer.collection.manifest.publication
    writer.update_manifest(publication=new)
    if old:
        load_backend(old.index.backend).retire(writer.collection, backend_state(old.index), backend_state(new.index))
