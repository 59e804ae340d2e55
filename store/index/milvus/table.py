"""One Milvus collection, called a table here: its fields, its filters and its searches.

Labels are stored as digests, and roots and folders are looked up in the records.
So no user's text is ever part of an expression.
"""

import hashlib
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from store.collection import Collection
from store.errors import UnavailableError
from store.index.base import Filter, Hits
from store.index.milvus.server import Server, library
from store.index.rows import sample_positions
from store.records import Floats, Ids, Regions, StoredPhoto

NLIST = 256  # In each of Milvus's own segments, whose size is bounded. Visiting all is an exact search.
MAX_HITS = 16_384  # Of one request, by Milvus's rule.
_QUERIES_PER_REQUEST = 256
_MOST_RANGES = 16
_BUILD_SECONDS = 24 * 3600.0

Entity = dict[str, Any]


def entities_of(photo: StoredPhoto, regions: Regions, vectors: Floats) -> Iterator[Entity]:
    rounded = vectors.astype(np.float16).astype(np.float32)  # As the embedded index does, so scores are the same.
    for patch, label, confidence, vector in zip(
        photo.patch_ids, regions.labels, regions.confidences.tolist(), rounded, strict=True
    ):
        yield {
            "id": patch,
            "photo": photo.id,
            "label": _label_digest(label),
            "confidence": confidence,
            "vector": vector,
        }


def expression(stop: int, *terms: str, without_photos: Sequence[int] = ()) -> str:
    """The rows with ids below `stop` that meet all the terms."""
    excluding = [f"photo not in {list(without_photos)}"] if without_photos else []
    return " and ".join([f"id < {stop}", *excluding, *terms])


def region_terms(where: Filter) -> list[str]:
    terms = []
    if where.labels:
        terms.append(f"label in {[_label_digest(label) for label in where.labels]}")
    if where.min_confidence is not None:
        terms.append(f"confidence >= {np.format_float_positional(where.min_confidence, trim='0')}")
    return terms


def photo_term(selected: Ids, every: Ids) -> str:
    """A short term for some of a table's photos. Both arrays ascend.

    A folder's photos mostly have neighbouring ids, so a few ranges usually do.
    """
    chosen = np.isin(every, selected)
    runs = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)  # Each has a start and a stop.
    if not len(runs):
        return "photo < 0"
    if len(runs) <= _MOST_RANGES:
        ranges = [f"(photo >= {every[start]} and photo <= {every[stop - 1]})" for start, stop in runs]
        return f"({' or '.join(ranges)})"
    return f"photo in {every[chosen].tolist()}" if chosen.mean() < 0.5 else f"photo not in {every[~chosen].tolist()}"


def _label_digest(label: str) -> int:
    """63 bits, which fit Milvus's signed integers."""
    digest = hashlib.blake2b(label.casefold().encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "big") >> 1


@dataclass(frozen=True)
class Table:
    server: Server
    name: str

    def call(self, method: str, *arguments: Any, **options: Any) -> Any:
        return self.server.call(method, self.name, *arguments, **options)

    def create(self, width: int) -> None:
        kinds, schema = library().DataType, library().MilvusClient.create_schema(auto_id=False)
        schema.add_field("id", kinds.INT64, is_primary=True)
        for name in ("photo", "label"):
            schema.add_field(name, kinds.INT64)
        schema.add_field("confidence", kinds.DOUBLE)
        schema.add_field("vector", kinds.FLOAT_VECTOR, dim=width)
        self.call("create_collection", schema=schema, consistency_level="Strong")

    def make_searchable(self) -> None:
        index = library().MilvusClient.prepare_index_params()
        index.add_index("vector", index_type="IVF_FLAT", metric_type="IP", params={"nlist": NLIST})
        self.call("flush", timeout=_BUILD_SECONDS)
        self.call("create_index", index, timeout=_BUILD_SECONDS)
        self.call("load_collection", timeout=_BUILD_SECONDS)

    def flush_and_wait(self) -> None:
        """Until rows are flushed and indexed, Milvus searches them with an interim index that ignores `nprobe`."""
        self.call("flush", timeout=_BUILD_SECONDS)
        deadline = time.monotonic() + _BUILD_SECONDS
        while self.call("describe_index", "vector").get("pending_index_rows"):
            if time.monotonic() > deadline:
                raise UnavailableError("Milvus has not finished indexing the new patches. Run the command again.")
            time.sleep(0.5)

    def sample_differs(self, collection: Collection, stop: int) -> bool:
        """Whether some rows below `stop` describe other patches than the records do."""
        patches = filter(None, collection.patches(sample_positions(stop) if stop else ()))
        stored = {patch.id: (patch.photo.id, _label_digest(patch.label), patch.confidence) for patch in patches}
        fields = ["photo", "label", "confidence"]
        rows = self.call("query", f"id in {list(stored)}", output_fields=fields) if stored else []
        return any(tuple(row[name] for name in fields) != stored[row["id"]] for row in rows)

    def count(self, matching: str = "", **options: Any) -> int:
        """With an expression, it costs a visit to every row that matches."""
        return int(self.call("query", matching, output_fields=["count(*)"], **options)[0]["count(*)"])

    def search(self, queries: Floats, k: int, matching: str, nprobe: int, **options: Any) -> list[Hits]:
        found: list[Hits] = []
        for start in range(0, len(queries), _QUERIES_PER_REQUEST):
            answers = self.call(
                "search",
                queries[start : start + _QUERIES_PER_REQUEST].tolist(),
                filter=matching,
                limit=min(k, MAX_HITS),
                output_fields=["photo"],
                search_params={"metric_type": "IP", "params": {"nprobe": nprobe}},
                **options,
            )
            found += map(_hits, answers)
        for row, hits in enumerate(found):
            if len(hits) == MAX_HITS < k:
                rest = f"{matching} and id not in {hits.ids.tolist()}"
                found[row] = Hits.best([hits, *self.search(queries[[row]], k - MAX_HITS, rest, nprobe, **options)], k)
        return found


def _hits(answer: Iterable[Any]) -> Hits:
    rows = [(hit["id"], hit["distance"], hit["entity"]["photo"]) for hit in answer]
    table = np.array(rows, dtype=[("id", np.int64), ("score", np.float32), ("photo", np.int64)])
    return Hits.best([Hits(table["id"], table["score"], table["photo"])], len(table))
