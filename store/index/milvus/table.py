"""One Milvus collection, called a table here: its fields, its filters and its searches.

Labels, roots and folders are stored as digests, so no user's text is ever part of an expression.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from store.index.base import Filter, Hits
from store.index.milvus.server import Server, library
from store.records import Floats, Regions, StoredPhoto

LISTS = 256  # In each of Milvus's own segments, whose size is bounded. Visiting all is an exact search.
MAX_HITS = 16_384  # Of one request, by Milvus's rule.
_QUERIES_PER_REQUEST = 256
_BUILD_SECONDS = 24 * 3600.0

Row = dict[str, Any]


def rows_of(photo: StoredPhoto, regions: Regions, vectors: Floats) -> Iterator[Row]:
    shared = {"photo": photo.id, "root": _number(photo.root), "folder": _folder_of(photo.path)}
    rounded = vectors.astype(np.float16).astype(np.float32)  # As the embedded index does, so scores are the same.
    for patch, label, confidence, vector in zip(
        photo.patch_ids, regions.labels, regions.confidences.tolist(), rounded, strict=True
    ):
        yield shared | {"id": patch, "label": _number(label.casefold()), "confidence": confidence, "vector": vector}


def expression(stop: int, where: Filter | None = None, without_photos: Sequence[int] = ()) -> str:
    where, terms = where or Filter(), [f"id < {stop}"]
    if without_photos:
        terms.append(f"photo not in {list(without_photos)}")
    if where.labels:
        terms.append(f"label in {[_number(label.casefold()) for label in where.labels]}")
    if where.root is not None:
        terms.append(f"root == {_number(where.root)}")
    if where.path_prefix:
        terms.append(f'folder like "{_folder_of(where.path_prefix)}%"')
    if where.min_confidence is not None:
        terms.append(f"confidence >= {np.format_float_positional(where.min_confidence, trim='0')}")
    return " and ".join(terms)


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def _number(text: str) -> int:
    return int(_digest(text), 16) >> 1


def _folder_of(path: str) -> str:
    """A digest for each step, so that a folder is a prefix of those under it."""
    return "".join(map(_digest, path.split("/")[:-1]))


@dataclass(frozen=True)
class Table:
    server: Server
    name: str

    def call(self, method: str, *arguments: Any, **options: Any) -> Any:
        return self.server.call(method, self.name, *arguments, **options)

    def create(self, width: int) -> None:
        kinds, schema = library().DataType, library().MilvusClient.create_schema(auto_id=False)
        schema.add_field("id", kinds.INT64, is_primary=True)
        for name in ("photo", "root", "label"):
            schema.add_field(name, kinds.INT64)
        schema.add_field("folder", kinds.VARCHAR, max_length=65_535)
        schema.add_field("confidence", kinds.DOUBLE)
        schema.add_field("vector", kinds.FLOAT_VECTOR, dim=width)
        self.call("create_collection", schema=schema, consistency_level="Strong")

    def make_searchable(self) -> None:
        index = library().MilvusClient.prepare_index_params()
        index.add_index("vector", index_type="IVF_FLAT", metric_type="IP", params={"nlist": LISTS})
        self.call("flush", timeout=_BUILD_SECONDS)
        self.call("create_index", index, timeout=_BUILD_SECONDS)
        self.call("load_collection", timeout=_BUILD_SECONDS)

    def count(self, matching: str = "", **options: Any) -> int:
        """With an expression, it costs a visit to every row that matches."""
        return int(self.call("query", matching, output_fields=["count(*)"], **options)[0]["count(*)"])

    def search(self, queries: Floats, k: int, matching: str, probes: int, **options: Any) -> list[Hits]:
        found: list[Hits] = []
        for start in range(0, len(queries), _QUERIES_PER_REQUEST):
            answers = self.call(
                "search",
                queries[start : start + _QUERIES_PER_REQUEST].tolist(),
                filter=matching,
                limit=min(k, MAX_HITS),
                search_params={"metric_type": "IP", "params": {"nprobe": probes}},
                **options,
            )
            found += map(_hits, answers)
        for row, hits in enumerate(found):
            if len(hits) == MAX_HITS < k:
                rest = f"{matching} and id not in {hits.ids.tolist()}"
                found[row] = Hits.best([hits, *self.search(queries[[row]], k - MAX_HITS, rest, probes, **options)], k)
        return found


def _hits(answer: Iterable[Any]) -> Hits:
    pairs = [(hit["id"], hit["distance"]) for hit in answer]
    found = Hits(np.array([pair[0] for pair in pairs], np.int64), np.array([pair[1] for pair in pairs], np.float32))
    return Hits.best([found], len(found))
