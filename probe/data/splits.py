"""Which photos train, validate and test. A photo's split never changes as its collection grows."""

import hashlib
from typing import Literal

Split = Literal["train", "validation", "test"]
TEST_SHARE = 0.25
VALIDATION_SHARE = 0.15


def position(key: str, seed: int = 0) -> float:
    """A seeded hash, spread evenly from 0 to 1."""
    return int.from_bytes(hashlib.blake2b(f"{seed}:{key}".encode(), digest_size=8).digest(), "big") / 2**64


def split_of(identity: str, seed: int = 0) -> Split:
    place = position(identity, seed)
    if place < TEST_SHARE:
        return "test"
    return "validation" if place < TEST_SHARE + VALIDATION_SHARE else "train"
