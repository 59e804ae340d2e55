"""The bytes of each LMDB key and value; docs/storage.md has the table."""

import hashlib
import json
import zlib

import numpy as np

from store.records import Floats, Photo, Regions, StoredPhoto

# LMDB keys end at 511 bytes. Starting with the path makes a folder one run of keys.
_PATH_PREFIX_BYTES = 440


def number_key(number: int) -> bytes:
    return number.to_bytes(8, "big")


def key_number(key: bytes) -> int:
    return int.from_bytes(key[:8], "big")


def path_prefix(path: str) -> bytes:
    return path.encode(errors="replace")[:_PATH_PREFIX_BYTES]


def name_key(root: str, path: str) -> bytes:
    whole = f"{root}\0{path}".encode(errors="replace")
    return path_prefix(path) + b"\0" + hashlib.blake2b(whole, digest_size=16).digest()


def encode_name(photo_id: int, photo: Photo) -> bytes:
    return number_key(photo_id) + f"{photo.root}\0{photo.path}".encode()


def decode_name(value: bytes) -> tuple[int, str, str]:
    root, path = value[8:].decode().split("\0", 1)
    return key_number(value), root, path


def encode_photo(photo: Photo, regions: Regions) -> tuple[bytes, bytes, bytes]:
    """The values of the photos, boxes and features tables."""
    boxes = np.column_stack([regions.boxes, regions.confidences]).astype("<f4").tobytes()
    features = regions.features.astype("<f2", copy=False).tobytes()
    record = {name: getattr(photo, name) for name in Photo.__dataclass_fields__ if name != "taken"}
    record |= {"labels": regions.labels, "attributes": regions.attributes, "checksum": checksum(boxes, features)}
    return json.dumps(record, separators=(",", ":")).encode(), boxes, features


def decode_photo(key: bytes, value: bytes) -> StoredPhoto:
    record = json.loads(value)
    record["labels"], record["attributes"] = tuple(record["labels"]), tuple(record["attributes"])
    return StoredPhoto(id=key_number(key), **record)


def decode_boxes(value: bytes) -> Floats:
    """Rows of x1, y1, x2, y2, confidence."""
    return np.frombuffer(value, "<f4").reshape(-1, 5)


def decode_regions(photo: StoredPhoto, boxes: bytes, features: bytes, width: int) -> Regions:
    rows = decode_boxes(boxes)
    vectors = np.frombuffer(features, "<f2").reshape(-1, width)
    return Regions(rows[:, :4], rows[:, 4], photo.labels, vectors, photo.attributes)


def checksum(boxes: bytes, features: bytes) -> int:
    return zlib.crc32(features, zlib.crc32(boxes))
