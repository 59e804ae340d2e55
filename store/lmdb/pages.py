"""Quick checks of data.mdb with ordinary reads, which fail safely where LMDB's map would raise SIGBUS."""

import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

# The layouts of LMDB 0.9 on a 64-bit machine.
_PAGE = struct.Struct("=10xHH2x")  # Flags, and where the nodes' offsets end.
_META = struct.Struct("=16x4xI16x40xQ40xQQQ")
_NODE = struct.Struct("=HHHH")  # The value's size in two halves, flags, and the key's size.
_NO_PAGE = (1 << 64) - 1
_BRANCH_PAGE = _VALUE_IN_OWN_PAGES = 1
_LEAF_PAGE = _VALUE_IS_TABLE = 2
_TABLE_BYTES = 48


class _Meta(NamedTuple):
    version: int
    free_root: int
    main_root: int
    last_page: int
    transaction: int


def is_cut_short(data: Path, page_size: int) -> bool:
    """Hold a read transaction meanwhile, so that no writer reuses the pages that are read.

    The size alone cannot tell, because LMDB never writes pages that it frees at once, even the last ones.
    """
    with data.open("rb") as file:
        try:
            meta = _newest_meta(file, page_size)
            absent = range(os.fstat(file.fileno()).st_size // page_size, meta.last_page + 1)
            if not absent or meta.version != 1:
                return False
            free = _free_pages(file, meta.free_root, page_size)
            return sum(page in absent for page in free) < absent.stop - absent.start
        except (struct.error, RecursionError, ValueError):
            return True


def lists_its_tables(data: Path, page_size: int) -> bool:
    """Whether the one page that names the tables is sound. Opening reads it before `check` could walk the file."""
    with data.open("rb") as file:
        try:
            meta = _newest_meta(file, page_size)
            if meta.main_root == _NO_PAGE or meta.version != 1:
                return True
            page = _read(file, meta.main_root * page_size, page_size)
            return _PAGE.unpack_from(page)[0] == _LEAF_PAGE and all(
                flags == _VALUE_IS_TABLE and size == _TABLE_BYTES <= len(value) for size, flags, value in _nodes(page)
            )
        except (struct.error, ValueError):
            return False


def _newest_meta(file: BinaryIO, page_size: int) -> _Meta:
    metas = (_Meta(*_META.unpack(_read(file, page * page_size, _META.size))) for page in (0, 1))
    return max(metas, key=lambda meta: meta.transaction)


def _nodes(page: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Each node's size and flags, and the page from where its value starts."""
    for (offset,) in struct.iter_unpack("=H", page[_PAGE.size : _PAGE.unpack_from(page)[1]]):
        low, high, flags, key_size = _NODE.unpack_from(page, offset)
        yield low | high << 16, flags, page[offset + _NODE.size + key_size :]


def _free_pages(file: BinaryIO, number: int, page_size: int) -> Iterator[int]:
    if number == _NO_PAGE:
        return
    page = _read(file, number * page_size, page_size)
    page_flags, _ = _PAGE.unpack_from(page)
    for size, flags, value in _nodes(page):
        if page_flags & _BRANCH_PAGE:  # There, the size and flags hold a child's page number.
            yield from _free_pages(file, size | flags << 32, page_size)
            continue
        if flags & _VALUE_IN_OWN_PAGES:
            value = _read(file, struct.unpack_from("=Q", value)[0] * page_size + _PAGE.size, size)
        (count,) = struct.unpack_from("=Q", value)
        yield from struct.unpack_from(f"={count}Q", value, 8)


def _read(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)
