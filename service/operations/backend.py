"""Choosing where a collection's index lives, and saying where it does."""

from dataclasses import dataclass, field
from pathlib import Path

from probe.published import load_published
from service.operations.publishing import refresh_index
from store import Collection
from store.errors import WordpatchError
from store.index import update_index
from store.index.live import open_published
from store.index.milvus import backend as milvus
from store.index.milvus.server import checked_uri
from store.index.publishing import BACKEND_OPTION
from store.progress import Progress, silent


@dataclass
class BackendStatus:
    """`other_tables` are in the same Milvus: those just replaced, and those of this collection's copies."""

    backend: str
    published: bool
    uri: str | None = None
    table: str | None = None
    other_tables: list[str] = field(default_factory=list)
    problem: str | None = None


def describe_backend(directory: str | Path) -> BackendStatus:
    with Collection(directory) as collection:
        options, publication = collection.manifest.options, collection.manifest.publication
        if publication is None:
            return BackendStatus(options.get(BACKEND_OPTION, "faiss"), False, options.get(milvus.URI_OPTION))
        index = publication.index
        status = BackendStatus(index.backend, True, index.details.get("uri"), index.details.get("table"))
        try:
            if status.uri:
                status.other_tables = [
                    name for name in milvus.tables_of(collection, status.uri) if name != status.table
                ]
            for segment in open_published(collection, index, "cpu"):
                segment.ping()
        except WordpatchError as error:
            status.problem = str(error)
        return status


def switch_backend(
    directory: str | Path, uri: str | None, device: str = "auto", wait: float = 10.0, progress: Progress = silent
) -> None:
    """To the Milvus at `uri`, or with None to FAISS. If that fails, the collection stays as it was."""
    chosen = (
        {BACKEND_OPTION: "faiss"} if uri is None else {BACKEND_OPTION: "milvus", milvus.URI_OPTION: checked_uri(uri)}
    )
    with Collection(directory) as collection, collection.writer("backend", wait) as writer:
        before = collection.manifest
        if uri is not None:
            milvus.tables_of(collection, uri)  # Fails early, also where there is no probe to publish yet.
        others = {name: value for name, value in before.options.items() if name != milvus.URI_OPTION}
        writer.update_manifest(options=others | chosen)
        try:
            if before.publication:
                update_index(writer, load_published(collection), device, progress)
            else:
                refresh_index(writer, device, progress)
        except BaseException:
            if collection.manifest.publication == before.publication:
                writer.update_manifest(options=before.options)
            raise
