"""Adding captions to photos that a collection already has."""

from pathlib import Path

from indexer.captions import CaptionReport, attach_captions, read_captions
from store import Collection


def add_captions(
    collection: str | Path,
    captions: str | Path,
    *,
    caption_column: str | None = None,
    photo_column: str | None = None,
    root: str | None = None,
    replace: bool = False,
    by_name: bool = False,
    wait: float = 10.0,
) -> CaptionReport:
    """`captions` is a file or a folder. All of its captions that name one photo are stored, or on an error none."""
    with Collection(collection) as opened:
        texts = read_captions(captions, caption_column, photo_column)
        with opened.writer("captions", wait) as writer:
            return attach_captions(writer, texts, root, replace, by_name=by_name)
