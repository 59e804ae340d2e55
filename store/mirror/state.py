"""Telling a collection from its copies and its mirrors."""

import hashlib
from pathlib import Path

from store.reader import RECORDS

MIRROR_FILE = "mirror.json"


def home_of(directory: Path) -> str:
    """Unlike anything written in a file, inode numbers outlive a rename or a new container, and not a copy."""
    inodes = [path.stat().st_ino for path in (directory / RECORDS, directory / RECORDS / "data.mdb")]
    return hashlib.blake2b(str(inodes).encode(), digest_size=6).hexdigest()


def is_mirror(directory: Path) -> bool:
    return (directory / MIRROR_FILE).is_file()
