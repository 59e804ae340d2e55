"""Grounded vectors in word2vec's text form."""

import gzip
from collections.abc import Collection
from itertools import islice
from pathlib import Path

import numpy as np

from probe.words.sources import VectorSource
from store.outputs import writing_file
from store.progress import Progress, silent
from store.records import Floats


def write_grounded(
    path: Path, source: VectorSource, alignment: Floats, words: Collection[str] = (), progress: Progress = silent
) -> int:
    """Streams the source's whole vocabulary and returns its size. The form has no spaces in words: they become `_`."""
    count, rows = source.vocabulary(words)
    numbers = " %.6g" * alignment.shape[1] + "\n"
    done = 0
    with (
        writing_file(path) as draft,
        gzip.open(draft, "wb", compresslevel=3) if path.suffix.lower() == ".gz" else draft.open("wb") as file,
    ):
        file.write(f"{count} {alignment.shape[1]}\n".encode())
        while batch := list(islice(rows, 1024)):
            grounded = np.stack([vector for _, vector in batch]) @ alignment
            for (word, _), vector in zip(batch, grounded.tolist(), strict=True):
                file.write((word.replace(" ", "_") + numbers % tuple(vector)).encode())
            done += len(batch)
            progress(f"Writing {path.name}", done, count)
    return count
