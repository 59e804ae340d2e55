"""The bytes of each LMDB key and value; docs/storage.md has the table."""

import hashlib
import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, cast

import numpy as np

from store.changes import Change, ChangeKind
from store.errors import DamagedError
from store.records import Embedding, Exclusion, Floats, Frame, Photo, Regions, StoredPhoto

BOX_BYTES = 20
# LMDB keys end at 511 bytes. Starting with the path makes a folder one run of keys.
_PATH_PREFIX_BYTES = 440
# In format 2, this empty range stands before each log entry that is no removal.
_FORMAT_2_PREFIX = ((1 << 63) - 1).to_bytes(8, "big") * 2


def number_key(number: int) -> bytes:
    return number.to_bytes(8, "big")


def key_number(key: bytes) -> int:
    return int.from_bytes(key[:8], "big")


def path_prefix(path: str) -> bytes:
    return path.encode(errors="replace")[:_PATH_PREFIX_BYTES]


def name_key(root: str, path: str, number: int = 0) -> bytes:
    """The keys of a video's later frames follow that of its first."""
    whole = f"{root}\0{path}".encode(errors="replace")
    return (
        path_prefix(path)
        + b"\0"
        + hashlib.blake2b(whole, digest_size=16).digest()
        + (number_key(number) if number else b"")
    )


def encode_name(photo_id: int, photo: Photo) -> bytes:
    return number_key(photo_id) + f"{photo.root}\0{photo.path}".encode()


def decode_name(value: bytes) -> tuple[int, str, str]:
    try:
        root, path = value[8:].decode().split("\0", 1)
    except ValueError as error:
        raise _unreadable("A photo's name") from error
    return key_number(value), root, path


def encode_photo(photo: Photo, regions: Regions) -> tuple[bytes, bytes, bytes]:
    """The values of the photos, boxes and features tables."""
    boxes = np.column_stack([regions.boxes, regions.confidences]).astype("<f4").tobytes()
    features = regions.features.astype("<f2", copy=False).tobytes()
    record = {name: getattr(photo, name) for name in Photo.__dataclass_fields__ if name not in ("taken", "frame")}
    record |= {"frame": asdict(photo.frame)} if photo.frame else {}
    record |= {"labels": regions.labels, "attributes": regions.attributes, "checksum": checksum(boxes, features)}
    return encode_record(record), boxes, features


def encode_record(record: dict[str, Any]) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode()


def decode_photo(key: bytes, value: bytes, taken: bytes | None = None) -> StoredPhoto:
    try:
        record = json.loads(value)
        record["labels"], record["attributes"] = tuple(record["labels"]), tuple(record["attributes"])
        record["frame"] = Frame.parse(record.get("frame"))
        return StoredPhoto(id=key_number(key), taken=taken.decode() if taken else None, **record)
    except (ValueError, KeyError, TypeError) as error:
        raise _unreadable(f"The record of photo {key_number(key)}") from error


def decode_captions(value: bytes) -> list[str]:
    try:
        return list(json.loads(value))
    except (ValueError, TypeError) as error:
        raise _unreadable("A photo's list of captions") from error


def encode_exclusion(exclusion: Exclusion) -> bytes:
    return encode_record({name: value for name, value in asdict(exclusion).items() if name != "id"})


def decode_exclusion(key: bytes, value: bytes) -> Exclusion:
    try:
        record = dict(json.loads(value))
        record |= {name: tuple(record.get(name, ())) for name in ("captions", "contents")}
        record["seen"] = tuple(map(tuple, record.get("seen", ())))
        return Exclusion(**record, id=key_number(key[-8:]))
    except (ValueError, TypeError) as error:
        raise _unreadable("The list of excluded photos") from error


def decode_boxes(value: bytes) -> Floats:
    """Rows of x1, y1, x2, y2, confidence."""
    return np.frombuffer(value, "<f4").reshape(-1, 5)


def decode_regions(
    photo: StoredPhoto, boxes: bytes, features: bytes, width: int, embeddings: Mapping[str, bytes] | None = None
) -> Regions:
    rows = decode_boxes(boxes)
    vectors = np.frombuffer(features, "<f2").reshape(-1, width)
    decoded = {name: decode_embedding(value, len(rows)) for name, value in (embeddings or {}).items()}
    return Regions(rows[:, :4], rows[:, 4], photo.labels, vectors, photo.attributes, decoded)


def checksum(boxes: bytes, features: bytes) -> int:
    return zlib.crc32(features, zlib.crc32(boxes))


def embedding_key(name: str, photo_id: int) -> bytes:
    return name.encode() + b"\0" + number_key(photo_id)


def encode_embedding(embedding: Embedding) -> bytes:
    """A CRC-32 in 8 bytes, then the photo's vector, then each region's."""
    vectors = np.vstack([embedding.photo, embedding.regions]).astype("<f2").tobytes()
    return number_key(zlib.crc32(vectors)) + vectors


def decode_embedding(value: bytes, regions: int) -> Embedding:
    vectors = np.frombuffer(value, "<f2", offset=8).reshape(regions + 1, -1)
    return Embedding(vectors[0], vectors[1:])


def embedding_bytes(regions: int, width: int) -> int:
    return 8 + 2 * (regions + 1) * width


def embedding_is_sound(value: bytes) -> bool:
    return len(value) > 8 and key_number(value) == zlib.crc32(memoryview(value)[8:])


def encode_change(change: Change) -> bytes:
    ids = number_key(change.ids.start) + number_key(change.ids.stop)
    return ids if change.kind == "removed" else ids + f"{change.kind} {change.name}".encode()


def decode_change(value: bytes) -> Change:
    value = value.removeprefix(_FORMAT_2_PREFIX)
    kind, _, name = value[16:].decode().partition(" ")
    return Change(cast(ChangeKind, kind or "removed"), range(key_number(value), key_number(value[8:])), name)


def change_is_sound(value: bytes) -> bool:
    entry = value.removeprefix(_FORMAT_2_PREFIX)
    return len(entry) >= 16 and entry[:8] <= entry[8:16] and entry[16:].partition(b" ")[0].isascii()


def _unreadable(what: str) -> DamagedError:
    return DamagedError(f"{what} is unreadable. Restore a backup.")
