"""Caption files, and giving their captions to the photos of a collection."""

from indexer.captions.attaching import CaptionReport, Matches, attach_captions, match_captions
from indexer.captions.reading import read_captions

__all__ = ["CaptionReport", "Matches", "attach_captions", "match_captions", "read_captions"]
