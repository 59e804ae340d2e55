"""Writing a collection's regions as Parquet, one row a region, in constant memory."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from store import Collection, Regions, StoredPhoto
from store.errors import InvalidInputError, MissingExtraError
from store.outputs import replacing, writing_file
from store.progress import Progress, silent

FORMAT = 1
_PHOTOS_PER_GROUP = 128


@dataclass
class ExportReport:
    file: Path
    photos: int = 0
    regions: int = 0


def export_parquet(
    collection: Collection, path: Path, features: bool = True, overwrite: bool = False, progress: Progress = silent
) -> ExportReport:
    try:
        import pyarrow.parquet
    except ImportError:
        raise MissingExtraError("Writing Parquet", "parquet") from None
    if path.is_dir() or not path.parent.is_dir():
        raise InvalidInputError(
            f"{path} cannot be written. Name a file, such as regions.parquet, in a folder that exists."
        )
    schema, report, total = _schema(collection, features), ExportReport(path), collection.counts().photos
    with (
        writing_file(path, replacing(overwrite)) as draft,
        collection.database.reading_ahead(),
        pyarrow.parquet.ParquetWriter(draft, schema, compression="zstd") as writer,
    ):
        for group in _groups(collection):
            table = _table(collection, group, schema)
            writer.write_table(table)
            report.photos += len(group)
            report.regions += table.num_rows
            progress("Exporting", report.photos, total)
    return report


def _groups(collection: Collection) -> Iterator[list[tuple[StoredPhoto, Regions]]]:
    photos = collection.scan(stop=collection.revision().next_id)
    while group := list(islice(photos, _PHOTOS_PER_GROUP)):
        yield group


def _schema(collection: Collection, features: bool) -> Any:
    import pyarrow as pa

    columns = {
        "patch_id": pa.int64(),
        "root": pa.string(),
        "image": pa.string(),
        "width": pa.int32(),
        "height": pa.int32(),
        "captions": pa.list_(pa.string()),
        "label": pa.string(),
        "attribute": pa.string(),
        "confidence": pa.float32(),
        "box": pa.list_(pa.float32(), 4),
    }
    spaces = collection.manifest.embeddings if features else {}
    if features:  # Widened from float16, which few readers of Parquet know.
        columns["feature"] = pa.list_(pa.float32(), collection.space.width)
    if collection.taken_between(None, None):
        columns["taken"] = pa.timestamp("s")
    if collection.counts().frames:
        columns["time"] = pa.float64()
    for name in spaces:  # Not of a fixed size, because some readers of Parquet refuse a null in those.
        columns |= dict.fromkeys((f"{name}_photo", f"{name}_region"), pa.list_(pa.float32()))
    described = {"format": FORMAT, "space": asdict(collection.space)}
    described |= {"embeddings": {name: asdict(space) for name, space in spaces.items()}} if spaces else {}
    return pa.schema(columns, {"wordpatch": json.dumps(described)})


def _table(collection: Collection, group: list[tuple[StoredPhoto, Regions]], schema: Any) -> Any:
    import pyarrow as pa

    def vectors(name: str) -> Any:
        rows = np.concatenate([getattr(regions, name) for _, regions in group], dtype=np.float32)
        return pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])

    owners = [photo for photo, regions in group for _ in range(len(regions))]
    captions = {photo.id: collection.captions(photo) for photo, _ in group}
    columns = {
        "patch_id": [patch_id for photo, _ in group for patch_id in photo.patch_ids],
        "root": [photo.root for photo in owners],
        "image": [photo.path for photo in owners],
        "width": [photo.width or None for photo in owners],
        "height": [photo.height or None for photo in owners],
        "captions": [captions[photo.id] for photo in owners],
        "label": [label or None for photo, _ in group for label in photo.labels],
        "attribute": [name or None for photo, _ in group for name in photo.attributes or [""] * len(photo.labels)],
        "confidence": np.concatenate([regions.confidences for _, regions in group]),
        "box": vectors("boxes"),
    }
    if "feature" in schema.names:
        columns["feature"] = vectors("features")
    if "time" in schema.names:
        columns["time"] = [photo.frame.time if photo.frame else None for photo in owners]
    if "taken" in schema.names:
        columns["taken"] = [photo.taken and datetime.fromisoformat(photo.taken) for photo in owners]
    for name in json.loads(schema.metadata[b"wordpatch"]).get("embeddings", ()):
        rows = [(regions.embeddings.get(name), row) for _, regions in group for row in range(len(regions))]
        columns[f"{name}_photo"] = [each and each.photo.astype(np.float32) for each, _ in rows]
        columns[f"{name}_region"] = [each and each.regions[row].astype(np.float32) for each, row in rows]
    return pa.table(columns, schema=schema)
