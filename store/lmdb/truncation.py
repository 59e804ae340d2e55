"""Telling whether data.mdb was cut short. Reading a mapped page past its end would kill the process with SIGBUS.

The size alone cannot tell, because LMDB never writes pages that it frees at once, even the last ones.
So this reads LMDB's list of free pages, with ordinary reads, which fail safely.
"""

import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

# The layouts of LMDB 0.9 on a 64-bit machine.
_PAGE = struct.Struct("=10xHH2x")  # Flags, and where the nodes' offsets end.
_META = struct.Struct("=16x4xI16x40xQ48xQQ")  # File version, root of the free list, last page, transaction.
_NODE = struct.Struct("=HHHH")  # The value's size in two halves, flags, and the key's size.
_NO_PAGE = (1 << 64) - 1
_BRANCH_PAGE = _VALUE_IN_OWN_PAGES = 1


def is_cut_short(data: Path, page_size: int) -> bool:
    """Hold a read transaction meanwhile, so that no writer reuses the pages that are read."""
    with data.open("rb") as file:
        try:
            metas = [_META.unpack(_read(file, page * page_size, _META.size)) for page in (0, 1)]
            version, free_root, last_page, _ = max(metas, key=lambda meta: meta[3])
            absent = range(os.fstat(file.fileno()).st_size // page_size, last_page + 1)
            if not absent or version != 1:
                return False
            return sum(page in absent for page in _free_pages(file, free_root, page_size)) < len(absent)
        except (struct.error, RecursionError):
            return True


def _free_pages(file: BinaryIO, number: int, page_size: int) -> Iterator[int]:
    if number == _NO_PAGE:
        return
    page = _read(file, number * page_size, page_size)
    page_flags, offsets_end = _PAGE.unpack_from(page)
    for (offset,) in struct.iter_unpack("=H", page[_PAGE.size : offsets_end]):
        low, high, flags, key_size = _NODE.unpack_from(page, offset)
        size, value = low | high << 16, page[offset + _NODE.size + key_size :]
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
