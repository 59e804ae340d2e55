"""The rows that go to Ray's workers, and those that come back."""

import json
import os
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
from safetensors.numpy import load, save

from indexer.extractor import Outcome
from indexer.sources.files import FrameSource, Skipped, Source, storage_of
from store import Photo, Regions
from store.errors import UnavailableError
from store.files import is_url
from store.records import Embedding, Frame

Row = dict[str, Any]
# A row has the first three columns for a detected photo, `skipped` for a bad file, or `failure` for a bad node.
OUTCOMES = pa.schema(
    [(name, pa.large_binary()) for name in ("record", "arrays", "preview")]
    + [(name, pa.string()) for name in ("skipped", "unseen_on", "failure")]
)


def row_of(source: Source) -> Row:
    photo = json.dumps(asdict(source.photo)) if isinstance(source, FrameSource) else ""
    return {"root": source.root, "path": source.path, "file": os.fsencode(source.file), "photo": photo}


def source_of(row: Row) -> Source:
    place = row["root"], row["path"], os.fsdecode(row["file"])
    return FrameSource(*place, _photo_of(json.loads(row["photo"]))) if row["photo"] else Source(*place)


def is_readable(source: Source) -> bool:
    with suppress(OSError), storage_of(source.file).open(source.file) as stream:
        stream.read(1)
        return True
    return False


def _photo_of(fields: dict[str, Any]) -> Photo:
    fields = fields | {"frame": Frame.parse(fields["frame"])}
    return Photo(**fields)


def detected_row(photo: Photo, regions: Regions) -> Row:
    arrays = {"boxes": regions.boxes, "confidences": regions.confidences, "features": regions.features.astype("f2")}
    for name, embedding in regions.embeddings.items():
        arrays |= {f"{name}.photo": embedding.photo, f"{name}.regions": embedding.regions}
    record = [asdict(photo), regions.labels, regions.attributes, list(regions.embeddings)]
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return {"record": json.dumps(record).encode(), "arrays": save(contiguous), "preview": regions.preview}


def outcome_of(source: Source, row: Row) -> Outcome:
    """A node that is set up wrongly stops the run, where skipping its photos would hide that."""
    if row["failure"]:
        raise UnavailableError(row["failure"])
    if row["unseen_on"] and is_readable(source):
        needed = "credentials for the bucket" if is_url(source.file) else "the photos at that path"
        raise UnavailableError(f"The Ray node {row['unseen_on']} cannot read {source.file}. Every node needs {needed}.")
    if row["record"] is None:
        return Skipped(source.path, row["skipped"])
    (photo, labels, attributes, names), arrays = json.loads(row["record"]), load(row["arrays"])
    return _photo_of(photo), Regions(
        boxes=arrays["boxes"],
        confidences=arrays["confidences"],
        labels=tuple(labels),
        features=arrays["features"],
        attributes=tuple(attributes),
        embeddings={name: Embedding(arrays[f"{name}.photo"], arrays[f"{name}.regions"]) for name in names},
        preview=row["preview"],
    )
